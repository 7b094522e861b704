//! The life of a turn: queued, given a session, running, stopping, ended.

use std::time::Duration;

use hostler_protocol::{ErrorCategory, ItemId, Lack, Outcome, TurnId, TurnStarted};
use hostler_provider::{Command, Prompt};
use tokio::time::Instant;

use super::Runner;
use super::attempt::AttemptState;
use super::fallback::Routing;
use super::rotation::Step;
use super::session::CLOSE_QUICKLY;
use crate::assembler::Ending;
use crate::error::{Result, blocking};
use crate::input::Input;
use crate::options::TurnOptions;
use crate::plan::{Plan, Planner};
use crate::{process, recovery};

/// How long an agent gets to stop a turn by itself.
const CANCEL_GRACE: Duration = Duration::from_millis(2500);

/// What a prompt runs under.
pub(super) struct Terms {
    /// That of the latest attempt.
    pub(super) plan: Plan,
    /// The thread's own provider, and then its fallbacks.
    pub(super) links: Vec<Plan>,
    pub(super) planner: Planner,
}

impl Terms {
    pub(super) fn options(&self) -> &TurnOptions {
        &self.planner.options
    }
}

pub(super) enum Task {
    Prompt(Input),
    Compact,
    /// The agent began the turn.
    AgentsOwn,
    /// An earlier session gave the agent its prompt, and nobody is given that again.
    Rejoined,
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
    /// When its prompt came.
    pub(super) arrived: Instant,
    /// On the clock of process start times.
    began_ticks: u64,
    pub(super) routing: Routing,
    pub(super) step: Step,
    /// An overflow is met with a rotation once a turn.
    pub(super) has_overflowed: bool,
    /// So is a failure with a recovery hint.
    pub(super) has_followed_hint: bool,
    /// The agent has been asked to compact its conversation.
    pub(super) has_compacted: bool,
    /// Something was used, or is about to be, that the budgets have not been checked for.
    pub(super) is_budget_check_due: bool,
    pub(super) is_told_of_unpriced: bool,
    pub(super) attempt: AttemptState,
}

pub(super) enum Phase {
    NeedsProvider,
    /// Every provider is resting. The turn looks again at this time.
    Waiting(Instant),
    NeedsSession,
    Running,
    /// The attempt ends when its session has, and the turn goes on.
    Switching(Ending),
    /// The agent has until this time to stop.
    Cancelling(Ending, Instant),
    /// The agent has stopped, but what it left behind may not have.
    Cancelled(Ending),
    /// It ends when its session has.
    Closing(Ending),
    /// It ends when its child threads have stopped.
    Recalling(Ending),
}

impl Turn {
    pub(super) fn new(
        id: TurnId,
        seq: u64,
        previous_seq: u64,
        task: Task,
        arrived: Instant,
    ) -> Self {
        Self {
            id,
            phase: if matches!(task, Task::AgentsOwn | Task::Rejoined) {
                Phase::Running
            } else {
                Phase::NeedsProvider
            },
            seq,
            previous_seq,
            task,
            steers: Vec::new(),
            arrived,
            began_ticks: process::now(),
            routing: Routing::default(),
            step: Step::Work,
            has_overflowed: false,
            has_followed_hint: false,
            has_compacted: false,
            is_budget_check_due: true,
            is_told_of_unpriced: false,
            attempt: AttemptState::default(),
        }
    }

    pub(super) fn has_begun(&self) -> bool {
        !matches!(self.phase, Phase::NeedsProvider)
    }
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
        self.turn = Some(Turn::new(id, latest_seq(self), previous_seq, task, arrived));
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
            self.check_budgets().await?;
            let step = match self.turn.as_ref().map(|turn| &turn.phase) {
                _ if self.waits_for_delegates() => return Ok(()),
                Some(Phase::Recalling(ending)) => {
                    self.end_turn(ending.clone());
                    Ok(())
                }
                Some(Phase::NeedsProvider) => self.choose_provider(),
                Some(Phase::NeedsSession) if !self.is_session_closing() => self.begin_attempt(),
                None if !self.queue.is_empty() && self.slot.is_none() => Ok(()),
                _ => return Ok(()),
            };
            if let Err(failure) = step {
                self.end_turn((*failure).into());
            }
        }
    }

    pub(super) fn end_turn(&mut self, mut ending: Ending) {
        let Some(mut turn) = self.turn.take() else { return };
        if self.delegates.recall() {
            turn.phase = Phase::Recalling(ending);
            self.turn = Some(turn);
            return;
        }
        self.delegates.forget();
        self.questions.clear();
        self.explain(&mut ending);
        self.slot = None;
        self.tell_lost_steers(&turn);
        self.assembler.end_turn(&turn.id, ending);
        self.last_activity = Instant::now();
    }

    /// Adds to a provider's error what only the host knows.
    pub(super) fn explain(&self, ending: &mut Ending) {
        if let (Some(error), Some(Terms { plan, .. })) = (&mut ending.error, &self.terms) {
            error.endpoint = error.endpoint.take().or_else(|| plan.setup.base_url.clone());
            // An agent that works elsewhere may have keys of its own there.
            let knows_better =
                error.hint.is_some() && plan.declaration.capabilities.lacks(&Lack::Folder);
            if error.category == ErrorCategory::Auth && plan.setup.key.is_some() && !knows_better {
                error.hint =
                    Some(format!("check the key that `{}` is given", plan.settings.provider));
            } else if error.hint.is_none() {
                error.hint = usual_hint(&error.category, plan);
            }
        }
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

    /// Ends all turns with `outcome`, and takes no more. One that is underway ends only by a cancel.
    pub(super) fn leave(&mut self, outcome: Outcome) {
        if outcome == Outcome::Interrupted {
            self.strand_turn();
        }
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
    pub(super) fn stop_turn(&mut self, ending: Ending) {
        match (&mut self.turn, &mut self.session) {
            (Some(turn @ Turn { phase: Phase::Running, .. }), Some(session)) => {
                self.assembler.begin_cancel();
                session.tell(Command::Cancel);
                turn.phase = Phase::Cancelling(ending, Instant::now() + CANCEL_GRACE);
            }
            (Some(turn @ Turn { phase: Phase::Switching(_), .. }), _) => {
                turn.phase = Phase::Closing(ending)
            }
            (Some(Turn { phase: Phase::NeedsSession, .. }), _) => self.end_turn(ending),
            (Some(Turn { phase: Phase::NeedsProvider | Phase::Waiting(_), .. }), _) => {
                self.assembler.skip_attempt();
                self.end_turn(ending);
            }
            _ => {}
        }
    }

    /// Ends the session, and only then what `phase` says.
    pub(super) fn abandon_session(&mut self, phase: Phase, reason: &str) {
        if let (Some(turn), Some(session)) = (&mut self.turn, &mut self.session) {
            self.assembler.begin_cancel();
            session.close(CLOSE_QUICKLY);
            self.restart_reason = Some(reason.to_owned());
            turn.phase = phase;
        }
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
