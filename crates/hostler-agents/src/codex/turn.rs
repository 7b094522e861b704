//! One of hostler's turns, which with a plan or a late steer in it is several of Codex's.

use std::collections::BTreeMap;
use std::time::Duration;

use hostler_protocol::{
    ErrorCategory, Failure, ItemFields, ItemKind, ItemStatus, Mode, Notice, NoticeCode,
};
use hostler_provider::{Ask, ItemReport, Output, Reply, Report, SessionSetup, TurnEnd};

use super::failure;
use super::policy::Policy;
use super::prompt::{Input, Task};
use super::questions::Passing;
use super::session::{Handled, Session};
use super::steer::Steers;
use super::stop::Stop;
use super::usage::Meter;
use super::wire::{ErrorEvent, Status, TurnEvent, UsageEvent};

pub(super) const PLAN_KEY: &str = "plan";
/// Codex waits as long as a `Retry-After` tells it to, and does not say how long that is.
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(12);
/// With OpenAI's own provider, Codex tries a dead endpoint for 30 s, over two transports.
const NETWORK_PATIENCE: Duration = Duration::from_secs(10);
/// In place of both, and for an outage too, where another provider can take the turn.
const BRIEF_PATIENCE: Duration = Duration::from_secs(4);

#[derive(Debug)]
pub(super) struct Turn {
    /// The session's, until a plan is allowed.
    pub(super) mode: Mode,
    pub(super) stage: Stage,
    /// Codex holds its prompt, or it has none.
    pub(super) is_held: bool,
    pub(super) steers: Steers,
    /// Questions that the model does not wait on, by the key of their ask.
    pub(super) open_questions: BTreeMap<String, Vec<Passing>>,
    /// The key of the plan that Codex's running turn has made.
    pub(super) plan: Option<String>,
    meter: Meter,
    /// The last error that Codex did not retry.
    error: Option<Failure>,
    /// Since when the model has not answered, and the latest cause.
    retrying: Option<(Duration, Failure)>,
    pub(super) stop: Option<Stop>,
}

#[derive(Debug)]
pub(super) enum Stage {
    /// The thread is not open yet.
    Waiting(Task),
    /// The history is being added to, and this comes next.
    Briefing(Task),
    Running,
    /// Codex's turn has ended with a plan, which waits for the host.
    Reviewing,
    /// Codex's turn is over, but not hostler's.
    Between,
}

impl Turn {
    pub(super) fn new(mode: Mode, stage: Stage) -> Self {
        Self {
            mode,
            // One that begins by running is Codex's own.
            is_held: matches!(stage, Stage::Running),
            stage,
            steers: Steers::default(),
            open_questions: BTreeMap::new(),
            plan: None,
            meter: Meter::default(),
            error: None,
            retrying: None,
            stop: None,
        }
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stop.is_some()
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| stop.end == TurnEnd::Cancelled)
    }

    /// Ends any run of retries, and gives the timer that is still needed.
    pub(super) fn model_answered(&mut self) -> Option<Duration> {
        self.retrying = None;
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
        if self.turn.as_ref().is_some_and(|turn| turn.is_held) {
            self.report_held(out);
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
        turn.steers.on_turn_over();
        out.set_timer(turn.model_answered());
        match (ended.status, turn.plan.take()) {
            _ if turn.is_stopping() => {}
            (Status::Completed, Some(plan)) if turn.mode == Mode::Plan => {
                turn.stage = Stage::Reviewing;
                out.report(Ask::plan(PLAN_KEY, plan));
            }
            // `go_on_steering` ends hostler's turn, unless something waits.
            (Status::Completed, _) => {}
            (Status::Interrupted, _) => self.stop(TurnEnd::Cancelled, out),
            _ => {
                let failure = failure.or(turn.error.take()).unwrap_or_else(failure::unexplained);
                self.stop(failure.into(), out);
            }
        }
        Ok(())
    }

    pub(super) fn on_plan_reply(&mut self, reply: Reply, out: &mut Output) {
        let reviewed =
            |turn: &&mut Turn| matches!(turn.stage, Stage::Reviewing) && !turn.is_stopping();
        let Some(turn) = self.turn.as_mut().filter(reviewed) else { return };
        match reply {
            Reply::Allow => {
                turn.mode = Mode::Supervised;
                self.start_turn(Input::new("Implement the plan.".to_owned(), &[]), out);
            }
            Reply::Deny(remark) => self.start_turn(Input::new(remark, &[]), out),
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
            let since = turn.retrying.take().map_or(out.now(), |(since, _)| since);
            let patience = patience(&cause.category, &self.setup);
            let is_hopeless = patience.is_some_and(|it| out.now().saturating_sub(since) >= it);
            if is_hopeless || failure::is_final(&cause, &self.setup) {
                self.stop(cause.into(), out);
                return Ok(());
            }
            let longest_wait = patience.filter(|_| cause.category == ErrorCategory::RateLimit);
            out.set_timer(longest_wait.map(|it| since.saturating_add(it)));
            turn.retrying = Some((since, cause.clone()));
        }
        out.report(Notice::new(NoticeCode::Retry, notice).with_error(cause));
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
        } else if let Some((_, mut cause)) = turn.retrying.take() {
            let seconds = patience(&cause.category, &self.setup).unwrap_or_default().as_secs();
            cause.details = Some(cause.message);
            cause.message = format!("the endpoint's rate limit did not lift within {seconds} s");
            self.stop(cause.into(), out);
        }
    }

    pub(super) fn on_turn_refused(&mut self, failure: Failure, out: &mut Output) {
        if let Some(turn) = &mut self.turn {
            turn.stage = Stage::Between;
            self.stop(failure.into(), out);
        }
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
        if let TurnEnd::Failed(failure) = &mut end {
            if matches!(failure.category, ErrorCategory::Quota | ErrorCategory::RateLimit) {
                failure.resets_at = self.resets_at;
            }
            failure.hint = failure.hint.take().or_else(|| failure::hint(failure, &self.setup));
        }
        out.report(end);
    }
}

/// How long Codex may retry for this cause. `None` leaves that to Codex.
fn patience(cause: &ErrorCategory, setup: &SessionSetup) -> Option<Duration> {
    use ErrorCategory::{Network, Overloaded, Quota, RateLimit};
    match cause {
        Quota if setup.has_fallback => Some(Duration::ZERO),
        Network | Overloaded | RateLimit if setup.has_fallback => Some(BRIEF_PATIENCE),
        Network => Some(NETWORK_PATIENCE),
        RateLimit => Some(RATE_LIMIT_PATIENCE),
        _ => None,
    }
}
