//! Codex's requests. The host decides each approval, and the rest are declined.

use hostler_protocol::{Action, Notice, NoticeCode};
use hostler_provider::rpc::{self, Id, Payload};
use hostler_provider::{Ask, NotUnderstood, Output, Reply, Report};
use serde_json::{Value, json};

use super::rows::unwrap_shell;
use super::session::{Call, Handled, Session};
use super::wire::{ApprovalRequest, Elicitation, InThread, Resolved};

const MAX_WAITING: usize = 256;

/// A request that waits for the host.
#[derive(Debug)]
pub(super) struct Waiting {
    id: Id,
    thread: String,
    shape: Shape,
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    Approval,
    Elicitation,
}

impl Shape {
    fn answer(self, word: &str) -> Value {
        match self {
            Self::Approval => json!({"decision": word}),
            Self::Elicitation => json!({"action": word, "content": null}),
        }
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
            "item/tool/requestUserInput" => params.parse().map(|InThread { thread_id }| {
                unsupported("Codex asked a question", out);
                let note = "The user cannot answer through this tool. Go on with your best judgement, \
                            or end your turn with the question.";
                self.answer_with_note(id.clone(), json!({"answers": {}}), &thread_id, note, out);
            }),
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
        self.ask(
            ask,
            Waiting { id: id.clone(), thread: request.thread_id, shape: Shape::Approval },
            out,
        );
    }

    fn on_elicitation(&mut self, id: &Id, request: Elicitation, out: &mut Output) {
        let Elicitation { thread_id, server_name, meta } = request;
        let approval = meta.filter(|it| it.codex_approval_kind.as_deref() == Some("mcp_tool_call"));
        let Some(tool) = approval.and_then(|it| it.tool_name) else {
            unsupported(&format!("the MCP server `{server_name}` asked for input"), out);
            return rpc::respond(id, Shape::Elicitation.answer("decline"), out);
        };
        let tool = format!("{server_name}.{tool}");
        let items =
            self.threads.0.get_mut(&thread_id).into_iter().flat_map(|it| it.open.values_mut());
        let item = items.filter(|item| !item.asked).find(|item| item.tool.as_ref() == Some(&tool));
        let key = item.map(|item| {
            item.asked = true;
            item.key.clone()
        });
        let ask = Ask::approval(id.to_string(), Action::tool(tool)).with_item(key);
        self.ask(
            ask,
            Waiting { id: id.clone(), thread: thread_id, shape: Shape::Elicitation },
            out,
        );
    }

    fn ask(&mut self, ask: Ask, waiting: Waiting, out: &mut Output) {
        let in_background =
            self.threads.0.get(&waiting.thread).is_some_and(|it| it.is_background());
        if !in_background && self.turn.as_ref().is_some_and(|turn| turn.is_stopping()) {
            rpc::respond(&waiting.id, waiting.shape.answer("cancel"), out);
        } else if self.waiting.len() >= MAX_WAITING {
            let message =
                format!("declined an approval, because {MAX_WAITING} are waiting already");
            out.report(Notice::new(NoticeCode::Limit, message));
            rpc::respond(&waiting.id, waiting.shape.answer("decline"), out);
        } else {
            self.waiting.insert(ask.key.clone(), waiting);
            out.report(ask);
        }
    }

    pub(super) fn on_reply(&mut self, key: &str, reply: Reply, out: &mut Output) {
        let Some(Waiting { id, thread, shape }) = self.waiting.remove(key) else { return };
        match reply {
            Reply::Allow => rpc::respond(&id, shape.answer("accept"), out),
            Reply::Deny(reason) | Reply::Unanswered(reason) => {
                let note = format!("Your tool call was refused, and did not run: {reason}");
                self.answer_with_note(id, shape.answer("decline"), &thread, &note, out);
            }
            _ => rpc::respond(&id, shape.answer("cancel"), out),
        }
    }

    /// An answer has no room for words. They go into the history first, so that the next model call has them.
    fn answer_with_note(
        &mut self,
        id: Id,
        answer: Value,
        thread: &str,
        note: &str,
        out: &mut Output,
    ) {
        self.inject(Call::NoteThenAnswer(id, answer), thread, &[("developer", note)], out);
    }

    pub(super) fn on_resolved(&mut self, resolved: &Resolved, out: &mut Output) {
        let key = resolved.request_id.to_string();
        if self.waiting.remove(&key).is_some() {
            out.report(Report::AskWithdrawn(key));
        }
    }
}

fn unsupported(what: &str, out: &mut Output) {
    let message = format!("{what}, which hostler cannot pass on yet; it was declined");
    out.report(Notice::new(NoticeCode::Unsupported, message));
}
