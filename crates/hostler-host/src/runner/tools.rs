//! The calls that the thread's agent makes through `hostler mcp`.

use std::future::ready;

use futures_util::FutureExt;
use hostler_protocol::{
    ErrorCategory, Failure, Question, QuestionOption, RequestClosed, RequestId,
};
use hostler_provider::{Ask, Reply};
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::timeout_at;

use super::Runner;
use super::server::Caller;
use super::turns::{Phase, Terms};
use crate::delegation::{Offer, Pending, ToolCall, UserQuestion, wait_until};
use crate::error::{Result, mistake, no_such_tool};
use crate::schema;
use crate::store::Receipt;

/// Of the input and of the result of a caller's tool, as JSON.
pub(super) const MAX_TOOL_BYTES: usize = 1 << 20;
const MAX_UNCOLLECTED: usize = 256;

/// A call that opened a request, and whose answer the agent has yet to get.
///
/// Agents give up on a call after a minute. So one that waits longer is told to call again, and is known by its subject.
pub(super) struct Asked {
    subject: Subject,
    request: RequestId,
    waiter: Option<oneshot::Sender<Result<String>>>,
    answer: Option<Result<String>>,
}

#[derive(PartialEq)]
enum Subject {
    Question(String),
    Call(String, Value),
}

impl Subject {
    fn not_yet(&self) -> &'static str {
        match self {
            Self::Question(_) => {
                "The user has not answered yet. Call ask_the_user again with the same question to go on waiting."
            }
            Self::Call(..) => {
                "The tool is still running. Call it again with the same input to go on waiting; it will not run twice."
            }
        }
    }
}

impl Runner {
    pub(super) fn list_tools(&self, caller: &Caller) -> Result<Offer> {
        let terms = self.terms_of_agent(caller)?;
        let mut offer = Offer::default();
        if terms.plan.delegation.enabled {
            offer = self.mandate(terms).offer()?;
            offer.can_ask_user = terms.plan.lacks_questions();
        }
        Ok(Offer { callers_tools: terms.plan.settings.tools.clone(), ..offer })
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
        let terms = self.terms_of_agent(caller)?;
        if !self.turn.as_ref().is_some_and(|turn| matches!(turn.phase, Phase::Running)) {
            return Err(mistake("no_running_turn", "the turn is over", "wait for the next prompt"));
        }
        match call {
            ToolCall::OfCaller { tool, input } => {
                check_call(terms, &tool, &input)?;
                let subject = Subject::Call(tool.clone(), input.clone());
                self.await_answer(subject, None, |it| it.assembler.open_tool_call(tool, input))
            }
            _ if !terms.plan.delegation.enabled => Err(no_delegation()),
            ToolCall::StartDelegate(assignment) => {
                self.start_delegate(self.mandate(terms), assignment)
            }
            ToolCall::FollowDelegate(follow) => self.delegates.children.follow(&follow),
            ToolCall::CancelDelegate(follow) => self.delegates.children.cancel(&follow),
            ToolCall::AskTheUser(question) => self.ask_user(question),
        }
    }

    /// A child's agent descends from this runner too, and must not get this thread's mode, depth or tools.
    fn terms_of_agent(&self, caller: &Caller) -> Result<&Terms> {
        let is_agent = caller.pid.is_some_and(|pid| self.family.includes_directly(pid));
        let has_tools = |Terms { plan, .. }: &&Terms| {
            (plan.delegation.enabled || !plan.settings.tools.is_empty())
                && !plan.setup.without_tools
        };
        self.terms.as_ref().filter(has_tools).filter(|_| is_agent).ok_or_else(no_delegation)
    }

    fn ask_user(&mut self, asked: UserQuestion) -> Result<Pending> {
        let UserQuestion { question: text, options, wait_seconds } = asked;
        if text.trim().is_empty() {
            return Err(mistake("empty_question", "the question is empty", "say what you ask"));
        }
        let options: Vec<_> = options.into_iter().flatten().map(QuestionOption::new).collect();
        let question = Question::new("1", &text).with_options(options).with_free_text(true);
        self.await_answer(Subject::Question(text), wait_seconds, |it| {
            it.assembler.open_hosts_request(Ask::question("", vec![question]), Vec::new(), None)
        })
    }

    /// Takes up an earlier call that gave up waiting, or else opens a request.
    fn await_answer(
        &mut self,
        subject: Subject,
        wait_seconds: Option<u64>,
        open: impl FnOnce(&mut Self) -> Option<RequestId>,
    ) -> Result<Pending> {
        let work = self.assembler.work();
        self.questions.retain(|it| it.answer.is_some() || work.request(&it.request).is_some());
        let ((waiter, answer), not_yet) = (oneshot::channel(), subject.not_yet());
        let has_given_up = |asked: &Asked| {
            asked.subject == subject && asked.waiter.as_ref().is_none_or(|it| it.is_closed())
        };
        if let Some(at) = self.questions.iter().position(has_given_up) {
            let mut asked = self.questions.remove(at);
            if let Some(answer) = asked.answer.take() {
                return Ok(ready(answer).boxed());
            }
            self.questions.push(Asked { waiter: Some(waiter), ..asked });
        } else {
            let has_room = self.questions.len() < MAX_UNCOLLECTED;
            let request = has_room.then(|| open(self)).flatten().ok_or_else(|| {
                mistake("too_many_requests", "too many calls are waiting", "try again later")
            })?;
            let waiter = Some(waiter);
            self.questions.push(Asked { subject, request: request.clone(), waiter, answer: None });
            self.leave_to_person(request);
        }
        let answer = timeout_at(wait_until(wait_seconds), answer).map(|answer| match answer {
            Ok(answer) => answer.unwrap_or_else(|_| Ok("The call was taken back.".to_owned())),
            Err(_) => Ok(not_yet.to_owned()),
        });
        Ok(answer.boxed())
    }

    /// An answer that no call waits for is kept for the next.
    pub(super) fn pass_answer_to_tool(&mut self, closed: &RequestClosed, reply: &Reply) {
        let is_it = |asked: &Asked| asked.request == closed.request_id;
        let Some(at) = self.questions.iter().position(is_it) else { return };
        let answer = match (&self.questions[at].subject, reply) {
            (_, Reply::Answers(answers)) => {
                let given: Vec<_> = answers.values().flatten().map(String::as_str).collect();
                Ok(format!("The user answered: {}", given.join(", ")))
            }
            (_, Reply::Allow) => match closed.answer.as_ref().and_then(|it| it.result.as_ref()) {
                Some(Value::String(text)) => Ok(text.clone()),
                result => Ok(result.unwrap_or(&Value::Null).to_string()),
            },
            (Subject::Question(_), Reply::Deny(words) | Reply::Unanswered(words)) => {
                Ok(words.clone())
            }
            (Subject::Call(..), Reply::Deny(words) | Reply::Unanswered(words)) => {
                Err(Failure::new(ErrorCategory::Unknown, words).into())
            }
            _ => return,
        };
        let mut asked = self.questions.remove(at);
        if asked.waiter.take().is_none_or(|waiter| waiter.send(answer.clone()).is_err()) {
            self.questions.push(Asked { answer: Some(answer), ..asked });
        }
    }
}

fn check_call(terms: &Terms, tool: &str, input: &Value) -> Result<()> {
    let spec = terms.plan.settings.tools.iter().find(|spec| spec.name == tool);
    let schema = Value::Object(spec.ok_or_else(|| no_such_tool(tool))?.input_schema.clone());
    let fits = match input.to_string().len() {
        ..=MAX_TOOL_BYTES => schema::validate(&schema, input),
        _ => Err("they are over 1 MiB".to_owned()),
    };
    fits.map_err(|why| mistake("bad_arguments", format!("bad arguments: {why}"), "call it again"))
}

fn no_delegation() -> Box<Failure> {
    let message = "these tools are for the agent of a thread that has delegation on";
    mistake("no_delegation", message, "run the thread with --delegation")
}
