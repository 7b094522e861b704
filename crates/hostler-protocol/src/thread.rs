use std::collections::BTreeMap;

use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use crate::{Budget, Mode, Outcome, Request, ThreadId, Timestamp, ToolSpec, TurnId, Usage};

/// What stays with a thread from turn to turn. `thread.created` and `thread.updated` carry all of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct ThreadSettings {
    /// The thread's folder: absolute, with links resolved.
    #[new(into)]
    pub cwd: String,
    /// After a reset there is none until the next turn: null in JSON, and empty in Rust.
    #[new(into)]
    #[serde(with = "empty_as_null")]
    #[schemars(with = "Option<String>")]
    pub provider: String,
    pub mode: Mode,
    /// Null leaves the choice to the provider.
    #[new(default)]
    pub model: Option<String>,
    #[new(default)]
    pub title: Option<String>,
    #[new(default)]
    #[serde(default)]
    pub options: ThreadOptions,
    /// Added to the agent's own instructions.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// The providers that take over a turn, in order, in place of the config's.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Vec<String>>,
    /// The name of its persona in the config.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub persona: Option<String>,
    /// What a program outside knows it by. No other thread has the same, not even a fork.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread_key: Option<String>,
    /// The caller's name for the user whose thread it is. A key command is told it.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The git worktree that `cwd` is in, if hostler made one. Forks and delegates share it.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Box<Worktree>>,
    /// It takes no turn, and is left out of lists.
    #[new(default)]
    #[serde(default)]
    pub archived: bool,
    /// Of a fork.
    #[new(default)]
    pub parent: Option<Parent>,
    /// Whether its agent gets the tools of delegation, in place of the config's choice.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delegation: Option<bool>,
    /// Of a child thread, which an agent started.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delegated_by: Option<Delegator>,
    /// The caller's own.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolSpec>,
    /// Rules for all its turns, added to the config's.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    #[new(default)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deny: Vec<String>,
    /// For all its turns together, beside the config's.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    /// Only these of the config's MCP servers.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mcp_servers: Option<Vec<String>>,
    /// The caller's own data.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
}

/// Who started a child thread.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Delegator {
    /// Null for an MCP client outside any thread.
    pub thread: Option<ThreadId>,
    /// How many delegations lead to the child.
    pub depth: u64,
}

impl ThreadSettings {
    /// The folder in which the thread was begun. Trust and grants go by this one.
    pub fn origin(&self) -> &str {
        self.worktree.as_ref().map_or(&self.cwd, |worktree| &worktree.origin)
    }
}

/// A git worktree and branch of a thread's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Worktree {
    /// Its top folder.
    pub path: String,
    pub branch: String,
    /// The commit that the branch began at.
    pub base: String,
    /// The git folder that all of the repository's worktrees share.
    pub git_dir: String,
    /// The folder in which the thread was begun.
    pub origin: String,
}

mod empty_as_null {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(text: &str, to: S) -> Result<S::Ok, S::Error> {
        Some(text).filter(|text| !text.is_empty()).serialize(to)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
        Option::deserialize(from).map(Option::unwrap_or_default)
    }
}

/// What a thread was forked from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Parent {
    pub thread: ThreadId,
    /// The last turn that was copied. The copies keep their ids and their `seq`.
    pub turn: TurnId,
}

/// Overrides of the provider's config. They are dropped when the thread changes provider.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct ThreadOptions {
    pub base_url: Option<String>,
    /// The name of the variable that holds the key.
    pub key_env: Option<String>,
    /// The values that were chosen for the model's options, such as `thinking`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub model_options: BTreeMap<String, String>,
}

open_enum! {
    /// What a thread is doing.
    ThreadStatus {
        Idle = "idle",
        Queued = "queued",
        Running = "running",
        NeedsInput = "needs_input",
        WaitingForQuota = "waiting_for_quota",
    }
}

/// A thread as it stands at `last_seq`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Thread {
    pub id: ThreadId,
    #[serde(flatten)]
    pub settings: ThreadSettings,
    #[new(value = "ThreadStatus::Idle")]
    pub status: ThreadStatus,
    #[new(default)]
    pub last_outcome: Option<Outcome>,
    #[new(default)]
    pub last_seq: u64,
    /// How many turns have ended.
    #[new(default)]
    pub turns: u64,
    /// Of all its ended turns, rewound ones too. Those that a fork copied count for its parent.
    #[new(default)]
    #[serde(default)]
    pub usage: Usage,
    /// The requests that wait for an answer, oldest first.
    #[new(default)]
    pub requests: Vec<Request>,
    /// What plugins keep with it.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub state: Vec<crate::ThreadNote>,
    pub created_at: Timestamp,
    #[new(value = "created_at")]
    pub updated_at: Timestamp,
    /// When a user last sent it a prompt, or else when it was made. Lists are in this order.
    #[new(value = "created_at")]
    pub prompted_at: Timestamp,
}
