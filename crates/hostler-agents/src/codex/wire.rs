//! What Codex sends, as far as hostler reads it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use hostler_protocol::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::policy::SandboxPolicy;
use super::questions::Passing;
use super::usage::Tokens;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Account {
    pub(super) account: Option<AccountKind>,
    pub(super) requires_openai_auth: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(super) enum AccountKind {
    Chatgpt {},
    #[serde(other)]
    Other,
}

impl Account {
    pub(super) fn is_signed_out(&self) -> bool {
        self.requires_openai_auth && self.account.is_none()
    }
}

/// The answer to `thread/start`, `thread/resume` and `thread/fork`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Opened {
    pub(super) thread: ThreadRef,
    pub(super) model: String,
    pub(super) reasoning_effort: Option<String>,
    pub(super) sandbox: Option<SandboxPolicy>,
}

#[derive(Debug, Deserialize)]
pub(super) struct ThreadRef {
    pub(super) id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TurnEvent {
    pub(super) thread_id: String,
    pub(super) turn: Turn,
}

#[derive(Deserialize)]
pub(super) struct Turn {
    pub(super) id: String,
    #[serde(default)]
    pub(super) status: Status,
    pub(super) error: Option<TurnError>,
}

/// Of a turn or an item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Status {
    #[default]
    InProgress,
    Completed,
    Failed,
    Declined,
    Interrupted,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ErrorEvent {
    pub(super) thread_id: String,
    pub(super) turn_id: String,
    pub(super) error: TurnError,
    #[serde(default)]
    pub(super) will_retry: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TurnError {
    pub(super) message: String,
    pub(super) codex_error_info: Option<ErrorInfo>,
    pub(super) additional_details: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub(super) enum ErrorInfo {
    Name(String),
    /// One entry, under the error's name.
    Http(BTreeMap<String, HttpInfo>),
    Unknown(serde::de::IgnoredAny),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HttpInfo {
    pub(super) http_status_code: Option<u16>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ItemEvent {
    pub(super) thread_id: String,
    pub(super) turn_id: String,
    pub(super) item: Item,
}

#[derive(Deserialize)]
pub(super) struct Item {
    pub(super) id: String,
    #[serde(default)]
    pub(super) status: Status,
    #[serde(flatten)]
    pub(super) body: ItemBody,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum ItemBody {
    UserMessage {
        client_id: Option<String>,
        #[serde(default)]
        content: Vec<Part>,
    },
    HookPrompt {},
    FunctionCallOutput {},
    AgentMessage {
        text: String,
        questions: Option<Vec<Passing>>,
    },
    Plan {
        text: String,
    },
    Reasoning {
        #[serde(default)]
        summary: Vec<String>,
        #[serde(default)]
        content: Vec<String>,
    },
    CommandExecution {
        command: String,
        cwd: Option<String>,
        process_id: Option<String>,
        aggregated_output: Option<String>,
        exit_code: Option<i32>,
    },
    FileChange {
        changes: Vec<Change>,
    },
    McpToolCall {
        server: String,
        tool: String,
        arguments: Option<Value>,
        result: Option<McpResult>,
        error: Option<Words>,
    },
    CollabAgentToolCall {
        tool: String,
        prompt: Option<String>,
        #[serde(default)]
        receiver_thread_ids: Vec<String>,
    },
    SubAgentActivity {
        kind: String,
        agent_thread_id: String,
        agent_path: Option<String>,
    },
    WebSearch {
        query: String,
        action: Option<Value>,
    },
    ImageView {
        path: String,
    },
    ImageGeneration {
        saved_path: Option<String>,
        /// A PNG in base64.
        result: Option<String>,
    },
    Sleep {},
    ContextCompaction {},
}

#[derive(Deserialize)]
pub(super) struct Change {
    pub(super) path: String,
    pub(super) kind: ChangeKind,
    /// The file's content for an add or a delete, and hunks for an update.
    pub(super) diff: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(super) enum ChangeKind {
    Add,
    Delete,
    Update { move_path: Option<String> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct McpResult {
    #[serde(default)]
    pub(super) content: Vec<Part>,
    pub(super) structured_content: Option<Value>,
}

#[derive(Deserialize)]
pub(super) struct Part {
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) text: Option<String>,
    /// In base64.
    pub(super) data: Option<String>,
    #[serde(rename = "mimeType")]
    pub(super) media_type: Option<String>,
}

/// An error or a warning.
#[derive(Deserialize)]
pub(super) struct Words {
    #[serde(alias = "summary")]
    pub(super) message: String,
    pub(super) details: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Delta<'a> {
    #[serde(borrow)]
    pub(super) thread_id: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) turn_id: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) item_id: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) delta: Cow<'a, str>,
    /// Which paragraph of some reasoning it belongs to.
    #[serde(default, rename = "summaryIndex", alias = "contentIndex")]
    pub(super) part: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TodoEvent {
    pub(super) thread_id: String,
    pub(super) plan: Vec<Todo>,
}

#[derive(Deserialize)]
pub(super) struct Todo {
    pub(super) step: String,
    pub(super) status: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct UsageEvent {
    pub(super) thread_id: String,
    pub(super) turn_id: Option<String>,
    pub(super) token_usage: TokenUsage,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TokenUsage {
    pub(super) total: Tokens,
    pub(super) last: Tokens,
    pub(super) model_context_window: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LimitsEvent {
    pub(super) rate_limits: Limits,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Limits {
    pub(super) limit_id: Option<String>,
    pub(super) limit_name: Option<String>,
    pub(super) primary: Option<LimitWindow>,
    pub(super) secondary: Option<LimitWindow>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LimitWindow {
    pub(super) used_percent: f64,
    pub(super) window_duration_mins: Option<u64>,
    /// In Unix seconds.
    resets_at: Option<i64>,
}

impl LimitWindow {
    pub(super) fn reset_time(&self) -> Option<Timestamp> {
        Timestamp::from_unix_millis(self.resets_at?.checked_mul(1000)?)
    }
}

#[derive(Deserialize)]
pub(super) struct McpStartup {
    pub(super) name: String,
    pub(super) error: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rerouted {
    pub(super) from_model: String,
    pub(super) to_model: String,
}

#[derive(Deserialize)]
pub(super) struct Terminals {
    pub(super) data: Vec<Terminal>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Terminal {
    pub(super) item_id: String,
    pub(super) process_id: String,
}

/// Of a command or a file change.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ApprovalRequest {
    pub(super) thread_id: String,
    pub(super) item_id: String,
    pub(super) reason: Option<String>,
    pub(super) kind: Option<String>,
    pub(super) command: Option<String>,
    pub(super) cwd: Option<String>,
    pub(super) network_approval_context: Option<NetworkTarget>,
}

#[derive(Deserialize)]
pub(super) struct NetworkTarget {
    pub(super) host: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Elicitation {
    pub(super) thread_id: String,
    pub(super) server_name: String,
    #[serde(default)]
    pub(super) message: String,
    pub(super) requested_schema: Option<Value>,
    #[serde(rename = "_meta")]
    pub(super) meta: Option<ElicitationMeta>,
}

#[derive(Default, Deserialize)]
pub(super) struct ElicitationMeta {
    pub(super) codex_approval_kind: Option<String>,
    pub(super) tool_name: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Resolved {
    pub(super) request_id: hostler_provider::rpc::Id,
}
