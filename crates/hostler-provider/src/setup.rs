use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use derive_new::new;
use derive_setters::Setters;
use hostler_protocol::{Mode, ThreadNote};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Everything that a session is started with. When any of it would differ, the host starts another.
#[derive(Clone, Debug, PartialEq, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct SessionSetup {
    /// The thread's folder: absolute, with links resolved.
    #[new(into)]
    pub cwd: PathBuf,
    /// One of the declared modes.
    pub mode: Mode,
    /// A folder for files that the agent is pointed at. It exists, and only the user can enter it.
    #[new(into)]
    pub private_dir: PathBuf,
    /// A folder for what must outlast a session, shared by the provider's threads. It exists, and only the user can
    /// enter it.
    #[new(into)]
    pub state_dir: PathBuf,
    /// A folder for what must outlast a session but not its thread, to be created when needed. A fork gets a copy
    /// of the files straight in it. There is none for a query.
    #[new(default)]
    pub thread_dir: Option<PathBuf>,
    /// The program's path, then the arguments that the config gives. Empty if the provider runs none.
    #[new(default)]
    pub command: Vec<String>,
    /// All of the program's environment.
    #[new(default)]
    pub env: Environment,
    #[new(default)]
    pub model: Option<String>,
    /// Values for the model's options, such as `thinking`. They fit the options' descriptions.
    #[new(default)]
    pub options: BTreeMap<String, String>,
    /// The model's, if the config or a catalog has it.
    #[new(default)]
    pub context_window: Option<u64>,
    /// As the user wrote it, with or without `/v1`. With this set there is always a `key`, and the agent must
    /// not use its own sign-in.
    #[new(default)]
    pub base_url: Option<String>,
    /// It goes in no argument or file that outlives the session, and stays out of the model's shell if it can.
    #[new(default)]
    pub key: Option<Secret>,
    /// For each request to a [bare endpoint](crate::Declaration::is_bare_endpoint). The values are secrets.
    #[new(default)]
    pub headers: Environment,
    /// Which of the declaration's `key_variables` the key came from, if the config named no key.
    #[new(default)]
    pub key_variable: Option<String>,
    /// There are deny rules, so the agent must ask about all that it can, also in `auto` and `full`.
    #[new(default)]
    pub ask_always: bool,
    /// For a provider that lacks our folder: the deny rules, to be held where it works.
    #[new(default)]
    pub deny: Vec<String>,
    /// For a [bare endpoint](crate::Declaration::is_bare_endpoint): other keys and tokens, which must not reach its model.
    #[new(default)]
    pub secrets: Vec<Secret>,
    /// The user accepts that the agent may act past modes and deny rules.
    #[new(default)]
    pub unenforced: bool,
    /// The folder's own hooks and agent settings may load.
    #[new(default)]
    pub trusted: bool,
    /// A sandbox that lets commands change `cwd` must let them change these too, or they could not commit. They exist.
    #[new(default)]
    pub writable_folders: Vec<PathBuf>,
    /// Work may outlive its turn. When false, the session is closed right after the turn.
    #[new(default)]
    pub background: bool,
    /// Another provider can take the turn over. Keep retries within a few seconds, and never wait for a quota.
    #[new(default)]
    pub has_fallback: bool,
    /// Only text is wanted: offer the model no tool. The host denies whatever is asked all the same.
    #[new(default)]
    pub without_tools: bool,
    /// Text to add to the agent's own instructions.
    #[new(default)]
    pub instructions: Option<String>,
    /// To be added to the agent's own. Only those whose transport it has as a control.
    #[new(default)]
    pub mcp_servers: Vec<McpServer>,
    /// Folders whose subfolders are skills, each with a `SKILL.md`.
    #[new(default)]
    pub skill_folders: Vec<PathBuf>,
    /// For the answer of every turn. Set only with `output_schema` as a native control; the host checks the answer.
    #[new(default)]
    pub output_schema: Option<Value>,
    /// The session to go on with; none starts a new one.
    #[new(default)]
    pub resume: Option<Resume>,
    /// Leave the session in `resume` as it is, and start a new one that holds what it held when that handle was
    /// reported. Unless `rewind` is a native control, nothing has been added to it since.
    #[new(default)]
    pub fork: bool,
    /// The last attempt failed with the recovery hint `unarchive`: bring the session in `resume` back first.
    #[new(default)]
    pub unarchive: bool,
    /// The id of the provider's plugin, if it has one.
    #[new(default)]
    pub plugin: Option<String>,
    /// The notes that this plugin has with the thread as the session starts.
    #[new(default)]
    pub thread_state: Vec<ThreadNote>,
    /// For [`Query::Action`].
    #[new(default)]
    pub action: Option<ActionCall>,
    /// The program is started only to answer this, and gets no prompt. Open no session unless there is no other way.
    #[new(default)]
    pub query: Option<Query>,
}

/// What an agent can be asked outside any thread. One report ends the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Query {
    Models,
    Limits,
    /// The latest sessions of the setup's `cwd` in the agent's own store.
    Sessions,
    /// The turns that still count of the session in the setup's `resume`, which must stay as it is. Each is
    /// reported as if it ran now: a `prompt` item with the user's own words, the other items, and `TurnEnded`. A
    /// `Holds` before that end gives a handle from which to fork there.
    Transcript,
    Health,
    /// Do the setup's `action`.
    Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct ActionCall {
    /// One of the declared actions.
    #[new(into)]
    pub id: String,
    /// They fit its schema.
    pub values: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct McpServer {
    /// Letters, digits, `-` and `_`. Its tools are reported as `name.tool`.
    #[new(into)]
    pub name: String,
    pub transport: McpTransport,
}

/// The values of `env` and `headers` are secrets: they go in no argument, and in no file outside `private_dir`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum McpTransport {
    /// `command` is a program's path, then its arguments.
    #[non_exhaustive]
    Stdio { command: Vec<String>, env: Environment },
    #[non_exhaustive]
    Http { url: String, headers: Environment },
}

impl McpTransport {
    /// A server that is started with `command`, and gets `env` beside the agent's own.
    pub fn stdio(command: Vec<String>, env: Environment) -> Self {
        Self::Stdio { command, env }
    }

    /// A server at `url`, whose every request has `headers`.
    pub fn http(url: impl Into<String>, headers: Environment) -> Self {
        Self::Http { url: url.into(), headers }
    }
}

/// What a later process needs to go on with a session. It is stored in the log, so it holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Resume {
    #[new(into)]
    pub native_id: String,
    /// The provider's own, and small: a running total, for one.
    #[new(default)]
    pub state: Option<Value>,
}

/// A value that must not be shown. It cannot be serialized, and `Debug` hides it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// Wraps a key or token.
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// The value itself, for the one place that it is meant for.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}

/// Environment variables, or other named values that may be secret. `Debug` shows their names only.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    /// This process's variables, but for those that are not UTF-8.
    pub fn current() -> Self {
        let text = |value: std::ffi::OsString| value.into_string().ok();
        std::env::vars_os().filter_map(|(name, value)| Some((text(name)?, text(value)?))).collect()
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Replaces any earlier value.
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }

    /// Does nothing if it is not there.
    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// By name, empty ones included.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}
