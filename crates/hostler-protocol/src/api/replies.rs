use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use crate::{Failure, Request, RequestClosed, Thread, ThreadId, TurnId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[schemars(rename = "{T}Page")]
#[non_exhaustive]
pub struct Page<T> {
    pub data: Vec<T>,
    /// The `cursor` of the next page; null on the last.
    #[new(default)]
    pub next_cursor: Option<String>,
}

/// Why a call was refused, as in RFC 9457.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Problem {
    pub status: u16,
    /// The status in words.
    #[new(into)]
    pub title: String,
    /// Stable: programs decide on this.
    #[new(into)]
    pub code: String,
    #[new(into)]
    pub detail: String,
    /// What to do about it.
    #[new(default)]
    pub hint: Option<String>,
    /// The same in the form that events have, unless the fault lies in the HTTP request alone.
    #[new(default)]
    pub error: Option<Failure>,
    /// With `request_closed`: how the request ended.
    #[new(default)]
    pub closed: Option<RequestClosed>,
}

/// A prompt that is durably in its thread.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct TurnAccepted {
    pub thread: ThreadId,
    pub turn: TurnId,
    /// All that the prompt causes comes after this.
    pub seq: u64,
    /// It joined a turn that was running.
    #[new(default)]
    pub steered: bool,
}

/// A file that a prompt of its thread can name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Uploaded {
    pub id: String,
    pub name: String,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct WaitingRequest {
    pub thread: ThreadId,
    /// The thread's.
    pub title: Option<String>,
    pub turn: Option<TurnId>,
    pub request: Request,
}

/// A message of the stream about all threads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum StatusEvent {
    /// Every thread that is not idle, and the latest 200. It comes first, and again if changes were missed.
    #[serde(rename = "snapshot")]
    #[non_exhaustive]
    Snapshot { threads: Vec<Thread> },
    /// The thread is new, or more of it has changed than `last_seq` and `updated_at`.
    #[serde(rename = "thread.changed")]
    #[non_exhaustive]
    Changed { thread: Box<Thread> },
    #[serde(rename = "thread.removed")]
    #[non_exhaustive]
    Removed { id: ThreadId },
    /// A message that this version does not know, `type` included.
    #[serde(untagged)]
    Other(Map<String, Value>),
}

// Only hostler's own server makes these.
#[doc(hidden)]
impl StatusEvent {
    pub fn snapshot(threads: Vec<Thread>) -> Self {
        Self::Snapshot { threads }
    }

    pub fn changed(thread: Thread) -> Self {
        Self::Changed { thread: thread.into() }
    }

    pub fn removed(id: ThreadId) -> Self {
        Self::Removed { id }
    }
}
