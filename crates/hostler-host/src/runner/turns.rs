//! The life of a turn: queued, given a session, running, stopping, ended.

use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, ItemId, Outcome, TurnId, TurnStarted};
use hostler_provider::{Command, Prompt};
use serde_json::Value;
use tokio::time::Instant;

use super::Runner;
use super::session::CLOSE_QUICKLY;
use crate::assembler::Ending;
use crate::error::{Result, blocking};
use crate::input::Input;
use crate::options::TurnOptions;
use crate::plan::Plan;
use crate::policy::Policy;
use crate::{process, recovery};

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

pub(super) enum Task {
    Prompt(Input),
    Compact,
    /// The agent began the turn.
    AgentsOwn,
}

pub(super) struct Turn {
    pub(super) id: TurnId,
    pub(super) phase: Phase,
    /// The `seq` of its start.
    pub(super) seq: u64,
    /// The `seq` at which the turn before it started; 0 if there was none.
    pub(super) previous_seq: u64,
    pub(super) task: Task,
    /// Those that the agent has not yet taken, with their items.
    pub(super) steers: Vec<(Prompt, ItemId)>,
    /// The answer as JSON, if the agent gave it apart from its text.
    pub(super) output: Option<Value>,
    /// When its prompt came.
    arrived: Instant,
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
    pub(super) fn open_turn(
        &mut self,
        id: Option<TurnId>,
        started: TurnStarted,
        task: Task,
        arrived: Instant,
    ) -> Result<()> {
        let latest_seq =
            |runner: &Self| runner.journal.state().latest_turn.as_ref().map_or(0, |(_, seq)| *seq);
        let previous_seq = latest_seq(self);
        let prompt = if let Task::Prompt(input) = &task { Some(input) } else { None };
        let id = self.assembler.start_turn(id, started, prompt);
        self.log()?;
        self.last_activity = Instant::now();
        self.turn = Some(Turn {
            id,
            phase: if matches!(task, Task::AgentsOwn) {
                Phase::Running
            } else {
                Phase::NeedsSession
            },
            seq: latest_seq(self),
            previous_seq,
            task,
            steers: Vec::new(),
            output: None,
            arrived,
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
            self.start_queued_turn()?;
            match self.begin_attempt() {
                Ok(None) => return Ok(()),
                Ok(Some(outcome)) => self.end_turn(outcome.into()),
                Err(failure) => self.end_turn((*failure).into()),
            }
        }
    }

    pub(super) fn end_turn(&mut self, mut ending: Ending) {
        let Some(turn) = self.turn.take() else { return };
        if let (Some(error), Some(Terms { plan, .. })) = (&mut ending.error, &self.terms) {
            error.endpoint = error.endpoint.take().or_else(|| plan.setup.base_url.clone());
            if error.category == ErrorCategory::Auth && plan.setup.key.is_some() {
                error.hint =
                    Some(format!("check the key that `{}` is given", plan.settings.provider));
            } else if error.hint.is_none() {
                error.hint = usual_hint(&error.category, plan);
            }
        }
        self.tell_lost_steers(&turn);
        self.assembler.end_turn(&turn.id, ending);
        self.last_activity = Instant::now();
    }

    /// Does nothing for a turn that has ended or is stopping.
    pub(super) fn cancel(&mut self, id: &TurnId) {
        if self.turn.as_ref().is_some_and(|turn| turn.id == *id) {
            self.stop_turn(Outcome::Cancelled.into());
        } else {
            self.queue.retain(|(queued, _)| queued != id);
            self.assembler.end_turn(id, Outcome::Cancelled.into());
        }
    }

    /// Ends all turns with `outcome`, and takes no more.
    pub(super) fn leave(&mut self, outcome: Outcome) {
        let error = (outcome == Outcome::Interrupted)
            .then(|| recovery::interruption("the thread's runner was stopped"));
        let ending = Ending { outcome, error, output: None };
        self.is_leaving = true;
        for (id, _) in std::mem::take(&mut self.queue) {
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
            .and_then(|limit| Some((turn.arrived.checked_add(limit)?, Deadline::Timeout(limit))));
        silence.into_iter().chain(timeout).min_by_key(|(at, _)| *at)
    }

    pub(super) fn check_turn_deadline(&mut self) {
        let Some((_, deadline)) = self.turn_deadline().filter(|(at, _)| *at <= Instant::now())
        else {
            return;
        };
        let show = humantime::format_duration;
        let (message, hint) = match deadline {
            Deadline::Timeout(limit) => return self.stop_turn(timed_out(limit).into()),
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

/// For a failure whose provider gave none.
fn usual_hint(category: &ErrorCategory, plan: &Plan) -> Option<String> {
    let name = &plan.settings.provider;
    Some(match category {
        ErrorCategory::Auth => return plan.declaration.sign_in_hint.clone(),
        ErrorCategory::RateLimit | ErrorCategory::Quota => {
            "try again later, or go on in this thread with another provider (`-p`)".to_owned()
        }
        ErrorCategory::Overloaded => {
            "the fault is at the model's endpoint: try again, or pick another model (`-m`)"
                .to_owned()
        }
        ErrorCategory::Network => {
            format!("check that `{name}` can reach its endpoint, and try again")
        }
        ErrorCategory::ContextOverflow => "`hostler compact` shortens the conversation".to_owned(),
        ErrorCategory::Crashed => {
            format!(
                "the next prompt starts it anew; if it fails again, run `hostler doctor {name}`"
            )
        }
        _ => return None,
    })
}

pub(super) fn timed_out(limit: Duration) -> Failure {
    let limit = humantime::format_duration(limit);
    Failure::new(ErrorCategory::Timeout, format!("the turn was stopped at its timeout of {limit}"))
}
