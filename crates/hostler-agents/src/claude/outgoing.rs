//! The lines that are written to Claude Code.

use std::collections::BTreeMap;

use hostler_provider::{Environment, McpServer, McpTransport, Output, Prompt};
use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Outgoing<'a> {
    User { uuid: &'a str, message: UserMessage<'a>, parent_tool_use_id: () },
    ControlRequest { request_id: String, request: Request<'a> },
    ControlResponse { response: Response<'a> },
}

#[derive(Serialize)]
#[serde(tag = "role", rename = "user")]
struct UserMessage<'a> {
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text { text: &'a str },
    Image { source: Source<'a> },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum Request<'a> {
    Initialize {
        /// Without it, `auto` denies whatever its judge cannot check.
        #[serde(rename = "askWhenAutoModeCannotCheck")]
        ask_when_unchecked: bool,
        #[serde(rename = "jsonSchema", skip_serializing_if = "Option::is_none")]
        output_schema: Option<Value>,
    },
    /// Unlike `--mcp-config`, this leaves no secret in a file, and expands no `${NAME}` in one. The next prompt
    /// waits for the servers.
    McpSetServers {
        servers: BTreeMap<&'a str, Server<'a>>,
    },
    GetUsage {
        /// Otherwise it reads a week of transcripts.
        skip_behaviors: bool,
    },
    Interrupt {
        /// Without it, a prompt that has not started yet runs all the same.
        cancel_queued: bool,
    },
    StopTask {
        task_id: &'a str,
    },
    SetPermissionMode {
        mode: &'a str,
    },
}

impl<'a> Request<'a> {
    pub(super) fn set_servers(servers: &'a [McpServer]) -> Self {
        let entry = |server: &'a McpServer| {
            let config = match &server.transport {
                McpTransport::Stdio { command, env, .. } => {
                    let (command, args) = command.split_first()?;
                    Server::Stdio { command, args, env }
                }
                McpTransport::Http { url, headers, .. } => Server::Http { url, headers },
                _ => return None,
            };
            Some((server.name.as_str(), config))
        };
        Self::McpSetServers { servers: servers.iter().filter_map(entry).collect() }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Server<'a> {
    Stdio { command: &'a str, args: &'a [String], env: &'a Environment },
    Http { url: &'a str, headers: &'a Environment },
}

#[derive(Serialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum Response<'a> {
    Success { request_id: &'a str, response: Verdict<'a> },
    Error { request_id: &'a str, error: &'a str },
}

#[derive(Serialize)]
#[serde(tag = "behavior", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum Verdict<'a> {
    /// Never with `updatedPermissions`: Claude Code would save them, or leave its mode.
    Allow {
        updated_input: &'a Value,
    },
    Deny {
        message: &'a str,
        interrupt: bool,
    },
    #[serde(untagged)]
    Elicitation {
        action: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        content: Option<&'a Map<String, Value>>,
    },
}

/// The text comes last, since only the last block can be a `/command`.
pub(super) fn send_prompt(prompt: &Prompt, out: &mut Output) {
    let preface = prompt.preface.iter().map(|text| Block::Text { text });
    let images = prompt.images.iter().map(|image| Block::Image {
        source: Source { media_type: &image.media_type, data: &image.base64 },
    });
    let content = preface.chain(images).chain([Block::Text { text: &prompt.text }]).collect();
    let message = UserMessage { content };
    out.send(&Outgoing::User { uuid: &prompt.id, message, parent_tool_use_id: () });
}

pub(super) fn send_request(number: u64, request: Request<'_>, out: &mut Output) {
    out.send(&Outgoing::ControlRequest { request_id: number.to_string(), request });
}

pub(super) fn send_response(response: Response<'_>, out: &mut Output) {
    out.send(&Outgoing::ControlResponse { response });
}
