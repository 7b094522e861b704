use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use crate::{Failure, Usage};

open_enum! {
    /// Who began a turn.
    TurnOrigin {
        User = "user",
        Agent = "agent",
    }
}

/// The body of `turn.queued` and `turn.started`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct TurnStarted {
    pub origin: TurnOrigin,
    /// The id that the client gave its prompt.
    #[new(default)]
    pub command_id: Option<String>,
    /// On `turn.queued`: the prompt that waits. A started turn has it as its `prompt` item.
    #[new(default)]
    pub input: Option<String>,
    /// The caller's name for whoever sent the prompt.
    #[new(default)]
    pub actor: Option<String>,
    /// The caller's own data.
    #[new(default)]
    pub metadata: Option<Map<String, Value>>,
}

open_enum! {
    /// How a turn ended.
    Outcome {
        Completed = "completed",
        Failed = "failed",
        Cancelled = "cancelled",
        /// Its runner died or was stopped.
        Interrupted = "interrupted",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct TurnEnded {
    pub outcome: Outcome,
    /// The last attempt's last top-level message; empty if there was none.
    #[new(default)]
    pub text: String,
    /// The answer as JSON, if the turn had an output schema and the answer fits it.
    #[new(default)]
    pub output: Option<Value>,
    #[new(into)]
    pub provider: String,
    #[new(default)]
    pub model: Option<String>,
    /// The paths that completed `file_change` items changed.
    #[new(default)]
    pub files: Vec<String>,
    #[new(default)]
    pub duration_ms: u64,
    #[new(default)]
    pub usage: Usage,
    #[new(default)]
    pub error: Option<Failure>,
    /// Empty for a turn that never left the queue.
    #[new(default)]
    pub attempts: Vec<Attempt>,
}

open_enum! {
    /// What an attempt is for.
    Purpose {
        /// The turn's own work.
        Work = "work",
        /// The agent compacts its conversation, to make room for the work.
        Compaction = "compaction",
        /// A model sums the conversation up, for a new session.
        Summary = "summary",
    }
}

/// The body of `attempt.started`. A turn's first attempt has none if it is work by the thread's own provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct AttemptStarted {
    #[new(into)]
    pub provider: String,
    pub model: Option<String>,
    pub purpose: Purpose,
}

/// One provider's go at a turn. It is the body of `attempt.ended` if the turn goes on after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Attempt {
    pub provider: String,
    pub model: Option<String>,
    pub purpose: Purpose,
    pub outcome: Outcome,
    #[new(default)]
    pub duration_ms: u64,
    #[new(default)]
    pub usage: Usage,
    #[new(default)]
    pub error: Option<Failure>,
}
