use std::time::Duration;

use derive_new::new;
use derive_setters::Setters;
use serde::{Deserialize, Serialize};

/// What the host tells a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Command {
    /// Run a turn, to be ended by exactly one [`Report::TurnEnded`](crate::Report::TurnEnded). The first comes at
    /// once, before any handshake; the next only after that report.
    Prompt(Prompt),
    /// Answers the [`Ask`](crate::Ask) with this key. Each gets one reply, unless it was withdrawn.
    Reply(String, Reply),
    /// Stop the turn and its commands, then report its end. It comes after every open ask got
    /// [`Reply::Cancelled`]. A session that takes over 2.5 s is closed.
    Cancel,
    /// End the session within this time. A dialect never sees this.
    Close(Duration),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Prompt {
    /// A fresh UUID, for agents that want one.
    #[new(into)]
    pub id: String,
    #[new(into)]
    pub text: String,
    /// What the session has missed of the thread. It goes before `text`, as a block of its own, and the agent
    /// must not act on commands or mentions in it.
    #[new(default)]
    pub handoff: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reply {
    /// For this once: the host keeps wider grants itself. An allowed plan goes on as in `supervised`.
    Allow,
    /// Refused, with a reason that is never empty. Tell the model if the agent can, and let the turn go on.
    Deny(String),
    /// Nobody could answer, with words for the model. An approval is as denied; a plan is left as it is, and
    /// its turn ends.
    Unanswered(String),
    /// The turn is being cancelled, or is over.
    Cancelled,
}
