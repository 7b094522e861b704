//! What passes between the dialect and `extension.mjs`, inside Pi's own messages.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(super) const SOURCE: &str = include_str!("extension.mjs");
/// Of its command, its status and its gate's dialog.
pub(super) const NAME: &str = "hostler-internal";
/// It reads this file from its own folder, and deletes it.
pub(super) const SETTINGS_FILE: &str = "pi-settings.json";

/// The text of its status.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum News {
    /// It is loaded, and the conversation ends at the entry `leaf`.
    Place {
        session: String,
        leaf: Option<String>,
    },
    Unloaded,
    /// An allowed write replaces a file.
    Overwrites {
        call: String,
        old: Option<String>,
    },
    Refused(Refusal),
}

/// An endpoint's error response. Times are in milliseconds.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Refusal {
    pub status: u16,
    pub request_id: Option<String>,
    pub wait: Option<f64>,
    pub now: f64,
}

/// The placeholder of the gate's dialog.
#[derive(Default, Deserialize)]
pub(super) struct ToolCall {
    pub call: String,
    /// `server.tool` for an MCP tool.
    pub tool: String,
    pub input: Value,
    /// Of a file tool, absolute.
    pub path: Option<String>,
    /// The file to change is there.
    pub exists: bool,
    /// Its text, if that may be shown.
    pub old: Option<String>,
}

/// The answer to the gate's dialog.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict<'a> {
    Allow,
    Deny(&'a str),
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Order<'a> {
    /// Adds a message of its own, in which Pi expands nothing.
    Preface(&'a str),
    /// Goes back to this entry.
    Rewind(&'a str),
}

impl Order<'_> {
    /// Pi runs such a prompt as a command, and neither stores it nor shows it to the model.
    pub(super) fn to_prompt(&self) -> String {
        format!("/{NAME} {}", json!(self))
    }
}
