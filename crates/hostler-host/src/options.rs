use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use derive_setters::Setters;
use hostler_protocol::api::IfBusy;
use hostler_protocol::{Budget, Mode, Thread, ThreadId, ThreadStatus, ToolSpec};
use hostler_provider::McpServer;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How to run one turn. Persona, provider, model and its options, mode, instructions, fallback, `base_url` and `key_env`
/// stay with the thread.
///
/// Its serialized form is for hostler's runners, and may change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct TurnOptions {
    /// One of the config's personas, whose choices give way to those below. Empty text takes the thread's away.
    pub persona: Option<String>,
    /// `PROVIDER` or `PROVIDER:MODEL`.
    pub provider: Option<String>,
    pub model: Option<String>,
    /// Values for the model's options, such as `thinking`, added to the thread's. Empty text removes one.
    pub model_options: BTreeMap<String, String>,
    pub mode: Option<Mode>,
    /// Added to the agent's own, in place of the thread's. Empty text takes those away.
    pub instructions: Option<String>,
    /// Images and other files for the prompt. They are read when it is sent.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
    /// More of them, each as a path and its content, such as an editor's unsaved text.
    #[doc(hidden)]
    #[serde(skip)]
    #[setters(skip)]
    pub contents: Vec<(String, Vec<u8>)>,
    /// Added to the config's for this turn, each in place of one of its name. They are never stored.
    pub added_mcp_servers: Vec<McpServer>,
    /// A JSON Schema. An answer that fits it is the turn's `output`, and any other fails the turn.
    pub output_schema: Option<Value>,
    pub base_url: Option<String>,
    /// The name of the variable that holds the key.
    pub key_env: Option<String>,
    /// Rules, added to the config's.
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    /// Globs of variables for the agent, added to the config's.
    pub pass_env: Vec<String>,
    /// Load the folder's own hooks and agent settings, whether or not it is trusted.
    pub trust: bool,
    /// The providers that take over when one is out of quota or down, in place of the config's. Each is `PROVIDER` or
    /// `PROVIDER:MODEL`.
    pub fallback: Option<Vec<String>>,
    /// When every provider is resting, wait for the first to come back.
    pub wait_for_quota: bool,
    /// For this turn, in place of the config's.
    pub budget: Budget,
    /// Only text is wanted. The agent gets no tool where that can be, and whatever it asks is denied.
    pub without_tools: bool,
    /// Counted from the prompt's arrival, so time in the queue is part of it.
    pub timeout: Option<Duration>,
    pub on_request: OnRequest,
    /// The turn goes on without its client. Otherwise it is cancelled when the client goes, unless it is
    /// underway on a remote agent, and the agent's background work is off.
    pub detach: bool,
    /// Although it is detached, somebody waits for it, as in a chat. The config's `[background]` does not apply.
    pub attended: bool,
    /// For `Client::start`: the turn goes to the thread with this key, which is made only if there is none. Any text.
    pub thread_key: Option<String>,
    /// A new thread gets a git worktree and branch of its own, from the commit that its folder is at.
    pub worktree: bool,
    /// Whether the agent gets tools to hand work to child threads, in place of the config's choice. It stays with the
    /// thread, and needs a runner program.
    pub delegation: Option<bool>,
    /// The caller's own tools, in place of the thread's. They stay with the thread, and need a runner program.
    pub tools: Option<Vec<ToolSpec>>,
    /// The caller's name for whoever sent the prompt. It is logged with the turn, as is `metadata`.
    pub actor: Option<String>,
    pub metadata: Option<Map<String, Value>>,
    #[setters(skip)]
    pub(crate) if_busy: IfBusy,
    /// A parent's runner sends the prompt, and it alone can answer the turn's requests.
    #[setters(skip)]
    pub(crate) has_parent: bool,
    /// A child gets no others.
    #[setters(skip)]
    pub(crate) parents_mcp_servers: Option<Vec<String>>,
}

impl TurnOptions {
    /// Without all that a turn puts in its thread's settings when it starts.
    pub(crate) fn of_turn_alone(&self) -> Self {
        Self {
            output_schema: self.output_schema.clone(),
            allow: self.allow.clone(),
            deny: self.deny.clone(),
            pass_env: self.pass_env.clone(),
            trust: self.trust,
            budget: self.budget,
            without_tools: self.without_tools,
            timeout: self.timeout,
            on_request: self.on_request,
            detach: self.detach,
            attended: self.attended,
            has_parent: self.has_parent,
            parents_mcp_servers: self.parents_mcp_servers.clone(),
            ..Self::default()
        }
    }

    pub(crate) fn is_background(&self) -> bool {
        self.detach && !self.attended
    }
}

/// What becomes of a request that policy leaves to a person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnRequest {
    /// It waits for an answer, up to `request_timeout`.
    #[default]
    Wait,
    /// It closes at once as unanswered, and the agent is told that nobody could answer.
    Deny,
    /// As `Deny`, but for want of a person and not by choice, which the log tells apart.
    NobodyThere,
}

/// Which threads to list.
#[derive(Clone, Debug, PartialEq, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct ThreadFilter {
    /// Only those that work in this folder, or were begun there.
    pub cwd: Option<PathBuf>,
    /// Only the one with this key.
    pub thread_key: Option<String>,
    /// Only those that are archived, or only the others, which is the default. `None` gives both.
    pub archived: Option<bool>,
    /// Also the child threads that agents started, which is the default.
    pub delegates: bool,
    /// Only those with this text in their title, id, folder, provider or model, in any case.
    pub search: Option<String>,
    pub status: Option<ThreadStatus>,
    pub provider: Option<String>,
    pub owner: Option<String>,
    /// Only those whose metadata has all of these. A value that is no text is compared as JSON.
    pub metadata: Vec<(String, String)>,
    /// 50 by default.
    pub limit: usize,
    /// Only those that come after this place in the list.
    #[setters(skip)]
    pub(crate) past: Option<Place>,
}

/// Lists have the greatest first.
pub(crate) type Place = (i64, ThreadId);

pub(crate) fn place(thread: &Thread) -> Place {
    (thread.prompted_at.unix_millis(), thread.id.clone())
}

/// What a search looks through: a line for each field, in lower case.
pub(crate) fn searched_text(thread: &Thread) -> String {
    let settings = &thread.settings;
    let always = [thread.id.as_str(), settings.origin(), &settings.provider];
    let maybe = settings.title.as_deref().into_iter().chain(settings.model.as_deref());
    maybe.chain(always).collect::<Vec<_>>().join("\n").to_lowercase()
}

impl ThreadFilter {
    /// `thread_key` and `limit` are the caller's to apply.
    pub(crate) fn passes(&self, thread: &Thread) -> bool {
        let settings = &thread.settings;
        let folders = [settings.cwd.as_str(), settings.origin()].map(Path::new);
        let mentions = |text: &str| searched_text(thread).contains(&text.to_lowercase());
        self.cwd.as_deref().is_none_or(|cwd| folders.contains(&cwd))
            && self.archived.is_none_or(|archived| settings.archived == archived)
            && (self.delegates || settings.delegated_by.is_none())
            && self.status.as_ref().is_none_or(|status| thread.status == *status)
            && self.provider.as_ref().is_none_or(|provider| settings.provider == *provider)
            && (self.owner.is_none() || self.owner == settings.owner)
            && self.fits_metadata(&settings.metadata)
            && self.search.as_deref().is_none_or(mentions)
            && self.past.as_ref().is_none_or(|past| place(thread) < *past)
    }

    pub(crate) fn fits_metadata(&self, metadata: &Map<String, Value>) -> bool {
        self.metadata.iter().all(|(key, wanted)| match metadata.get(key) {
            Some(Value::String(text)) => text == wanted,
            other => other.is_some_and(|it| wanted.parse::<Value>().is_ok_and(|json| json == *it)),
        })
    }
}

impl Default for ThreadFilter {
    fn default() -> Self {
        Self {
            cwd: None,
            thread_key: None,
            archived: Some(false),
            delegates: true,
            search: None,
            status: None,
            provider: None,
            owner: None,
            metadata: Vec::new(),
            limit: 50,
            past: None,
        }
    }
}
