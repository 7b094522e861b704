//! Codex's requests, as asks for the host.

use hostler_protocol::{Action, Notice, NoticeCode};
use hostler_provider::rpc::{self, Id, Payload};
use hostler_provider::{Ask, NotUnderstood, Output, Reply, Report};
use serde_json::{Value, json};

use super::session::{Call, Handled, Session};
use super::wire::{ApprovalRequest, Elicitation, Resolved};
use super::{mcp, questions};
use crate::shell::unwrap_shell;

pub(super) const MAX_WAITING: usize = 256;

/// A request that waits for the host.
#[derive(Debug)]
pub(super) struct Waiting {
    id: Id,
    thread: String,
    shape: Shape,
}

#[derive(Debug)]
pub(super) enum Shape {
    Approval,
    /// Of an MCP tool.
    ToolApproval,
    Form,
    /// With Codex's ids for them.
    Questions(Vec<String>),
}

impl Shape {
    fn answer(&self, word: &str) -> Value {
        match self {
            Self::Approval => json!({"decision": word}),
            Self::ToolApproval | Self::Form => json!({"action": word, "content": null}),
            Self::Questions(_) => json!({"answers": {}}),
        }
    }

    /// Tells the model why it was declined.
    pub(super) fn note(&self, reason: &str) -> String {
        let what = match self {
            Self::Approval | Self::ToolApproval => "Your tool call was refused, and did not run",
            Self::Form => "The tool's form was not filled in",
            Self::Questions(_) => "Your question got no answer",
        };
        format!("{what}: {reason}")
    }
}

impl Session {
    pub(super) fn on_request(
        &mut self,
        id: &Id,
        method: &str,
        params: Payload<'_>,
        out: &mut Output,
    ) -> Handled {
        let handled = match method {
            "item/commandExecution/requestApproval" => {
                params.parse().map(|request| self.ask_about_command(id, request, out))
            }
            "item/fileChange/requestApproval" => {
                params.parse().map(|request| self.ask_about_patch(id, request, out))
            }
            "mcpServer/elicitation/request" => {
                params.parse().map(|request| self.on_elicitation(id, request, out))
            }
            "item/tool/requestUserInput" => {
                params.parse().map(|request| self.on_questions(id, request, out))
            }
            "item/permissions/requestApproval" => {
                unsupported("Codex asked for wider permissions", out);
                rpc::respond(id, json!({"permissions": {}}), out);
                Ok(())
            }
            _ => {
                rpc::refuse_method(id, method, out);
                return Err(NotUnderstood);
            }
        };
        handled.inspect_err(|_| rpc::refuse_params(id, method, out))
    }

    fn ask_about_command(&mut self, id: &Id, mut request: ApprovalRequest, out: &mut Output) {
        let action = match (
            &request.network_approval_context,
            request.kind.as_deref(),
            request.command.take(),
        ) {
            (None, None | Some("command"), Some(command)) => {
                Action::command(unwrap_shell(command), request.cwd.take())
            }
            // Neither of these is what a rule about the command allows.
            (Some(target), ..) => {
                request.reason = Some(format!("to connect to {}", target.host));
                Action::tool("network")
            }
            (None, kind, input) => {
                request.reason =
                    input.into_iter().chain(request.reason).reduce(|a, b| a + ": " + &b);
                Action::tool(kind.unwrap_or("command"))
            }
        };
        self.ask_about_item(id, request, action, out);
    }

    fn ask_about_patch(&mut self, id: &Id, request: ApprovalRequest, out: &mut Output) {
        let item =
            self.threads.0.get(&request.thread_id).and_then(|it| it.open.get(&request.item_id));
        let action = Action::edit(item.map(|item| item.paths.clone()).unwrap_or_default());
        self.ask_about_item(id, request, action, out);
    }

    fn ask_about_item(
        &mut self,
        id: &Id,
        request: ApprovalRequest,
        action: Action,
        out: &mut Output,
    ) {
        let item =
            self.threads.0.get(&request.thread_id).and_then(|it| it.open.get(&request.item_id));
        let ask = Ask::approval(id.to_string(), action)
            .with_item(item.map(|item| item.key.clone()))
            .with_reason(request.reason);
        self.ask(ask, id, request.thread_id, Shape::Approval, out);
    }

    /// Codex asks about an MCP tool in the same shape that a server's form has.
    fn on_elicitation(&mut self, id: &Id, request: Elicitation, out: &mut Output) {
        let Elicitation { thread_id, server_name, message, requested_schema, meta } = request;
        let server = mcp::shown_name(&server_name, &self.setup);
        let meta = meta.unwrap_or_default();
        match (meta.codex_approval_kind.as_deref(), meta.tool_name, requested_schema) {
            (Some("mcp_tool_call"), Some(tool), _) => {
                self.ask_about_tool(id, thread_id, format!("{server}.{tool}"), out);
            }
            (None, _, Some(schema)) => {
                let ask = Ask::form(id.to_string(), format!("{server}: {message}"), schema);
                self.ask(ask, id, thread_id, Shape::Form, out);
            }
            _ => {
                unsupported(&format!("the MCP server `{server}` asked for more than a form"), out);
                rpc::respond(id, Shape::Form.answer("decline"), out);
            }
        }
    }

    fn ask_about_tool(&mut self, id: &Id, thread_id: String, tool: String, out: &mut Output) {
        let items =
            self.threads.0.get_mut(&thread_id).into_iter().flat_map(|it| it.open.values_mut());
        let item = items.filter(|item| !item.asked).find(|item| item.tool.as_ref() == Some(&tool));
        let key = item.map(|item| {
            item.asked = true;
            item.key.clone()
        });
        let ask = Ask::approval(id.to_string(), Action::tool(tool)).with_item(key);
        self.ask(ask, id, thread_id, Shape::ToolApproval, out);
    }

    pub(super) fn ask(
        &mut self,
        ask: Ask,
        id: &Id,
        thread: String,
        shape: Shape,
        out: &mut Output,
    ) {
        let waiting = Waiting { id: id.clone(), thread, shape };
        let in_background =
            self.threads.0.get(&waiting.thread).is_some_and(|it| it.is_background());
        if !in_background && self.turn.as_ref().is_some_and(|turn| turn.is_stopping()) {
            rpc::respond(&waiting.id, waiting.shape.answer("cancel"), out);
        } else if self.waiting.len() >= MAX_WAITING {
            let message = format!("declined a request, because {MAX_WAITING} are waiting already");
            out.report(Notice::new(NoticeCode::Limit, message));
            rpc::respond(&waiting.id, waiting.shape.answer("decline"), out);
        } else {
            self.waiting.insert(ask.key.clone(), waiting);
            out.report(ask);
        }
    }

    pub(super) fn on_reply(&mut self, key: &str, reply: Reply, out: &mut Output) {
        let Some(Waiting { id, thread, shape }) = self.waiting.remove(key) else {
            return self.on_passing_reply(key, reply, out);
        };
        let answer = match (reply, &shape) {
            (Reply::Allow, _) => shape.answer("accept"),
            (Reply::Values(values), Shape::Form) => json!({"action": "accept", "content": values}),
            (Reply::Answers(answers), Shape::Questions(ids)) => questions::response(ids, answers),
            // An answer has no room for words. They go into the history first, so that the next model call has them.
            (Reply::Deny(reason) | Reply::Unanswered(reason), _) => {
                let call = Call::NoteThenAnswer(id, shape.answer("decline"));
                return self.inject(call, &thread, &[("developer", &shape.note(&reason))], out);
            }
            _ => shape.answer("cancel"),
        };
        rpc::respond(&id, answer, out);
    }

    pub(super) fn on_resolved(&mut self, resolved: &Resolved, out: &mut Output) {
        let key = resolved.request_id.to_string();
        if self.waiting.remove(&key).is_some() {
            out.report(Report::AskWithdrawn(key));
        }
    }
}

fn unsupported(what: &str, out: &mut Output) {
    let message = format!("{what}, which hostler cannot pass on; it was declined");
    out.report(Notice::new(NoticeCode::Unsupported, message));
}
