//! What the runner makes of a session's reports and of its end.

use hostler_protocol::{
    AttemptStarted, Control, ErrorCategory, EventBody, Failure, ItemKind, NoticeCode, Outcome,
    Purpose, SessionOrigin, SessionStarted, TurnOrigin, TurnStarted,
};
use hostler_provider::{Image, Report, Resume, SessionInfo, TurnEnd};
use tokio::time::Instant;

use super::Runner;
use super::rotation::Step;
use super::session::{CLOSE_CALMLY, CLOSE_QUICKLY};
use super::turns::{Phase, Task, Turn};
use crate::assembler::Ending;
use crate::error::Result;
use crate::extensions::Names;
use crate::process::ProcessId;
use crate::store::{HeldSession, Record, own_sessions};
use crate::{controls, input, schema};

impl Runner {
    pub(super) fn handle_reports(&mut self, reports: Vec<Report>) -> Result<()> {
        if self.turn.is_some() || !reports.is_empty() {
            self.last_activity = Instant::now();
        }
        if let Some(turn) = self.turn.as_mut().filter(|_| reports.is_empty()) {
            turn.attempt.stirred_at = Some(Instant::now());
        }
        for report in reports {
            // What a closing session still says must not count toward the turn that waits for its successor.
            if self.session.is_none() || self.is_session_closing() {
                break;
            }
            if let Some(turn) = &mut self.turn {
                turn.attempt.is_unheard = false;
                turn.attempt.has_skipped_frame |=
                    matches!(&report, Report::Notice(it) if it.code == NoticeCode::FrameTooLarge);
            }
            let names = Names(self.terms.as_ref().and_then(|terms| terms.plan.plugin.as_deref()));
            let notes = self.journal.state().notes();
            let Some(report) = self.assembler.admit(report, names, notes) else { continue };
            if let Report::Opened(info) = &report {
                self.remember_own_session(info);
            }
            self.watch_retries(&report);
            let Some(report) = self.intercept(report) else { continue };
            match report {
                Report::Spawned(pid) => {
                    ProcessId::of(pid).map_or(Ok(()), |process| {
                        self.journal.record(Record::Spawned { process })
                    })?;
                }
                Report::Opened(info) => self.handle_opened(info),
                Report::Lost(reason) => self.handle_lost(reason),
                Report::Holds(resume) => self.store_session(resume)?,
                Report::Underway(state) => self.handle_underway(state)?,
                Report::AgentTurn => self.handle_agent_turn()?,
                Report::Steered(id) => self.handle_steered(&id),
                Report::Image(image) => self.handle_image(&image)?,
                Report::Output(output) => {
                    self.turn.iter_mut().for_each(|turn| turn.attempt.output = Some(output.clone()))
                }
                Report::Ask(ask) if self.was_asked_before_rejoin(&ask.key) => {}
                Report::Ask(ask) => self.handle_ask(ask),
                Report::Usage(update) => self.handle_usage(update),
                Report::State(note) => self.set_note(&note.kind.clone(), Some(note))?,
                Report::StateCleared(kind) => self.set_note(&kind, None)?,
                Report::TurnEnded(end) => self.handle_turn_end(end)?,
                other => self.assembler.report(other),
            }
        }
        Ok(())
    }

    /// Also one that only sums up, or `import --last` would take it for the user's.
    fn remember_own_session(&self, info: &SessionInfo) {
        let (Some(session), Some(terms)) = (&self.session, &self.terms) else { return };
        let is_new = match &session.info {
            Some(before) => before.native_id != info.native_id,
            None => session.origin != SessionOrigin::Resumed,
        };
        if is_new && terms.plan.declaration.capabilities.has(&Control::Import) {
            // At worst it is offered for import.
            own_sessions::add(&self.journal.files().home, &info.native_id).ok();
        }
    }

    fn handle_opened(&mut self, info: SessionInfo) {
        let (Some(session), Some(terms)) = (&mut self.session, &self.terms) else { return };
        if let (Some(turn), Some(model)) = (&self.turn, &info.model) {
            self.assembler.set_model(&turn.id, model);
        }
        match session.info.replace(info.clone()) {
            Some(before) if before.native_id == info.native_id => return,
            Some(_) => {
                session.origin = SessionOrigin::New;
                session.reason = Some("the agent cleared its conversation".to_owned());
            }
            None => {}
        }

        let capabilities = controls::narrowed(&terms.plan, info.capabilities.as_ref());
        let started = SessionStarted::new(
            &session.provider,
            info.native_id,
            session.origin.clone(),
            capabilities,
        )
        .with_model(info.model.or_else(|| terms.plan.setup.model.clone()))
        .with_context_lost(!session.has_history() && session.reason.is_some())
        .with_reason(session.reason.clone());
        self.assembler.emit_in_turn(EventBody::SessionStarted(started));
    }

    fn handle_image(&mut self, image: &Image) -> Result<()> {
        if self.turn.is_some() {
            match input::store_image(image, &self.journal)? {
                Some(blob) => {
                    self.assembler.add_item(ItemKind::Image, |item| item.blob = Some(blob))
                }
                None => self.assembler.report(Report::Unhandled(image.base64.clone())),
            }
        }
        Ok(())
    }

    fn handle_lost(&mut self, reason: String) {
        let (Some(turn), Some(session)) = (&mut self.turn, &mut self.session) else { return };
        let has_had_turn =
            (1..turn.seq).contains(&session.holds_through) && turn.attempt.lost.is_none();
        match &turn.phase {
            Phase::Cancelling(ending, _) => turn.phase = Phase::Closing(ending.clone()),
            _ if self.journal.state().underway.is_some() => {
                let message = format!("could not rejoin the turn: {reason}");
                turn.phase = Phase::Closing(Failure::new(ErrorCategory::Protocol, message).into());
            }
            _ if session.has_history() || has_had_turn => turn.lose_session(&reason),
            _ => {
                let failure = Failure::new(
                    ErrorCategory::Protocol,
                    format!("the agent lost its new session: {reason}"),
                );
                turn.phase = Phase::Closing(failure.into());
            }
        }
        session.close(CLOSE_QUICKLY);
    }

    fn store_session(&mut self, resume: Resume) -> Result<()> {
        let Some(session) = &mut self.session else { return Ok(()) };
        // A compaction before the work does not give it the turn's prompt.
        let is_told =
            |turn: &&Turn| matches!(turn.step, Step::Work) || matches!(turn.task, Task::Compact);
        if let Some(turn) = self.turn.as_ref().filter(is_told) {
            (session.holds_through, session.left_at) = (turn.seq, None);
        }
        let held = HeldSession {
            resume,
            holds_through: session.holds_through,
            left_at: session.left_at,
            branch: None,
            store: session.recipe.session_store.clone(),
        };
        if self.journal.state().sessions.get(&session.provider) == Some(&held) {
            return Ok(());
        }
        self.journal.record(Record::Session { provider: session.provider.clone(), session: held })
    }

    fn handle_agent_turn(&mut self) -> Result<()> {
        let Some(session) = self.session.as_ref().filter(|_| self.turn.is_none()) else {
            return Ok(());
        };
        let state = self.journal.state();
        let is_current =
            state.latest_turn.as_ref().is_some_and(|(_, seq)| *seq == session.holds_through);
        let held = state
            .sessions
            .get(&session.provider)
            .filter(|_| is_current)
            .map(|held| held.resume.clone());
        let own = self.terms.as_ref().map(|terms| terms.plan.clone());
        self.open_turn(None, TurnStarted::new(TurnOrigin::Agent), Task::AgentsOwn, Instant::now())?;
        if let (Some(plan), Some(terms)) = (own, &mut self.terms) {
            // The session may be a fallback's.
            let (provider, model) = (&plan.settings.provider, plan.settings.model.clone());
            self.assembler.start_attempt(AttemptStarted::new(provider, model, Purpose::Work));
            terms.links = vec![plan];
        }
        held.map_or(Ok(()), |resume| self.store_session(resume))
    }

    fn handle_turn_end(&mut self, end: TurnEnd) -> Result<()> {
        let (Some(turn), Some(session), Some(terms)) =
            (&mut self.turn, &mut self.session, &self.terms)
        else {
            return Ok(());
        };
        let is_per_turn = terms.plan.declaration.is_per_turn;
        let ending: Ending = match (&turn.phase, end) {
            // When the agent would be closed next anyway, doing it first means that nothing outlives the cancel.
            (Phase::Cancelling(ending, _), _)
                if self.is_leaving
                    || is_per_turn
                    || (!terms.options().detach && self.queue.is_empty()) =>
            {
                let closing = Phase::Closing(ending.clone());
                self.abandon_session(closing, "the agent was closed after a cancel");
                return Ok(());
            }
            (Phase::Cancelling(ending, _), _) => {
                turn.phase = Phase::Cancelled(ending.clone());
                return Ok(());
            }
            (Phase::Running, TurnEnd::Failed(failure)) => (*failure).into(),
            // Some agents call it a cancel when a denial ends their turn.
            (Phase::Running, TurnEnd::Cancelled) if !turn.attempt.has_denial => {
                Failure::new(ErrorCategory::Unknown, "the agent stopped the turn by itself").into()
            }
            (Phase::Running, _) => match (&terms.options().output_schema, &turn.task, &turn.step) {
                (Some(schema), Task::Prompt(_) | Task::Rejoined, Step::Work) => {
                    let message = self.assembler.work().last_message();
                    match schema::output(schema, turn.attempt.output.take(), message) {
                        Ok(output) => Ending { output: Some(output), ..Outcome::Completed.into() },
                        Err(miss) => (*miss).into(),
                    }
                }
                _ => Outcome::Completed.into(),
            },
            _ => return Ok(()),
        };
        if is_per_turn {
            session.close(CLOSE_CALMLY);
        } else if session.info.is_none()
            || ending.error.as_ref().is_some_and(|error| error.category == ErrorCategory::Auth)
        {
            // An agent reads its sign-in once, and one that failed to open a session is in no known state.
            self.restart_reason = Some("the agent was restarted after a failure".to_owned());
            session.close(CLOSE_CALMLY);
        }
        self.conclude_attempt(ending)
    }

    pub(super) fn handle_session_end(&mut self, failure: Option<Failure>) -> Result<()> {
        let Some(session) = self.session.take() else { return Ok(()) };
        let failure = failure
            .unwrap_or_else(|| Failure::new(ErrorCategory::Crashed, "the agent's session ended"));
        if self.rejoin_after(&failure) {
            return Ok(());
        }
        if !session.is_closing() {
            self.restart_reason = Some(failure.message.clone());
        }
        let has_crashed = failure.category == ErrorCategory::Crashed;
        let ending = match &mut self.turn {
            None
            | Some(Turn {
                phase: Phase::NeedsProvider | Phase::Waiting(_) | Phase::NeedsSession,
                ..
            }) => None,
            Some(Turn {
                phase:
                    Phase::Switching(it)
                    | Phase::Cancelling(it, _)
                    | Phase::Cancelled(it)
                    | Phase::Closing(it)
                    | Phase::Recalling(it),
                ..
            }) => Some(it.clone()),
            Some(Turn { task: Task::Rejoined, .. }) => Some(failure.into()),
            // It was on its way out when the prompt came.
            Some(turn) if turn.attempt.is_unheard && has_crashed => {
                turn.phase = Phase::NeedsSession;
                None
            }
            // An agent that dies of resuming would otherwise fail every later turn.
            Some(turn) if has_crashed && session.info.is_none() && session.has_history() => {
                turn.lose_session(&failure.message);
                if let Phase::Switching(ending) = &turn.phase { Some(ending.clone()) } else { None }
            }
            Some(_) => Some(failure.into()),
        };
        self.assembler
            .end_session(ending.as_ref().map_or(&Outcome::Interrupted, |ending| &ending.outcome));
        match (ending, self.turn.as_ref().map(|turn| &turn.phase)) {
            (Some(ending), Some(Phase::Running | Phase::Switching(_))) => {
                return self.conclude_attempt(ending);
            }
            (Some(ending), _) => self.end_turn(ending),
            (None, _) => {}
        }
        Ok(())
    }
}

impl Turn {
    /// The attempt starts again in a new session, which has nothing to compact.
    fn lose_session(&mut self, cause: &str) {
        let reason = format!("the earlier session could not be resumed: {cause}");
        self.phase = match self.step {
            Step::Work => Phase::NeedsSession,
            _ => Phase::Switching(Failure::new(ErrorCategory::Unknown, &reason).into()),
        };
        self.attempt.lost = Some(reason);
    }
}
