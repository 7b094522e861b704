//! One provider's go at a turn: finding its session, telling it what to do and what it has missed, and its end.

use hostler_protocol::{
    AttemptStarted, Control, ErrorCategory, EventBody, Failure, Outcome, SessionOrigin,
};
use hostler_provider::Command;
use serde_json::Value;
use tokio::time::Instant;

use super::Runner;
use super::rotation::Step;
use super::session::{CLOSE_CALMLY, Session};
use super::turns::{Phase, Task, Terms, Turn};
use crate::assembler::Ending;
use crate::error::Result;
use crate::handoff::Handoff;
use crate::plan::Plan;
use crate::prices::Price;
use crate::schema;
use crate::store::{Branch, HeldSession, Journal, Record, ThreadFiles, ThreadState};

#[derive(Default)]
pub(super) struct AttemptState {
    /// The answer as JSON, if the agent gave it apart from its text.
    pub(super) output: Option<Value>,
    /// Why the stored session cannot serve.
    pub(super) lost: Option<String>,
    /// The prompt went to a session from an earlier turn, which has said nothing since.
    pub(super) is_unheard: bool,
    pub(super) has_denial: bool,
    /// The attempt before it found the session archived.
    pub(super) unarchives: bool,
    /// The skipped frame may have been a tool's end or a request, so an open tool no longer explains silence.
    pub(super) has_skipped_frame: bool,
    /// The agent has done something.
    pub(super) has_item: bool,
    /// Its own summary may have lost what the thread began with.
    pub(super) follows_compaction: bool,
    /// Since when its model calls have been failing, and the latest cause.
    pub(super) failing: Option<(Instant, Failure)>,
    /// When it last showed life since its latest retry, as it does while a tool call's arguments come.
    pub(super) stirred_at: Option<Instant>,
    /// The agent has compacted its conversation by itself.
    pub(super) has_compacted: bool,
    /// How often a session has ended since the turn, which is underway, last moved on.
    pub(super) rejoins: u32,
    /// The keys of the asks that were open when the turn was rejoined. The new session gets their replies.
    pub(super) carried_asks: Vec<String>,
    /// The provider gave a resume state that cannot be logged.
    pub(super) has_unfit_state: bool,
    /// For the model of that name, looked up once.
    pub(super) price: Option<(Option<String>, Option<Price>)>,
}

impl Runner {
    /// Makes `plan` the one in force, for `step`.
    pub(super) fn prepare_attempt(&mut self, plan: Plan, step: Step) {
        let (Some(turn), Some(terms)) = (&mut self.turn, &mut self.terms) else { return };
        let (provider, model) = (&plan.settings.provider, plan.settings.model.clone());
        self.assembler.start_attempt(AttemptStarted::new(provider, model, step.purpose()));
        (turn.step, turn.attempt, turn.phase) =
            (step, AttemptState::default(), Phase::NeedsSession);
        terms.plan = plan;
    }

    /// Gives the attempt the live session or a new one, unless one that does not fit must end first.
    pub(super) fn begin_attempt(&mut self) -> Result<()> {
        // A handoff is read from the log.
        self.log()?;
        let (Some(turn), Some(Terms { plan, planner, .. })) = (&mut self.turn, &self.terms) else {
            return Ok(());
        };
        let is_summary = matches!(turn.step, Step::Summary(_));
        let held = stored_session(&self.journal, plan)
            .filter(|_| turn.attempt.lost.is_none() && !is_summary);
        let has_past = turn.previous_seq > 0 || turn.routing.was_cut_short;
        let session = match &mut self.session {
            Some(session) if !session.can_serve(plan) => {
                self.restart_reason =
                    Some("the agent was restarted with other settings".to_owned());
                session.close(CLOSE_CALMLY);
                return Ok(());
            }
            Some(session) => session,
            None => {
                let mut session = Session::start(
                    plan,
                    held,
                    &self.family,
                    self.journal.state().notes(),
                    turn.attempt.unarchives,
                )?;
                let break_reason = self.journal.state().break_reason.clone();
                let switch_reason = turn.routing.reason.clone();
                session.reason =
                    switch_reason.clone().or(break_reason.clone()).or(self.restart_reason.take());
                if held.is_none() && has_past {
                    let name = &session.provider;
                    let none = format!("`{name}` has no session in this thread to go on with");
                    session.reason =
                        turn.attempt.lost.clone().or(switch_reason).or(break_reason).or(Some(none));
                    session.origin = SessionOrigin::Handoff;
                } else if held.is_none() {
                    session.reason = None;
                }
                for notice in plan
                    .session_notices
                    .iter()
                    .filter(|_| turn.attempt.lost.is_none() && !is_summary)
                {
                    self.assembler.emit_in_turn(EventBody::Notice(notice.clone()));
                }
                self.session.insert(session)
            }
        };
        if let Some(model) = session.info.as_ref().and_then(|info| info.model.as_ref()) {
            self.assembler.set_model(&turn.id, model);
        }
        let command = match (&turn.step, &turn.task) {
            (Step::Summary(summary), _) => Command::Prompt(summary.request.clone()),
            (Step::Work, Task::Prompt(input)) => {
                let missed = missed(&mut self.journal, session, turn, plan)?;
                self.server.wake_followers();
                let unsent = planner
                    .options
                    .output_schema
                    .as_ref()
                    .filter(|_| plan.setup.output_schema.is_none());
                Command::Prompt(input.prompt(missed, unsent.map(schema::in_words)))
            }
            _ => Command::Compact(uuid::Uuid::new_v4().to_string()),
        };
        session.tell(command);
        if matches!(turn.step, Step::Work) && plan.declaration.capabilities.has(&Control::Steer) {
            turn.steers.iter().for_each(|(steer, _)| session.tell(Command::Steer(steer.clone())));
        }
        (turn.phase, turn.attempt.is_unheard) = (Phase::Running, session.info.is_some());
        self.last_activity = Instant::now();
        Ok(())
    }

    /// The attempt is over, by nobody's wish. Decides whether the turn is too.
    pub(super) fn conclude_attempt(&mut self, mut ending: Ending) -> Result<()> {
        if self.follow_hint(&mut ending)? {
            return Ok(());
        }
        self.explain(&mut ending);
        let used = self.assembler.work().running().map(|turn| turn.attempt_usage.clone());
        if let Some(used) = used.filter(|_| ending.outcome == Outcome::Completed) {
            self.warn_if_uncounted(&used);
        }
        let Some(turn) = &self.turn else { return Ok(()) };
        let category = ending.error.as_ref().map(|error| &error.category);
        match &turn.step {
            Step::Summary(_) => self.conclude_summary(&ending),
            Step::Compaction { .. } if !self.is_providers_fault(&ending) => {
                self.conclude_compaction(ending)
            }
            _ if !matches!(turn.task, Task::Prompt(_)) => {
                self.end_turn(ending);
                Ok(())
            }
            _ if category == Some(&ErrorCategory::ContextOverflow)
                && self.may_rotate_after_overflow() =>
            {
                self.turn.iter_mut().for_each(|turn| turn.has_overflowed = true);
                self.end_attempt(&ending)?;
                self.rotate("the conversation no longer fits the model's window")
            }
            _ => self.fall_back_or_end(ending),
        }
    }

    /// The turn goes on. The session that worked on it will have to be told how.
    pub(super) fn end_attempt(&mut self, ending: &Ending) -> Result<()> {
        self.assembler.end_attempt(ending);
        self.log()?;
        let (Some(turn @ Turn { step: Step::Work, .. }), Some(terms)) =
            (&mut self.turn, &self.terms)
        else {
            return Ok(());
        };
        turn.routing.was_cut_short |= ending.outcome != Outcome::Completed;
        let (state, provider) = (self.journal.state(), &terms.plan.settings.provider);
        let left_at = Some(state.next_seq.saturating_sub(1));
        if let Some(session) = self.session.as_mut().filter(|it| it.holds_through == turn.seq) {
            session.left_at = session.left_at.or(left_at);
        }
        match state
            .sessions
            .get(provider)
            .filter(|held| held.holds_through == turn.seq && held.left_at.is_none())
        {
            Some(held) => {
                let session = HeldSession { left_at, ..held.clone() };
                self.journal.record(Record::Session { provider: provider.clone(), session })
            }
            None => Ok(()),
        }
    }

    pub(super) fn is_session_closing(&self) -> bool {
        self.session.as_ref().is_some_and(Session::is_closing)
    }

    pub(super) fn close_session(&mut self) {
        if let Some(session) = &mut self.session {
            session.close(CLOSE_CALMLY);
        }
    }
}

/// What the session must be told before the turn's prompt.
fn missed(
    journal: &mut Journal,
    session: &Session,
    turn: &Turn,
    plan: &Plan,
) -> Result<Option<String>> {
    let is_behind = session.holds_through < turn.previous_seq
        || session.left_at.is_some()
        || turn.routing.was_cut_short;
    if !is_behind && !turn.attempt.follows_compaction {
        return Ok(None);
    }
    journal.flush()?;
    let handoff = Handoff {
        holds_through: session.holds_through,
        left_at: session.left_at,
        ..whole_handoff(journal.state(), plan)
    };
    let beginning = turn.attempt.follows_compaction.then(|| handoff.first_request(journal.files()));
    let rest = is_behind.then(|| handoff.write(journal.files()));
    let parts = beginning.into_iter().chain(rest).collect::<Result<Vec<_>>>()?;
    Ok(parts.into_iter().flatten().reduce(|all, part| format!("{all}\n{part}")))
}

/// For a session of this plan that knows nothing.
pub(super) fn whole_handoff<'a>(state: &'a ThreadState, plan: &Plan) -> Handoff<'a> {
    let told =
        state.gauges.by_provider.get(&plan.settings.provider).and_then(|it| it.context_window);
    let context_window = plan.setup.context_window.or(told);
    Handoff {
        rewound: &state.dropped,
        context_window,
        max_prompt_bytes: plan.declaration.max_prompt_bytes,
        keep: plan.rotation.keep,
        ..Handoff::default()
    }
}

/// The session that the provider can go on with, or copy.
pub(super) fn stored_session<'a>(journal: &'a Journal, plan: &Plan) -> Option<&'a HeldSession> {
    let (provider, can) = (&plan.settings.provider, &plan.declaration.capabilities);
    let held = journal.state().sessions.get(provider).filter(|_| can.resume)?;
    let is_usable = match &held.branch {
        _ if held.store.is_some() && held.store != plan.recipe.session_store => false,
        None => true,
        Some(_) if can.is_native(&Control::Rewind) => true,
        Some(Branch::ForkedFrom(id)) if can.is_native(&Control::Fork) => {
            let owner = ThreadFiles { home: journal.files().home.clone(), id: id.clone() };
            ThreadState::load(&owner).is_ok_and(|owner| is_unchanged_in(&owner, provider, held))
        }
        Some(Branch::Imported) => can.is_native(&Control::Fork),
        Some(_) => false,
    };
    is_usable.then_some(held)
}

fn is_unchanged_in(owner: &ThreadState, provider: &str, held: &HeldSession) -> bool {
    owner.sessions.get(provider) == Some(&HeldSession { branch: None, ..held.clone() })
        && owner.latest_turn.as_ref().is_some_and(|(_, seq)| *seq == held.holds_through)
}
