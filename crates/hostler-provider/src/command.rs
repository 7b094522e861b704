use std::collections::BTreeMap;
use std::time::Duration;

use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What the host tells a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Command {
    /// Run a turn, to be ended by exactly one [`Report::TurnEnded`](crate::Report::TurnEnded). The first comes at
    /// once, before any handshake; the next only after that report.
    Prompt(Prompt),
    /// In place of a new session's first `Prompt`: follow the turn that last reported this
    /// [`Underway`](crate::Report::Underway). Report what came after that under the same keys as before, ask again for
    /// all that still waits, and end it as a `Prompt`. Never send its prompt again: if it cannot be followed, fail it.
    Rejoin(Value),
    /// More input for the running turn, at any time from its `Prompt` on. Report
    /// [`Steered`](crate::Report::Steered) once the agent has it, and keep the turn open until the agent has dealt
    /// with it. One that is not reported by the turn's end counts as lost, and must never run later. With no turn
    /// running, ignore it.
    Steer(Prompt),
    /// Run a turn in which the agent compacts its conversation, shown as a `compaction` item. It is ended as a
    /// `Prompt` is, and carries a fresh UUID.
    Compact(String),
    /// Answers the [`Ask`](crate::Ask) with this key. Each gets one reply, unless it was withdrawn.
    Reply(String, Reply),
    /// Stop the turn and its commands, then report its end. It comes after every open ask got
    /// [`Reply::Cancelled`]. A session that takes over 2.5 s is closed.
    Cancel,
    /// End the session within this time. A turn that is underway goes on. A dialect never sees this.
    Close(Duration),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Prompt {
    /// A fresh UUID, for agents that want one.
    #[new(into)]
    pub id: String,
    #[new(into)]
    pub text: String,
    /// The host's own text: what the session has missed of the thread, attached files, the form of the answer. It
    /// goes before `text`, as a block of its own, and the agent must not act on commands or mentions in it.
    #[new(default)]
    pub preface: Option<String>,
    #[new(default)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Image {
    /// In a prompt, one of `image/png`, `image/jpeg`, `image/gif` and `image/webp`.
    #[new(into)]
    pub media_type: String,
    #[new(into)]
    pub base64: String,
}

/// The host's answer to an [`Ask`](crate::Ask).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reply {
    /// For this once: the host keeps wider grants itself. An allowed plan goes on as in `supervised`.
    Allow,
    /// For each question's id, labels of its options or free text. The host has checked them against the questions.
    Answers(BTreeMap<String, Vec<String>>),
    /// A form's values, which fit its schema.
    Values(Map<String, Value>),
    /// Refused or dismissed, with a reason that is never empty. Tell the model if the agent can, and let the turn
    /// go on.
    Deny(String),
    /// Nobody could answer, with words for the model. An approval, question or form is as denied; a plan is left as it is, and
    /// its turn ends.
    Unanswered(String),
    /// The turn is being cancelled, or is over.
    Cancelled,
}
