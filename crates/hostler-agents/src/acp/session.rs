//! The dialect itself: routes commands and frames, and takes each turn from its prompt to its end.

use hostler_protocol::{Notice, NoticeCode};
use hostler_provider::rpc::{self, Id, Message, Payload};
use hostler_provider::{
    Command, Dialect, Exit, NotUnderstood, Output, Report, Resume, SessionSetup, TurnEnd,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::handshake::{Handshake, Setback};
use super::messages::Messages;
use super::permissions::{self, Permissions};
use super::preamble::{Denial, Preamble};
use super::tools::{Source, Tools};
use super::turn::{Stage, Turn};
use super::usage::Meter;
use super::wire::{self, Block, Chunk, ChunkFrame, ChunkKind, Notification, ToolCall};
use super::{Call, Peer, failure};

/// What a later process needs, kept in [`Resume::state`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Saved {
    total_usd: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    denials: Vec<Denial>,
}

pub(super) struct Session {
    peer: Peer,
    handshake: Handshake,
    turn: Option<Turn>,
    /// Until a prompt is sent, updates can only be a replay of the past, which has no mark of its own.
    prompted: bool,
    preamble: Preamble,
    messages: Messages,
    tools: Tools,
    permissions: Permissions,
    meter: Meter,
    /// As last reported.
    handle: Option<Resume>,
}

impl Dialect for Session {
    fn start(&mut self, out: &mut Output) {
        self.advance(out);
    }

    fn handle_command(&mut self, command: Command, out: &mut Output) {
        match command {
            Command::Prompt(prompt) => {
                self.turn = Some(Turn::new(prompt));
                self.advance(out);
            }
            Command::Reply(key, reply) => {
                if let Some(denial) = self.permissions.reply(&key, &reply, out)
                    && let Some(turn) = &mut self.turn
                {
                    (turn.had_denial, turn.stopped_at_denial) = (true, true);
                    self.preamble.add(denial);
                }
            }
            Command::Cancel => match self.stage() {
                Some(Stage::Waiting(_) | Stage::Draining { .. }) => {
                    self.end(TurnEnd::Cancelled, out)
                }
                Some(Stage::Running) => self.send_cancel(out),
                Some(Stage::Cancelling(_)) | None => {}
            },
            _ => {}
        }
    }

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        if let Ok(ChunkFrame { id: None, params, .. }) = serde_json::from_str(frame) {
            return self.handle_chunk(&params, out);
        }
        match self.peer.receive(frame)? {
            Message::Request(id, method, params) => {
                return self.handle_request(id, &method, params, out);
            }
            Message::Notification(method, params) => match &*method {
                "session/update" => self.handle_update(params, out)?,
                "$/cancel_request" => {
                    self.permissions
                        .withdraw(&params.parse::<wire::CancelRequest>()?.request_id, out);
                }
                // Extensions, which ACP says to ignore.
                method if method.starts_with('_') => {}
                _ => return Err(NotUnderstood),
            },
            Message::Response(Call::Prompt, response) => self.handle_response(response, out),
            Message::Response(Call::Handshake(step), response) => {
                match self.handshake.handle_response(step, response) {
                    Ok(()) => self.advance(out),
                    Err(setback) => self.give_up(setback, out),
                }
            }
        }
        Ok(())
    }

    fn handle_timer(&mut self, out: &mut Output) {
        match self.stage() {
            Some(Stage::Cancelling(_)) => self.send_cancel(out),
            Some(Stage::Draining { end, .. }) => self.follow_up_or_end(end.clone(), out),
            _ => {}
        }
    }

    fn handle_exit(&mut self, _exit: &Exit, out: &mut Output) {
        match self.stage() {
            Some(Stage::Draining { end, .. }) => self.end(end.clone(), out),
            Some(Stage::Cancelling(_)) => self.end(TurnEnd::Cancelled, out),
            // Or a session that kills its agent would fail every later turn.
            _ if self.handshake.is_resuming() => {
                self.give_up(Setback::Lost("the agent exited while loading it".to_owned()), out);
            }
            _ => {}
        }
    }
}

/// The life of a turn.
impl Session {
    pub(super) fn new(setup: &SessionSetup) -> Self {
        let is_new = setup.resume.is_none();
        let state = setup.resume.as_ref().and_then(|resume| resume.state.as_ref());
        let saved = state.and_then(|state| Saved::deserialize(state).ok()).unwrap_or_default();
        Self {
            peer: Peer::default(),
            handshake: Handshake::new(setup),
            turn: None,
            prompted: false,
            preamble: Preamble::new(setup.instructions.clone().filter(|_| is_new), saved.denials),
            messages: Messages::default(),
            tools: Tools::new(setup.cwd.clone()),
            permissions: Permissions::default(),
            meter: Meter::new(is_new, saved.total_usd),
            handle: None,
        }
    }

    fn stage(&self) -> Option<&Stage> {
        self.turn.as_ref().map(|turn| &turn.stage)
    }

    fn advance(&mut self, out: &mut Output) {
        if let Err(setback) = self.handshake.advance(&mut self.peer, out) {
            self.give_up(setback, out);
        } else if self.handshake.session_id().is_some()
            && let Some(prompt) = self.turn.as_mut().and_then(Turn::run)
        {
            let blocks = self.preamble.before(prompt);
            self.send_prompt(&blocks, out);
        }
    }

    /// With no turn there is nobody to tell, and the next prompt meets the same setback.
    fn give_up(&mut self, setback: Setback, out: &mut Output) {
        if self.turn.take().is_some() {
            out.report(match setback {
                Setback::Failed(failure) => TurnEnd::Failed(failure).into(),
                Setback::Lost(reason) => Report::Lost(reason),
            });
        }
    }

    fn send_prompt(&mut self, blocks: &[Block], out: &mut Output) {
        if std::mem::replace(&mut self.prompted, true) {
            self.meter.another_call();
        }
        let params = json!({"sessionId": self.handshake.session_id(), "prompt": blocks});
        self.peer.call(Call::Prompt, "session/prompt", params, out);
    }

    fn send_cancel(&mut self, out: &mut Output) {
        self.permissions.withdraw_all(out);
        rpc::notify("session/cancel", json!({"sessionId": self.handshake.session_id()}), out);
        if let Some(turn) = &mut self.turn {
            turn.cancel(out);
        }
    }

    /// The agent shows that it holds the prompt.
    fn hold(&mut self, out: &mut Output) {
        if let Some(turn) = self.turn.as_mut().filter(|turn| !turn.held) {
            turn.held = true;
            self.preamble.held();
            self.handle = None;
            self.report_handle(out);
        }
    }

    fn report_handle(&mut self, out: &mut Output) {
        let Some(id) = self.handshake.session_id() else { return };
        let saved =
            Saved { total_usd: self.meter.total_usd(), denials: self.preamble.lasting_denials() };
        let handle = Resume::new(id).with_state(serde_json::to_value(saved).ok());
        if self.handle.replace(handle.clone()).as_ref() != Some(&handle) {
            out.report(Report::Holds(handle));
        }
    }

    fn handle_response(&mut self, response: Result<Payload<'_>, rpc::Error>, out: &mut Output) {
        self.permissions.withdraw_all(out);
        let response =
            response.map(|result| result.parse::<wire::PromptResponse>().unwrap_or_default());
        let tokens = response.as_ref().ok().and_then(|response| response.usage.as_ref());
        if let Some(usage) = tokens.and_then(|tokens| self.meter.add(tokens)) {
            out.report(usage);
        }
        let Some(turn) = &self.turn else { return };
        let reason = match &response {
            // Agents answer a cancel with `end_turn` and with errors too.
            _ if turn.is_cancelling() => return self.end(TurnEnd::Cancelled, out),
            Err(error) => return self.end(self.handshake.classify(error).into(), out),
            Ok(response) => response.stop_reason.as_deref().unwrap_or("end_turn"),
        };
        let end = match (reason, failure::of_stop_reason(reason)) {
            (_, Some(failure)) => failure.into(),
            ("cancelled", _) if !turn.had_denial => return self.end(TurnEnd::Cancelled, out),
            ("cancelled" | "end_turn", _) => TurnEnd::Completed,
            (other, _) => {
                let message = format!("the agent stopped with the reason `{other}`");
                out.report(Notice::new(NoticeCode::Provider, message));
                TurnEnd::Completed
            }
        };
        // A refused prompt leaves the agent's history.
        if reason != "refusal" {
            self.hold(out);
        }
        match &mut self.turn {
            Some(turn) if self.messages.may_have_tail() => turn.drain(end, out),
            _ => self.follow_up_or_end(end, out),
        }
    }

    fn follow_up_or_end(&mut self, end: TurnEnd, out: &mut Output) {
        if end == TurnEnd::Completed && self.turn.as_mut().is_some_and(Turn::follow_up) {
            self.messages.interrupt(out);
            let blocks = self.preamble.follow_up();
            self.send_prompt(&blocks, out);
        } else {
            self.end(end, out);
        }
    }

    fn end(&mut self, end: TurnEnd, out: &mut Output) {
        if self.turn.take().is_some_and(|turn| turn.was_ever_held()) {
            self.report_handle(out);
        }
        self.messages.end_turn();
        self.tools.end_turn();
        self.meter.end_turn();
        out.set_timer(None);
        out.report(end);
    }
}

/// What the agent says during a turn.
impl Session {
    fn handle_chunk(
        &mut self,
        params: &Notification<'_, Chunk<'_>>,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        let chunk = &params.update;
        if !self.prompted || chunk.content.text.is_empty() {
            return Ok(());
        }
        let is_ours = self.handshake.session_id() == Some(&params.session_id);
        let turn = self.turn.as_mut().filter(|_| is_ours).ok_or(NotUnderstood)?;
        self.messages.append(chunk, out)?;
        turn.stopped_at_denial &= chunk.session_update != ChunkKind::Message;
        turn.restart_quiet(out);
        self.hold(out);
        Ok(())
    }

    fn handle_update(
        &mut self,
        params: Payload<'_>,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        fn read<'a, T: Deserialize<'a>>(params: Payload<'a>) -> Result<T, NotUnderstood> {
            Ok(params.parse::<Notification<'_, T>>()?.update)
        }
        let Notification { session_id, update: wire::UpdateTag { session_update } } =
            params.parse()?;
        match session_update.as_str() {
            "user_message_chunk"
            | "available_commands_update"
            | "current_mode_update"
            | "config_option_update"
            | "session_info_update" => {}
            "notice" => {
                let wire::Notice { title, description } = read(params)?;
                let message = description.map(|more| format!("{title}: {more}")).unwrap_or(title);
                out.report(Notice::new(NoticeCode::Provider, message));
            }
            "usage_update" if !self.prompted => self.meter.rebase(&read(params)?),
            _ if !self.prompted => {}
            _ if self.handshake.session_id() != Some(&session_id) => return Err(NotUnderstood),
            // The host has closed the calls, and the next total will include the cost.
            "tool_call_update" | "usage_update" if self.turn.is_none() => {}
            _ if self.turn.is_none() => return Err(NotUnderstood),
            "tool_call" => self.handle_tool(read(params)?, Source::Announcement, out),
            "tool_call_update" => self.handle_tool(read(params)?, Source::Update, out),
            "plan" => self.tools.report_plan(&read(params)?, out),
            "usage_update" => out.report(self.meter.update(&read(params)?)),
            _ => return Err(NotUnderstood),
        }
        Ok(())
    }

    fn handle_tool(&mut self, call: ToolCall, source: Source, out: &mut Output) {
        self.note_call(&call, source, out);
        let cancelling = self.turn.as_ref().is_some_and(Turn::is_cancelling);
        self.tools.update(call, source, cancelling, out);
    }

    /// An update of an unknown call shows little, since it may be left over from an earlier process.
    fn note_call(&mut self, call: &ToolCall, source: Source, out: &mut Output) {
        self.meter.another_call();
        if source != Source::Update && self.tools.is_new(call, source) {
            self.messages.interrupt(out);
            if let Some(turn) = &mut self.turn {
                turn.stopped_at_denial = false;
            }
        }
        if source != Source::Update {
            self.hold(out);
        }
    }

    /// Requests of any session are asked about, so that a subagent does not wait for ever.
    fn handle_request(
        &mut self,
        id: Id,
        method: &str,
        params: Payload<'_>,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        if method != "session/request_permission" {
            rpc::refuse_method(&id, method, out);
            // Some agents try these although they were not offered, and then do the work themselves.
            let expected = method.starts_with("fs/") || method.starts_with("terminal/");
            if !expected {
                let message =
                    format!("the agent asked for `{method}`, which hostler does not offer");
                out.report(Notice::new(NoticeCode::Unsupported, message));
            }
            return Ok(());
        }
        let wire::PermissionRequest { tool_call, options } =
            params.parse().inspect_err(|_| rpc::refuse_params(&id, method, out))?;
        if !matches!(self.stage(), Some(Stage::Running)) {
            permissions::answer(&id, None, out);
            return Ok(());
        }
        self.note_call(&tool_call, Source::Request, out);
        match self.tools.update(tool_call, Source::Request, false, out) {
            Some(tool) => self.permissions.ask(id, tool, &options, out),
            None => permissions::answer(&id, None, out),
        }
        Ok(())
    }
}
