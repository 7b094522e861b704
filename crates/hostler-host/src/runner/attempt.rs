//! Finds the session for a turn, and tells it what to do and what it has missed.

use hostler_protocol::{Control, EventBody, ItemKind, Outcome, SessionOrigin};
use hostler_provider::Command;
use tokio::time::Instant;

use super::Runner;
use super::session::{CLOSE_CALMLY, Session};
use super::turns::{Phase, Task, Terms, Turn};
use crate::error::Result;
use crate::handoff;
use crate::plan::Plan;
use crate::store::{Branch, HeldSession, Journal, Record, ThreadFiles, ThreadState};

impl Runner {
    /// Gives a turn that needs a session the live one or a new one, unless one that does not fit must end first.
    /// With an outcome, the turn needed none and is done.
    pub(super) fn begin_attempt(&mut self) -> Result<Option<Outcome>> {
        let (Some(turn @ Turn { phase: Phase::NeedsSession, .. }), Some(Terms { plan, .. })) =
            (&mut self.turn, &self.terms)
        else {
            return Ok(None);
        };
        let held = stored_session(&self.journal, plan).filter(|_| turn.lost.is_none());
        let agent_can_compact = plan.declaration.capabilities.is_native(&Control::Compact)
            && held.is_some_and(|held| held.holds_through >= turn.previous_seq);
        if matches!(turn.task, Task::Compact) && !agent_can_compact {
            return self.compact_by_handoff().map(Some);
        }
        let session = match &mut self.session {
            Some(session) if session.is_closing() => return Ok(None),
            Some(session) if !session.can_serve(plan) => {
                self.restart_reason =
                    Some("the agent was restarted with other settings".to_owned());
                session.close(CLOSE_CALMLY);
                return Ok(None);
            }
            Some(session) => session,
            None => {
                let mut session = Session::start(plan, held, &self.family)?;
                let break_reason = self.journal.state().break_reason.clone();
                session.reason = break_reason.clone().or(self.restart_reason.take());
                if held.is_none() && turn.previous_seq > 0 {
                    let name = &session.provider;
                    let none = format!("`{name}` has no session in this thread to go on with");
                    session.reason = Some(turn.lost.clone().or(break_reason).unwrap_or(none));
                    session.origin = SessionOrigin::Handoff;
                }
                for notice in plan.session_notices.iter().filter(|_| turn.lost.is_none()) {
                    self.assembler.emit_in_turn(EventBody::Notice(notice.clone()));
                }
                self.session.insert(session)
            }
        };
        let mut missed = None;
        if session.holds_through < turn.previous_seq {
            // The end of the turn before may not be written yet.
            self.journal.flush()?;
            self.server.wake_followers();
            let (files, rewound) = (self.journal.files(), &self.journal.state().dropped);
            missed = handoff::since(files, session.holds_through, rewound, plan.context_window)?;
        }
        if let Some(model) = session.info.as_ref().and_then(|info| info.model.as_ref()) {
            self.assembler.set_model(&turn.id, model);
        }
        session.tell(match &turn.task {
            Task::Prompt(input) => Command::Prompt(input.prompt(missed)),
            _ => Command::Compact(uuid::Uuid::new_v4().to_string()),
        });
        turn.steers.iter().for_each(|(steer, _)| session.tell(Command::Steer(steer.clone())));
        (turn.phase, turn.is_unheard) = (Phase::Running, session.info.is_some());
        self.last_activity = Instant::now();
        Ok(None)
    }

    /// Drops the provider's session, so that its next turn starts from a handoff.
    fn compact_by_handoff(&mut self) -> Result<Outcome> {
        let mut sessions = self.journal.state().sessions.clone();
        self.terms.as_ref().map(|terms| sessions.remove(&terms.plan.settings.provider));
        let reason = "the conversation was compacted".to_owned();
        self.journal.record(Record::Sessions { sessions, reason })?;
        self.close_session();
        self.assembler.add_item(ItemKind::Compaction, |item| {
            "The next turn starts a new session, from a short record".clone_into(&mut item.title);
        });
        Ok(Outcome::Completed)
    }

    pub(super) fn close_session(&mut self) {
        if let Some(session) = &mut self.session {
            session.close(CLOSE_CALMLY);
        }
    }
}

/// The session that the provider can go on with, or copy.
fn stored_session<'a>(journal: &'a Journal, plan: &Plan) -> Option<&'a HeldSession> {
    let (provider, can) = (&plan.settings.provider, &plan.declaration.capabilities);
    let held = journal.state().sessions.get(provider).filter(|_| can.resume)?;
    let is_usable = match &held.branch {
        None => true,
        Some(_) if can.is_native(&Control::Rewind) => true,
        Some(Branch::ForkedFrom(id)) if can.is_native(&Control::Fork) => {
            let owner = ThreadFiles { home: journal.files().home.clone(), id: id.clone() };
            ThreadState::load(&owner).is_ok_and(|owner| is_unchanged_in(&owner, provider, held))
        }
        Some(_) => false,
    };
    is_usable.then_some(held)
}

fn is_unchanged_in(owner: &ThreadState, provider: &str, held: &HeldSession) -> bool {
    owner.sessions.get(provider) == Some(&HeldSession { branch: None, ..held.clone() })
        && owner.latest_turn.as_ref().is_some_and(|(_, seq)| *seq == held.holds_through)
}
