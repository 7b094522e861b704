//! Who answers a request: policy, a person, or nobody.

use hostler_protocol::{
    Answer, Decider, DeciderKind, Decision, EventBody, Mode, Request, RequestClosed, RequestId,
    RequestKind, RequestOutcome, Scope,
};
use hostler_provider::{Ask, Reply};
use tokio::time::Instant;

use super::Runner;
use super::intake::own_descendant;
use super::server::Caller;
use crate::error::{Result, mistake, request_not_open};
use crate::options::OnRequest;
use crate::policy::Verdict;
use crate::wire::Response;

const DENIED: &str = "The user denied this.";
const NOBODY_THERE: &str =
    "This needs a person's approval, and nobody is there to give it. Do not try it another way.";
const NOBODY_IN_TIME: &str =
    "This needs a person's approval, and nobody gave it in time. Do not try it another way.";

impl Runner {
    pub(super) fn handle_ask(&mut self, ask: Ask) {
        let Some(terms) = &self.terms else { return };
        let action = ask.action.as_ref().filter(|_| ask.kind == RequestKind::Approval);
        let grants: Vec<_> = self.journal.state().grants.iter().cloned().collect();
        let verdict = action.map_or(Verdict::Ask, |action| terms.policy.decide(action, &grants));
        let rules = action.map(|action| terms.policy.rules_for(action)).unwrap_or_default();
        let (on_request, expiry) =
            (terms.options.on_request, Instant::now() + terms.plan.timeouts.request);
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
            Verdict::Ask if on_request == OnRequest::Deny => {
                self.close_unanswered(id, NOBODY_THERE)
            }
            Verdict::Ask => self.expiries.push((id, expiry)),
        }
    }

    pub(super) fn expire_requests(&mut self) {
        let now = Instant::now();
        for (id, _) in self.expiries.extract_if(.., |(_, at)| *at <= now).collect::<Vec<_>>() {
            self.close_unanswered(id, NOBODY_IN_TIME);
        }
    }

    pub(super) fn answer(
        &mut self,
        id: RequestId,
        answer: Answer,
        caller: &Caller,
    ) -> Result<Response> {
        if let Some(response) = self.receipt(caller) {
            return Ok(response);
        }
        if caller.is_descendant {
            return Ok(Err(own_descendant("answer its own requests")));
        }
        let Some(request) = self.assembler.work().request(&id).map(|open| &open.request) else {
            return Ok(Err(request_not_open(&id)));
        };
        let reply = match reply_to(request, &answer) {
            Ok(reply) => reply,
            Err(refusal) => return Ok(Err(refusal)),
        };
        if request.kind == RequestKind::Plan && reply == Reply::Allow {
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
        terms.policy.set_mode(Mode::Supervised);
        session.is_spent = true;
        Ok(())
    }

    fn close_unanswered(&mut self, id: RequestId, words: &str) {
        let closed =
            RequestClosed::new(id, RequestOutcome::Unanswered, Decider::new(DeciderKind::Host));
        self.close_request(closed, Reply::Unanswered(words.to_owned()));
    }

    fn close_request(&mut self, closed: RequestClosed, reply: Reply) {
        if let Some(turn) = &mut self.turn {
            turn.has_denial |= reply != Reply::Allow;
        }
        self.last_activity = Instant::now();
        self.assembler.close_request(closed, reply);
    }
}

fn reply_to(request: &Request, answer: &Answer) -> Result<Reply> {
    let scope = answer.scope.clone().unwrap_or(Scope::Once);
    if !request
        .choices
        .iter()
        .any(|choice| choice.decision == answer.decision && choice.scope == scope)
    {
        let offered: Vec<_> =
            request.choices.iter().map(|it| format!("{} ({})", it.decision, it.scope)).collect();
        let message =
            format!("request {} cannot be answered with {} ({scope})", request.id, answer.decision);
        return Err(mistake(
            "answer_not_offered",
            message,
            format!("it takes: {}", offered.join(", ")),
        ));
    }
    let reason = answer.message.clone().filter(|message| !message.trim().is_empty());
    Ok(if answer.decision == Decision::Allow {
        Reply::Allow
    } else {
        Reply::Deny(reason.unwrap_or_else(|| DENIED.to_owned()))
    })
}
