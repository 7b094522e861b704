//! Claude Code's requests. Each gets one answer: the host's, or one from here.

use std::collections::HashMap;

use hostler_protocol::{Mode, Notice, NoticeCode};
use hostler_provider::{Ask, NotUnderstood, Output, Reply, Report};
use serde::Deserialize;
use serde_json::Value;

use super::calls::Calls;
use super::outgoing::{self, Response, Verdict};
use super::tool::Tool;
use super::wire::{AgentRequest, CanUseTool, ControlLine, ToolUse};

const MAX_OPEN: usize = 256;

pub(super) struct Approvals {
    open: HashMap<String, Open>,
    began_planning: bool,
    planning: bool,
}

struct Open {
    input: Value,
    is_plan: bool,
}

impl Approvals {
    pub(super) fn new(mode: &Mode) -> Self {
        let planning = *mode == Mode::Plan;
        Self { open: HashMap::new(), began_planning: planning, planning }
    }

    pub(super) fn is_planning(&self) -> bool {
        self.planning
    }

    /// Whether an allowed plan has taken Claude Code out of the session's mode, which it is now put back in.
    pub(super) fn resume_planning(&mut self) -> bool {
        std::mem::replace(&mut self.planning, self.began_planning) != self.began_planning
    }

    pub(super) fn request(
        &mut self,
        line: ControlLine,
        calls: &mut Calls,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        let key = &line.request_id;
        match AgentRequest::deserialize(line.request) {
            Ok(AgentRequest::CanUseTool(request)) => self.ask(key, request, calls, out),
            Ok(AgentRequest::Elicitation { mcp_server_name }) => {
                answer(key, Verdict::Elicitation { action: "decline" }, out);
                let server = mcp_server_name.unwrap_or_default();
                let message = format!("declined a form from the MCP server `{server}`");
                out.report(Notice::new(NoticeCode::Unsupported, message));
            }
            Err(_) => {
                let error = "hostler does not support this request";
                outgoing::send_response(Response::Error { request_id: key, error }, out);
                return Err(NotUnderstood);
            }
        }
        Ok(())
    }

    fn ask(&mut self, key: &str, request: CanUseTool, calls: &mut Calls, out: &mut Output) {
        let item = request.tool_use_id.unwrap_or_else(|| key.to_owned());
        // Claude Code flags a write to any plan file but this session's.
        let flagged = request.decision_reason_type.as_deref() == Some("safetyCheck");
        let call =
            ToolUse { id: item.clone(), name: request.tool_name, input: request.input.clone() };
        calls.begin(call, None, self.planning && !flagged, out);
        let Some(call) = calls.get(&item).filter(|_| self.open.len() < MAX_OPEN) else {
            out.report(Notice::new(NoticeCode::Limit, "denied a tool call: too many are waiting"));
            return deny(key, "Too many tool calls are waiting for approval.", false, out);
        };
        let is_housekeeping = !flagged && calls.is_housekeeping(&call.tool, self.planning);
        let ask = match (&call.tool, call.tool.action(&call.name)) {
            (Tool::Plan(_), _) => Ask::plan(key, item),
            (Tool::Question, _) => {
                let message = "the agent had a question, and was told to ask it in its answer";
                out.report(Notice::new(NoticeCode::Unsupported, message));
                return deny(key, "This tool is not available. Ask in your answer.", false, out);
            }
            (_, Some(action)) if !is_housekeeping => {
                Ask::approval(key, action).with_item(item).with_reason(request.decision_reason)
            }
            _ => return answer(key, Verdict::Allow { updated_input: &request.input }, out),
        };
        let is_plan = matches!(call.tool, Tool::Plan(_));
        self.open.insert(key.to_owned(), Open { input: request.input, is_plan });
        out.report(ask);
    }

    pub(super) fn withdraw(&mut self, key: String, out: &mut Output) {
        if self.open.remove(&key).is_some() {
            out.report(Report::AskWithdrawn(key));
        }
    }

    /// Gives `true` if the reply stops the turn at a plan that nobody reviewed.
    pub(super) fn reply(&mut self, key: &str, reply: &Reply, out: &mut Output) -> bool {
        let Some(Open { input, is_plan }) = self.open.remove(key) else { return false };
        match reply {
            Reply::Allow => {
                self.planning &= !is_plan;
                answer(key, Verdict::Allow { updated_input: &input }, out);
            }
            Reply::Deny(message) => deny(key, message, false, out),
            Reply::Unanswered(message) => deny(key, message, is_plan, out),
            _ => deny(key, "The turn was cancelled.", true, out),
        }
        is_plan && matches!(reply, Reply::Unanswered(_))
    }
}

fn deny(key: &str, message: &str, interrupt: bool, out: &mut Output) {
    answer(key, Verdict::Deny { message, interrupt }, out);
}

fn answer(request_id: &str, response: Verdict<'_>, out: &mut Output) {
    outgoing::send_response(Response::Success { request_id, response }, out);
}
