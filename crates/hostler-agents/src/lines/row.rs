//! The keys of a `lines` row, and what they tell the host.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use hostler_protocol::{Control, Mode, Support};
use hostler_provider::{BadRow, Declaration};
use serde::Deserialize;
use serde_json::{Value, json};

use super::rule::{Meaning, Rule};
use crate::row::{Base, at, check_names, mentions};

/// Linux takes 128 KiB in one argument.
const MAX_PROMPT_IN_ARGUMENT: usize = 120 << 10;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Row {
    #[serde(skip)]
    pub(super) base: Base,
    /// The arguments with which it keeps each mode.
    modes: BTreeMap<Mode, Vec<String>>,
    pub(super) resume: Vec<String>,
    /// Without these arguments, the prompt goes to stdin.
    pub(super) prompt: Vec<String>,
    /// With this, one process serves all turns.
    pub(super) send: Option<Messages>,
    pub(super) compact: Option<Compact>,
    max_prompt_bytes: Option<NonZeroUsize>,
    pub(super) rules: Vec<Rule>,
}

/// The lines that a persistent process gets.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Messages {
    #[serde(default)]
    pub(super) start: Vec<Value>,
    pub(super) prompt: Value,
    pub(super) cancel: Option<Value>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a prompt like \"/compact\", or a table to send as a line")]
pub(super) enum Compact {
    Prompt(String),
    Line(serde_json::Map<String, Value>),
}

impl Row {
    pub(super) fn read(table: Value) -> Result<Self, BadRow> {
        let (base, own) = Base::read::<Self>(table)?;
        let row = Self { base, ..own };
        row.base.check()?;
        row.check()?;
        Ok(row)
    }

    /// What the types cannot refuse.
    fn check(&self) -> Result<(), BadRow> {
        let need = |holds: bool, problem: &str| holds.then_some(()).ok_or(problem.to_owned());
        let only = |template: &Value, name: &str| {
            check_names(template, &[name])?;
            need(mentions(template, name), &format!("`{{{name}}}` must be in it"))
        };
        at(&["sign_in", "method"], need(self.base.sign_in.method.is_none(), "this is for ACP"))?;
        for (mode, args) in &self.modes {
            let unknown = format!("no such mode; there are {}", Mode::NAMES.join(", "));
            at(&["modes", mode.as_str()], need(!matches!(mode, Mode::Other(_)), &unknown))?;
            at(&["modes", mode.as_str()], check_names(&json!(args), &[]))?;
        }
        if !self.resume.is_empty() {
            at(&["resume"], only(&json!(self.resume), "session"))?;
            at(&["resume"], need(self.tells_session(), "it needs a rule that means `session`"))?;
        }
        if !self.prompt.is_empty() {
            at(&["prompt"], only(&json!(self.prompt), "prompt"))?;
            at(&["prompt"], need(self.send.is_none(), "with `send`, prompts go in `send.prompt`"))?;
        }
        if let Some(Messages { start, prompt, cancel }) = &self.send {
            at(&["send", "prompt"], only(prompt, "prompt"))?;
            at(&["send"], check_names(&json!([start, cancel]), &[]))?;
            at(&["send"], need(self.tells_end(), "it needs a rule that means `end`"))?;
        } else if let Some(compact) = &self.compact {
            let is_prompt = matches!(compact, Compact::Prompt(_));
            at(&["compact"], need(is_prompt, "without `send`, this must be a prompt"))?;
            at(&["compact"], need(!self.resume.is_empty(), "it needs `resume` or `send`"))?;
        }
        Ok(())
    }

    pub(super) fn tells_session(&self) -> bool {
        self.rules.iter().any(|rule| matches!(rule.means, Meaning::Session { .. }))
    }

    pub(super) fn tells_end(&self) -> bool {
        self.rules.iter().any(|rule| matches!(rule.means, Meaning::End {}))
    }

    /// With no word on them, it may do anything. Narrowest first.
    fn modes(&self) -> Vec<Mode> {
        let all = Mode::NAMES.iter().map(|name| Mode::from(*name));
        let kept: Vec<_> = all.filter(|mode| self.modes.contains_key(mode)).collect();
        if kept.is_empty() { vec![Mode::Full] } else { kept }
    }

    /// Of the narrowest mode for `None`.
    pub(super) fn flags(&self, mode: Option<&Mode>) -> &[String] {
        let modes = self.modes();
        mode.or(modes.first()).and_then(|mode| self.modes.get(mode)).map_or(&[], Vec::as_slice)
    }

    pub(super) fn max_prompt_bytes(&self) -> Option<usize> {
        let in_argument = (!self.prompt.is_empty()).then_some(MAX_PROMPT_IN_ARGUMENT);
        self.max_prompt_bytes.map(NonZeroUsize::get).into_iter().chain(in_argument).min()
    }

    pub(super) fn declaration(&self) -> Declaration {
        let takes = |form: &Option<Value>| form.is_some() && self.base.takes_servers();
        let implied = [
            (Control::Compact, self.compact.is_some()),
            (Control::McpStdio, takes(&self.base.mcp.stdio)),
            (Control::McpHttp, takes(&self.base.mcp.http)),
        ];
        let native = implied.into_iter().filter_map(|(control, holds)| holds.then_some(control));
        let can = self.base.capabilities().supporting(&Support::Native, native);
        let can = can.with_modes(self.modes()).with_resume(!self.resume.is_empty());
        let tells_cost = |rule: &Rule| matches!(&rule.means, Meaning::Usage(it) if it.tells_cost());
        self.base
            .declaration("JSON lines agent", can)
            .with_never_asks(true)
            .with_is_per_turn(self.send.is_none())
            .with_max_prompt_bytes(self.max_prompt_bytes())
            .with_reports_cost(self.rules.iter().any(tells_cost))
    }
}
