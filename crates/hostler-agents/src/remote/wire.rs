//! Only the fields that this provider needs, since a server refuses those it does not know.

use std::collections::BTreeMap;

use hostler_protocol::{Failure, Mode, ThreadId, TurnId};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// What a far thread is made with and cannot change. It is the state of the session's resume handle.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Fixed {
    pub cwd: Option<String>,
    pub deny: Vec<String>,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub(super) struct NewThread<'a> {
    /// `PROVIDER` or `PROVIDER:MODEL`.
    pub provider: Option<&'a str>,
    pub mode: &'a Mode,
    #[serde(flatten)]
    pub fixed: &'a Fixed,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub(super) struct NewTurn<'a> {
    pub input: Vec<Part>,
    pub provider: Option<&'a str>,
    pub model: Option<&'a str>,
    pub model_options: &'a BTreeMap<String, String>,
    pub mode: &'a Mode,
    /// Empty text takes the earlier ones away.
    pub instructions: &'a str,
    pub metadata: Mark,
}

/// By this, a turn is found whose acceptance was never heard of.
#[derive(Serialize, Deserialize)]
pub(super) struct Mark {
    pub remote_prompt: String,
}

/// A `turn.queued` or `turn.started` that has a mark.
#[derive(Deserialize)]
pub(super) struct Marked {
    pub seq: u64,
    pub turn: TurnId,
    pub metadata: Mark,
}

#[derive(Serialize)]
pub(super) struct Steer {
    pub input: Vec<Part>,
    pub if_busy: &'static str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Part {
    Text { text: String },
    Upload { id: String },
}

#[derive(Deserialize)]
pub(super) struct Uploaded {
    pub id: String,
}

#[derive(Deserialize)]
pub(super) struct Accepted {
    pub turn: TurnId,
    pub seq: u64,
    #[serde(default)]
    pub steered: bool,
}

#[derive(Deserialize)]
pub(super) struct List<T> {
    pub data: Vec<T>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Problem {
    pub code: Option<String>,
    pub detail: Option<String>,
    pub hint: Option<String>,
    pub error: Option<Failure>,
}

/// What a turn is rejoined with.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum State {
    Accepted(Place),
    Sent(Sent),
}

/// The prompt with this id may have arrived, and if so after this `seq`.
#[derive(Serialize, Deserialize)]
pub(super) struct Sent {
    pub thread: ThreadId,
    pub prompt: String,
    pub after: u64,
}

/// How far a turn has been followed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Place {
    pub thread: ThreadId,
    pub turn: TurnId,
    /// The far thread's events up to this `seq` have been reported.
    pub after: u64,
    /// It has left the far thread's queue.
    pub has_started: bool,
}
