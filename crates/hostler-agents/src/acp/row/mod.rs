//! A row: all that is particular to one agent, as data. docs/agents/acp.md is the reference.

mod declaration;
mod rules;
mod template;

use std::collections::BTreeMap;

use hostler_protocol::{Control, Gate, Timestamp};
use hostler_provider::BadRow;
use serde::Deserialize;
use serde_json::Value;

pub(super) use self::rules::{Found, Meaning, Pattern, Role, Sign, ToolRule};
pub(super) use self::template::{Entry, Name, Values};

/// The controls that no other key implies.
const STATED_CONTROLS: [Control; 8] = [
    Control::Fork,
    Control::Images,
    Control::McpStdio,
    Control::McpHttp,
    Control::Todos,
    Control::Subagents,
    Control::Models,
    Control::Import,
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Row {
    label: Option<String>,
    program: Option<String>,
    version: Option<Version>,
    install: Option<String>,
    update: Option<String>,
    variables: Vec<String>,
    key_variables: Vec<String>,
    pub(super) home_variable: Option<String>,
    /// What that variable stands for when it is unset, under the user's home.
    pub(super) home_folder: String,
    credential_paths: Vec<String>,
    pub(super) workspace_settings: Vec<String>,
    pub(super) sign_in: SignIn,
    pub(super) gates: Vec<Gate>,
    controls: Option<Vec<Control>>,
    pub(super) modes: Modes,
    pub(super) thinking: Vec<String>,
    catalog: Option<Catalog>,
    unverified: Vec<String>,
    pub(super) launch: BTreeMap<String, Entry>,
    /// Behind a `base_url`, the agent knows a model by this and then its id.
    pub(super) endpoint_model_prefix: String,
    /// A slash command that each process gets before any prompt.
    pub(super) prepare: Option<String>,
    /// Slash commands that would get around the mode and the rules.
    refused_commands: Option<Pattern>,
    pub(super) compact: Option<String>,
    /// The method that takes more input during a prompt.
    pub(super) steer: Option<String>,
    pub(super) usage: Option<Counting>,
    pub(super) max_retries: Option<u32>,
    /// For an agent whose retries may not show.
    outage_after_seconds: Option<std::num::NonZeroU16>,
    subscription: bool,
    quirks: Vec<Quirk>,
    pub(super) requests: BTreeMap<String, Shape>,
    pub(super) signs: Vec<Sign>,
    pub(super) tools: Vec<ToolRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Version {
    args: Vec<String>,
    pattern: Pattern,
    minimum: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SignIn {
    pub(super) hint: Option<String>,
    pub(super) login: Option<Vec<String>>,
    logout: Option<Vec<String>>,
    /// The id for `authenticate`.
    pub(super) method: Option<String>,
    pub(super) variables: Vec<String>,
    /// Tried on each `NAME=value` that the agent gets anyway.
    pub(super) environment: Option<Pattern>,
    /// By path under the agent's home, what a signed-in one holds.
    pub(super) files: BTreeMap<String, Pattern>,
}

/// The ids of the agent's own modes.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Modes {
    pub(super) asking: Option<String>,
    pub(super) plan: Option<String>,
    /// By id, the values that its config options must have for it to ask.
    pub(super) options: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Catalog {
    as_of: Timestamp,
    models: Vec<String>,
}

/// What the tokens in a prompt's response cover.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Counting {
    LastCall,
    Prompt,
    Process,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Quirk {
    /// A turn that is cancelled, fails or is killed may leave no trace in the session.
    ForgetsUnfinishedTurns,
    /// Resuming an unknown session succeeds. Only an empty answer to `session/load` shows it.
    ResumesAnySession,
    /// A stored session goes on using the endpoint that it began with.
    SessionKeepsEndpoint,
    /// Reads and edits get no closing update, and a request can lapse without a word.
    LeavesCallsOpen,
    /// A failed turn ends like any other, but without `usage`.
    FailsWithoutUsage,
    /// It attaches any file that a prompt names after an `@`, without asking.
    ReadsMentions,
}

/// The form of a vendor's own request, and of its answer.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Shape {
    CursorQuestion,
    CursorPlan,
    CursorTodos,
    GrokQuestion,
    GrokPlan,
    GrokForm,
    /// ACP's own `elicitation/create`.
    Form,
    Ignored,
}

impl Row {
    pub(super) fn read(table: &Value) -> Result<Self, BadRow> {
        serde_path_to_error::deserialize(table).map_err(|error| {
            let key = |part: &serde_path_to_error::Segment| match part {
                serde_path_to_error::Segment::Seq { index } => index.to_string(),
                other => other.to_string(),
            };
            BadRow::new(error.path().iter().map(key).collect(), error.inner().to_string())
        })
    }

    /// What the types cannot refuse.
    pub(super) fn check(&self) -> Result<(), BadRow> {
        let at = |path: &[&str], outcome: Result<(), String>| {
            let path = path.iter().map(|&key| key.to_owned()).collect();
            outcome.map_err(|problem| BadRow::new(path, problem))
        };
        if let Some(odd) = self.controls.iter().flatten().find(|it| !STATED_CONTROLS.contains(it)) {
            let names = STATED_CONTROLS.map(String::from).join(", ");
            at(&["controls"], Err(format!("`{odd}` cannot be listed here; these can: {names}")))?;
        }
        if let Some(version) = &self.version {
            at(&["version", "pattern"], version.pattern.check(None))?;
        }
        if let Some(pattern) = &self.refused_commands {
            at(&["refused_commands"], pattern.check(None))?;
        }
        if let Some(pattern) = &self.sign_in.environment {
            at(&["sign_in", "environment"], pattern.check(None))?;
        }
        for (path, pattern) in &self.sign_in.files {
            at(&["sign_in", "files", path], pattern.check(None))?;
        }
        for (name, entry) in &self.launch {
            at(&["launch", name], entry.check())?;
        }
        for (index, sign) in self.signs.iter().enumerate() {
            at(&["signs", &index.to_string()], sign.check())?;
        }
        for (index, rule) in self.tools.iter().enumerate() {
            at(&["tools", &index.to_string()], rule.check())?;
        }
        Ok(())
    }

    pub(super) fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    pub(super) fn refuses(&self, prompt: &str) -> bool {
        let matches = |pattern: &Pattern| pattern.find(prompt.trim_start()).is_some();
        super::preamble::slash_command(prompt).is_some()
            && self.refused_commands.as_ref().is_some_and(matches)
    }

    /// Whether the agent can be given this value when it starts.
    pub(super) fn takes(&self, name: Name) -> bool {
        self.launch.values().any(|entry| entry.names().contains(&name))
    }
}

/// Tables are merged key by key, and any other value is replaced.
pub(super) fn merge(base: &mut Value, changes: Value) {
    match (base, changes) {
        (Value::Object(base), Value::Object(changes)) => {
            for (key, value) in changes {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, changes) => *base = changes,
    }
}
