//! A turn that is underway elsewhere outlives its session and its runner. Another session follows it from the state
//! that its provider last reported, and nothing but a cancel stops it.

use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, NoticeCode};
use hostler_provider::{Command, MAX_STATE_BYTES};
use serde_json::Value;
use tokio::time::Instant;

use super::Runner;
use super::rotation::Step;
use super::server::Caller;
use super::session::Session;
use super::turns::{Phase, Task, Terms, Turn};
use crate::assembler::now;
use crate::error::{Result, mistake};
use crate::store::{Record, StoredTerms, Underway};
use crate::wire::{Response, Submission};

/// In a row, with no progress between them.
const MAX_REJOINS: u32 = 3;

impl Runner {
    pub(super) fn handle_underway(&mut self, state: Value) -> Result<()> {
        // The state stands for the events before it.
        self.log()?;
        let (Some(turn), Some(Terms { plan, planner, .. })) = (&mut self.turn, &self.terms) else {
            return Ok(());
        };
        let is_work = matches!(turn.step, Step::Work) && !matches!(turn.task, Task::Compact);
        if !is_work || !plan.declaration.capabilities.rejoin || turn.attempt.has_unfit_state {
            return Ok(());
        }
        let unfit = match state.to_string().len() > MAX_STATE_BYTES {
            true => Some("is over 4 KiB"),
            false => self.journal.has_secret(&state).then_some("holds a secret"),
        };
        if let Some(why) = unfit {
            turn.attempt.has_unfit_state = true;
            let message = format!("this turn cannot be rejoined: its resume state {why}");
            self.notify(NoticeCode::Limit, message);
            return self.journal.record(Record::NotUnderway);
        }
        let earlier = self.journal.state().underway.as_ref();
        if earlier.is_none_or(|earlier| earlier.state != state) {
            turn.attempt.rejoins = 0;
        }
        let terms = earlier.is_none().then(|| {
            let config_file = planner.context.config_file.clone();
            Box::new(StoredTerms { options: planner.options.of_turn_alone(), config_file })
        });
        if terms.is_some() {
            self.journal.want_sync();
        }
        let keys = self.assembler.take_new_keys();
        self.journal.record(Record::Underway(Underway {
            turn: turn.id.clone(),
            state,
            terms,
            keys,
        }))
    }

    pub(super) fn was_asked_before_rejoin(&self, key: &str) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.attempt.carried_asks.iter().any(|it| it == key))
    }

    pub(super) fn is_underway(&self) -> bool {
        let underway = self.journal.state().underway.as_ref();
        self.turn.as_ref().zip(underway).is_some_and(|(turn, underway)| turn.id == underway.turn)
    }

    /// The log has a running turn that this runner does not follow.
    pub(super) fn is_stranded(&self) -> bool {
        self.turn.is_none() && self.assembler.work().running().is_some()
    }

    /// Leaves a turn that is underway open, for the next runner.
    pub(super) fn strand_turn(&mut self) {
        let is_underway = self.is_underway();
        self.turn.take_if(|turn| is_underway && matches!(turn.phase, Phase::Running));
    }

    /// Takes up a stranded turn with a client's environment, or fails it.
    pub(super) fn rejoin(&mut self, brought: Result<Box<Submission>>, caller: &Caller) -> Response {
        let underway = self.journal.state().underway.clone().filter(|_| self.is_stranded());
        let Some(Underway { turn: id, keys, .. }) = underway else { return Ok(None) };
        let running = self.assembler.work().running().cloned();
        let started = running.as_ref().and_then(|turn| turn.started).unwrap_or_else(now);
        let age = u64::try_from(now().unix_millis() - started.unix_millis()).unwrap_or(0);
        let arrived = Instant::now().checked_sub(Duration::from_millis(age));
        let seq = self.journal.state().latest_turn.as_ref().map_or(0, |(_, seq)| *seq);
        self.turn = Some(Turn::new(id, seq, seq, Task::Rejoined, arrived.unwrap_or(self.began)));
        self.assembler.restore_keys(keys);

        let provider = running.map(|turn| turn.provider).unwrap_or_default();
        let rejoined = brought
            .and_then(|submission| self.take_terms(*submission, caller, &provider))
            .and_then(|()| self.start_rejoining("the thread's runner had ended"));
        if let Err(mut failure) = rejoined {
            failure.message = format!("could not rejoin the turn: {failure}");
            self.end_turn((*failure).into());
        }
        Ok(None)
    }

    fn take_terms(&mut self, submission: Submission, caller: &Caller, name: &str) -> Result<()> {
        let arrival = self.arrival(submission, caller);
        let route = self.route(&arrival)?;
        self.add_secrets(&route)?;
        let mut links = std::iter::once(route.first).chain(route.fallbacks);
        let plan = links.find(|plan| plan.settings.provider == name).ok_or_else(|| {
            let hint = format!("`hostler providers {name}` tells why");
            mistake("cannot_rejoin", format!("`{name}` can no longer be started"), hint)
        })?;
        self.terms = Some(Terms { links: vec![plan.clone()], plan, planner: arrival.planner });
        Ok(())
    }

    /// For a session that has ended unasked. True if another follows the turn now.
    pub(super) fn rejoin_after(&mut self, failure: &Failure) -> bool {
        let is_underway = self.is_underway();
        let is_running = |turn: &&mut Turn| is_underway && matches!(turn.phase, Phase::Running);
        let Some(turn) = self.turn.as_mut().filter(is_running) else { return false };
        // Its work may still go on, so nobody may be given the prompt again.
        turn.task = Task::Rejoined;
        turn.attempt.rejoins += 1;
        failure.retryable
            && turn.attempt.rejoins <= MAX_REJOINS
            && self.start_rejoining(&failure.message).is_ok()
    }

    fn start_rejoining(&mut self, why: &str) -> Result<()> {
        let (state, plan) = (self.journal.state(), self.terms.as_ref().map(|terms| &terms.plan));
        let able = plan.filter(|plan| plan.declaration.capabilities.rejoin);
        let (Some(plan), Some(underway)) = (able, &state.underway) else {
            return Err(Failure::new(ErrorCategory::Config, "its provider no longer can").into());
        };
        let held = state.sessions.get(&plan.settings.provider);
        let mut session = Session::start(plan, held, &self.family, state.notes(), false)?;
        session.tell(Command::Rejoin(underway.state.clone()));
        (self.session, self.last_activity) = (Some(session), Instant::now());
        self.notify(NoticeCode::Reconnecting, format!("rejoining the turn: {why}"));
        if let Some(turn) = &mut self.turn {
            turn.attempt.carried_asks = self.assembler.open_ask_keys();
        }
        let waiting = self.assembler.work().requests.iter().map(|open| open.request.id.clone());
        let is_timed = |id: &_| self.expiries.iter().any(|(timed, _)| timed == id);
        for id in waiting.filter(|id| !is_timed(id)).collect::<Vec<_>>() {
            self.leave_to_person(id);
        }
        Ok(())
    }
}
