//! What the agent says and asks during a turn.

use hostler_protocol::{ErrorCategory, Failure, ItemKind, Notice, NoticeCode, TextField};
use hostler_provider::rpc::{self, Id, Payload};
use hostler_provider::{Image, NotUnderstood, Output, Reply, Report};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Session;
use super::turns::COMPACTION;
use crate::acp::asks;
use crate::acp::requests::Request;
use crate::acp::row::{Meaning, Quirk, Shape, Sign};
use crate::acp::tool::{News, Source};
use crate::acp::tools::Progress;
use crate::acp::turn::{Suspect, Turn};
use crate::acp::wire::{self, Block, Chunk, ChunkKind, Notification};

const MAX_COMMANDS: usize = 4096;

impl Session {
    pub(super) fn handle_chunk(
        &mut self,
        params: &Notification<'_, Chunk<'_>>,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        let (of, text) = (params.update.session_update, &*params.update.content.text);
        if !self.prompted || text.is_empty() {
            return Ok(());
        }
        if self.handshake.session_id() != Some(&params.session_id) {
            // A sub-agent's answer comes again as its call's output.
            return if self.tools.has_delegated() { Ok(()) } else { Err(NotUnderstood) };
        }
        self.turn.as_ref().ok_or(NotUnderstood)?.restart_quiet(out);
        self.clear_suspect(out);
        let read = |sign: &Sign| {
            let pattern = if of == ChunkKind::Message { &sign.message } else { &sign.thought };
            Some((sign.means, pattern.as_ref()?.find(text)?.remove("message")))
        };
        match self.row.signs.iter().find_map(read) {
            _ if self.tools.is_delegating() => {}
            Some((Meaning::Failure, message)) => {
                let message = message.unwrap_or_else(|| text.to_owned());
                let suspect = Some(Suspect { text: text.to_owned(), message });
                if let Some(turn) = &mut self.turn {
                    turn.suspect = suspect;
                }
            }
            Some((meaning, message)) => self.heed(meaning, message.as_deref().unwrap_or(text), out),
            None => self.append(of, params.update.message_id.map(RawValue::get), text, out)?,
        }
        Ok(())
    }

    fn append(
        &mut self,
        of: ChunkKind,
        id: Option<&str>,
        text: &str,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        self.settle_calls(out);
        let turn = self.turn.as_mut().ok_or(NotUnderstood)?;
        match of {
            ChunkKind::Message if turn.is_compaction => {
                out.text(COMPACTION, ItemKind::Compaction, TextField::Text, text);
            }
            _ => self.messages.append(of, id, text, out)?,
        }
        turn.has_news |= of == ChunkKind::Message;
        turn.stopped_at_denial &= of != ChunkKind::Message;
        self.hold_for_now(out);
        Ok(())
    }

    /// The turn went on, so what read like a failure was the model's own text.
    pub(super) fn clear_suspect(&mut self, out: &mut Output) {
        if let Some(Suspect { text, .. }) = self.turn.as_mut().and_then(|it| it.suspect.take()) {
            self.append(ChunkKind::Message, None, &text, out).ok();
        }
    }

    /// For an agent that does not say when it is done with a call or a request.
    pub(super) fn settle_calls(&mut self, out: &mut Output) {
        if self.row.has(Quirk::LeavesCallsOpen) {
            self.asks.withdraw_all(out);
            self.tools.settle(out);
        }
    }

    fn heed(&mut self, meaning: Meaning, message: &str, out: &mut Output) {
        let Some(turn) = self.turn.as_mut().filter(|turn| !turn.is_cancelling()) else { return };
        match meaning {
            Meaning::Nothing => {}
            Meaning::Notice => out.report(Notice::new(NoticeCode::Provider, message)),
            Meaning::Retry | Meaning::Failure => {
                turn.retries += 1;
                let is_last = self.row.max_retries.is_some_and(|most| turn.retries > most);
                let failure = self.handshake.advice.classify_words(message);
                self.messages.withdraw(out);
                if is_last || meaning == Meaning::Failure {
                    self.stop(failure.into(), out);
                } else {
                    let message = format!("the agent tries again: {}", failure.message);
                    out.report(Notice::new(NoticeCode::Retry, message).with_error(failure));
                }
            }
        }
    }

    /// A notification that is not ACP's own.
    pub(super) fn handle_extension(
        &mut self,
        method: &str,
        params: Payload<'_>,
        frame: &str,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        match self.row.requests.get(method) {
            Some(Shape::CursorTodos) => self.tools.report_todos(params.parse()?, out),
            Some(Shape::Ignored) => {}
            _ => {
                let frame: Value = serde_json::from_str(frame)?;
                let session = frame.pointer("/params/sessionId").and_then(Value::as_str);
                let is_ours = session.is_none() || session == self.handshake.session_id();
                let read = |sign: &Sign| Some((sign.means, sign.find_in_notification(&frame)?));
                match self.row.signs.iter().find_map(read) {
                    Some((meaning, found)) if is_ours => {
                        self.heed(
                            meaning,
                            found.get("message").map_or(method, String::as_str),
                            out,
                        );
                    }
                    // ACP says to ignore those whose names mark them as extensions.
                    None if !method.starts_with('_') => return Err(NotUnderstood),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    pub(super) fn handle_update(
        &mut self,
        params: Payload<'_>,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        fn read<'a, T: Deserialize<'a>>(params: Payload<'a>) -> Result<T, NotUnderstood> {
            Ok(params.parse::<Notification<'_, T>>()?.update)
        }
        let Notification { session_id, update: wire::UpdateTag { session_update } } =
            params.parse()?;
        let is_ours = self.handshake.session_id() == Some(&session_id);
        let is_call = session_update.starts_with("tool_call");
        match session_update.as_str() {
            "current_mode_update" if is_ours => self.handshake.note_mode(read(params)?),
            "config_option_update" if is_ours => {
                if self.handshake.note_options(&read(params)?) {
                    let message = "the agent switched to acting without asking hostler";
                    self.stop(Failure::new(ErrorCategory::Config, message).into(), out);
                }
            }
            "user_message_chunk"
            | "current_mode_update"
            | "config_option_update"
            | "session_info_update" => {}
            "available_commands_update" if is_ours || !self.prompted => {
                let all = read::<wire::Commands>(params)?.available_commands.into_iter();
                self.commands = all.take(MAX_COMMANDS).map(|command| command.name).collect();
            }
            "notice" => {
                let wire::Notice { title, description } = read(params)?;
                let message = description.map(|more| format!("{title}: {more}")).unwrap_or(title);
                out.report(Notice::new(NoticeCode::Provider, message));
            }
            "usage_update" if !self.prompted => self.meter.rebase(&read(params)?),
            _ if !self.prompted => {}
            _ if !is_ours && !self.tools.has_delegated() => return Err(NotUnderstood),
            _ if !is_ours && (!is_call || self.turn.is_none()) => {}
            // The host has closed the calls, and the next total will include the cost.
            "tool_call_update" | "usage_update" if self.turn.is_none() => {}
            _ if self.turn.is_none() => return Err(NotUnderstood),
            "tool_call" | "tool_call_update" => {
                let is_first = session_update == "tool_call";
                let source = if is_first { Source::Announcement } else { Source::Update };
                let news = self.read_news(&read(params)?, source, Some(&session_id))?;
                self.handle_tool(news, out);
            }
            "plan" => self.tools.report_todos(read(params)?, out),
            "usage_update" => out.report(self.meter.update(&read(params)?)),
            "agent_message_chunk" => match read::<wire::ContentUpdate>(params)?.content {
                Block::Image { media_type, data } => {
                    self.turn.iter_mut().for_each(|turn| turn.has_news = true);
                    out.report(Report::Image(Image::new(media_type, data)));
                }
                Block::Text { .. } => return Err(NotUnderstood),
            },
            _ => return Err(NotUnderstood),
        }
        Ok(())
    }

    /// A call in another session is a sub-agent's.
    fn read_news(
        &self,
        call: &Value,
        source: Source,
        session: Option<&str>,
    ) -> Result<News, NotUnderstood> {
        let mut news = News::read(call, source, &self.row.tools)?;
        let other = session.filter(|_| session != self.handshake.session_id());
        news.agent = news.agent.or(other.map(str::to_owned));
        Ok(news)
    }

    fn handle_tool(&mut self, news: News, out: &mut Output) {
        self.note_call(&news, out);
        let is_running = news.is_running;
        let cancelling = self.turn.as_ref().is_some_and(Turn::is_cancelling);
        match self.tools.update(news, cancelling, out) {
            Progress::Ended(key) => self.asks.withdraw_for(&key, out),
            Progress::Open(_) if is_running => self.pass_steers(out),
            _ => {}
        }
    }

    /// An update of an unknown call shows little, since it may be left over from an earlier process.
    fn note_call(&mut self, news: &News, out: &mut Output) {
        self.meter.another_call();
        if news.source == Source::Update {
            return;
        }
        if news.source == Source::Announcement {
            self.settle_calls(out);
        }
        if self.tools.is_new(news) {
            self.clear_suspect(out);
            if news.agent.is_none() {
                self.messages.interrupt(out);
            }
            if let Some(turn) = &mut self.turn {
                (turn.stopped_at_denial, turn.has_news, turn.retries) = (false, true, 0);
            }
        }
        self.hold_for_now(out);
    }

    pub(super) fn handle_request(
        &mut self,
        id: Id,
        method: &str,
        params: Payload<'_>,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        let answered = match self.row.requests.get(method).copied() {
            _ if method == "session/request_permission" => self.ask_permission(&id, params, out),
            _ if let Some(request) = Request::read_mapped(&self.row, method, params) => {
                request.map(|request| self.ask(&id, request, out))
            }
            Some(Shape::Ignored) => {
                rpc::respond(&id, json!({}), out);
                Ok(())
            }
            Some(Shape::CursorTodos) => params.parse().map(|plan| {
                self.tools.report_todos(plan, out);
                let todos = params.parse::<Value>().ok().and_then(|it| it.get("todos").cloned());
                rpc::respond(&id, json!({"outcome": {"outcome": "accepted", "todos": todos}}), out);
            }),
            Some(shape) => Request::read(shape, params).map(|request| self.ask(&id, request, out)),
            None => {
                rpc::refuse_method(&id, method, out);
                // Some agents try these although they were not offered, and then do the work themselves.
                if !method.starts_with("fs/") && !method.starts_with("terminal/") {
                    let message =
                        format!("the agent asked for `{method}`, which hostler does not offer");
                    out.report(Notice::new(NoticeCode::Unsupported, message));
                }
                Ok(())
            }
        };
        answered.inspect_err(|_| rpc::refuse_params(&id, method, out))
    }

    fn ask(&mut self, id: &Id, request: Request, out: &mut Output) {
        if !self.is_running() {
            return rpc::respond(id, request.answer(&Reply::Cancelled), out);
        }
        self.turn.iter_mut().for_each(|turn| turn.has_news = true);
        self.messages.interrupt(out);
        self.hold_for_now(out);
        self.asks.ask(id.clone(), request, self.messages.last_message(), out);
    }

    /// Requests of any session are asked about, so that a sub-agent does not wait for ever.
    fn ask_permission(
        &mut self,
        id: &Id,
        params: Payload<'_>,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        let wire::PermissionRequest { session_id, tool_call, options } = params.parse()?;
        let news = self.read_news(&tool_call, Source::Request, session_id.as_deref())?;
        if self.is_running() {
            self.note_call(&news, out);
            if let Progress::Open(tool) = self.tools.update(news, false, out) {
                self.asks.ask_permission(id.clone(), tool, &options, out);
                return Ok(());
            }
        }
        rpc::respond(id, asks::outcome(None), out);
        Ok(())
    }
}
