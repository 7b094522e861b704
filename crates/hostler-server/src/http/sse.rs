//! Server-sent events. axum's own would copy and frame each one, where these go out in batches as they are stored.

use std::convert::Infallible;
use std::io::Write;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use schemars::JsonSchema;
use serde_json::json;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::App;
use super::problem::{Refusal, Result};
use super::spec::{Describe, Operation};

const MEDIA_TYPE: &str = "text/event-stream";
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(15);
const KEEP_ALIVE: &[u8] = b": keep-alive\n\n";

/// A place among the `max_streams`.
pub(super) struct Place(#[expect(dead_code, reason = "it is held")] OwnedSemaphorePermit);

impl App {
    pub(super) fn stream_place(&self) -> Result<Place> {
        Arc::clone(&self.streams).try_acquire_owned().map(Place).map_err(|_| {
            let detail = format!("{} streams and waits are open already", self.options.max_streams);
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, "too_many_streams", detail)
                .hint("close one, or raise `--max-streams`")
        })
    }
}

/// `json` is one line.
pub(super) fn push_message(batch: &mut Vec<u8>, id: Option<u64>, json: &str) {
    if let Some(id) = id {
        writeln!(batch, "id: {id}").ok();
    }
    [b"data: ", json.as_bytes(), b"\n\n"].iter().for_each(|part| batch.extend_from_slice(part));
}

/// A stream in which each message's data is a `T`.
pub(super) struct Sse<T>(Body, PhantomData<T>);

impl<T> Sse<T> {
    /// `batches` is read only as fast as the caller takes them.
    pub(super) fn new(place: Place, batches: impl Stream<Item = Vec<u8>> + Send + 'static) -> Self {
        let kept_alive = stream::unfold((batches.boxed(), place), |(mut batches, place)| async {
            let batch = timeout(KEEP_ALIVE_INTERVAL, batches.next()).await;
            Some((batch.unwrap_or_else(|_| Some(KEEP_ALIVE.to_vec()))?, (batches, place)))
        });
        // Some clients and proxies pass a reply on only once its body has begun.
        let all = stream::iter([KEEP_ALIVE.to_vec()]).chain(kept_alive);
        Self(Body::from_stream(all.map(Ok::<_, Infallible>)), PhantomData)
    }
}

impl<T> IntoResponse for Sse<T> {
    fn into_response(self) -> Response {
        let unbuffered = (HeaderName::from_static("x-accel-buffering"), "no");
        ([(header::CONTENT_TYPE, MEDIA_TYPE), unbuffered], self.0).into_response()
    }
}

impl<T: JsonSchema> Describe for Sse<T> {
    fn describe(operation: &mut Operation) {
        let data = json!({"type": "string", "contentMediaType": "application/json", "contentSchema": operation.output::<T>()});
        let message = json!({
            "description": "One message of the stream.",
            "type": "object",
            "properties": {"id": {"type": "string"}, "data": data},
        });
        operation.reply(200, json!({MEDIA_TYPE: {"schema": message}}));
    }
}
