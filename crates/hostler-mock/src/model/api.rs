//! What a model API has to supply, and the delivery of a reply, streamed or whole.

use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::conversation::Conversation;
use super::failure::Failure;
use super::plan::{Reply, plan};
use crate::script::Deltas;

/// Some clients drop a delta that arrives together with the end of the connection.
const PAUSE_BEFORE_CUT: Duration = Duration::from_millis(300);

pub(super) trait Api: 'static {
    type Request: DeserializeOwned;

    /// What follows the last event.
    const TRAILER: &str = "";

    fn conversation(request: Self::Request, path: &str) -> Conversation;

    /// The events before the first text delta.
    fn opening(reply: &Reply) -> Vec<Value>;

    fn delta(reply: &Reply, text: &str) -> Value;

    /// The events after the last text delta. `text` is all the deltas together.
    fn closing(reply: &Reply, text: &str) -> Vec<Value>;

    /// The reply when it is not streamed.
    fn whole(reply: &Reply, text: &str) -> Value;

    /// Writes the event that has this place in the stream.
    fn frame(event: Value, _place: usize) -> String {
        server_sent(&event)
    }
}

pub(super) fn server_sent(event: &Value) -> String {
    match event.get("type").and_then(Value::as_str) {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    }
}

pub(super) fn json_response(body: &Value) -> Response {
    ([(CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}

pub(super) async fn answer<A: Api>(path: &str, body: &[u8]) -> Result<Response, Failure> {
    let request = serde_json::from_slice(body)
        .map_err(|error| Failure::bad_request(format!("bad request body: {error}")))?;
    let conversation = A::conversation(request, path);
    if let Some(failure) = Failure::from_path(path, conversation.has_tool_result()) {
        return Err(failure);
    }
    let mut delivery = Delivery::new(plan(&conversation, body)?);
    if !conversation.streamed {
        while delivery.next_delta().await.is_some() {}
        let whole = A::whole(&delivery.reply, &delivery.text);
        if delivery.reply.cut_whole {
            let mut bytes = whole.to_string().into_bytes();
            bytes.truncate(bytes.len() / 2);
            return Ok(([(CONTENT_TYPE, "application/json")], bytes).into_response());
        }
        return Ok(json_response(&whole));
    }
    let chunks = stream::unfold(delivery, |mut delivery| async {
        delivery.next_chunk::<A>().await.map(|chunk| (chunk, delivery))
    });
    Ok(([(CONTENT_TYPE, "text/event-stream")], Body::from_stream(chunks)).into_response())
}

struct Delivery {
    reply: Reply,
    text: String,
    deltas_sent: usize,
    events_sent: usize,
    stage: Stage,
}

enum Stage {
    Opening,
    Text,
    Done,
}

impl Delivery {
    fn new(reply: Reply) -> Self {
        Self { reply, text: String::new(), deltas_sent: 0, events_sent: 0, stage: Stage::Opening }
    }

    async fn next_chunk<A: Api>(&mut self) -> Option<io::Result<String>> {
        let text_length = self.reply.text.as_ref().map_or(0, Deltas::len);
        let chunk = match self.stage {
            Stage::Opening => {
                self.stage = Stage::Text;
                self.frames::<A>(A::opening(&self.reply))
            }
            Stage::Text if self.reply.cut && self.deltas_sent >= text_length.min(1) => {
                self.stage = Stage::Done;
                tokio::time::sleep(PAUSE_BEFORE_CUT).await;
                return Some(Err(io::Error::other("scripted cut")));
            }
            Stage::Text => match self.next_delta().await {
                Some(delta) => self.frames::<A>(vec![A::delta(&self.reply, &delta)]),
                None => {
                    self.stage = Stage::Done;
                    self.frames::<A>(A::closing(&self.reply, &self.text)) + A::TRAILER
                }
            },
            Stage::Done => return None,
        };
        Some(Ok(chunk))
    }

    async fn next_delta(&mut self) -> Option<String> {
        let deltas = self.reply.text.as_ref().filter(|deltas| self.deltas_sent < deltas.len())?;
        if deltas.pause.is_zero() {
            // A long run must not keep other requests waiting.
            tokio::task::coop::consume_budget().await;
        } else {
            tokio::time::sleep(deltas.pause).await;
        }
        let delta = deltas.text(self.deltas_sent);
        self.deltas_sent += 1;
        self.text.push_str(&delta);
        Some(delta)
    }

    fn frames<A: Api>(&mut self, events: Vec<Value>) -> String {
        let first = self.events_sent;
        self.events_sent += events.len();
        events.into_iter().zip(first..).map(|(event, place)| A::frame(event, place)).collect()
    }
}
