//! What an editor sends, in version 1 of the Agent Client Protocol. Fields that hostler has no use for are ignored.

use std::path::PathBuf;

use hostler_protocol::ThreadId;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

/// A request has `id` and `method`, a notification only `method`, and a response only `id`.
#[derive(Deserialize)]
pub(super) struct Message {
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(default)]
    pub params: Value,
    #[serde(default)]
    pub result: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Initialize {
    client_capabilities: Option<ClientCapabilities>,
}

#[derive(Deserialize)]
struct ClientCapabilities {
    session: Option<SessionCapabilities>,
    elicitation: Option<ElicitationCapabilities>,
}

#[derive(Deserialize)]
struct SessionCapabilities {
    notices: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct ElicitationCapabilities {
    form: Option<IgnoredAny>,
}

/// What an editor can show, beyond what all can.
#[derive(Clone, Copy, Default)]
pub(super) struct Shows {
    pub notices: bool,
    pub forms: bool,
}

impl Initialize {
    pub(super) fn shows(self) -> Shows {
        self.client_capabilities.map_or_else(Shows::default, |it| Shows {
            notices: it.session.is_some_and(|it| it.notices.is_some()),
            forms: it.elicitation.is_some_and(|it| it.form.is_some()),
        })
    }
}

/// The params of `session/new`, and with an id those of `session/load` and `session/resume`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Workspace {
    pub cwd: PathBuf,
    pub mcp_servers: Option<Vec<McpServer>>,
}

#[derive(Deserialize)]
pub(super) struct McpServer {
    pub name: String,
    /// Absent for stdio.
    #[serde(rename = "type")]
    pub transport: Option<String>,
    pub command: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: Vec<NamedValue>,
    pub url: Option<String>,
    #[serde(default)]
    pub headers: Vec<NamedValue>,
}

#[derive(Deserialize)]
pub(super) struct NamedValue {
    pub name: String,
    pub value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct InSession {
    pub session_id: ThreadId,
}

#[derive(Default, Deserialize)]
pub(super) struct ListSessions {
    pub cwd: Option<PathBuf>,
    pub cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SetMode {
    pub mode_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SetConfigOption {
    pub config_id: String,
    pub value: String,
}

#[derive(Deserialize)]
pub(super) struct Prompt {
    pub prompt: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Block {
    Text { text: String },
    Image { data: String },
    ResourceLink { uri: String },
    Resource { resource: Resource },
}

#[derive(Deserialize)]
pub(super) struct Resource {
    pub uri: String,
    #[serde(flatten)]
    pub content: ResourceContent,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ResourceContent {
    Text(String),
    Blob(String),
}

#[derive(Deserialize)]
pub(super) struct PermissionResponse {
    pub outcome: PermissionOutcome,
}

#[derive(Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum PermissionOutcome {
    Selected { option_id: String },
    Cancelled,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub(super) enum ElicitationResponse {
    Accept { content: Option<Map<String, Value>> },
    Decline,
    Cancel,
}
