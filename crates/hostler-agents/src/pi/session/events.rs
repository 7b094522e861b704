//! What Pi tells while it works.

use hostler_protocol::{ItemKind, ItemStatus, Notice, NoticeCode};
use hostler_provider::{ItemReport, NotUnderstood, Output, Report};

use super::{Place, Session, Turn, is_nothing_to_compact};
use crate::pi::extension::{self, News};
use crate::pi::wire::{CompactionEnd, Line, Message, Retry, StopReason, UiMethod, UiRequest};
use crate::pi::{dialogs, failure};

impl Session {
    pub(super) fn line(&mut self, line: Line, out: &mut Output) -> Result<(), NotUnderstood> {
        match line {
            Line::Response(response) => return self.response(response, out),
            Line::ExtensionUiRequest(request) => return self.ui_request(request, out),
            Line::AgentStart => self.agent_start(out),
            Line::AgentSettled { aborted } => {
                if self.turn.as_ref().is_some_and(|turn| turn.is_running) {
                    self.settle(aborted, out);
                }
            }
            Line::MessageStart { message: Message::Assistant(_) } => self.messages.start(out),
            Line::MessageUpdate { assistant_message_event: delta } => {
                self.messages.delta(delta, out)
            }
            Line::MessageEnd { message } => self.message_end(message, out),
            Line::ToolExecutionStart { tool_call_id, tool_name, args } => {
                self.calls.start(tool_call_id, tool_name, args);
            }
            Line::ToolExecutionUpdate { tool_call_id, partial_result } => {
                self.calls.update(&tool_call_id, &partial_result, out);
            }
            Line::ToolExecutionEnd { tool_call_id, result, is_error } => {
                let status = if is_error { self.unfinished() } else { ItemStatus::Completed };
                self.calls.end(&tool_call_id, result, status, out);
            }
            Line::QueueUpdate { steering } => self.steers.queue_changed(steering.len(), out),
            Line::CompactionStart => out.report(self.compaction()),
            Line::CompactionEnd(end) => self.compaction_end(end, out),
            Line::AutoRetryStart(retry) => self.retry(&retry, out),
            Line::ExtensionError { extension_path, error } => {
                let message = format!("Pi's extension `{extension_path}` failed: {error}");
                out.report(Notice::new(NoticeCode::Provider, message));
            }
            Line::MessageStart { .. } | Line::Chatter => {}
        }
        Ok(())
    }

    fn agent_start(&mut self, out: &mut Output) {
        if self.turn.is_none() {
            self.turn = Some(Turn { is_running: true, ..Turn::default() });
            out.report(Report::AgentTurn);
        }
        // Another extension has had Pi reload, and ours did not come back.
        if self.place.is_none() {
            self.stop(failure::ungated().into(), out);
        }
    }

    fn ui_request(&mut self, request: UiRequest, out: &mut Output) -> Result<(), NotUnderstood> {
        match request.method {
            UiMethod::SetStatus { status_key, status_text } if status_key == extension::NAME => {
                self.news(serde_json::from_str(&status_text.ok_or(NotUnderstood)?)?, out);
            }
            UiMethod::SetStatus { .. } | UiMethod::Decoration => {}
            UiMethod::Notify { message } => out.report(Notice::new(NoticeCode::Provider, message)),
            _ if self.turn.is_none() => dialogs::dismiss(&request.id, out),
            _ => return self.dialogs.open(request, &mut self.calls, out),
        }
        Ok(())
    }

    fn news(&mut self, news: News, out: &mut Output) {
        match news {
            News::Place { session, leaf } => {
                self.place = Some(Place { session, leaf });
                if self.id.is_some() {
                    self.open(out);
                }
            }
            News::Unloaded => self.place = None,
            News::Overwrites { call, old } => self.calls.overwrites(&call, old.as_deref(), out),
            News::Refused(refusal) => {
                if let Some(turn) = &mut self.turn {
                    turn.refusal = Some(refusal);
                }
            }
        }
    }

    fn message_end(&mut self, message: Message, out: &mut Output) {
        let Some(turn) = &mut self.turn else { return };
        // Pi writes the session's file at the first of these.
        let is_stored = matches!(message, Message::User | Message::Assistant(_));
        if is_stored && turn.unsent.is_none() && !turn.is_held {
            turn.is_held = true;
            self.hold(None, out);
        }
        let Some(turn) = &mut self.turn else { return };
        match message {
            Message::Assistant(answer) => {
                let refusal = turn.refusal.take();
                turn.failure = (answer.stop_reason == StopReason::Error).then(|| {
                    let text = answer.error_message.as_deref().unwrap_or("Pi gave no reason");
                    failure::explain(text, refusal.as_ref())
                });
                turn.last_refusal = refusal;
                if answer.stop_reason == StopReason::Length {
                    let message = "the model stopped at its limit of output tokens";
                    out.report(Notice::new(NoticeCode::Limit, message));
                }
                turn.meter.answer(&answer);
                self.messages.end(answer, out);
                out.report(turn.meter.update(self.context_window));
            }
            Message::ToolResult { usage: Some(tokens) } => _ = turn.meter.add(&tokens),
            Message::Custom { custom_type, content, display: true } => {
                self.messages.custom(custom_type, content, out);
            }
            _ => {}
        }
    }

    fn retry(&mut self, retry: &Retry, out: &mut Output) {
        let Some(turn) = &self.turn else { return };
        self.messages.withdraw(out);
        let refusal = turn.last_refusal.as_ref();
        let cause = turn.failure.clone();
        let cause = cause.unwrap_or_else(|| failure::explain(&retry.error_message, refusal));
        if refusal.is_some_and(failure::is_hopeless)
            || (self.has_fallback && !failure::is_brief(retry, refusal))
        {
            self.stop(cause.into(), out);
        } else {
            out.report(failure::retry_notice(retry, cause));
        }
    }

    fn compaction(&self) -> ItemReport {
        ItemReport::new(format!("compaction-{}", self.compactions), ItemKind::Compaction)
    }

    fn compaction_end(&mut self, end: CompactionEnd, out: &mut Output) {
        let item = self.compaction().with_status(ItemStatus::Completed);
        self.compactions += 1;
        match (end.result, end.error_message) {
            (Some(compacted), _) => {
                out.report(item);
                if let Some(turn) = &mut self.turn {
                    turn.meter.compaction(&compacted);
                    out.report(turn.meter.update(self.context_window));
                }
            }
            (None, Some(error)) if is_nothing_to_compact(&error) => {
                out.report(
                    item.with_title("The conversation is short, so it stays whole".to_owned()),
                );
            }
            (None, error) => out.report(item.with_status(self.unfinished()).with_title(error)),
        }
    }

    fn unfinished(&self) -> ItemStatus {
        match self.turn {
            Some(Turn { stopping: Some(_), .. }) => ItemStatus::Cancelled,
            _ => ItemStatus::Failed,
        }
    }
}
