//! From a prompt's arrival to its acceptance. Planning can take a while, since it may run a key command, so it
//! goes on beside the loop, for one prompt at a time and in order.

use std::collections::VecDeque;
use std::pin::Pin;

use hostler_protocol::{ErrorCategory, EventBody, Failure, ThreadSettings};

use super::server::Caller;
use super::turns::{Queued, Terms};
use super::{Runner, or_never};
use crate::error::{Result, mistake};
use crate::plan::{Context, Plan};
use crate::wire::{Response, Submission};

const MAX_WAITING_PROMPTS: usize = 64;

pub(super) struct Pending {
    submission: Submission,
    caller: Caller,
}

type Planning = Pin<Box<dyn Future<Output = (Pending, Result<Plan>)> + Send>>;

#[derive(Default)]
pub(super) struct Intake {
    waiting: VecDeque<Pending>,
    planning: Option<Planning>,
}

impl Intake {
    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.planning.is_none()
    }

    /// Cancel safe.
    pub(super) async fn next_plan(&mut self) -> (Pending, Result<Plan>) {
        let planned = or_never(self.planning.as_mut()).await;
        self.planning = None;
        planned
    }
}

impl Runner {
    pub(super) fn receive_prompt(&mut self, submission: Submission, caller: Caller) {
        if self.queue.len() + self.intake.waiting.len() >= MAX_WAITING_PROMPTS {
            let message = format!("the thread has {MAX_WAITING_PROMPTS} prompts waiting already");
            let refusal =
                Failure::new(ErrorCategory::Overloaded, message).with_code("queue_full".to_owned());
            self.responses.push((caller.responder, Err(refusal.into())));
        } else if !self.is_leaving {
            self.intake.waiting.push_back(Pending { submission, caller });
        }
    }

    pub(super) fn plan_next_prompt(&mut self) -> Result<()> {
        while self.intake.planning.is_none()
            && let Some(pending) = self.intake.waiting.pop_front()
        {
            self.log()?;
            if let Some(response) = self.receipt(&pending.caller) {
                self.responses.push((pending.caller.responder, response));
                continue;
            }
            let files = self.journal.files();
            let context = Context {
                home: files.home.clone(),
                registry: self.registry.clone(),
                config_file: pending.submission.config_file.clone(),
                env: pending.submission.env.clone(),
            };
            let (settings, private_dir) = (self.journal.thread()?.settings, files.private_dir());
            let children = self.family.awaited.clone();
            self.intake.planning = Some(Box::pin(async move {
                let plan = context
                    .plan(&settings, &pending.submission.options, &private_dir, &children)
                    .await;
                (pending, plan)
            }));
        }
        Ok(())
    }

    /// What the caller's command did, if it has been carried out. The response waits until that is durable.
    pub(super) fn receipt(&mut self, caller: &Caller) -> Option<Response> {
        let receipt = self.journal.state().receipt(&caller.command_id)?.clone();
        self.journal.want_sync();
        Some(Ok(Some(receipt)))
    }

    pub(super) fn admit(&mut self, pending: Pending, plan: Result<Plan>) -> Result<()> {
        let current = self.journal.thread()?.settings;
        let plan = plan.and_then(|plan| refuse_widening(&pending, &current, &plan).map(|()| plan));
        let Pending { submission: Submission { text, options, .. }, caller } = pending;
        let plan = match plan {
            Ok(plan) => plan,
            Err(refusal) => {
                self.responses.push((caller.responder, Err(refusal)));
                return Ok(());
            }
        };
        self.journal.add_secrets(&plan.secrets)?;
        let title = current.title.clone().unwrap_or_else(|| text.clone());
        let settings = plan.settings.clone().with_title(title);
        if settings != current {
            self.assembler.emit(None, EventBody::ThreadUpdated(settings));
        }
        let is_busy = !self.assembler.work().turns.is_empty();
        let id = is_busy.then(|| self.assembler.queue_turn(&caller.command_id, &text));
        let terms = Terms { policy: plan.policy.clone(), plan, options };
        let queued = Queued { id, command_id: caller.command_id.clone(), text, terms };
        if is_busy {
            self.queue.push_back(queued);
        } else {
            self.start_turn(queued)?;
        }
        self.log()?;
        let response = self.receipt(&caller).unwrap_or(Ok(None));
        self.responses.push((caller.responder, response));
        Ok(())
    }

    /// The prompts that are not yet accepted go to the next runner.
    pub(super) fn drop_intake(&mut self) {
        self.intake = Intake::default();
    }
}

fn refuse_widening(pending: &Pending, current: &ThreadSettings, plan: &Plan) -> Result<()> {
    let options = &pending.submission.options;
    let widens = plan.settings.mode.is_wider_than(&current.mode)
        || !options.allow.is_empty()
        || options.trust;
    if pending.caller.is_descendant && widens {
        return Err(own_descendant("widen its own permissions"));
    }
    Ok(())
}

pub(super) fn own_descendant(what: &str) -> Box<Failure> {
    mistake(
        "own_descendant",
        format!("a thread's agent cannot {what}"),
        "do this from outside the agent",
    )
}
