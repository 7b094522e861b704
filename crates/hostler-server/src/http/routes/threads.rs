use std::path::PathBuf;

use hostler_host::ThreadFilter;
use hostler_protocol::api::{NewThread, ThreadChange, Timeline};
use hostler_protocol::{Thread, ThreadId, ThreadRewound, ThreadStatus, TurnId};
use schemars::JsonSchema;
use serde::Deserialize;

use super::page_size;
use crate::http::State;
use crate::http::extract::{Body, IdempotencyKey, Nothing, Path, Query};
use crate::http::problem::{Refusal, Result};
use crate::http::reply::{FoundOrMade, Json, List, NoContent};
use crate::http::spec::Routes;

pub(super) fn add(routes: Routes) -> Routes {
    routes
        .post("/v1/threads", "createThread", "Make a thread, or find it by its key", create)
        .get("/v1/threads", "listThreads", "List threads, latest prompt first", list)
        .get("/v1/threads/{id}", "getThread", "Get a thread", get)
        .patch("/v1/threads/{id}", "updateThread", "Change a thread", update)
        .delete("/v1/threads/{id}", "deleteThread", "Delete a thread", delete)
        .get("/v1/threads/{id}/timeline", "getTimeline", "Get whole items by turn", timeline)
        .post("/v1/threads/{id}/fork", "forkThread", "Copy a thread's conversation", fork)
        .post("/v1/threads/{id}/rewind", "rewindThread", "Drop a thread's later turns", rewind)
        .post("/v1/threads/{id}/title", "titleThread", "Have the model name a thread", title)
}

async fn create(
    app: State,
    IdempotencyKey(key): IdempotencyKey,
    Body(new): Body<NewThread>,
) -> Result<FoundOrMade<Thread>> {
    let (thread, is_made) = app.gateway.create_thread(new, key.as_deref()).await?;
    Ok(FoundOrMade(thread, is_made))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Listing {
    /// Text in the title, id, folder, provider or model, in any case.
    q: Option<String>,
    status: Option<ThreadStatus>,
    provider: Option<String>,
    owner: Option<String>,
    /// Each is `KEY=VALUE`, and all must hold. A value that is no text is compared as JSON.
    #[serde(default)]
    metadata: Vec<String>,
    cwd: Option<PathBuf>,
    thread_key: Option<String>,
    #[serde(default)]
    archived: Archived,
    /// With the child threads that agents started, which is the default.
    delegates: Option<bool>,
    /// 50 by default.
    #[schemars(range(min = 1, max = 500))]
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Archived {
    #[default]
    False,
    True,
    Any,
}

async fn list(app: State, Query(query): Query<Listing>) -> Result<List<Thread>> {
    let pair =
        |text: &String| text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned()));
    let metadata: Option<Vec<_>> = query.metadata.iter().map(pair).collect();
    let metadata =
        metadata.ok_or_else(|| Refusal::bad("bad_query", "write `metadata=KEY=VALUE`"))?;
    if matches!(query.status, Some(ThreadStatus::Other(_))) {
        let names = ThreadStatus::NAMES.join(", ");
        return Err(Refusal::bad("bad_query", format!("`status` is one of: {names}")));
    }
    if query.cwd.as_ref().is_some_and(|cwd| cwd.is_relative()) {
        return Err(Refusal::bad("bad_query", "`cwd` is an absolute path"));
    }
    let filter = ThreadFilter::default()
        .with_search(query.q.map(|text| text.trim().to_owned()))
        .with_status(query.status)
        .with_provider(query.provider)
        .with_owner(query.owner)
        .with_metadata(metadata)
        .with_cwd(query.cwd)
        .with_thread_key(query.thread_key)
        .with_delegates(query.delegates.unwrap_or(true))
        .with_limit(page_size(query.limit, 50, 500)?)
        .with_archived(match query.archived {
            Archived::False => Some(false),
            Archived::True => Some(true),
            Archived::Any => None,
        });
    Ok(Json(app.gateway.threads(filter, query.cursor.as_deref()).await?))
}

async fn get(app: State, Path(id): Path<ThreadId>) -> Result<Json<Thread>> {
    Ok(Json(app.client().thread(&id).await?))
}

async fn update(
    app: State,
    Path(id): Path<ThreadId>,
    Body(change): Body<ThreadChange>,
) -> Result<Json<Thread>> {
    app.gateway.check_reach(&id).await?;
    Ok(Json(app.client().change_thread(&id, change).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Removal {
    /// Cancel an open turn first, and discard unsaved work in its worktree.
    #[serde(default)]
    force: bool,
}

async fn delete(
    app: State,
    Path(id): Path<ThreadId>,
    Query(query): Query<Removal>,
) -> Result<NoContent> {
    app.gateway.check_reach(&id).await?;
    app.client().remove(&id, query.force).await?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Paging {
    /// Of entries: 500 by default. A page of large ones has fewer.
    #[schemars(range(min = 1, max = 5000))]
    limit: Option<usize>,
    #[schemars(with = "Option<String>")]
    cursor: Option<u64>,
}

async fn timeline(
    app: State,
    Path(id): Path<ThreadId>,
    Query(query): Query<Paging>,
) -> Result<Json<Timeline>> {
    let limit = page_size(query.limit, 500, 5000)?;
    Ok(Json(app.client().timeline(&id, query.cursor, limit).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fork {
    /// The last turn to copy; by default the last that has ended.
    turn: Option<TurnId>,
}

async fn fork(
    app: State,
    Path(id): Path<ThreadId>,
    Body(body): Body<Fork>,
) -> Result<Json<Thread, 201>> {
    app.gateway.check_reach(&id).await?;
    Ok(Json(app.client().fork(&id, body.turn.as_ref()).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("required" = ["to_turn"]))]
struct Rewind {
    /// The last turn to keep; null keeps none.
    // With a function named, serde no longer takes a missing field for null.
    #[serde(deserialize_with = "Option::deserialize")]
    to_turn: Option<TurnId>,
}

async fn rewind(
    app: State,
    Path(id): Path<ThreadId>,
    Body(body): Body<Rewind>,
) -> Result<Json<ThreadRewound>> {
    app.gateway.check_reach(&id).await?;
    let dropped = app.client().rewind(&id, body.to_turn.as_ref()).await?;
    Ok(Json(ThreadRewound::new(body.to_turn, dropped)))
}

async fn title(app: State, Path(id): Path<ThreadId>, _: Body<Nothing>) -> Result<Json<Thread>> {
    Ok(Json(app.gateway.give_title(&id).await?))
}
