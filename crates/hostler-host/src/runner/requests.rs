//! Who answers a request: policy, a person, or nobody.

use std::collections::BTreeSet;

use hostler_protocol::{
    Answer, Decider, DeciderKind, Decision, EventBody, Mode, Notice, NoticeCode, RequestClosed,
    RequestId, RequestKind, RequestOutcome, Scope, UnansweredReason,
};
use hostler_provider::{Ask, Reply};
use tokio::time::Instant;

use super::Runner;
use super::answers::{reply_to, take_secrets};
use super::intake::own_descendant;
use super::server::Caller;
use crate::error::{Result, mistake, request_not_open};
use crate::grants;
use crate::options::OnRequest;
use crate::policy::Verdict;
use crate::wire::Response;

pub(super) const NO_TOOLS: &str = "No tool may be used here. Answer with text alone.";

impl Runner {
    pub(super) fn handle_ask(&mut self, ask: Ask) {
        let Some(terms) = &self.terms else { return };
        let action = ask.action.as_ref().filter(|_| ask.kind == RequestKind::Approval);
        let lasting =
            grants::of_folder(&self.journal.files().home, terms.plan.settings.origin().as_ref());
        let lasting = lasting.unwrap_or_else(|failure| {
            self.assembler.report(Notice::new(NoticeCode::Limit, failure.message).into());
            BTreeSet::new()
        });
        let grants: Vec<_> = self.journal.state().grants.iter().cloned().chain(lasting).collect();
        let verdict = match action {
            Some(_) if terms.plan.setup.without_tools => {
                Verdict::Deny(Decider::new(DeciderKind::Host), NO_TOOLS.to_owned())
            }
            Some(action) => terms.plan.policy.decide(action, &grants),
            None => Verdict::Ask,
        };
        let rules = action.map(|action| terms.plan.policy.rules_for(action)).unwrap_or_default();
        let Some(id) = self.assembler.open_request(ask, rules) else { return };
        let answered = |by, answer: Answer| {
            RequestClosed::new(id.clone(), RequestOutcome::Answered, by).with_answer(answer)
        };
        match verdict {
            Verdict::Allow(by) => {
                self.close_request(answered(by, Answer::new(Decision::Allow)), Reply::Allow)
            }
            Verdict::Deny(by, why) => {
                let answer = Answer::new(Decision::Deny).with_message(why.clone());
                self.close_request(answered(by, answer), Reply::Deny(why));
            }
            Verdict::Ask => self.leave_to_person(id),
        }
    }

    pub(super) fn leave_to_person(&mut self, id: RequestId) {
        let Some(terms) = &self.terms else { return };
        match terms.options().on_request {
            OnRequest::Deny => self.close_unanswered(id, UnansweredReason::Declined),
            OnRequest::NobodyThere => self.close_unanswered(id, UnansweredReason::NobodyThere),
            OnRequest::Wait => {
                self.expiries.push((id, Instant::now() + terms.plan.timeouts.request))
            }
        }
    }

    pub(super) fn expire_requests(&mut self) {
        let now = Instant::now();
        for (id, _) in self.expiries.extract_if(.., |(_, at)| *at <= now).collect::<Vec<_>>() {
            self.close_unanswered(id, UnansweredReason::TimedOut);
        }
    }

    pub(super) fn answer(
        &mut self,
        id: RequestId,
        mut answer: Answer,
        caller: &Caller,
    ) -> Result<Response> {
        if caller.is_descendant {
            return Ok(Err(own_descendant("answer its own requests")));
        }
        if let Err(refusal) = self.check_answerer(caller) {
            return Ok(Err(refusal));
        }
        let Some(request) = self.assembler.work().request(&id).map(|open| &open.request) else {
            return Ok(Err(request_not_open(&id)));
        };
        let reply = match reply_to(request, &answer) {
            Ok(reply) => reply,
            Err(refusal) => return Ok(Err(refusal)),
        };
        if answer.scope == Some(Scope::Always) {
            let folder = self.journal.thread()?.settings.origin().to_owned();
            let added = grants::add(&self.journal.files().home, folder.as_ref(), &request.rules);
            if let Err(refusal) = added {
                return Ok(Err(refusal));
            }
        }
        self.pass_answer_to_child(&id, &answer);
        self.journal.add_secrets(&take_secrets(request, &mut answer))?;
        if request.kind == RequestKind::Plan && request.thread.is_none() && reply == Reply::Allow {
            let settings = self.journal.thread()?.settings;
            if let Err(refusal) = self.leave_plan_mode() {
                return Ok(Err(refusal));
            }
            self.assembler
                .emit_in_turn(EventBody::ThreadUpdated(settings.with_mode(Mode::Supervised)));
        }
        let by = Decider::new(DeciderKind::User).with_actor(answer.actor.clone());
        let closed = RequestClosed::new(id, RequestOutcome::Answered, by)
            .with_command_id(caller.command_id.clone());
        self.close_request(closed.with_answer(answer), reply);
        self.log()?;
        Ok(self.receipt(caller).unwrap_or(Ok(None)))
    }

    fn leave_plan_mode(&mut self) -> Result<()> {
        let (Some(terms), Some(session)) = (&mut self.terms, &mut self.session) else {
            return Ok(());
        };
        if Mode::Supervised.is_wider_than(&terms.plan.max_mode) {
            let message = format!(
                "a plan cannot be carried out while `max_mode` is `{}`",
                terms.plan.max_mode
            );
            return Err(mistake("above_max_mode", message, "reject the plan or cancel the turn"));
        }
        terms.plan.policy.set_mode(Mode::Supervised);
        session.is_spent = true;
        // Whoever goes on with the turn carries the plan out too.
        for link in &mut terms.links {
            link.policy.set_mode(Mode::Supervised);
            (link.setup.mode, link.settings.mode) = (Mode::Supervised, Mode::Supervised);
        }
        Ok(())
    }

    fn close_unanswered(&mut self, id: RequestId, reason: UnansweredReason) {
        let why = match reason {
            UnansweredReason::TimedOut => "nobody gave it in time",
            _ => "nobody is there to give it",
        };
        let kind = self.assembler.work().request(&id).map(|open| &open.request.kind);
        let words = match kind {
            Some(RequestKind::Question | RequestKind::Form) => {
                format!("This needs a person's answer, and {why}. Go on without it if you can.")
            }
            Some(RequestKind::ToolCall) => format!("This tool has no result: {why}."),
            _ => format!("This needs a person's approval, and {why}. Do not try it another way."),
        };
        let closed =
            RequestClosed::new(id, RequestOutcome::Unanswered, Decider::new(DeciderKind::Host));
        self.close_request(closed.with_reason(reason), Reply::Unanswered(words));
    }

    fn close_request(&mut self, closed: RequestClosed, reply: Reply) {
        if let Some(turn) = &mut self.turn {
            turn.attempt.has_denial |= matches!(reply, Reply::Deny(_) | Reply::Unanswered(_));
        }
        self.last_activity = Instant::now();
        self.pass_answer_to_tool(&closed, &reply);
        self.assembler.close_request(closed, reply);
    }
}
