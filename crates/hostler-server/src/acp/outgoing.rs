//! What hostler sends an editor, in version 1 of the Agent Client Protocol.

use hostler_protocol::{ErrorCategory, Failure, Mode, ThreadId, Timestamp};
use serde::Serialize;
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::stdio::{INTERNAL_ERROR, INVALID_PARAMS};

const AUTH_REQUIRED: i64 = -32000;
const NOT_FOUND: i64 = -32002;

#[skip_serializing_none]
#[derive(Debug, Serialize)]
pub(super) struct Error {
    code: i64,
    message: String,
    data: Option<Box<Failure>>,
}

impl Error {
    pub(super) fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    pub(super) fn not_open(session: &ThreadId) -> Self {
        Self::new(NOT_FOUND, format!("session {session} is not open; load it first"))
    }
}

impl From<Box<Failure>> for Error {
    fn from(failure: Box<Failure>) -> Self {
        let code = match failure.category {
            _ if failure.code.as_deref() == Some("thread_not_found") => NOT_FOUND,
            ErrorCategory::Auth => AUTH_REQUIRED,
            ErrorCategory::Config => INVALID_PARAMS,
            _ => INTERNAL_ERROR,
        };
        Self { code, message: with_hint(&failure), data: Some(failure) }
    }
}

/// Most editors show an error's message alone.
pub(super) fn with_hint(failure: &Failure) -> String {
    match &failure.hint {
        Some(hint) => format!("{}; {hint}", failure.message),
        None => failure.message.clone(),
    }
}

#[derive(Debug, Serialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum Update {
    UserMessageChunk(Chunk),
    AgentMessageChunk(Chunk),
    AgentThoughtChunk(Chunk),
    ToolCall(ToolCall),
    #[serde(rename = "tool_call_update")]
    ToolCallChanged(ToolCall),
    Plan {
        entries: Vec<PlanEntry>,
    },
    #[serde(rename = "current_mode_update")]
    Mode {
        current_mode_id: Mode,
    },
    #[serde(rename = "config_option_update")]
    ConfigOptions {
        config_options: Vec<ConfigOption>,
    },
    #[serde(rename = "session_info_update")]
    Title {
        title: Option<String>,
    },
    #[serde(rename = "usage_update")]
    Context {
        used: u64,
        size: u64,
    },
    Notice {
        severity: Severity,
        title: String,
    },
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Severity {
    Warning,
    Error,
}

#[skip_serializing_none]
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Chunk {
    pub content: Content,
    pub message_id: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum Content {
    Text { text: String },
    ResourceLink { name: String, uri: String, mime_type: String },
}

/// As an update, it changes the fields that it has.
#[skip_serializing_none]
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolCall {
    pub tool_call_id: String,
    pub title: Option<String>,
    pub kind: Option<ToolKind>,
    pub status: Option<ToolStatus>,
    pub content: Option<Vec<ToolContent>>,
    pub locations: Option<Vec<Location>>,
    pub raw_input: Option<Value>,
    pub raw_output: Option<Value>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ToolKind {
    Read,
    Edit,
    Search,
    Execute,
    Think,
    Fetch,
    SwitchMode,
    Other,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ToolStatus {
    Pending,
    InProgress,
    Completed,
    Failed,
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum ToolContent {
    Content { content: Content },
    Diff { path: String, old_text: Option<String>, new_text: String },
}

#[derive(Debug, Serialize)]
pub(super) struct Location {
    pub path: String,
}

#[derive(Debug, Serialize)]
pub(super) struct PlanEntry {
    pub content: String,
    pub priority: &'static str,
    pub status: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PermissionRequest {
    pub session_id: ThreadId,
    pub tool_call: ToolCall,
    pub options: Vec<PermissionOption>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PermissionOption {
    pub option_id: String,
    pub name: String,
    pub kind: &'static str,
}

#[derive(Serialize)]
#[serde(tag = "mode", rename = "form", rename_all = "camelCase")]
pub(super) struct FormRequest {
    pub session_id: ThreadId,
    pub message: String,
    pub requested_schema: Value,
}

/// The result of `session/new`, `session/load` and `session/resume`.
#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Opened {
    pub session_id: Option<ThreadId>,
    pub modes: Modes,
    pub config_options: Vec<ConfigOption>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Modes {
    pub current_mode_id: Mode,
    pub available_modes: Vec<ModeInfo>,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub(super) struct ModeInfo {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename = "select", rename_all = "camelCase")]
pub(super) struct ConfigOption {
    pub id: String,
    pub name: String,
    pub category: Option<&'static str>,
    pub current_value: String,
    pub options: Vec<ConfigValue>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct ConfigValue {
    pub value: String,
    pub name: String,
    pub description: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SessionList {
    pub sessions: Vec<SessionInfo>,
    pub next_cursor: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SessionInfo {
    pub session_id: ThreadId,
    pub cwd: String,
    pub title: Option<String>,
    pub updated_at: Timestamp,
}
