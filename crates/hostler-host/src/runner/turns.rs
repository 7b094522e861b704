//! The life of a turn: queued, given a session, running, stopping, ended.

use std::time::Duration;

use hostler_protocol::{
    ErrorCategory, EventBody, Failure, Outcome, SessionOrigin, TurnId, TurnOrigin, TurnStarted,
};
use hostler_provider::{Command, Prompt};
use tokio::time::Instant;

use super::Runner;
use super::session::{CLOSE_CALMLY, CLOSE_QUICKLY, Session};
use crate::assembler::Ending;
use crate::error::{Result, blocking};
use crate::options::TurnOptions;
use crate::plan::Plan;
use crate::policy::Policy;
use crate::{handoff, process, recovery};

/// How long an agent gets to stop a turn by itself.
const CANCEL_GRACE: Duration = Duration::from_millis(2500);
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(120);

/// What a prompt runs under.
pub(super) struct Terms {
    pub(super) plan: Plan,
    pub(super) options: TurnOptions,
    /// The plan's, until an approved plan changes the mode.
    pub(super) policy: Policy,
}

pub(super) struct Queued {
    /// `None` if it never had to wait.
    pub(super) id: Option<TurnId>,
    pub(super) command_id: String,
    pub(super) text: String,
    pub(super) terms: Terms,
}

pub(super) struct Turn {
    pub(super) id: TurnId,
    pub(super) phase: Phase,
    /// The `seq` of its start.
    pub(super) seq: u64,
    /// The `seq` at which the turn before it started; 0 if there was none.
    previous_seq: u64,
    /// `None` if the agent began it.
    pub(super) prompt: Option<String>,
    began: Instant,
    /// On the clock of process start times.
    began_ticks: u64,
    /// Why the stored session cannot serve this turn.
    pub(super) lost: Option<String>,
    /// The prompt went to a session from an earlier turn, which has said nothing since.
    pub(super) is_unheard: bool,
    pub(super) has_denial: bool,
    /// The skipped frame may have been a tool's end or a request, so an open tool no longer explains silence.
    pub(super) has_skipped_frame: bool,
}

pub(super) enum Phase {
    NeedsSession,
    Running,
    /// The agent has until this time to stop.
    Cancelling(Ending, Instant),
    /// The agent has stopped, but what it left behind may not have.
    Cancelled(Ending),
    /// It ends when its session has.
    Closing(Ending),
}

pub(super) enum Deadline {
    Timeout(Duration),
    Handshake(Duration),
    Silence(Duration),
    CancelGrace,
}

impl Runner {
    pub(super) fn start_turn(
        &mut self,
        Queued { id, command_id, text, terms }: Queued,
    ) -> Result<()> {
        let started = TurnStarted::new(TurnOrigin::User).with_command_id(command_id);
        self.open_turn(id, started, Some(text))?;
        for notice in &terms.plan.turn_notices {
            self.assembler.emit_in_turn(EventBody::Notice(notice.clone()));
        }
        self.terms = Some(terms);
        Ok(())
    }

    pub(super) fn open_turn(
        &mut self,
        id: Option<TurnId>,
        started: TurnStarted,
        prompt: Option<String>,
    ) -> Result<()> {
        let latest_seq =
            |runner: &Self| runner.journal.state().latest_turn.as_ref().map_or(0, |(_, seq)| *seq);
        let previous_seq = latest_seq(self);
        let id = self.assembler.start_turn(id, started, prompt.as_deref());
        self.log()?;
        self.last_activity = Instant::now();
        self.turn = Some(Turn {
            id,
            phase: if prompt.is_some() { Phase::NeedsSession } else { Phase::Running },
            seq: latest_seq(self),
            previous_seq,
            prompt,
            began: Instant::now(),
            began_ticks: process::now(),
            lost: None,
            is_unheard: false,
            has_denial: false,
            has_skipped_frame: false,
        });
        Ok(())
    }

    /// Takes every step that waits for nothing.
    pub(super) async fn advance(&mut self) -> Result<()> {
        if let Some(Turn { phase: Phase::Cancelled(ending), began_ticks, .. }) = &self.turn {
            let (ending, family, since) = (ending.clone(), self.family.clone(), *began_ticks);
            blocking(move || {
                family.sweep(since);
                Ok(())
            })
            .await?;
            self.end_turn(ending);
        }
        loop {
            if self.turn.is_none()
                && let Some(queued) = self.queue.pop_front()
            {
                self.start_turn(queued)?;
            }
            match self.give_prompt() {
                Ok(()) => return Ok(()),
                Err(failure) => self.end_turn((*failure).into()),
            }
        }
    }

    /// Gives a turn that needs a session the live one or a new one, unless one that does not fit must end first.
    fn give_prompt(&mut self) -> Result<()> {
        let (Some(turn @ Turn { phase: Phase::NeedsSession, .. }), Some(Terms { plan, .. })) =
            (&mut self.turn, &self.terms)
        else {
            return Ok(());
        };
        let session = match &mut self.session {
            Some(session) if session.is_closing() => return Ok(()),
            Some(session) if !session.can_serve(plan) => {
                self.restart_reason =
                    Some("the agent was restarted with other settings".to_owned());
                session.close(CLOSE_CALMLY);
                return Ok(());
            }
            Some(session) => session,
            None => {
                let can_resume = turn.lost.is_none() && plan.declaration.capabilities.resume;
                let held = self
                    .journal
                    .state()
                    .sessions
                    .get(&plan.settings.provider)
                    .filter(|_| can_resume);
                let mut session =
                    Session::start(plan, held.map(|held| held.resume.clone()), &self.family)?;
                session.holds_through = held.map_or(0, |held| held.holds_through);
                session.reason = self.restart_reason.take();
                if held.is_none() && turn.previous_seq > 0 {
                    let none = || {
                        format!(
                            "`{}` has no session in this thread to go on with",
                            session.provider
                        )
                    };
                    session.reason = Some(turn.lost.clone().unwrap_or_else(none));
                    session.origin = SessionOrigin::Handoff;
                }
                for notice in plan.session_notices.iter().filter(|_| turn.lost.is_none()) {
                    self.assembler.emit_in_turn(EventBody::Notice(notice.clone()));
                }
                self.session.insert(session)
            }
        };
        let mut prompt =
            Prompt::new(uuid::Uuid::new_v4().to_string(), turn.prompt.clone().unwrap_or_default());
        if session.holds_through < turn.previous_seq {
            // The end of the turn before may not be written yet.
            self.journal.flush()?;
            self.server.wake_followers();
            prompt.handoff =
                handoff::since(self.journal.files(), session.holds_through, plan.context_window)?;
        }
        if let Some(model) = session.info.as_ref().and_then(|info| info.model.as_ref()) {
            self.assembler.set_model(&turn.id, model);
        }
        session.tell(Command::Prompt(prompt));
        (turn.phase, turn.is_unheard) = (Phase::Running, session.info.is_some());
        self.last_activity = Instant::now();
        Ok(())
    }

    pub(super) fn end_turn(&mut self, mut ending: Ending) {
        let Some(turn) = self.turn.take() else { return };
        if let (Some(error), Some(Terms { plan, .. })) = (&mut ending.error, &self.terms) {
            error.endpoint = error.endpoint.take().or_else(|| plan.setup.base_url.clone());
            if error.category == ErrorCategory::Auth && plan.setup.key.is_some() {
                error.hint =
                    Some(format!("check the key that `{}` is given", plan.settings.provider));
            } else if error.category == ErrorCategory::Auth && error.hint.is_none() {
                error.hint.clone_from(&plan.declaration.sign_in_hint);
            }
        }
        self.assembler.end_turn(&turn.id, ending);
        self.last_activity = Instant::now();
    }

    /// Does nothing for a turn that has ended or is stopping.
    pub(super) fn cancel(&mut self, id: &TurnId) {
        if self.turn.as_ref().is_some_and(|turn| turn.id == *id) {
            self.stop_turn(Outcome::Cancelled.into());
        } else {
            self.queue.retain(|queued| queued.id.as_ref() != Some(id));
            self.assembler.end_turn(id, Outcome::Cancelled.into());
        }
    }

    /// Ends all turns with `outcome`, and takes no more.
    pub(super) fn leave(&mut self, outcome: Outcome) {
        let error = (outcome == Outcome::Interrupted)
            .then(|| recovery::interruption("the thread's runner was stopped"));
        let ending = Ending { outcome, error };
        self.is_leaving = true;
        self.drop_intake();
        for id in std::mem::take(&mut self.queue).into_iter().filter_map(|queued| queued.id) {
            self.assembler.end_turn(&id, ending.clone());
        }
        self.stop_turn(ending);
    }

    /// Asks the agent to stop the running turn, which then ends as `ending` whatever the agent says.
    fn stop_turn(&mut self, ending: Ending) {
        match (&mut self.turn, &mut self.session) {
            (Some(turn @ Turn { phase: Phase::Running, .. }), Some(session)) => {
                self.assembler.begin_cancel();
                session.tell(Command::Cancel);
                turn.phase = Phase::Cancelling(ending, Instant::now() + CANCEL_GRACE);
            }
            (Some(Turn { phase: Phase::NeedsSession, .. }), _) => self.end_turn(ending),
            _ => {}
        }
    }

    /// Ends the session, and then the running turn as `ending`.
    pub(super) fn abandon_session(&mut self, ending: Ending, reason: &str) {
        if let (Some(turn), Some(session)) = (&mut self.turn, &mut self.session) {
            self.assembler.begin_cancel();
            session.close(CLOSE_QUICKLY);
            self.restart_reason = Some(reason.to_owned());
            turn.phase = Phase::Closing(ending);
        }
    }

    pub(super) fn turn_deadline(&self) -> Option<(Instant, Deadline)> {
        let (turn, terms, session) =
            (self.turn.as_ref()?, self.terms.as_ref()?, self.session.as_ref()?);
        let stall = terms.plan.timeouts.stall;
        let silence = match turn.phase {
            Phase::Cancelling(_, until) => return Some((until, Deadline::CancelGrace)),
            Phase::Cancelled(_) | Phase::Closing(_) => return None,
            Phase::NeedsSession => None,
            Phase::Running if !self.assembler.work().requests.is_empty() => None,
            Phase::Running if session.info.is_none() => {
                let limit = stall.min(HANDSHAKE_LIMIT);
                Some((session.began + limit, Deadline::Handshake(limit)))
            }
            Phase::Running if self.assembler.is_tool_running() && !turn.has_skipped_frame => None,
            Phase::Running => Some((self.last_activity + stall, Deadline::Silence(stall))),
        };
        let timeout = terms
            .options
            .timeout
            .and_then(|limit| Some((turn.began.checked_add(limit)?, Deadline::Timeout(limit))));
        silence.into_iter().chain(timeout).min_by_key(|(at, _)| *at)
    }

    pub(super) fn check_turn_deadline(&mut self) {
        let Some((_, deadline)) = self.turn_deadline().filter(|(at, _)| *at <= Instant::now())
        else {
            return;
        };
        let show = humantime::format_duration;
        let (message, hint) = match deadline {
            Deadline::Timeout(limit) => {
                let message = format!("the turn was stopped at its timeout of {}", show(limit));
                return self.stop_turn(Failure::new(ErrorCategory::Timeout, message).into());
            }
            Deadline::CancelGrace => {
                if let Some(Turn { phase: Phase::Cancelling(ending, _), .. }) = &self.turn {
                    self.abandon_session(
                        ending.clone(),
                        "the agent was ended because it did not stop its turn",
                    );
                }
                return;
            }
            Deadline::Handshake(limit) => (
                format!("the agent did not open a session within {}", show(limit)),
                "check that the provider's `command` speaks the protocol of its `kind`",
            ),
            Deadline::Silence(limit) => (
                format!("the agent was silent for {}", show(limit)),
                "if it needs longer, raise `stall_timeout` in the config",
            ),
        };
        let failure = Failure::new(ErrorCategory::Stalled, message).with_hint(hint.to_owned());
        self.abandon_session(failure.into(), "the agent was ended because it had stalled");
    }
}
