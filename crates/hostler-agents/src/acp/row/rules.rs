//! Patterns that find, in what an agent sends, the facts that it has no field for.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

const SIGN_GROUPS: &[&str] = &["message"];
const TOOL_GROUPS: &[&str] =
    &["command", "cwd", "output", "exit_code", "server", "tool", "agent", "hunks", "line"];

/// The text of each named group that took part in a match.
pub(in crate::acp) type Found = BTreeMap<String, String>;

/// A regular expression, compiled when it is first needed.
#[derive(Deserialize)]
#[serde(transparent)]
pub(in crate::acp) struct Pattern {
    source: String,
    #[serde(skip)]
    regex: OnceLock<Result<Regex, regex::Error>>,
}

impl Pattern {
    pub(super) fn source(&self) -> &str {
        &self.source
    }

    fn regex(&self) -> &Result<Regex, regex::Error> {
        self.regex.get_or_init(|| Regex::new(&self.source))
    }

    /// `groups` are the names that its groups may have.
    pub(super) fn check(&self, groups: Option<&[&str]>) -> Result<(), String> {
        let regex = self.regex().as_ref().map_err(|error| {
            let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
            format!("`{}` is no regular expression: {cause}", self.source)
        })?;
        let Some(groups) = groups else { return Ok(()) };
        match regex.capture_names().flatten().find(|name| !groups.contains(name)) {
            Some(odd) => Err(format!("a group is named `{odd}`; use {}", groups.join(", "))),
            None => Ok(()),
        }
    }

    pub(in crate::acp) fn find(&self, text: &str) -> Option<Found> {
        let regex = self.regex().as_ref().ok().filter(|regex| regex.is_match(text))?;
        let captures = regex.captures(text)?;
        let group = |name: &str| Some((name.to_owned(), captures.name(name)?.as_str().to_owned()));
        Some(regex.capture_names().flatten().filter_map(group).collect())
    }
}

/// Patterns by JSON pointer. All must match.
#[derive(Deserialize)]
#[serde(transparent)]
struct Places(BTreeMap<String, Pattern>);

impl Places {
    fn check(&self, groups: &[&str]) -> Result<(), String> {
        self.0.iter().try_for_each(|(pointer, pattern)| match pointer.starts_with('/') {
            true => pattern.check(Some(groups)),
            false => Err(format!("`{pointer}` is no JSON pointer, which starts with `/`")),
        })
    }

    fn find(&self, json: &Value) -> Option<Found> {
        let mut found = Found::new();
        for (pointer, pattern) in &self.0 {
            found.extend(match json.pointer(pointer)? {
                Value::String(text) => pattern.find(text)?,
                other => pattern.find(&other.to_string())?,
            });
        }
        Some(found)
    }
}

/// Something that the agent says of itself, in a form that ACP gives another meaning or none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::acp) struct Sign {
    pub(in crate::acp) means: Meaning,
    /// Each is tried on a whole chunk.
    pub(in crate::acp) message: Option<Pattern>,
    pub(in crate::acp) thought: Option<Pattern>,
    notification: Option<Places>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::acp) enum Meaning {
    Failure,
    Retry,
    Notice,
    Nothing,
}

impl Sign {
    pub(super) fn check(&self) -> Result<(), String> {
        match (&self.message, &self.thought, &self.notification) {
            (Some(text), None, None) | (None, Some(text), None) => text.check(Some(SIGN_GROUPS)),
            (None, None, Some(places)) => places.check(SIGN_GROUPS),
            _ => Err("a sign has exactly one of `message`, `thought` and `notification`".into()),
        }
    }

    pub(in crate::acp) fn find_in_notification(&self, frame: &Value) -> Option<Found> {
        self.notification.as_ref()?.find(frame)
    }
}

/// Applies to each announcement, update and request of a tool call.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::acp) struct ToolRule {
    #[serde(rename = "match")]
    places: Places,
    pub(in crate::acp) kind: Option<Role>,
}

/// The kinds of call that ACP has no name for.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::acp) enum Role {
    Delegation,
    Todos,
}

impl ToolRule {
    pub(super) fn check(&self) -> Result<(), String> {
        self.places.check(TOOL_GROUPS)
    }

    pub(in crate::acp) fn find(&self, call: &Value) -> Option<Found> {
        self.places.find(call)
    }
}
