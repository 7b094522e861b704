//! The lines that Claude Code writes, as far as hostler uses them. Unknown fields are ignored.

use std::borrow::Cow;
use std::collections::BTreeMap;

use hostler_provider::Image;
use serde::Deserialize;
use serde_json::Value;

use crate::lenient::or_default;

/// The first reading of every line. It holds all of a stream event, so that a delta is parsed once.
#[derive(Deserialize)]
pub(super) struct Head<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Cow<'a, str>,
    #[serde(borrow)]
    pub event: Option<StreamEvent<'a>>,
    pub abandoned_blocks: Option<Abandoned>,
    pub parent_tool_use_id: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct StreamEvent<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Cow<'a, str>,
    #[serde(default)]
    pub index: u64,
    #[serde(borrow)]
    pub delta: Option<Delta<'a>>,
    pub message: Option<MessageStart>,
    pub usage: Option<Tokens>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Delta<'a> {
    #[serde(borrow)]
    pub text: Cow<'a, str>,
    #[serde(borrow)]
    pub thinking: Cow<'a, str>,
}

#[derive(Deserialize)]
pub(super) struct MessageStart {
    pub id: Option<String>,
    pub usage: Option<Tokens>,
}

#[derive(Deserialize)]
pub(super) struct Abandoned {
    #[serde(default)]
    pub from_block_index: u64,
}

/// `input_tokens` leaves out the cached ones.
#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Tokens {
    pub input_tokens: Option<u64>,
    pub cache_read_input_tokens: Option<u64>,
    pub cache_creation_input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

/// An `assistant` or `user` line.
#[derive(Deserialize)]
pub(super) struct MessageLine {
    /// Its name in the saved conversation.
    pub uuid: Option<String>,
    pub message: Message,
    pub parent_tool_use_id: Option<String>,
    #[serde(default)]
    pub aborted: bool,
    /// Set when the text is an error of the endpoint's, and no answer.
    pub error: Option<String>,
    pub request_id: Option<String>,
    /// An object, a string or a list, depending on the tool and how it went.
    #[serde(default, alias = "toolUseResult")]
    pub tool_use_result: Value,
    #[serde(default)]
    pub tool_result_meta: Vec<ResultMeta>,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub id: Option<String>,
    pub model: Option<String>,
    #[serde(default)]
    pub content: Content,
}

#[derive(Default, Deserialize)]
#[serde(untagged)]
pub(super) enum Content {
    Text(String),
    Blocks(Vec<Block>),
    #[default]
    Empty,
}

impl Content {
    pub(super) fn into_blocks(self) -> Vec<Block> {
        match self {
            Self::Text(text) => vec![Block::Text { text }],
            Self::Blocks(blocks) => blocks,
            Self::Empty => Vec::new(),
        }
    }

    pub(super) fn take_images(&mut self) -> Vec<Image> {
        let Self::Blocks(blocks) = self else { return Vec::new() };
        let images = blocks.iter_mut().filter_map(|block| match block {
            Block::Image { source } => {
                Some(Image::new(source.media_type.take()?, source.data.take()?))
            }
            _ => None,
        });
        images.collect()
    }

    pub(super) fn into_text(self) -> String {
        let texts = self.into_blocks().into_iter().filter_map(|block| match block {
            Block::Text { text } => Some(text),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Block {
    Text {
        text: String,
    },
    Thinking {
        thinking: String,
    },
    RedactedThinking,
    Image {
        #[serde(default)]
        source: ImageSource,
    },
    ToolUse(ToolUse),
    ToolResult(ToolResult),
    #[serde(other)]
    Unknown,
}

/// Both are absent for an image that is given by URL.
#[derive(Default, Deserialize)]
pub(super) struct ImageSource {
    media_type: Option<String>,
    data: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct ToolUse {
    pub id: String,
    pub name: String,
    #[serde(default)]
    pub input: Value,
}

#[derive(Deserialize)]
pub(super) struct ToolResult {
    pub tool_use_id: String,
    #[serde(default)]
    pub content: Content,
    pub is_error: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct ResultMeta {
    pub id: String,
    /// Why the tool did not run, or not to its end.
    pub non_execution_kind: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum System {
    Init(Init),
    Status(Status),
    ApiRetry(Retry),
    TaskStarted(TaskStarted),
    TaskNotification(TaskEnded),
    #[serde(alias = "model_refusal_fallback")]
    ModelFallback {
        original_model: Option<String>,
        fallback_model: String,
    },
    /// A word for the user, such as why a hook blocked the prompt.
    #[serde(alias = "notification")]
    Informational {
        #[serde(alias = "text")]
        content: String,
    },
    /// What other lines also tell, or is of no use to a host.
    #[serde(
        rename = "background_tasks_changed",
        alias = "commands_changed",
        alias = "compact_boundary",
        alias = "files_persisted",
        alias = "hook_progress",
        alias = "hook_response",
        alias = "hook_started",
        alias = "memory_recall",
        alias = "permission_denied",
        alias = "plugin_install",
        alias = "post_turn_summary",
        alias = "session_state_changed",
        alias = "session_title_changed",
        alias = "task_progress",
        alias = "task_summary",
        alias = "task_updated",
        alias = "thinking_tokens",
        alias = "ui_invalidate",
        alias = "vcs_state_changed"
    )]
    Chatter,
}

/// It begins every turn.
#[derive(Deserialize)]
pub(super) struct Init {
    pub session_id: String,
    pub model: Option<String>,
    #[serde(default)]
    pub mcp_servers: Vec<McpServer>,
}

#[derive(Deserialize)]
pub(super) struct McpServer {
    pub name: String,
    #[serde(default)]
    pub status: String,
}

#[derive(Deserialize)]
pub(super) struct Status {
    pub status: Option<String>,
    pub compact_result: Option<String>,
    pub session_id: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Retry {
    pub attempt: u32,
    pub max_retries: Option<u64>,
    #[serde(default)]
    pub retry_delay_ms: f64,
    pub error_status: Option<u16>,
    pub error: Option<String>,
    /// Set when the wait is for the quota to come back.
    pub usage_limit: Option<UsageLimit>,
}

#[derive(Deserialize)]
pub(super) struct UsageLimit {
    /// In Unix seconds.
    pub resets_at: Option<f64>,
}

#[derive(Deserialize)]
pub(super) struct RateLimitEvent {
    pub rate_limit_info: RateLimit,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RateLimit {
    pub status: String,
    /// In Unix seconds.
    pub resets_at: Option<f64>,
    pub is_using_overage: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct TaskStarted {
    pub task_id: String,
    pub tool_use_id: Option<String>,
    #[serde(default)]
    pub is_backgrounded: bool,
}

#[derive(Deserialize)]
pub(super) struct TaskEnded {
    pub task_id: String,
    pub status: String,
    pub summary: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Lifecycle {
    pub command_uuid: String,
    pub state: String,
}

/// A `result` line. Its `subtype` says `success` for most failures, so it is not read.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TurnResult {
    pub is_error: bool,
    pub terminal_reason: Option<String>,
    pub result: Option<String>,
    pub errors: Vec<String>,
    pub api_error: Option<String>,
    pub api_error_status: Option<u16>,
    pub api_error_type: Option<String>,
    pub startup_failure_reason: Option<String>,
    pub num_turns: u64,
    pub local_command: Option<String>,
    pub structured_output: Option<Value>,
    /// Set on a turn that no prompt began.
    pub origin: Option<Value>,
    pub user_message_uuids: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub usage: Option<Tokens>,
    #[serde(deserialize_with = "or_default")]
    pub total_cost_usd: Option<f64>,
    #[serde(deserialize_with = "or_default")]
    pub model_usage_since_last_result: Option<BTreeMap<String, ModelUsage>>,
}

impl TurnResult {
    pub(super) fn is_aborted(&self) -> bool {
        self.terminal_reason.as_deref().is_some_and(|reason| reason.starts_with("aborted"))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ModelUsage {
    pub input_tokens: Option<u64>,
    pub cache_read_input_tokens: Option<u64>,
    pub cache_creation_input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub thinking_tokens: Option<u64>,
    #[serde(rename = "costUSD")]
    pub cost_usd: Option<f64>,
    pub context_window: Option<u64>,
}
