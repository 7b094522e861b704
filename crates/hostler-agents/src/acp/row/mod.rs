//! A row: all that is particular to one agent, as data. docs/agents/acp.md is the reference.

mod declaration;
mod rules;

use std::collections::BTreeMap;

use hostler_protocol::{Control, Gate};
use hostler_provider::BadRow;
use serde::Deserialize;
use serde_json::Value;

pub(super) use self::rules::{Meaning, Role, Sign, ToolRule};
use super::mapped::{PlanForm, QuestionForm};
use crate::row::{Base, Pattern, at};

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
    #[serde(skip)]
    pub(super) base: Base,
    pub(super) gates: Vec<Gate>,
    controls: Option<Vec<Control>>,
    pub(super) modes: Modes,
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
    quirks: Vec<Quirk>,
    pub(super) requests: BTreeMap<String, Shape>,
    pub(super) questions: BTreeMap<String, QuestionForm>,
    pub(super) plans: BTreeMap<String, PlanForm>,
    pub(super) signs: Vec<Sign>,
    pub(super) tools: Vec<ToolRule>,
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
    /// Once it has answered a cancel with an error, the process takes no further prompt.
    StuckAfterFailedCancel,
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
    pub(super) fn read(table: Value) -> Result<Self, BadRow> {
        let (base, own) = Base::read::<Self>(table)?;
        Ok(Self { base, ..own })
    }

    /// What the types cannot refuse.
    pub(super) fn check(&self) -> Result<(), BadRow> {
        self.base.check()?;
        if let Some(odd) = self.controls.iter().flatten().find(|it| !STATED_CONTROLS.contains(it)) {
            let names = STATED_CONTROLS.map(String::from).join(", ");
            at(&["controls"], Err(format!("`{odd}` cannot be listed here; these can: {names}")))?;
        }
        if let Some(pattern) = &self.refused_commands {
            at(&["refused_commands"], pattern.check(None))?;
        }
        for (method, form) in &self.questions {
            at(&["questions", method], form.check())?;
        }
        for (method, form) in &self.plans {
            at(&["plans", method], form.check())?;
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
}
