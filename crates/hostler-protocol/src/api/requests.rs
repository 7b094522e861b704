//! What a caller sends. A server refuses what it does not know, so these enums are closed.

use std::collections::BTreeMap;

use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use crate::{Budget, Mode, ToolSpec};

/// A thread with no turn yet.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(deny_unknown_fields)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct NewThread {
    /// `PROVIDER` or `PROVIDER:MODEL`.
    pub provider: Option<String>,
    pub model: Option<String>,
    /// Values for the model's options, such as `thinking`.
    pub model_options: Option<BTreeMap<String, String>>,
    pub mode: Option<Mode>,
    /// An absolute path. Without it the thread gets an empty folder, which is deleted with it.
    pub cwd: Option<String>,
    /// By default the start of the first prompt.
    pub title: Option<String>,
    pub persona: Option<String>,
    /// Added to the agent's own.
    pub instructions: Option<String>,
    /// Work in a git worktree made from `cwd`.
    pub worktree: Option<bool>,
    /// The providers that take over a turn, in place of the config's.
    pub fallback: Option<Vec<String>>,
    /// Whether the agent can hand work to child threads, in place of the config's choice.
    pub delegation: Option<bool>,
    /// Rules, added to the config's.
    pub allow: Option<Vec<String>>,
    pub deny: Option<Vec<String>>,
    /// For all its turns together. It cannot raise the config's.
    pub budget: Option<Budget>,
    /// Only these of the config's MCP servers.
    pub mcp_servers: Option<Vec<String>>,
    /// The caller's own tools.
    pub tools: Option<Vec<ToolSpec>>,
    /// The caller's name for whoever the thread is for.
    pub owner: Option<String>,
    /// The caller's own data, up to 16 KiB.
    pub metadata: Option<Map<String, Value>>,
    /// If a thread has this key, that one is given and the other fields go unused.
    pub thread_key: Option<String>,
}

/// What is left out stays as it is. Provider, model, options and mode change only between turns.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(deny_unknown_fields)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct ThreadChange {
    pub title: Option<String>,
    pub archived: Option<bool>,
    /// Empty text takes it away.
    pub owner: Option<String>,
    /// Merged into the thread's. Null removes a key.
    pub metadata: Option<Map<String, Value>>,
    /// Empty text stands for the default, here and for the model and its options.
    pub provider: Option<String>,
    pub model: Option<String>,
    pub model_options: Option<BTreeMap<String, String>>,
    pub mode: Option<Mode>,
}

/// A prompt. Its provider, model, options, mode, persona, instructions, tools, fallback and delegation stay with the thread.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[serde(deny_unknown_fields)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct NewTurn {
    pub input: Input,
    #[new(default)]
    pub if_busy: Option<IfBusy>,
    #[new(default)]
    pub provider: Option<String>,
    #[new(default)]
    pub model: Option<String>,
    /// Added to the thread's. Empty text stands for an option's default.
    #[new(default)]
    pub model_options: Option<BTreeMap<String, String>>,
    #[new(default)]
    pub mode: Option<Mode>,
    #[new(default)]
    pub persona: Option<String>,
    #[new(default)]
    pub instructions: Option<String>,
    #[new(default)]
    pub tools: Option<Vec<ToolSpec>>,
    #[new(default)]
    pub fallback: Option<Vec<String>>,
    #[new(default)]
    pub delegation: Option<bool>,
    /// Rules for this turn, added to the thread's.
    #[new(default)]
    pub allow: Option<Vec<String>>,
    #[new(default)]
    pub deny: Option<Vec<String>>,
    /// A JSON Schema. An answer that fits it is the turn's `output`, and any other fails the turn.
    #[new(default)]
    pub output_schema: Option<Value>,
    /// For this turn.
    #[new(default)]
    pub budget: Option<Budget>,
    /// As in `10m`. Time in the queue counts.
    #[new(default)]
    pub timeout: Option<String>,
    #[new(default)]
    pub on_request: Option<Unanswered>,
    /// When every provider is resting, wait for the first to come back.
    #[new(default)]
    pub wait_for_quota: Option<bool>,
    /// Nobody waits for it, so the config's `[background]` applies.
    #[new(default)]
    pub background: Option<bool>,
    /// The caller's name for whoever sent the prompt.
    #[new(default)]
    pub actor: Option<String>,
    /// The caller's own data, up to 16 KiB.
    #[new(default)]
    pub metadata: Option<Map<String, Value>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text, or a list of `text`, `upload` and `file` parts")]
#[non_exhaustive]
pub enum Input {
    Text(String),
    Parts(Vec<InputPart>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum InputPart {
    /// Several are joined as paragraphs.
    #[non_exhaustive]
    Text { text: String },
    /// One of the thread's uploads.
    #[non_exhaustive]
    Upload { id: String },
    /// A file in the thread's folder.
    #[non_exhaustive]
    File { path: String },
}

impl InputPart {
    /// Words of the prompt.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// `id` is that of an [`Uploaded`](super::Uploaded).
    pub fn upload(id: impl Into<String>) -> Self {
        Self::Upload { id: id.into() }
    }

    /// A file in the thread's folder.
    pub fn file(path: impl Into<String>) -> Self {
        Self::File { path: path.into() }
    }
}

/// What becomes of a prompt while the thread has an open turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IfBusy {
    #[default]
    Queue,
    /// Its input joins the running turn, and its other fields go unused.
    Steer,
    Reject,
}

/// What becomes of a request that policy leaves to a person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unanswered {
    /// It waits, up to `request_timeout`.
    #[default]
    Wait,
    Deny,
}
