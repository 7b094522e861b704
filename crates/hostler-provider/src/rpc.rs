//! JSON-RPC 2.0 without IO, for dialects.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{NotUnderstood, Output};

pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
const INVALID_PARAMS: i64 = -32602;

/// The id of a peer's request. Its text, which tells `1` from `"1"`, serves as the key of an ask.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Id(Value);

impl std::fmt::Display for Id {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The `params` or `result` of a message, not yet parsed. An absent one reads as `null`.
#[derive(Clone, Copy, Debug)]
pub struct Payload<'a>(Option<&'a RawValue>);

impl<'a> Payload<'a> {
    /// Reads it as a `T`, which may borrow from the frame.
    pub fn parse<T: Deserialize<'a>>(self) -> Result<T, NotUnderstood> {
        Ok(serde_json::from_str(self.0.map_or("null", RawValue::get))?)
    }
}

/// The peer's refusal of a request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Error {
    pub code: i64,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}

/// A message from the peer. JSON-RPC has these three and no more.
#[derive(Debug)]
pub enum Message<'a, Call> {
    /// The peer waits until it gets an answer, so give one even to a method that is unknown.
    Request(Id, Cow<'a, str>, Payload<'a>),
    Notification(Cow<'a, str>, Payload<'a>),
    /// The answer to what was passed to [`Peer::call`].
    Response(Call, Result<Payload<'a>, Error>),
}

/// One side of a connection. `Call` says what each of its open requests was for.
#[derive(Debug)]
pub struct Peer<Call> {
    open: HashMap<u64, Call>,
    last_id: u64,
}

impl<Call> Default for Peer<Call> {
    fn default() -> Self {
        Self { open: HashMap::new(), last_id: 0 }
    }
}

#[derive(Deserialize)]
struct Incoming<'a> {
    id: Option<Id>,
    #[serde(borrow)]
    method: Option<Method<'a>>,
    params: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
    error: Option<Error>,
}

/// serde borrows a `Cow` only where it is a field by itself.
#[derive(Deserialize)]
struct Method<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Serialize)]
struct Outgoing<'a, T> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a Id>,
    #[serde(flatten)]
    body: Body<'a, T>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Body<'a, T> {
    Call { method: &'a str, params: T },
    Result { result: T },
    Error { error: Error },
}

fn send<T: Serialize>(id: Option<&Id>, body: Body<'_, T>, out: &mut Output) {
    out.send(&Outgoing { jsonrpc: "2.0", id, body });
}

impl<Call> Peer<Call> {
    /// Reads one message. A response to no open request is not understood.
    pub fn receive<'a>(&mut self, frame: &'a str) -> Result<Message<'a, Call>, NotUnderstood> {
        let Incoming { id, method, params, result, error } = serde_json::from_str(frame)?;
        Ok(match (id, method) {
            (Some(id), Some(method)) => Message::Request(id, method.0, Payload(params)),
            (None, Some(method)) => Message::Notification(method.0, Payload(params)),
            (id, None) => {
                let call =
                    id.and_then(|id| self.open.remove(&id.0.as_u64()?)).ok_or(NotUnderstood)?;
                Message::Response(call, error.map_or(Ok(Payload(result)), Err))
            }
        })
    }

    /// Sends a request. Its response comes back with `call`.
    pub fn call(&mut self, call: Call, method: &str, params: impl Serialize, out: &mut Output) {
        self.last_id += 1;
        self.open.insert(self.last_id, call);
        send(Some(&Id(self.last_id.into())), Body::Call { method, params }, out);
    }
}

/// Sends a notification.
pub fn notify(method: &str, params: impl Serialize, out: &mut Output) {
    send(None, Body::Call { method, params }, out);
}

/// Answers the peer's request.
pub fn respond(id: &Id, result: impl Serialize, out: &mut Output) {
    send(Some(id), Body::Result { result }, out);
}

/// Answers a request whose method is unknown.
pub fn refuse_method(id: &Id, method: &str, out: &mut Output) {
    refuse(id, METHOD_NOT_FOUND, format!("hostler does not offer {method}"), out);
}

/// Answers a request whose params could not be read.
pub fn refuse_params(id: &Id, method: &str, out: &mut Output) {
    refuse(id, INVALID_PARAMS, format!("hostler cannot read the params of {method}"), out);
}

fn refuse(id: &Id, code: i64, message: String, out: &mut Output) {
    send::<()>(Some(id), Body::Error { error: Error { code, message, data: None } }, out);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_told_from_a_response_with_the_same_id() {
        let (mut peer, mut out) = (Peer::default(), Output::default());
        peer.call("ours", "ping", [1], &mut out);
        assert_eq!(
            out.bytes,
            b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\",\"params\":[1]}\n"
        );
        assert!(matches!(peer.receive(r#"{"id":1,"method":"ask"}"#), Ok(Message::Request(..))));
        assert!(matches!(
            peer.receive(r#"{"id":1,"result":null}"#),
            Ok(Message::Response("ours", Ok(_)))
        ));
        assert!(peer.receive(r#"{"id":1,"result":null}"#).is_err());
    }

    #[test]
    fn line_separators_are_escaped() {
        let mut out = Output::default();
        notify("m", "\u{2028}\u{2029}", &mut out);
        assert_eq!(
            out.bytes,
            b"{\"jsonrpc\":\"2.0\",\"method\":\"m\",\"params\":\"\\u2028\\u2029\"}\n"
        );
    }
}
