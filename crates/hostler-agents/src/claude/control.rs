//! Claude Code's `control_*` lines: its own requests, and its answers to hostler's.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

/// A `control_request` or `control_cancel_request`. The body is read apart, so that a strange one is answered too.
#[derive(Deserialize)]
pub(super) struct ControlLine {
    pub request_id: String,
    #[serde(default)]
    pub request: Value,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum AgentRequest {
    CanUseTool(CanUseTool),
    Elicitation(Elicitation),
}

#[derive(Deserialize)]
pub(super) struct CanUseTool {
    pub tool_name: String,
    pub input: Value,
    pub tool_use_id: Option<String>,
    /// The task of the sub-agent that asks.
    pub agent_id: Option<String>,
    pub decision_reason: Option<String>,
    pub decision_reason_type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Elicitation {
    pub mcp_server_name: String,
    pub message: String,
    /// Absent when the server wants a page opened instead.
    pub requested_schema: Option<Value>,
}

#[derive(Deserialize)]
pub(super) struct ResponseLine {
    pub response: Response,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Response {
    pub request_id: String,
    pub error: Option<String>,
    #[serde(rename = "response")]
    pub body: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ServersSet {
    /// By the server's name.
    pub errors: BTreeMap<String, String>,
}
