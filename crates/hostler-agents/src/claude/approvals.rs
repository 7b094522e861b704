//! Claude Code's requests. Each gets one answer: the host's, or one from here.

use std::collections::HashMap;

use hostler_protocol::{Mode, Notice, NoticeCode};
use hostler_provider::{Ask, NotUnderstood, Output, Reply, Report};
use serde::Deserialize;
use serde_json::Value;

use super::calls::Calls;
use super::control::{AgentRequest, CanUseTool, ControlLine, Elicitation};
use super::outgoing::{self, Response, Verdict};
use super::questions;
use super::tool::Tool;
use super::wire::ToolUse;

const MAX_OPEN: usize = 256;

pub(super) struct Approvals {
    open: HashMap<String, Open>,
    began_planning: bool,
    planning: bool,
}

enum Open {
    Tool { input: Value, is_plan: bool },
    Form,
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
            Ok(AgentRequest::Elicitation(request)) => self.ask_form(key, request, out),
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
        let parent = request.agent_id.and_then(|task| calls.of_task(&task));
        calls.begin(call, parent, self.planning && !flagged, out);
        let Some(call) = calls.get(&item).filter(|_| self.open.len() < MAX_OPEN) else {
            out.report(Notice::new(NoticeCode::Limit, "denied a tool call: too many are waiting"));
            return deny(key, "Too many tool calls are waiting for approval.", false, out);
        };
        let is_housekeeping = !flagged && calls.is_housekeeping(&call.tool, self.planning);
        let ask = match (&call.tool, call.tool.action(&call.name)) {
            (Tool::Plan(_), _) => Ask::plan(key, item),
            (Tool::Questions(questions), _) => {
                Ask::question(key, questions.clone()).with_item(item)
            }
            (_, Some(action)) if !is_housekeeping => {
                Ask::approval(key, action).with_item(item).with_reason(request.decision_reason)
            }
            _ => return answer(key, Verdict::Allow { updated_input: &request.input }, out),
        };
        let is_plan = matches!(call.tool, Tool::Plan(_));
        self.open.insert(key.to_owned(), Open::Tool { input: request.input, is_plan });
        out.report(ask);
    }

    fn ask_form(&mut self, key: &str, request: Elicitation, out: &mut Output) {
        let (code, why) = match request.requested_schema {
            Some(schema) if self.open.len() < MAX_OPEN => {
                self.open.insert(key.to_owned(), Open::Form);
                return out.report(Ask::form(key, request.message, schema));
            }
            Some(_) => (NoticeCode::Limit, "too many are waiting"),
            None => (NoticeCode::Unsupported, "it is not a form"),
        };
        answer(key, Verdict::Elicitation { action: "decline", content: None }, out);
        let server = request.mcp_server_name;
        out.report(Notice::new(
            code,
            format!("declined a request of the MCP server `{server}`: {why}"),
        ));
    }

    pub(super) fn withdraw(&mut self, key: String, out: &mut Output) {
        if self.open.remove(&key).is_some() {
            out.report(Report::AskWithdrawn(key));
        }
    }

    /// Gives `true` if the reply stops the turn at a plan that nobody reviewed.
    pub(super) fn reply(&mut self, key: &str, reply: &Reply, out: &mut Output) -> bool {
        let (input, is_plan) = match self.open.remove(key) {
            Some(Open::Tool { input, is_plan }) => (input, is_plan),
            Some(Open::Form) => {
                answer(key, form_verdict(reply), out);
                return false;
            }
            None => return false,
        };
        match reply {
            Reply::Allow => {
                self.planning &= !is_plan;
                answer(key, Verdict::Allow { updated_input: &input }, out);
            }
            Reply::Answers(answers) => {
                let updated_input = &questions::answered(input, answers);
                answer(key, Verdict::Allow { updated_input }, out);
            }
            // The model gets these words alone, as the tool's error.
            Reply::Deny(remark) if is_plan => {
                deny(
                    key,
                    &format!("The plan was rejected, so keep planning. {remark}"),
                    false,
                    out,
                );
            }
            Reply::Deny(message) => deny(key, message, false, out),
            Reply::Unanswered(message) => deny(key, message, is_plan, out),
            _ => deny(key, "The turn was cancelled.", true, out),
        }
        is_plan && matches!(reply, Reply::Unanswered(_))
    }
}

fn form_verdict(reply: &Reply) -> Verdict<'_> {
    let (action, content) = match reply {
        Reply::Values(values) => ("accept", Some(values)),
        Reply::Cancelled => ("cancel", None),
        _ => ("decline", None),
    };
    Verdict::Elicitation { action, content }
}

fn deny(key: &str, message: &str, interrupt: bool, out: &mut Output) {
    answer(key, Verdict::Deny { message, interrupt }, out);
}

fn answer(request_id: &str, response: Verdict<'_>, out: &mut Output) {
    outgoing::send_response(Response::Success { request_id, response }, out);
}
