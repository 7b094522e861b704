//! The format of `tests/scenarios/AGENT.toml`. `{url}`, `{workspace}` and `{home}` are filled in anywhere in it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hostler_protocol::Mode;
use hostler_provider::{Image, McpServer, Query, Reply};
use serde::Deserialize;
use serde_json::Value;

use crate::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// Keys for every scenario. A table, such as `env`, is merged with the scenario's.
    #[serde(default)]
    defaults: toml::Table,
    scenario: Vec<toml::Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scenario {
    pub(crate) name: String,
    /// A pinned program's name, then its arguments.
    pub(crate) command: Vec<String>,
    /// `supervised` if absent.
    pub(crate) mode: Option<Mode>,
    #[serde(default)]
    pub(crate) trusted: bool,
    #[serde(default)]
    pub(crate) background: bool,
    #[serde(default)]
    pub(crate) ask_always: bool,
    pub(crate) model: Option<String>,
    #[serde(default)]
    pub(crate) options: BTreeMap<String, String>,
    pub(crate) instructions: Option<String>,
    #[serde(default)]
    pub(crate) mcp_servers: Vec<McpServer>,
    #[serde(default)]
    pub(crate) skill_folders: Vec<PathBuf>,
    pub(crate) output_schema: Option<Value>,
    /// Usually `{url}`. It comes with a made-up key; absent or empty gives neither.
    pub(crate) base_url: Option<String>,
    /// Gives the made-up key also without a `base_url`.
    #[serde(default)]
    pub(crate) key: bool,
    /// The seconds that the model's 429 asks for.
    pub(crate) retry_after: Option<u64>,
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    /// Text by path, which is relative to the workspace or starts with `{home}`.
    #[serde(default)]
    pub(crate) files: BTreeMap<String, String>,
    pub(crate) steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a step with `prompt`, `compact`, `query`, `agent_turns`, `wait_ms` or `restart`; see examples/record/scenario.rs"
)]
pub(crate) enum Step {
    Prompt {
        prompt: String,
        preface: Option<String>,
        #[serde(default)]
        images: Vec<Image>,
        /// For the asks in order, the last one repeating: `"allow"` (the default), `{ deny = "why" }`,
        /// `{ unanswered = "words" }`, `{ answers = { 1 = ["a"] } }` or `{ values = { … } }`.
        #[serde(default)]
        replies: Vec<Reply>,
        cancel: Option<Moment>,
        steer: Option<Steer>,
    },
    /// `compact = {}`.
    Compact {
        #[serde(rename = "compact")]
        _marker: toml::Table,
    },
    /// Asks in a process of its own.
    Query { query: Query },
    /// Waits for this many turns that the agent begins by itself.
    AgentTurns {
        agent_turns: u32,
        #[serde(default)]
        replies: Vec<Reply>,
    },
    /// Listens for a while between turns.
    Wait { wait_ms: u64 },
    /// Closes the process. The next prompt starts another.
    Restart { restart: Restart, mode: Option<Mode>, model: Option<String> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Steer {
    pub(crate) text: String,
    /// `at_notice` is for cancels only.
    pub(crate) at: Moment,
}

/// When a turn is cancelled or steered.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Moment {
    AtOnce,
    AtText,
    AtAsk,
    AtNotice,
    /// `{ after_ms = 500 }`, counted from the prompt.
    AfterMs(u64),
    /// `{ after_allow_ms = 500 }`, counted from the first ask that is allowed.
    AfterAllowMs(u64),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Restart {
    /// With the last handle that was reported.
    Resume,
    /// `{ fork_after = 1 }`: a copy, from the last handle of the scenario's nth prompt.
    ForkAfter(usize),
    New,
    /// `{ resume_id = "…" }`: with an id that the agent does not know.
    ResumeId(String),
}

pub(crate) fn parse(text: &str) -> Result<Vec<Scenario>> {
    let File { defaults, scenario } = toml::from_str(text)?;
    let with_defaults = |own: toml::Table| {
        let mut table = defaults.clone();
        for (key, value) in own {
            match (table.get_mut(&key), value) {
                (Some(toml::Value::Table(shared)), toml::Value::Table(own)) => shared.extend(own),
                (_, value) => _ = table.insert(key, value),
            }
        }
        let name = table.get("name").map(ToString::to_string).unwrap_or_default();
        table.try_into().map_err(|error| format!("scenario {name}: {error}").into())
    };
    scenario.into_iter().map(with_defaults).collect()
}
