//! Puts open requests to the editor, and takes them back when they close in another way.

use hostler_protocol::{Answer, Decision, Request, RequestClosed, RequestKind};
use serde_json::Value;

use super::Session;
use crate::acp::asks::{self, Way};
use crate::acp::outgoing::{Severity, ToolCall, ToolStatus, Update};

const NO_FORMS: &str = "The user's editor cannot show this. Ask in your reply instead.";
const NO_ANSWER: &str = "The user gave no answer.";

pub(super) struct Asked {
    request: Request,
    /// Until the editor has responded.
    call: Option<String>,
    /// The one that the editor shows as waiting.
    tool_call: Option<String>,
    /// Only then does the editor's failure to answer close it: another turn's client may be asking too.
    is_of_own_turn: bool,
}

impl Session {
    pub(super) async fn ask_all(&mut self) {
        for (request, turn) in std::mem::take(&mut self.unasked) {
            let is_of_own_turn = turn.is_some_and(|turn| self.own_turns.contains_key(&turn));
            match asks::way(&self.id, &request, &self.narrator, self.shows.forms) {
                Way::Call { method, params } => {
                    let tool_call = self.announce(&request).await;
                    self.send_updates().await;
                    let call = Some(self.editor.call(&self.id, method, params).await);
                    self.asked.push(Asked { request, call, tool_call, is_of_own_turn });
                }
                Way::Impossible if is_of_own_turn => {
                    self.answer(&request, asks::refusal(&request, NO_FORMS)).await;
                }
                _ if request.kind == RequestKind::ToolCall => {}
                _ => {
                    let words =
                        format!("{} (answer with `hostler attach {}`)", request.title, self.id);
                    self.narrator.notice(Severity::Warning, words);
                }
            }
        }
    }

    /// Gives the id of the tool call that a permission is about. The editor is first told of one that it lacks.
    async fn announce(&mut self, request: &Request) -> Option<String> {
        let subject =
            asks::is_permission(request).then(|| asks::subject(request, &self.narrator))?;
        let id = subject.tool_call_id.clone();
        if id == request.id.as_str() {
            self.send(Update::ToolCall(subject)).await;
        }
        Some(id)
    }

    pub(super) async fn take_response(&mut self, call: &str, result: Value) {
        let Some(asked) = self.asked.iter_mut().find(|it| it.call.as_deref() == Some(call)) else {
            return;
        };
        asked.call = None;
        let (request, is_of_own_turn) = (asked.request.clone(), asked.is_of_own_turn);
        let is_answered = match asks::answer(&request, result) {
            Some(answer) => self.answer(&request, answer).await,
            None => false,
        };
        if !is_answered && is_of_own_turn {
            self.answer(&request, asks::refusal(&request, NO_ANSWER)).await;
        }
    }

    /// False if the request is still open.
    async fn answer(&mut self, request: &Request, answer: Answer) -> bool {
        match self.client.answer(&self.id, Some(&request.id), answer).await {
            Err(failure) if failure.code.as_deref() != Some("request_not_open") => {
                self.complain(&failure);
                false
            }
            _ => true,
        }
    }

    pub(super) async fn close_request(&mut self, closed: &RequestClosed) {
        self.unasked.retain(|(request, _)| request.id != closed.request_id);
        let Some(at) = self.asked.iter().position(|it| it.request.id == closed.request_id) else {
            return;
        };
        let Asked { request, call, tool_call, .. } = self.asked.remove(at);
        if let Some(call) = call {
            self.editor.withdraw(&call).await;
        }
        let Some(tool_call_id) = tool_call else { return };
        let is_allowed = closed.answer.as_ref().is_some_and(|it| it.decision == Decision::Allow);
        // No item will end a stand-in.
        let status = match (tool_call_id == request.id.as_str(), is_allowed) {
            (true, true) => ToolStatus::Completed,
            (true, false) => ToolStatus::Failed,
            (false, true) => ToolStatus::InProgress,
            (false, false) => return,
        };
        let call = ToolCall { tool_call_id, status: Some(status), ..ToolCall::default() };
        self.send(Update::ToolCallChanged(call)).await;
    }

    /// The requests stay open in the thread.
    pub(super) async fn withdraw_all(&mut self) {
        self.unasked.clear();
        for call in std::mem::take(&mut self.asked).into_iter().filter_map(|asked| asked.call) {
            self.editor.withdraw(&call).await;
        }
    }
}
