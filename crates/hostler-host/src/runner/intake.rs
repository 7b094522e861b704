//! From a prompt's arrival to the start of its turn.
//!
//! A prompt that has to wait is planned twice: on arrival, to refuse it early, and when its turn comes, since the
//! turns before it may have changed the thread. It changes the thread itself only then.

use hostler_protocol::{ErrorCategory, EventBody, Failure, TurnId, TurnOrigin, TurnStarted};
use tokio::time::Instant;

use super::Runner;
use super::server::Caller;
use super::turns::{Task, Terms, timed_out};
use crate::error::{Result, mistake};
use crate::input::Input;
use crate::plan::{Context, Plan};
use crate::schema;
use crate::store::{Receipt, Record};
use crate::wire::{Response, Submission};

const MAX_WAITING_PROMPTS: usize = 64;

pub(super) struct Arrival {
    submission: Submission,
    command_id: String,
    is_from_descendant: bool,
    time: Instant,
}

impl Arrival {
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.time.checked_add(self.submission.options.timeout?)
    }
}

impl Runner {
    pub(super) fn receive_prompt(
        &mut self,
        submission: Submission,
        caller: &Caller,
    ) -> Result<Response> {
        if self.queue.len() >= MAX_WAITING_PROMPTS {
            let message = format!("the thread has {MAX_WAITING_PROMPTS} prompts waiting already");
            let refusal = Failure::new(ErrorCategory::Overloaded, message);
            return Ok(Err(refusal.with_code("queue_full".to_owned()).into()));
        }
        let (command_id, is_from_descendant) = (caller.command_id.clone(), caller.is_descendant);
        let arrival = Arrival { submission, command_id, is_from_descendant, time: Instant::now() };
        let plan = match self.plan(&arrival) {
            Ok(plan) => plan,
            Err(refusal) => return Ok(Err(refusal)),
        };
        self.journal.add_secrets(&plan.secrets)?;
        if self.assembler.work().turns.is_empty() {
            self.start_turn(None, arrival, plan)?;
        } else {
            let id =
                self.assembler.queue_turn(&arrival.command_id, arrival.submission.text.as_deref());
            self.queue.push_back((id, arrival));
        }
        self.log()?;
        Ok(self.receipt(caller).unwrap_or(Ok(None)))
    }

    /// Starts the first waiting prompt that can still run.
    pub(super) fn start_queued_turn(&mut self) -> Result<()> {
        while self.turn.is_none()
            && let Some((id, arrival)) = self.queue.pop_front()
        {
            self.log()?;
            match self.plan(&arrival) {
                Ok(plan) => {
                    self.journal.add_secrets(&plan.secrets)?;
                    self.start_turn(Some(id), arrival, plan)?;
                }
                Err(refusal) => self.assembler.end_turn(&id, (*refusal).into()),
            }
        }
        Ok(())
    }

    pub(super) fn expire_queued_turns(&mut self) {
        let now = Instant::now();
        self.queue.retain(|(id, arrival)| {
            let is_late = arrival.deadline().is_some_and(|at| at <= now);
            let limit = arrival.submission.options.timeout.filter(|_| is_late);
            limit.inspect(|limit| self.assembler.end_turn(id, timed_out(*limit).into())).is_none()
        });
    }

    fn plan(&self, Arrival { submission, is_from_descendant, .. }: &Arrival) -> Result<Plan> {
        let Submission { options, config_file, env, keys, .. } = submission;
        let (files, current) = (self.journal.files(), self.journal.thread()?.settings);
        let context = Context {
            home: files.home.clone(),
            registry: self.registry.clone(),
            config_file: config_file.clone(),
            env: env.clone(),
        };
        let mut plan = context.plan(&current, options, &files.private_dir(), keys)?;
        plan.setup.thread_dir = Some(files.native());
        let widens = plan.settings.mode.is_wider_than(&current.mode)
            || !options.allow.is_empty()
            || options.trust;
        if *is_from_descendant && widens {
            return Err(own_descendant("widen its own permissions"));
        }
        Ok(plan)
    }

    fn start_turn(&mut self, id: Option<TurnId>, arrival: Arrival, plan: Plan) -> Result<()> {
        let Submission { text, files, options, .. } = arrival.submission;
        let current = self.journal.thread()?.settings;
        let settings = plan.settings.clone().with_title(current.title.clone().or(text.clone()));
        if settings != current {
            self.assembler.emit(None, EventBody::ThreadUpdated(settings));
        }
        let task = match text {
            Some(text) => {
                let mut input = Input::store(text, files, &self.journal)?;
                let unsent =
                    options.output_schema.as_ref().filter(|_| plan.setup.output_schema.is_none());
                input.preface.extend(unsent.map(schema::in_words));
                Task::Prompt(input)
            }
            None => Task::Compact,
        };
        let started = TurnStarted::new(TurnOrigin::User).with_command_id(arrival.command_id);
        self.open_turn(id, started, task, arrival.time)?;
        for notice in &plan.turn_notices {
            self.assembler.emit_in_turn(EventBody::Notice(notice.clone()));
        }
        self.terms = Some(Terms { policy: plan.policy.clone(), plan, options });
        Ok(())
    }

    /// What the caller's command did, if it has been carried out. The response waits until that is durable.
    pub(super) fn receipt(&mut self, caller: &Caller) -> Option<Response> {
        let receipt = self.journal.state().receipt(&caller.command_id)?.clone();
        self.journal.want_sync();
        Some(Ok(Some(receipt)))
    }

    /// For a command that was just carried out, and whose events do not carry its id.
    pub(super) fn give_receipt(&mut self, caller: &Caller, receipt: Receipt) -> Result<Response> {
        self.log()?;
        self.journal.record(Record::Receipt { command_id: caller.command_id.clone(), receipt })?;
        Ok(self.receipt(caller).unwrap_or(Ok(None)))
    }
}

pub(super) fn own_descendant(what: &str) -> Box<Failure> {
    mistake(
        "own_descendant",
        format!("a thread's agent cannot {what}"),
        "do this from outside the agent",
    )
}
