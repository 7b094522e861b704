//! The lines that are written to Claude Code.

use hostler_provider::Output;
use serde::Serialize;
use serde_json::Value;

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
    content: Vec<TextBlock<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct TextBlock<'a> {
    text: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum Request<'a> {
    Initialize {
        /// Without it, `auto` denies whatever its judge cannot check.
        #[serde(rename = "askWhenAutoModeCannotCheck")]
        ask_when_unchecked: bool,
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
    },
}

/// Only the last block can be a `/command`.
pub(super) fn send_prompt<'a>(uuid: &str, blocks: impl Iterator<Item = &'a str>, out: &mut Output) {
    let message = UserMessage { content: blocks.map(|text| TextBlock { text }).collect() };
    out.send(&Outgoing::User { uuid, message, parent_tool_use_id: () });
}

pub(super) fn send_request(number: u64, request: Request<'_>, out: &mut Output) {
    out.send(&Outgoing::ControlRequest { request_id: number.to_string(), request });
}

pub(super) fn send_response(response: Response<'_>, out: &mut Output) {
    out.send(&Outgoing::ControlResponse { response });
}
