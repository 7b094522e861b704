//! The calls that the thread's agent makes through `hostler mcp`.

use std::future::ready;

use futures_util::FutureExt;
use hostler_protocol::{Question, QuestionOption, RequestId};
use hostler_provider::{Ask, Reply};
use tokio::sync::oneshot;
use tokio::time::timeout_at;

use super::Runner;
use super::server::Caller;
use super::turns::{Phase, Terms};
use crate::delegation::{Offer, Pending, ToolCall, UserQuestion, wait_until};
use crate::error::{Result, mistake};
use crate::store::Receipt;

const NO_ANSWER_YET: &str = "The user has not answered yet. Call ask_the_user again with the same question to go on waiting.";
const MAX_QUESTIONS_IN_TURN: usize = 256;

/// A question from `ask_the_user` whose answer the agent has yet to get.
pub(super) struct Asked {
    text: String,
    request: RequestId,
    waiter: Option<oneshot::Sender<String>>,
    answer: Option<String>,
}

impl Runner {
    pub(super) fn list_tools(&self, caller: &Caller) -> Result<Offer> {
        let terms = self.delegating_terms(caller)?;
        let offer = self.mandate(terms).offer()?;
        Ok(Offer { can_ask_user: terms.plan.lacks_questions(), ..offer })
    }

    /// The response follows when the tool has its result.
    pub(super) fn call_tool(&mut self, call: ToolCall, caller: Caller) {
        let (pending, mut responder) = (self.begin_tool(call, &caller), caller.responder);
        tokio::spawn(async move {
            let result = tokio::select! {
                result = async { pending?.await } => result,
                () = responder.closed() => return,
            };
            responder.send(result.map(|text| Some(Receipt::ToolResult(text)))).ok();
        });
    }

    fn begin_tool(&mut self, call: ToolCall, caller: &Caller) -> Result<Pending> {
        let mandate = self.mandate(self.delegating_terms(caller)?);
        if !self.turn.as_ref().is_some_and(|turn| matches!(turn.phase, Phase::Running)) {
            return Err(mistake("no_running_turn", "the turn is over", "wait for the next prompt"));
        }
        match call {
            ToolCall::StartDelegate(assignment) => self.start_delegate(mandate, assignment),
            ToolCall::FollowDelegate(follow) => self.delegates.children.follow(&follow),
            ToolCall::CancelDelegate(follow) => self.delegates.children.cancel(&follow),
            ToolCall::AskTheUser(question) => self.ask_user(question),
        }
    }

    /// A child's agent descends from this runner too, and must not get this thread's mode or depth.
    fn delegating_terms(&self, caller: &Caller) -> Result<&Terms> {
        let is_agent = caller.pid.is_some_and(|pid| self.family.includes_directly(pid));
        let is_on =
            |terms: &&Terms| terms.plan.delegation.enabled && !terms.plan.setup.without_tools;
        self.terms.as_ref().filter(is_on).filter(|_| is_agent).ok_or_else(|| {
            let message = "these tools are for the agent of a thread that has delegation on";
            mistake("no_delegation", message, "run the thread with --delegation")
        })
    }

    fn ask_user(&mut self, asked: UserQuestion) -> Result<Pending> {
        let UserQuestion { question: text, options, wait_seconds } = asked;
        let work = self.assembler.work();
        self.questions.retain(|it| it.answer.is_some() || work.request(&it.request).is_some());
        let (waiter, answer) = oneshot::channel();
        if let Some(at) = self.questions.iter().position(|asked| asked.text == text) {
            let mut asked = self.questions.remove(at);
            if let Some(answer) = asked.answer.take() {
                return Ok(ready(Ok(answer)).boxed());
            }
            self.questions.push(Asked { waiter: Some(waiter), ..asked });
        } else {
            let request = self.open_question(&text, options.unwrap_or_default())?;
            let waiter = Some(waiter);
            self.questions.push(Asked { text, request: request.clone(), waiter, answer: None });
            self.leave_to_person(request);
        }
        let answer = timeout_at(wait_until(wait_seconds), answer).map(|answer| match answer {
            Ok(answer) => Ok(answer.unwrap_or_else(|_| "The question was taken back.".to_owned())),
            Err(_) => Ok(NO_ANSWER_YET.to_owned()),
        });
        Ok(answer.boxed())
    }

    fn open_question(&mut self, text: &str, labels: Vec<String>) -> Result<RequestId> {
        if text.trim().is_empty() {
            return Err(mistake("empty_question", "the question is empty", "say what you ask"));
        }
        let options: Vec<_> = labels.into_iter().map(QuestionOption::new).collect();
        let question = Question::new("1", text).with_options(options).with_free_text(true);
        let has_room = self.questions.len() < MAX_QUESTIONS_IN_TURN;
        let ask = Some(Ask::question("", vec![question])).filter(|_| has_room);
        ask.and_then(|ask| self.assembler.open_hosts_request(ask, Vec::new(), None)).ok_or_else(
            || mistake("too_many_requests", "too many questions are waiting", "ask again later"),
        )
    }

    /// An answer that no call waits for is kept for the next.
    pub(super) fn pass_answer_to_tool(&mut self, request: &RequestId, reply: &Reply) {
        let Some(at) = self.questions.iter().position(|it| it.request == *request) else { return };
        let text = match reply {
            Reply::Answers(answers) => {
                let given: Vec<_> = answers.values().flatten().map(String::as_str).collect();
                format!("The user answered: {}", given.join(", "))
            }
            Reply::Deny(words) | Reply::Unanswered(words) => words.clone(),
            _ => return,
        };
        let mut asked = self.questions.remove(at);
        if asked.waiter.take().is_none_or(|waiter| waiter.send(text.clone()).is_err()) {
            self.questions.push(Asked { answer: Some(text), ..asked });
        }
    }
}
