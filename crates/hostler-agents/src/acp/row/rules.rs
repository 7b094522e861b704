//! Patterns that find, in what an agent sends, the facts that it has no field for.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::row::{Found, Pattern};

const SIGN_GROUPS: &[&str] = &["message"];
const TOOL_GROUPS: &[&str] =
    &["command", "cwd", "output", "exit_code", "server", "tool", "agent", "hunks", "line"];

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
