//! From a prompt's arrival to the start of its turn.
//!
//! A prompt that has to wait is planned twice: on arrival, to refuse it early, and when its turn comes, since the
//! turns before it may have changed the thread. It changes the thread itself only then.

use hostler_protocol::api::IfBusy;
use hostler_protocol::{ErrorCategory, EventBody, Failure, TurnId, TurnOrigin, TurnStarted};
use tokio::time::Instant;

use super::Runner;
use super::deadlines::timed_out;
use super::server::Caller;
use super::turns::{Task, Terms};
use crate::error::{Result, mistake};
use crate::input::{Input, Upload};
use crate::plan::{Context, Planner, Route};
use crate::store::{Receipt, Record};
use crate::wire::{Response, Submission};

const MAX_WAITING_PROMPTS: usize = 64;

pub(super) struct Arrival {
    /// `None` asks for a turn that compacts the conversation.
    text: Option<String>,
    files: Vec<Upload>,
    pub(super) planner: Planner,
    command_id: String,
    is_from_descendant: bool,
    time: Instant,
}

impl Arrival {
    fn started(&self) -> TurnStarted {
        TurnStarted::new(TurnOrigin::User)
            .with_command_id(self.command_id.clone())
            .with_actor(self.planner.options.actor.clone())
            .with_metadata(self.planner.options.metadata.clone())
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.time.checked_add(self.planner.options.timeout?)
    }
}

impl Runner {
    pub(super) fn receive_prompt(
        &mut self,
        submission: Submission,
        caller: &Caller,
    ) -> Result<Response> {
        match submission.options.if_busy {
            IfBusy::Reject if let Some(refusal) = self.refuse_if_busy() => return Ok(Err(refusal)),
            IfBusy::Steer if self.turn_to_steer().is_some() => {
                return self.steer(submission.text.unwrap_or_default(), submission.files, caller);
            }
            _ => {}
        }
        if self.queue.len() >= MAX_WAITING_PROMPTS {
            let message = format!("the thread has {MAX_WAITING_PROMPTS} prompts waiting already");
            let refusal = Failure::new(ErrorCategory::Overloaded, message);
            return Ok(Err(refusal.with_code("queue_full".to_owned()).into()));
        }
        let arrival = self.arrival(submission, caller);
        let route = match self.route(&arrival) {
            Ok(route) => route,
            Err(refusal) => return Ok(Err(refusal)),
        };
        self.add_secrets(&route)?;
        if self.assembler.work().turns.is_empty() && route.first.max_concurrent.is_none() {
            self.start_turn(None, arrival, route)?;
        } else {
            let id = self.assembler.queue_turn(arrival.started().with_input(arrival.text.clone()));
            self.queue.push_back((id, arrival));
        }
        self.log()?;
        Ok(self.receipt(caller).unwrap_or(Ok(None)))
    }

    pub(super) fn arrival(&mut self, submission: Submission, caller: &Caller) -> Arrival {
        let (command_id, is_from_descendant) = (caller.command_id.clone(), caller.is_descendant);
        let Submission { text, files, options, config_file, program, env, keys } = submission;
        if options.has_parent {
            self.delegates.parent_pid = self.delegates.parent_pid.or(caller.pid);
        }
        let (home, kinds) = (self.journal.files().home.clone(), self.kinds.clone());
        let context = Context { home, kinds, config_file, env };
        let planner = Planner {
            context,
            options,
            keys,
            program,
            has_images: files.iter().any(Upload::is_image),
        };
        Arrival { text, files, planner, command_id, is_from_descendant, time: Instant::now() }
    }

    /// Starts the first waiting prompt that can still run, once it has a slot if it needs one.
    pub(super) fn start_queued_turn(&mut self) -> Result<()> {
        while self.turn.is_none() && !self.is_waiting_for_slot() {
            let Some((id, arrival)) = self.queue.pop_front() else { break };
            self.log()?;
            let admitted =
                self.route(&arrival).and_then(|route| match route.first.max_concurrent {
                    Some(limit) => Ok(self.claim_slot(limit)?.then_some(route)),
                    None => Ok(Some(route)),
                });
            match admitted {
                Ok(Some(route)) => {
                    self.slot.take_if(|_| route.first.max_concurrent.is_none());
                    self.add_secrets(&route)?;
                    self.start_turn(Some(id), arrival, route)?;
                }
                Ok(None) => self.queue.push_front((id, arrival)),
                Err(refusal) => self.assembler.end_turn(&id, (*refusal).into()),
            }
        }
        if self.turn.is_none() && self.queue.is_empty() {
            self.slot = None;
        }
        Ok(())
    }

    pub(super) fn expire_queued_turns(&mut self) {
        let now = Instant::now();
        self.queue.retain(|(id, arrival)| {
            let is_late = arrival.deadline().is_some_and(|at| at <= now);
            let limit = arrival.planner.options.timeout.filter(|_| is_late);
            limit.inspect(|limit| self.assembler.end_turn(id, timed_out(*limit).into())).is_none()
        });
    }

    pub(super) fn route(
        &self,
        Arrival { planner, files, is_from_descendant, .. }: &Arrival,
    ) -> Result<Route> {
        let current = self.journal.thread()?.settings;
        let mut route = planner.route(&current, self.journal.files())?;
        route.first.check_files(files)?;
        route.fallbacks.retain(|link| link.check_files(files).is_ok());
        let widens = route.first.settings.mode.is_wider_than(&current.mode)
            || route.first.settings.persona != current.persona
            || !planner.options.allow.is_empty()
            || planner.options.delegation == Some(true)
            || planner.options.trust;
        if *is_from_descendant && widens {
            return Err(own_descendant("widen its own permissions"));
        }
        Ok(route)
    }

    pub(super) fn add_secrets(&mut self, route: &Route) -> Result<()> {
        route
            .fallbacks
            .iter()
            .chain([&route.first])
            .try_for_each(|plan| self.journal.add_secrets(&plan.secrets))
    }

    fn start_turn(&mut self, id: Option<TurnId>, arrival: Arrival, route: Route) -> Result<()> {
        let started = arrival.started();
        let Arrival { text, files, planner, time, .. } = arrival;
        let Route { first: plan, fallbacks, notices } = route;
        let current = self.journal.thread()?.settings;
        let settings = plan.settings.clone().with_title(current.title.clone().or(text.clone()));
        if settings != current {
            self.assembler.emit(None, EventBody::ThreadUpdated(settings));
        }
        let task = match text {
            Some(text) => Task::Prompt(Input::store(text, files, &self.journal)?),
            None => Task::Compact,
        };
        self.open_turn(id, started, task, time)?;
        for notice in plan.turn_notices.iter().chain(&notices) {
            self.assembler.emit_in_turn(EventBody::Notice(notice.clone()));
        }
        let links = std::iter::once(plan.clone()).chain(fallbacks).collect();
        self.terms = Some(Terms { plan, links, planner });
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
