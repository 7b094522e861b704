//! One of hostler's turns, which with a plan in it is several of Codex's.

use std::time::Duration;

use hostler_protocol::{
    ErrorCategory, Failure, ItemFields, ItemKind, ItemStatus, Mode, Notice, NoticeCode,
};
use hostler_provider::{Ask, ItemReport, Output, Prompt, Reply, Report, TurnEnd};
use serde_json::json;

use super::failure;
use super::open::REVIEWER;
use super::policy::Policy;
use super::session::{Call, Handled, Session};
use super::usage::Meter;
use super::wire::{ErrorEvent, Status, Terminals, TurnEvent, UsageEvent};

pub(super) const PLAN_KEY: &str = "plan";
/// Codex waits as long as a `Retry-After` tells it to, and does not say how long that is.
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(12);
/// How long a failed turn waits for its work to stop. The host bounds a cancel itself.
const STOP_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Turn {
    /// The session's, until a plan is allowed.
    mode: Mode,
    stage: Stage,
    /// The key of the plan that Codex's running turn has made.
    pub(super) plan: Option<String>,
    meter: Meter,
    /// The last error that Codex did not retry.
    error: Option<Failure>,
    /// When to give up on a rate limit, and with what.
    give_up: Option<(Duration, Failure)>,
    stop: Option<Stop>,
}

#[derive(Debug)]
enum Stage {
    /// The thread is not open yet.
    Waiting(Prompt),
    /// The history is being added to, and this text comes next.
    Briefing(String),
    Running,
    /// Codex's turn is over, but not hostler's.
    Between,
}

/// Stopping is an interrupt for each thread, then an end to each command, which an interrupt leaves running.
#[derive(Debug)]
struct Stop {
    end: TurnEnd,
    deadline: Option<Duration>,
    /// How many lists of running commands are awaited; `None` until they are asked for.
    lists: Option<usize>,
}

impl Turn {
    fn new(mode: Mode, stage: Stage) -> Self {
        Self {
            mode,
            stage,
            plan: None,
            meter: Meter::default(),
            error: None,
            give_up: None,
            stop: None,
        }
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stop.is_some()
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| stop.end == TurnEnd::Cancelled)
    }

    /// Ends any wait for a rate limit, and gives the timer that is still needed.
    pub(super) fn model_answered(&mut self) -> Option<Duration> {
        self.give_up = None;
        self.stop.as_ref()?.deadline
    }
}

impl Session {
    pub(super) fn policy(&self) -> Policy {
        Policy::of(
            self.turn.as_ref().map_or(&self.setup.mode, |it| &it.mode),
            self.setup.ask_always,
        )
    }

    pub(super) fn on_prompt(&mut self, prompt: Prompt, out: &mut Output) {
        self.turn = Some(Turn::new(self.setup.mode.clone(), Stage::Waiting(prompt)));
        if std::mem::take(&mut self.failed_to_open) {
            self.sign_in(out);
        }
        self.send_prompt(out);
    }

    pub(super) fn send_prompt(&mut self, out: &mut Output) {
        let (Some(root), Some(turn)) = (&self.root, &mut self.turn) else { return };
        let Stage::Waiting(prompt) = &mut turn.stage else { return };
        let (text, handoff) = (std::mem::take(&mut prompt.text), prompt.handoff.take());
        // As input, a `$name` in the handoff would load that skill.
        let instructions = self.new_instructions.take();
        let briefing = [("developer", instructions.as_deref()), ("user", handoff.as_deref())];
        let briefing: Vec<_> =
            briefing.into_iter().filter_map(|(role, it)| Some((role, it?))).collect();
        if briefing.is_empty() {
            self.start_turn(&text, out);
        } else {
            turn.stage = Stage::Briefing(text);
            self.inject(Call::Brief, &root.thread.id.clone(), &briefing, out);
        }
    }

    pub(super) fn on_briefed(&mut self, out: &mut Output) {
        let Some(turn) = &mut self.turn else { return };
        if let Stage::Briefing(text) = std::mem::replace(&mut turn.stage, Stage::Between)
            && !turn.is_stopping()
        {
            self.start_turn(&text, out);
        }
    }

    /// A turn's settings stay for later ones, even over a resume, so each turn gives all of them.
    fn start_turn(&mut self, text: &str, out: &mut Output) {
        let policy = self.policy();
        let (Some(root), Some(turn)) = (&self.root, &mut self.turn) else { return };
        turn.stage = Stage::Running;
        let params = json!({
            "threadId": root.thread.id,
            "input": [{"type": "text", "text": text}],
            "approvalPolicy": policy.approval,
            "approvalsReviewer": REVIEWER,
            "sandboxPolicy": policy.sandbox.for_turn(root.sandbox.as_ref()),
            "collaborationMode": {
                "mode": if turn.mode == Mode::Plan { "plan" } else { "default" },
                "settings": {"model": root.model, "reasoning_effort": root.reasoning_effort},
            },
        });
        self.peer.call(Call::StartTurn, "turn/start", params, out);
    }

    pub(super) fn on_turn_started(&mut self, event: &TurnEvent, out: &mut Output) -> Handled {
        if !self.threads.get(&event.thread_id)?.enter(&event.turn.id) {
            return Ok(());
        }
        if !self.is_root(&event.thread_id) {
            return self.delegate(&event.thread_id, None, out);
        }
        if self.turn.is_none() {
            self.turn = Some(Turn::new(self.setup.mode.clone(), Stage::Running));
            out.report(Report::AgentTurn);
        }
        Ok(())
    }

    pub(super) fn on_turn_completed(&mut self, event: TurnEvent, out: &mut Output) -> Handled {
        let TurnEvent { thread_id, turn: ended } = event;
        let thread = self.threads.get(&thread_id)?;
        if !thread.enter(&ended.id) {
            return Ok(());
        }
        thread.leave();
        let failure = ended.error.as_ref().map(failure::of_turn);
        if let Some(delegation) = thread.delegation.take() {
            let status = match ended.status {
                Status::Completed => ItemStatus::Completed,
                Status::Interrupted => ItemStatus::Cancelled,
                _ => ItemStatus::Failed,
            };
            let output = failure.map(|it| it.message).or(delegation.last_message);
            let report = ItemReport::new(delegation.key, ItemKind::Delegation).with_status(status);
            out.report(report.with_fields(ItemFields::default().with_output(output)));
            return Ok(());
        }
        let is_root = self.is_root(&thread_id);
        let running = |turn: &&mut Turn| is_root && matches!(turn.stage, Stage::Running);
        let Some(turn) = self.turn.as_mut().filter(running) else { return Ok(()) };
        turn.stage = Stage::Between;
        out.set_timer(turn.model_answered());
        match (ended.status, turn.plan.take()) {
            _ if turn.is_stopping() => {}
            (Status::Completed, Some(plan)) if turn.mode == Mode::Plan => {
                out.report(Ask::plan(PLAN_KEY, plan));
            }
            (Status::Completed, _) => self.end_turn(TurnEnd::Completed, out),
            (Status::Interrupted, _) => self.stop(TurnEnd::Cancelled, out),
            _ => {
                let unexplained = || Failure::new(ErrorCategory::Unknown, "Codex's turn failed");
                let failure = failure.or(turn.error.take()).unwrap_or_else(unexplained);
                self.stop(failure.into(), out);
            }
        }
        Ok(())
    }

    pub(super) fn on_plan_reply(&mut self, reply: Reply, out: &mut Output) {
        let reviewed =
            |turn: &&mut Turn| matches!(turn.stage, Stage::Between) && !turn.is_stopping();
        let Some(turn) = self.turn.as_mut().filter(reviewed) else { return };
        match reply {
            Reply::Allow => {
                turn.mode = Mode::Supervised;
                self.start_turn("Implement the plan.", out);
            }
            Reply::Deny(remark) => self.start_turn(&remark, out),
            Reply::Unanswered(_) => self.end_turn(TurnEnd::Completed, out),
            _ => self.stop(TurnEnd::Cancelled, out),
        }
    }

    pub(super) fn on_error(&mut self, event: &ErrorEvent, out: &mut Output) -> Handled {
        if !self.threads.get(&event.thread_id)?.enter(&event.turn_id) {
            return Ok(());
        }
        let is_root = self.is_root(&event.thread_id);
        if !event.will_retry {
            if let Some(turn) = self.turn.as_mut().filter(|_| is_root) {
                turn.error = Some(failure::of_turn(&event.error));
            }
            return Ok(());
        }
        self.withdraw_text(&event.thread_id, out)?;
        let cause = failure::of_retry(&event.error);
        let notice = match &event.error.additional_details {
            Some(details) => format!("{} ({details})", event.error.message),
            None => event.error.message.clone(),
        };
        if let Some(turn) = self.turn.as_mut().filter(|turn| is_root && !turn.is_stopping()) {
            // Unlike a sign-in, which Codex can refresh, a refused key stays refused.
            if cause.status == Some(401) && self.setup.key.is_some() {
                self.stop(cause.into(), out);
                return Ok(());
            }
            let first = turn.give_up.take().map(|(at, _)| at);
            let at = first.unwrap_or(out.now().saturating_add(RATE_LIMIT_PATIENCE));
            turn.give_up = (cause.category == ErrorCategory::RateLimit).then_some((at, cause));
            out.set_timer(turn.give_up.as_ref().map(|&(at, _)| at));
        }
        out.report(Notice::new(NoticeCode::Retry, notice));
        Ok(())
    }

    pub(super) fn on_usage(&mut self, event: &UsageEvent, out: &mut Output) -> Handled {
        let is_root = self.is_root(&event.thread_id);
        let thread = self.threads.get(&event.thread_id)?;
        let before = thread.total.replace(event.token_usage.total);
        // A resume repeats the figures of an earlier turn.
        if let Some(turn) = &mut self.turn
            && thread.turn.is_some()
            && thread.turn == event.turn_id
        {
            turn.meter.count(before, &event.token_usage);
            if is_root {
                turn.meter.set_context(&event.token_usage);
                out.set_timer(turn.model_answered());
            }
            turn.meter.update(false).into_iter().for_each(|update| out.report(update));
        }
        Ok(())
    }

    pub(super) fn on_timer(&mut self, out: &mut Output) {
        let Some(turn) = &mut self.turn else { return };
        if let Some(stop) = turn.stop.take_if(|stop| stop.deadline.is_some()) {
            self.end_turn(stop.end, out);
        } else if let Some((_, mut cause)) = turn.give_up.take() {
            let seconds = RATE_LIMIT_PATIENCE.as_secs();
            cause.details = Some(cause.message);
            cause.message = format!("the endpoint's rate limit did not lift within {seconds} s");
            self.stop(cause.into(), out);
        }
    }

    /// A turn that Codex has ended must not count as crashed because its work was still being stopped.
    pub(super) fn on_exit(&mut self, out: &mut Output) {
        let failed = |stop: &mut Stop| stop.end != TurnEnd::Cancelled;
        if let Some(stop) = self.turn.as_mut().and_then(|turn| turn.stop.take_if(failed)) {
            self.end_turn(stop.end, out);
        }
    }

    pub(super) fn on_turn_refused(&mut self, failure: Failure, out: &mut Output) {
        if let Some(turn) = &mut self.turn {
            turn.stage = Stage::Between;
            self.stop(failure.into(), out);
        }
    }

    /// Begins to stop the turn's work. [`Self::go_on_stopping`] does the rest.
    pub(super) fn stop(&mut self, end: TurnEnd, out: &mut Output) {
        let Some(turn) = self.turn.as_mut().filter(|turn| !turn.is_stopping()) else { return };
        let deadline = (end != TurnEnd::Cancelled).then(|| out.now().saturating_add(STOP_PATIENCE));
        turn.stop = Some(Stop { end, deadline, lists: None });
        out.set_timer(turn.model_answered());
    }

    /// Takes whatever step has become possible. Work that earlier turns left in the background goes on.
    pub(super) fn go_on_stopping(&mut self, out: &mut Output) {
        let Some(Turn { stage, stop: Some(stop), .. }) = &mut self.turn else { return };
        let mut threads: Vec<_> =
            self.threads.0.iter_mut().filter(|it| !it.1.is_background()).collect();
        let mut busy = matches!(stage, Stage::Briefing(_) | Stage::Running);
        for (id, thread) in &mut threads {
            busy |= thread.turn.is_some() || thread.delegation.is_some();
            if let Some(turn) = &thread.turn
                && !std::mem::replace(&mut thread.interrupted, true)
            {
                let params = json!({"threadId": id, "turnId": turn});
                self.peer.call(Call::Unwatched, "turn/interrupt", params, out);
            }
        }
        if busy {
            return;
        }
        threads.retain(|(_, thread)| thread.open.values().any(|it| it.is_command_of_this_turn()));
        let lists = *stop.lists.get_or_insert_with(|| {
            for (id, _) in &threads {
                let call = Call::ListCommands((*id).clone());
                self.peer.call(
                    call,
                    "thread/backgroundTerminals/list",
                    json!({"threadId": id}),
                    out,
                );
            }
            threads.len()
        });
        if lists == 0 && !threads.iter().any(|(_, it)| it.open.values().any(|item| item.dying)) {
            let end = stop.end.clone();
            self.end_turn(end, out);
        }
    }

    /// Each command's item ends once its processes have.
    pub(super) fn on_commands_listed(
        &mut self,
        thread_id: &str,
        list: Terminals,
        out: &mut Output,
    ) -> Handled {
        let stop = self.turn.as_mut().and_then(|turn| turn.stop.as_mut());
        let Some(lists) = stop.and_then(|stop| stop.lists.as_mut()) else { return Ok(()) };
        *lists = lists.saturating_sub(1);
        let thread = self.threads.get(thread_id)?;
        for terminal in list.data {
            let item = thread.open.get_mut(&terminal.item_id);
            if let Some(item) = item.filter(|item| item.is_command_of_this_turn()) {
                item.dying = true;
                let params = json!({"threadId": thread_id, "processId": terminal.process_id});
                self.peer.call(
                    Call::Unwatched,
                    "thread/backgroundTerminals/terminate",
                    params,
                    out,
                );
            }
        }
        Ok(())
    }

    pub(super) fn end_turn(&mut self, mut end: TurnEnd, out: &mut Output) {
        let Some(turn) = self.turn.take() else { return };
        out.set_timer(None);
        let completed = end == TurnEnd::Completed;
        for thread in self.threads.0.values_mut().filter(|thread| !thread.is_background()) {
            if let Some(delegation) = thread.delegation.as_mut().filter(|_| completed) {
                delegation.background = true;
                out.report(
                    ItemReport::new(&delegation.key, ItemKind::Delegation).with_background(true),
                );
                continue;
            }
            thread.leave();
            thread.delegation = None;
            thread.open.retain(|_, item| {
                if completed && item.is_command_of_this_turn() {
                    item.background = true;
                    out.report(item.report(ItemStatus::Running).with_background(true));
                }
                item.background
            });
        }
        // A model call that was cut short, or is still running, has reported nothing.
        if !completed || self.threads.0.values().any(|thread| thread.is_background()) {
            turn.meter.update(true).into_iter().for_each(|update| out.report(update));
        }
        if let TurnEnd::Failed(failure) = &mut end
            && matches!(failure.category, ErrorCategory::Quota | ErrorCategory::RateLimit)
        {
            failure.resets_at = self.resets_at;
        }
        out.report(end);
    }
}
