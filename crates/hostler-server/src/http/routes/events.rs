//! The two streams. After an error a stream just ends, and the caller's next attempt is told why.

use futures_util::{StreamExt, stream};
use hostler_host::gateway::Relay;
use hostler_protocol::api::StatusEvent;
use hostler_protocol::{Event, ThreadId};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::State;
use crate::http::extract::{LastEventId, Path, Query};
use crate::http::problem::Result;
use crate::http::spec::Routes;
use crate::http::sse::{Sse, push_message};

pub(super) fn add(routes: Routes) -> Routes {
    routes.get("/v1/threads/{id}/events", "streamEvents", "Follow a thread's events", events).get(
        "/v1/events",
        "streamStatuses",
        "Follow the statuses of all threads",
        statuses,
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Selection {
    /// Only the events after this `seq`.
    #[serde(default)]
    after: u64,
    /// Only these types, with commas between them. `item.*` is all that start so.
    types: Option<String>,
    /// With `false`, the stream ends after the events that there are.
    follow: Option<bool>,
}

async fn events(
    app: State,
    Path(id): Path<ThreadId>,
    Query(query): Query<Selection>,
    LastEventId(last): LastEventId,
) -> Result<Sse<Event>> {
    let place = app.stream_place()?;
    let feed = Feed {
        relay: app.gateway.relay(&id, last.unwrap_or(query.after)).await?,
        types: query.types.map(|all| all.split(',').map(|it| it.trim().to_owned()).collect()),
        follows: query.follow != Some(false),
    };
    Ok(Sse::new(place, stream::unfold(feed, Feed::next_batch)))
}

struct Feed {
    relay: Relay,
    types: Option<Vec<String>>,
    follows: bool,
}

impl Feed {
    async fn next_batch(mut self) -> Option<(Vec<u8>, Self)> {
        let mut batch = Vec::new();
        while batch.is_empty() {
            if !self.follows && !self.relay.is_behind() {
                return None;
            }
            let read = self.relay.next(|raw| {
                let fits = |wanted: &String| match wanted.strip_suffix('*') {
                    Some(start) => raw.kind.starts_with(start),
                    None => raw.kind == wanted,
                };
                if self.types.as_ref().is_none_or(|types| types.iter().any(fits)) {
                    push_message(&mut batch, Some(raw.seq), raw.json);
                }
            });
            read.await.ok()?;
        }
        Some((batch, self))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Following {
    /// With `false`, the stream ends after its snapshot.
    follow: Option<bool>,
}

async fn statuses(app: State, Query(query): Query<Following>) -> Result<Sse<StatusEvent>> {
    let place = app.stream_place()?;
    let (snapshot, statuses) = app.gateway.statuses().await?;
    let changes = stream::unfold(statuses, move |mut statuses| async move {
        if query.follow == Some(false) {
            return None;
        }
        Some((statuses.next().await.ok()?, statuses))
    });
    let batches = stream::iter([snapshot.into()]).chain(changes).map(|event| {
        let mut batch = Vec::new();
        push_message(&mut batch, None, &serde_json::to_string(&*event).unwrap_or_default());
        batch
    });
    Ok(Sse::new(place, batches))
}
