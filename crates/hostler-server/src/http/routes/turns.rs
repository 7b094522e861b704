//! Turns, and the requests that they open.

use hostler_host::gateway::{Answered, duration};
use hostler_protocol::api::{NewTurn, Turn, TurnAccepted, WaitingRequest};
use hostler_protocol::{Answer, RequestClosed, RequestId, ThreadId, TurnId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::http::State;
use crate::http::extract::{Body, IdempotencyKey, Nothing, Path, Query};
use crate::http::problem::{Refusal, Result};
use crate::http::reply::{Json, List};
use crate::http::spec::Routes;

pub(super) fn add(routes: Routes) -> Routes {
    routes
        .post("/v1/threads/{id}/turns", "createTurn", "Send a prompt", create)
        .get("/v1/threads/{id}/turns/{turn}", "getTurn", "Get a turn, or wait for its end", get)
        .post("/v1/threads/{id}/turns/{turn}/cancel", "cancelTurn", "Cancel a turn", cancel)
        .post("/v1/threads/{id}/cancel", "cancelThread", "Cancel all open turns", cancel_all)
        .post("/v1/threads/{id}/compact", "compactThread", "Shrink the conversation", compact)
        .post("/v1/threads/{id}/requests/{request}", "answerRequest", "Answer a request", answer)
        .get("/v1/requests", "listRequests", "List all that waits for an answer", waiting)
}

async fn create(
    app: State,
    Path(id): Path<ThreadId>,
    IdempotencyKey(key): IdempotencyKey,
    Body(new): Body<NewTurn>,
) -> Result<Json<TurnAccepted, 202>> {
    Ok(Json(app.gateway.send_turn(&id, new, key.as_deref()).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Waiting {
    /// How long to wait for the turn's end, as in `60s`. After that the turn is given as it stands.
    wait: Option<String>,
    #[serde(default)]
    until: Until,
}

/// With `needs_input`, a request that waits also ends the wait.
#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Until {
    #[default]
    Ended,
    NeedsInput,
}

async fn get(
    app: State,
    Path((id, turn)): Path<(ThreadId, TurnId)>,
    Query(query): Query<Waiting>,
) -> Result<Json<Turn>> {
    if let Some(wait) = query.wait {
        let (wait, _place) = (duration("wait", &wait)?, app.stream_place()?);
        let awaited = app.gateway.await_turn(&id, &turn, query.until == Until::NeedsInput);
        if let Ok(found) = timeout(wait, awaited).await {
            return Ok(Json(found?));
        }
    }
    Ok(Json(app.client().turn(&id, &turn).await?))
}

async fn cancel(
    app: State,
    Path((id, turn)): Path<(ThreadId, TurnId)>,
    _: Body<Nothing>,
) -> Result<Json<Turn>> {
    app.gateway.check_reach(&id).await?;
    app.client().cancel(&id, Some(&turn)).await?;
    Ok(Json(app.client().turn(&id, &turn).await?))
}

#[derive(Serialize, JsonSchema)]
struct Cancelled {
    /// Those that were open. They have ended by now.
    cancelled: Vec<TurnId>,
}

async fn cancel_all(
    app: State,
    Path(id): Path<ThreadId>,
    _: Body<Nothing>,
) -> Result<Json<Cancelled>> {
    app.gateway.check_reach(&id).await?;
    Ok(Json(Cancelled { cancelled: app.client().cancel(&id, None).await? }))
}

async fn compact(
    app: State,
    Path(id): Path<ThreadId>,
    _: Body<Nothing>,
) -> Result<Json<TurnAccepted, 202>> {
    Ok(Json(app.gateway.compact(&id).await?))
}

async fn answer(
    app: State,
    Path((id, request)): Path<(ThreadId, RequestId)>,
    Body(answer): Body<Answer>,
) -> Result<Json<RequestClosed>> {
    match app.gateway.answer(&id, &request, answer).await? {
        Answered::Stands(closed) => Ok(Json(closed)),
        Answered::TooLate(closed) => Err(Refusal::request_closed(closed)),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Whose {
    owner: Option<String>,
}

async fn waiting(app: State, Query(query): Query<Whose>) -> Result<List<WaitingRequest>> {
    Ok(List::of(app.gateway.waiting_requests(query.owner.as_deref()).await))
}
