//! Takes each turn from its prompt to its end. One turn can be several of the agent's prompts.

use hostler_protocol::{
    ErrorCategory, Failure, ItemKind, ItemStatus, Notice, NoticeCode, Recovery,
};
use hostler_provider::rpc::{self, Payload};
use hostler_provider::{ItemReport, Output, Prompt, Report, Resume, TurnEnd};
use serde_json::json;

use super::{Saved, Session};
use crate::acp::handshake::Setback;
use crate::acp::row::Quirk;
use crate::acp::turn::Turn;
use crate::acp::wire::{Block, PromptResponse};
use crate::acp::{Call, failure, preamble};

pub(super) const COMPACTION: &str = "compaction";
const PROMPT: &str = "session/prompt";

impl Session {
    pub(super) fn begin(&mut self, prompt: Prompt, is_compaction: bool, out: &mut Output) {
        if self.row.refuses(&prompt.text) {
            let name = preamble::slash_command(&prompt.text).unwrap_or_default();
            let message = format!("this `/{name}` would let the agent act without asking hostler");
            let hint = "use --mode or --allow to let it do more, or say it in plain words";
            let failure = Failure::new(ErrorCategory::Config, message).with_hint(hint.to_owned());
            return out.report(TurnEnd::from(failure));
        }
        if self.is_stuck {
            let message = "the agent takes no further prompt since a turn was cancelled";
            let failure = Failure::new(ErrorCategory::Crashed, message);
            return out.report(TurnEnd::from(failure.with_recovery(Recovery::Restart)));
        }
        self.turn = Some(Turn::new(prompt, is_compaction));
        self.handshake.restore_asking();
        self.advance(out);
    }

    pub(super) fn advance(&mut self, out: &mut Output) {
        if let Err(setback) = self.handshake.advance(&mut self.peer, out) {
            self.give_up(setback, out);
        } else if self.handshake.session_id().is_some()
            && let Some(turn) = &mut self.turn
            && let Some(prompt) = turn.run()
        {
            if turn.is_compaction {
                out.report(ItemReport::new(COMPACTION, ItemKind::Compaction));
            }
            self.send_own_prompt(prompt, out);
        }
    }

    /// With no turn there is nobody to tell, and the next prompt meets the same setback.
    pub(super) fn give_up(&mut self, setback: Setback, out: &mut Output) {
        match (self.turn.take(), setback) {
            (Some(_), Setback::Failed(failure)) => out.report(TurnEnd::Failed(failure)),
            (Some(_), Setback::Lost(reason)) => out.report(Report::Lost(reason)),
            (None, Setback::Failed(failure)) if self.handshake.is_query() => {
                out.report(Report::QueryFailed(failure));
            }
            (None, _) => {}
        }
    }

    /// Sends what the user wrote.
    fn send_own_prompt(&mut self, mut prompt: Prompt, out: &mut Output) {
        // Only a steer gets this far, and it must not fail its turn.
        if self.row.refuses(&prompt.text) {
            prompt.text = preamble::as_plain_text(&prompt.text);
        }
        if let Some(turn) = &mut self.turn {
            turn.command = prompt.text.trim_start().starts_with('/').then(|| prompt.clone());
        }
        let blocks = self.preamble.before(prompt);
        self.send_prompt(blocks, out);
    }

    fn guard_mentions(&self, text: &mut String) {
        if self.row.has(Quirk::ReadsMentions) {
            *text = preamble::without_mentions(text);
        }
    }

    fn send_prompt(&mut self, mut blocks: Vec<Block>, out: &mut Output) {
        for block in &mut blocks {
            if let Block::Text { text } = block {
                self.guard_mentions(text);
            }
        }
        let Some(turn) = &mut self.turn else { return };
        if turn.was_ever_held || (self.prompted && self.row.usage.is_none()) {
            self.meter.another_call();
        }
        (self.prompted, turn.open_prompts) = (true, turn.open_prompts + 1);
        let params = json!({"sessionId": self.handshake.session_id(), "prompt": blocks});
        self.peer.call(Call::Prompt, PROMPT, params, out);
    }

    /// While a call runs, the agent is sure to call its model again. At any other time a steer could arrive after
    /// the turn, and start one of its own; so then it waits for the next call, or follows as a prompt.
    pub(super) fn pass_steers(&mut self, out: &mut Output) {
        let is_safe = self.is_running() && self.tools.has_open() && self.asks.is_empty();
        let method = self.row.steer.clone().filter(|_| is_safe && !self.refuses_steers);
        let Some(method) = method else { return };
        let fits = |steer: &mut Prompt| method == PROMPT || steer.images.is_empty();
        while let Some(mut steer) = self.turn.as_mut().and_then(|it| it.steers.pop_front_if(fits)) {
            if steer.text.trim_start().starts_with('/') {
                steer.text = preamble::as_plain_text(&steer.text);
            }
            if method == PROMPT {
                out.report(Report::Steered(steer.id.clone()));
                self.send_prompt(preamble::blocks(steer).collect(), out);
            } else {
                let mut text = preamble::text(&steer);
                self.guard_mentions(&mut text);
                let params = json!({"sessionId": self.handshake.session_id(), "text": text});
                self.peer.call(Call::Steer(steer), &method, params, out);
            }
        }
    }

    pub(super) fn handle_steered(&mut self, steer: Prompt, is_taken: bool, out: &mut Output) {
        self.refuses_steers |= !is_taken;
        match &mut self.turn {
            Some(_) if is_taken => out.report(Report::Steered(steer.id)),
            Some(turn) => turn.steers.push_front(steer),
            None => {}
        }
    }

    pub(super) fn send_cancel(&mut self, out: &mut Output) {
        self.asks.withdraw_all(out);
        rpc::notify("session/cancel", json!({"sessionId": self.handshake.session_id()}), out);
        if let Some(turn) = &mut self.turn {
            turn.cancel(out);
        }
    }

    /// Cancels the agent's work, and then ends the turn in this way.
    pub(super) fn stop(&mut self, verdict: TurnEnd, out: &mut Output) {
        if self.is_running() {
            self.turn.iter_mut().for_each(|turn| turn.verdict = Some(verdict.clone()));
            self.send_cancel(out);
        }
    }

    /// The agent shows that it holds the prompt, unless it may yet forget it.
    pub(super) fn hold_for_now(&mut self, out: &mut Output) {
        if self.turn.as_ref().is_some_and(|turn| !turn.held)
            && !self.row.has(Quirk::ForgetsUnfinishedTurns)
        {
            self.hold(out);
        }
    }

    fn hold(&mut self, out: &mut Output) {
        if let Some(turn) = self.turn.as_mut().filter(|turn| !turn.held) {
            (turn.held, turn.was_ever_held) = (true, true);
            self.preamble.held();
            self.handle = None;
            self.report_handle(out);
        }
    }

    fn report_handle(&mut self, out: &mut Output) {
        let Some(id) = self.handshake.session_id() else { return };
        let saved = Saved {
            total_usd: self.meter.total_usd(),
            denials: self.preamble.lasting_denials(),
            instructions: self.preamble.told(),
            endpoint: self.handshake.kept_endpoint(),
        };
        let handle = Resume::new(id).with_state(serde_json::to_value(saved).ok());
        if self.handle.replace(handle.clone()).as_ref() != Some(&handle) {
            out.report(Report::Holds(handle));
        }
    }

    pub(super) fn handle_response(
        &mut self,
        response: Result<Payload<'_>, rpc::Error>,
        out: &mut Output,
    ) {
        let Some(turn) = &mut self.turn else { return };
        // A steer's prompt joins the one before it, and the last response speaks for both.
        turn.open_prompts = turn.open_prompts.saturating_sub(1);
        if turn.open_prompts > 0 {
            return;
        }
        let (is_cancelling, had_denial) = (turn.is_cancelling(), turn.had_denial);
        self.is_stuck |=
            is_cancelling && response.is_err() && self.row.has(Quirk::StuckAfterFailedCancel);
        self.asks.withdraw_all(out);
        let response = response.map(|result| result.parse::<PromptResponse>().unwrap_or_default());
        let tokens = response.as_ref().ok().and_then(PromptResponse::tokens);
        if let Some(usage) = tokens.and_then(|tokens| self.meter.add(tokens)) {
            out.report(usage);
        }
        let reason = match &response {
            // Agents answer a cancel with `end_turn` and with errors too.
            _ if is_cancelling => return self.end_cancelled(out),
            Err(error) => return self.end(self.handshake.advice.classify(error).into(), out),
            Ok(response) => response.stop_reason.as_deref().unwrap_or("end_turn"),
        };
        self.settle_calls(out);
        let end = match (reason, failure::of_stop_reason(reason)) {
            (_, Some(failure)) => failure.into(),
            ("cancelled", _) if !had_denial => return self.end(TurnEnd::Cancelled, out),
            ("cancelled", _) => TurnEnd::Completed,
            ("end_turn", _) => match self.hidden_failure(tokens.is_some()) {
                Some(failure) => return self.end(failure.into(), out),
                None => TurnEnd::Completed,
            },
            (other, _) => {
                let message = format!("the agent stopped with the reason `{other}`");
                out.report(Notice::new(NoticeCode::Provider, message));
                TurnEnd::Completed
            }
        };
        self.clear_suspect(out);
        // A refused prompt leaves the agent's history.
        if reason != "refusal" {
            self.hold(out);
        }
        match &mut self.turn {
            Some(turn) if self.messages.may_have_tail() => turn.drain(end, out),
            _ => self.go_on_or_end(end, out),
        }
    }

    /// The failure of a turn that the agent ended like any other.
    fn hidden_failure(&mut self, has_usage: bool) -> Option<Failure> {
        let turn = self.turn.as_mut()?;
        let usage_tells = self.row.has(Quirk::FailsWithoutUsage) && turn.command.is_none();
        if usage_tells && has_usage {
            return None;
        }
        let told = turn.suspect.take().map(|it| self.handshake.advice.classify_words(&it.message));
        told.or_else(|| {
            let message = "the agent's model call failed, and the agent did not say why";
            let failure = Failure::new(ErrorCategory::Unknown, message);
            usage_tells.then(|| failure.with_hint("the agent's own log has the cause".to_owned()))
        })
    }

    pub(super) fn go_on_or_end(&mut self, end: TurnEnd, out: &mut Output) {
        let Some(turn) = self.turn.as_mut().filter(|_| end == TurnEnd::Completed) else {
            return self.end(end, out);
        };
        let is_silent = !turn.has_news && !turn.is_compaction;
        let is_known = |name: &str| {
            self.commands.iter().any(|known| known == name)
                || self.row.compact.as_deref().and_then(preamble::slash_command) == Some(name)
        };
        // An agent may drop a prompt that starts like a command and is none.
        let dropped = turn.command.take().filter(|prompt| {
            is_silent && !preamble::slash_command(&prompt.text).is_some_and(is_known)
        });
        let next = if let Some(mut prompt) = dropped {
            prompt.text = preamble::as_plain_text(&prompt.text);
            Some(prompt)
        } else if turn.follow_up() {
            None
        } else if let Some(steer) = turn.steers.pop_front() {
            out.report(Report::Steered(steer.id.clone()));
            Some(steer)
        } else {
            if is_silent {
                let message = "the agent ended its turn with no answer and no tool call";
                out.report(Notice::new(NoticeCode::Provider, message));
            }
            return self.end(end, out);
        };
        turn.run_again();
        self.messages.interrupt(out);
        match next {
            Some(prompt) => self.send_own_prompt(prompt, out),
            None => {
                let blocks = self.preamble.follow_up();
                self.send_prompt(blocks, out);
            }
        }
    }

    pub(super) fn end_cancelled(&mut self, out: &mut Output) {
        let verdict = self.turn.as_mut().and_then(|turn| turn.verdict.take());
        self.end(verdict.unwrap_or(TurnEnd::Cancelled), out);
    }

    pub(super) fn end(&mut self, end: TurnEnd, out: &mut Output) {
        let Some(turn) = self.turn.take() else { return };
        if turn.is_compaction && end == TurnEnd::Completed {
            self.preamble.compacted();
            let item = ItemReport::new(COMPACTION, ItemKind::Compaction);
            out.report(item.with_status(ItemStatus::Completed));
        }
        if turn.was_ever_held {
            self.report_handle(out);
        }
        self.messages.end_turn();
        self.tools.end_turn();
        self.meter.end_turn();
        out.set_timer(None);
        out.report(end);
    }
}
