//! The lines that Pi writes, as far as they are read.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::lenient::or_default;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum Line {
    Response(Response),
    AgentStart,
    /// The only end of a run: `turn_end` is one model call, and `agent_end` comes before each retry.
    AgentSettled {
        aborted: bool,
    },
    MessageStart {
        message: Message,
    },
    MessageUpdate {
        assistant_message_event: Delta,
    },
    MessageEnd {
        message: Message,
    },
    ToolExecutionStart {
        tool_call_id: String,
        tool_name: String,
        #[serde(default)]
        args: Value,
    },
    ToolExecutionUpdate {
        tool_call_id: String,
        partial_result: ToolResult,
    },
    ToolExecutionEnd {
        tool_call_id: String,
        result: ToolResult,
        is_error: bool,
    },
    QueueUpdate {
        steering: Vec<IgnoredAny>,
    },
    CompactionStart,
    CompactionEnd(CompactionEnd),
    #[serde(alias = "summarization_retry_scheduled")]
    AutoRetryStart(Retry),
    ExtensionUiRequest(UiRequest),
    ExtensionError {
        extension_path: String,
        error: String,
    },
    #[serde(
        rename = "agent_end",
        alias = "auto_retry_end",
        alias = "entry_appended",
        alias = "session_info_changed",
        alias = "summarization_retry_attempt_start",
        alias = "summarization_retry_finished",
        alias = "thinking_level_changed",
        alias = "turn_end",
        alias = "turn_start"
    )]
    Chatter,
}

#[derive(Deserialize)]
pub(super) struct Response {
    /// Absent if Pi could not read the request.
    pub id: Option<String>,
    pub error: Option<String>,
    #[serde(default)]
    pub data: Data,
}

/// The fields of all the responses that are read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Data {
    pub disposition: Option<Disposition>,
    pub model: Option<Model>,
    pub message_count: u64,
    pub is_streaming: bool,
    pub models: Option<Vec<Model>>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Disposition {
    Started,
    Queued,
    /// An extension took it, and no run need follow.
    Handled,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Model {
    pub provider: String,
    pub id: String,
    pub name: Option<String>,
    pub context_window: Option<u64>,
    pub reasoning: bool,
    /// Null marks a level that the model lacks.
    pub thinking_level_map: BTreeMap<String, Option<IgnoredAny>>,
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Message {
    User,
    Assistant(Answer),
    ToolResult {
        usage: Option<Tokens>,
    },
    /// An extension's.
    Custom {
        custom_type: String,
        content: Content,
        #[serde(default)]
        display: bool,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Answer {
    pub content: Vec<Block>,
    #[serde(default)]
    pub usage: Tokens,
    pub stop_reason: StopReason,
    pub error_message: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StopReason {
    Length,
    Error,
    Aborted,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum Block {
    Text {
        text: String,
    },
    Thinking {
        thinking: String,
    },
    Image {
        data: String,
        mime_type: String,
    },
    #[serde(other)]
    Other,
}

pub(super) fn text_of(blocks: &[Block]) -> String {
    let texts = blocks.iter().filter_map(|block| match block {
        Block::Text { text } => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum Delta {
    #[serde(rename = "text_delta")]
    Text { content_index: usize, delta: String },
    #[serde(rename = "thinking_delta")]
    Thinking { content_index: usize, delta: String },
    #[serde(other)]
    Other,
}

/// Of one model call. `input` leaves out what was cached.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub reasoning: Option<u64>,
    pub cost: Price,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Price {
    pub total: f64,
}

/// An extension's tool may put anything in any of these.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ToolResult {
    #[serde(deserialize_with = "or_default")]
    pub content: Vec<Block>,
    #[serde(deserialize_with = "or_default")]
    pub details: Details,
    #[serde(deserialize_with = "or_default")]
    pub structured_content: Option<ShellResult>,
}

#[derive(Default, Deserialize)]
pub(super) struct Details {
    /// Of an edit, with its two header lines.
    pub patch: Option<String>,
    /// The content is only the end of a command's output.
    pub truncation: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct ShellResult {
    pub output: String,
    pub exit_code: i32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CompactionEnd {
    pub result: Option<Compacted>,
    pub error_message: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Compacted {
    pub usage: Option<Tokens>,
    pub estimated_tokens_after: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Retry {
    pub attempt: u32,
    pub max_attempts: u32,
    pub delay_ms: f64,
    pub error_message: String,
}

#[derive(Deserialize)]
pub(super) struct UiRequest {
    pub id: String,
    /// Pi then closes the dialog, and does not say so.
    pub timeout: Option<f64>,
    #[serde(flatten)]
    pub method: UiMethod,
}

#[derive(Deserialize)]
#[serde(tag = "method", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum UiMethod {
    Select {
        title: String,
        options: Vec<String>,
    },
    Confirm {
        title: String,
        message: Option<String>,
    },
    #[serde(alias = "editor")]
    Input {
        title: String,
        #[serde(alias = "prefill")]
        placeholder: Option<String>,
    },
    Notify {
        message: String,
    },
    SetStatus {
        status_key: String,
        status_text: Option<String>,
    },
    /// It draws on Pi's own screen.
    #[serde(rename = "setWidget", alias = "setTitle", alias = "set_editor_text")]
    Decoration,
    #[serde(other)]
    Unknown,
}
