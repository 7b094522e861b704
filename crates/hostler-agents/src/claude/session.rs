//! The conversation with one process: commands go in, and each line goes to the part that knows it.

use hostler_protocol::{ErrorCategory, Failure, ItemKind, ItemStatus, Notice, NoticeCode};
use hostler_provider::{
    Command, Dialect, Exit, ItemReport, McpServer, NotUnderstood, Output, Prompt, Report,
    SessionInfo, SessionSetup, TurnEnd,
};
use serde::Deserialize;
use serde_json::{Value, from_str};

use super::approvals::Approvals;
use super::calls::Calls;
use super::control::{ControlLine, Response, ResponseLine, ServersSet};
use super::failure::{self, Failures};
use super::handle::Handle;
use super::messages::Messages;
use super::outgoing::{self, Request};
use super::schema;
use super::turn::Turn;
use super::usage::Meter;
use super::wire::{
    self, Block, Head, Init, Lifecycle, MessageLine, RateLimitEvent, Retry, Status, System,
    TurnResult,
};

pub(super) struct Session {
    /// The id that the setup asked to resume.
    resuming: Option<String>,
    /// The id that the host was last told.
    id: Option<String>,
    model: Option<String>,
    /// For the handshake.
    output_schema: Option<Value>,
    mcp_servers: Vec<McpServer>,
    /// The id of the request that gave it those servers.
    servers_request: Option<String>,
    last_entry: Option<String>,
    turn: Option<Turn>,
    /// Between an `init` and its `result`, whoever began them.
    working: bool,
    requests_sent: u64,
    compactions: u64,
    messages: Messages,
    calls: Calls,
    approvals: Approvals,
    failures: Failures,
    meter: Meter,
}

impl Dialect for Session {
    fn start(&mut self, out: &mut Output) {
        let output_schema = self.output_schema.take();
        self.request(Request::Initialize { ask_when_unchecked: true, output_schema }, out);
        let servers = std::mem::take(&mut self.mcp_servers);
        if !servers.is_empty() {
            self.request(Request::set_servers(&servers), out);
            self.servers_request = Some(self.requests_sent.to_string());
        }
    }

    fn handle_command(&mut self, command: Command, out: &mut Output) {
        match command {
            Command::Prompt(prompt) => self.prompt(&prompt, out),
            Command::Compact(id) => self.prompt(&Prompt::new(id, "/compact"), out),
            Command::Steer(steer) => {
                if let Some(turn) = self.turn.as_mut().filter(|turn| turn.stopping.is_none()) {
                    turn.add_steer(&steer.id);
                    outgoing::send_prompt(&steer, out);
                }
            }
            Command::Reply(key, reply) => {
                let stops_at_plan = self.approvals.reply(&key, &reply, out);
                if let Some(turn) = self.turn.as_mut().filter(|_| stops_at_plan) {
                    turn.stopping = Some(TurnEnd::Completed);
                }
            }
            Command::Cancel => self.stop(TurnEnd::Cancelled, out),
            _ => {}
        }
    }

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        let Ok(head) = from_str::<Head<'_>>(frame) else {
            // A `system` line can have an `event` of another shape.
            self.system(from_str(frame)?, out);
            return Ok(());
        };
        match &*head.kind {
            "stream_event" => return self.stream_event(head, out),
            "assistant" => return self.assistant(from_str(frame)?, out),
            "user" => self.user(from_str(frame)?, out),
            "system" => self.system(from_str(frame)?, out),
            "result" => self.result(&from_str(frame)?, out),
            "command_lifecycle" => self.lifecycle(&from_str(frame)?, out),
            "control_request" => {
                return self.approvals.request(from_str(frame)?, &mut self.calls, out);
            }
            "control_cancel_request" => {
                self.approvals.withdraw(from_str::<ControlLine>(frame)?.request_id, out);
            }
            "rate_limit_event" => {
                self.failures.note_limit(from_str::<RateLimitEvent>(frame)?.rate_limit_info);
            }
            // The new id comes with the next `init`.
            "conversation_reset" => self.open_early(self.resuming.clone(), out),
            "control_response" => self.response(from_str::<ResponseLine>(frame)?.response, out),
            "auth_status" | "keep_alive" | "prompt_suggestion" | "tool_progress"
            | "tool_use_summary" => {}
            _ => return Err(NotUnderstood),
        }
        Ok(())
    }

    fn handle_exit(&mut self, exit: &Exit, out: &mut Output) {
        // Some versions say this on stderr alone.
        let reason = exit.stderr.lines().find(|line| line.contains("No conversation found"));
        if let Some(reason) = reason.filter(|_| self.is_resuming()) {
            self.lose(reason.to_owned(), out);
        }
    }
}

impl Session {
    pub(super) fn new(setup: &SessionSetup) -> Self {
        Self {
            resuming: setup.resume.as_ref().map(|resume| resume.native_id.clone()),
            id: None,
            model: setup.model.clone(),
            output_schema: setup.output_schema.as_ref().and_then(schema::for_tool),
            mcp_servers: setup.mcp_servers.clone(),
            servers_request: None,
            last_entry: None,
            turn: None,
            working: false,
            requests_sent: 0,
            compactions: 0,
            messages: Messages::default(),
            calls: Calls::new(setup),
            approvals: Approvals::new(&setup.mode),
            failures: Failures::default(),
            meter: Meter::new(setup),
        }
    }

    fn request(&mut self, request: Request<'_>, out: &mut Output) {
        self.requests_sent += 1;
        outgoing::send_request(self.requests_sent, request, out);
    }

    fn prompt(&mut self, prompt: &Prompt, out: &mut Output) {
        if self.approvals.resume_planning() {
            self.request(Request::SetPermissionMode { mode: "plan" }, out);
        }
        outgoing::send_prompt(prompt, out);
        self.turn = Some(Turn::of_prompt(&prompt.id));
    }

    fn response(&mut self, response: Response, out: &mut Output) {
        if self.servers_request.take_if(|id| *id == response.request_id).is_none() {
            return;
        }
        if let Some(why) = response.error {
            let message = format!("Claude Code refused the MCP servers: {why}");
            out.report(Notice::new(NoticeCode::Provider, message));
        }
        for (name, why) in ServersSet::deserialize(response.body).unwrap_or_default().errors {
            let message = format!("the MCP server `{name}` did not start: {why}");
            out.report(Notice::new(NoticeCode::Provider, message));
            self.calls.mcp_servers.push(name);
        }
    }

    /// The turn stays open until its `result`, which would otherwise be taken for the next one's.
    fn stop(&mut self, end: TurnEnd, out: &mut Output) {
        let Some(turn) = &mut self.turn else { return };
        turn.stopping = Some(end);
        for task_id in self.calls.background_commands() {
            self.request(Request::StopTask { task_id: &task_id }, out);
        }
        self.request(Request::Interrupt { cancel_queued: true }, out);
    }

    fn lifecycle(&mut self, event: &Lifecycle, out: &mut Output) {
        let id = &event.command_uuid;
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.awaits(id)) else { return };
        let end = match event.state.as_str() {
            "queued" => return,
            "started" => {
                turn.started = true;
                if turn.is_steer(id) {
                    out.report(Report::Steered(id.clone()));
                }
                if turn.stopping.is_some() {
                    // The first interrupt may have come too early.
                    self.request(Request::Interrupt { cancel_queued: true }, out);
                }
                // A steer that joins a run is saved under another name.
                if !self.working {
                    self.last_entry = Some(id.clone());
                }
                return;
            }
            "completed" => TurnEnd::Completed,
            "cancelled" | "discarded" | "refused" => {
                let message = format!("Claude Code dropped the prompt ({})", event.state);
                Failure::new(ErrorCategory::Protocol, message).into()
            }
            _ => return,
        };
        // During a run, the next `result` ends the turn.
        if let Some(end) = turn.take_dropped(id, end).filter(|_| !self.working) {
            self.end_turn(end, out);
        }
    }

    fn result(&mut self, result: &TurnResult, out: &mut Output) {
        self.working = false;
        if let Some(reason) = failure::lost_session(result).filter(|_| self.is_resuming()) {
            return self.lose(reason, out);
        }
        let usage = self.meter.settle(result, self.model.as_deref());
        let Some(turn) = &mut self.turn else { return self.meter.end_turn() };
        out.report(usage);
        if let Some(output) = &result.structured_output {
            out.report(Report::Output(output.clone()));
        }
        let end = turn.take_result(result, &self.failures);
        if end.is_some() || turn.started {
            self.hold(out);
        }
        if let Some(end) = end {
            self.end_turn(end, out);
        }
    }

    fn end_turn(&mut self, end: TurnEnd, out: &mut Output) {
        self.turn = None;
        self.messages.end_turn();
        self.calls.end_turn();
        self.failures.forget();
        self.meter.end_turn();
        out.report(end);
    }

    fn is_resuming(&self) -> bool {
        self.resuming.is_some() && self.id.is_none()
    }

    fn lose(&mut self, reason: String, out: &mut Output) {
        (self.resuming, self.turn) = (None, None);
        out.report(Report::Lost(reason));
    }

    fn open(&mut self, id: String, out: &mut Output) {
        if self.id.as_ref() != Some(&id) {
            out.report(SessionInfo::new(&id).with_model(self.model.clone()));
            self.id = Some(id);
        }
    }

    /// `/clear` and `/compact` do their work before the `init`.
    fn open_early(&mut self, id: Option<String>, out: &mut Output) {
        if let Some(id) = id.filter(|_| self.id.is_none()) {
            self.open(id, out);
        }
    }

    fn hold(&self, out: &mut Output) {
        if let Some(id) = &self.id {
            let (total_cost_usd, last_entry) = (self.meter.total_cost_usd, self.last_entry.clone());
            out.report(Report::Holds(Handle { total_cost_usd, last_entry }.for_session(id)));
        }
    }

    fn system(&mut self, line: System, out: &mut Output) {
        match line {
            System::Init(init) => self.init(init, out),
            System::Status(status) => self.status(status, out),
            System::ApiRetry(retry) => self.retry(&retry, out),
            System::TaskStarted(task) => self.calls.task_started(task),
            System::TaskNotification(task) => self.calls.task_ended(task, out),
            System::ModelFallback { original_model, fallback_model } => {
                let original = original_model.as_deref().unwrap_or("its model");
                let message = format!("Claude Code went from {original} to {fallback_model}");
                out.report(Notice::new(NoticeCode::Provider, message));
            }
            System::Informational { content } => {
                out.report(Notice::new(NoticeCode::Provider, content))
            }
            System::Chatter => {}
        }
    }

    fn init(&mut self, init: Init, out: &mut Output) {
        (self.working, self.model) = (true, init.model);
        self.open(init.session_id, out);
        let is_new = |server: &&wire::McpServer| !self.calls.mcp_servers.contains(&server.name);
        for server in
            init.mcp_servers.iter().filter(is_new).filter(|server| server.status == "failed")
        {
            let message = format!("the MCP server `{}` did not start", server.name);
            out.report(Notice::new(NoticeCode::Provider, message));
        }
        self.calls.mcp_servers = init.mcp_servers.into_iter().map(|server| server.name).collect();
        match &self.turn {
            Some(turn) if turn.started => self.hold(out),
            Some(_) => {}
            None => {
                self.turn = Some(Turn::default());
                out.report(Report::AgentTurn);
            }
        }
    }

    fn status(&mut self, status: Status, out: &mut Output) {
        let item =
            ItemReport::new(format!("compaction-{}", self.compactions), ItemKind::Compaction);
        if let Some(result) = status.compact_result {
            self.compactions += 1;
            let succeeded = result == "success";
            self.turn.iter_mut().for_each(|turn| turn.has_compacted |= succeeded);
            let ended = if succeeded { ItemStatus::Completed } else { ItemStatus::Failed };
            out.report(item.with_status(ended));
        } else if status.status.as_deref() == Some("compacting") {
            self.open_early(status.session_id, out);
            out.report(item);
        }
    }

    fn retry(&mut self, retry: &Retry, out: &mut Output) {
        match (&self.turn, self.failures.give_up(retry)) {
            (Some(Turn { stopping: Some(_), .. }), _) => {}
            (Some(_), Some(failure)) => self.stop(failure.into(), out),
            _ => out.report(failure::retry_notice(retry)),
        }
    }

    fn stream_event(&mut self, head: Head<'_>, out: &mut Output) -> Result<(), NotUnderstood> {
        let event = head.event.ok_or(NotUnderstood)?;
        // A sub-agent's blocks are taken whole.
        if head.parent_tool_use_id.is_some() {
            return Ok(());
        }
        if let Some(abandoned) = head.abandoned_blocks {
            self.messages.withdraw_from(abandoned.from_block_index, out);
            self.meter.call_lost();
        }
        match &*event.kind {
            "content_block_delta" => {
                self.messages.delta(event.index, &event.delta.ok_or(NotUnderstood)?, out);
            }
            "message_start" => {
                let message = event.message.ok_or(NotUnderstood)?;
                self.messages.start(message.id, out);
                self.meter.call_started(message.usage);
                self.failures.forget();
            }
            "message_delta" => out.report(self.meter.call_ended(event.usage.unwrap_or_default())),
            "message_stop" => self.messages.stop(),
            "content_block_start" | "content_block_stop" | "ping" => {}
            _ => return Err(NotUnderstood),
        }
        Ok(())
    }

    fn assistant(&mut self, mut line: MessageLine, out: &mut Output) -> Result<(), NotUnderstood> {
        self.note_entry(&mut line);
        if let Some(error) = line.error {
            // The `result` repeats the text. A sub-agent's error comes back as its call's.
            if line.parent_tool_use_id.is_none() {
                self.failures.note_error(error, line.request_id);
            }
            return Ok(());
        }
        let mut understood = Ok(());
        for block in std::mem::take(&mut line.message.content).into_blocks() {
            match block {
                Block::Text { text } => {
                    if self.approvals.is_planning() && line.parent_tool_use_id.is_none() {
                        self.calls.last_answer = Some(text.clone());
                    }
                    self.messages.whole(&line, ItemKind::Message, text, out);
                }
                Block::Thinking { thinking } => {
                    self.messages.whole(&line, ItemKind::Reasoning, thinking, out);
                }
                Block::ToolUse(call) => {
                    let parent = line.parent_tool_use_id.clone();
                    self.calls.begin(call, parent, self.approvals.is_planning(), out);
                }
                Block::RedactedThinking => {}
                Block::Image { .. } | Block::ToolResult(_) | Block::Unknown => {
                    understood = Err(NotUnderstood)
                }
            }
        }
        understood
    }

    /// Such a line may also be an echo, a summary or a note to the model.
    fn user(&mut self, mut line: MessageLine, out: &mut Output) {
        self.note_entry(&mut line);
        for block in std::mem::take(&mut line.message.content).into_blocks() {
            if let Block::ToolResult(result) = block {
                self.calls.finish(result, &line, out);
                // A fork of a turn that never got its `result` must know what its tools did.
                if line.parent_tool_use_id.is_none()
                    && self.turn.as_ref().is_some_and(|turn| turn.started)
                {
                    self.hold(out);
                }
            }
        }
    }

    fn note_entry(&mut self, line: &mut MessageLine) {
        if line.parent_tool_use_id.is_none() && line.uuid.is_some() {
            self.last_entry = line.uuid.take();
        }
    }
}
