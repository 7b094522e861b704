//! `hostler answer`.

use std::collections::BTreeMap;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hostler_protocol::{Answer, Decision, Question, RequestId, Scope};
use serde_json::{Map, Value, json};

use super::Context;
use super::exit::{Result, Stop};
use crate::view::Line;

const USAGE: &str = "write `hostler answer ID [REQUEST]` and then `allow`, `deny [REASON]`, \
                     `submit QUESTION=ANSWER…`, `submit --values JSON`, `submit --result JSON` or `dismiss`";

#[derive(Args)]
pub(super) struct AnswerArgs {
    /// A thread's id, the start of one, or `last`
    id: String,
    /// The request's id if several are open, then the decision, then a reason or the answers
    #[arg(required = true, value_name = "ANSWER")]
    words: Vec<String>,
    /// How long an `allow` holds [default: once]
    #[arg(long, value_parser = PossibleValuesParser::new(Scope::NAMES).map(Scope::from))]
    scope: Option<Scope>,
    /// The reason for `deny` or `dismiss`, which the agent is told
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// A form's values, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Map<String, Value>>(text))]
    values: Option<Map<String, Value>>,
    /// A tool call's result, as JSON
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Value>(text))]
    result: Option<Value>,
}

pub(super) async fn answer(context: &mut Context, args: AnswerArgs) -> Result<()> {
    let wrong = |problem| Stop::usage(problem, USAGE);
    let (request, decision, rest) = args.split().map_err(wrong)?;
    let thread = context.client.thread(&context.client.find_thread(&args.id).await?).await?;
    let open = thread.requests.iter().find(|open| request.is_none_or(|id| open.id.as_str() == id));
    let questions = open.map_or(&[][..], |open| &open.questions);
    let answer = args.build(decision, rest, questions).map_err(wrong)?;
    let verb = match answer.decision {
        Decision::Allow => "Allowed",
        Decision::Deny => "Denied",
        Decision::Dismiss => "Dismissed",
        _ => "Answered",
    };
    let (thread, request) = (thread.id, request.map(RequestId::new));
    let request = context.client.answer(&thread, request.as_ref(), answer.clone()).await?;
    let line = Line::plain(&format!("{verb} request {request} of thread {thread}.")).hanging(0);
    // They may be secret.
    let answer = answer.with_answers(None);
    context.print(&json!({"thread": thread, "request": request, "answer": answer}), &[line])
}

impl AnswerArgs {
    /// The request's id if given, the decision, and the words after it.
    fn split(&self) -> Result<(Option<&str>, Decision, &[String]), &'static str> {
        let is_decision = |word: &String| Decision::NAMES.contains(&word.as_str());
        match self.words.as_slice() {
            [word, rest @ ..] if is_decision(word) => Ok((None, word.as_str().into(), rest)),
            [id, word, rest @ ..] if is_decision(word) => {
                Ok((Some(id), word.as_str().into(), rest))
            }
            _ => Err("an answer is `allow`, `deny`, `submit` or `dismiss`"),
        }
    }

    fn build(
        &self,
        decision: Decision,
        rest: &[String],
        questions: &[Question],
    ) -> Result<Answer, &'static str> {
        if decision != Decision::Allow && self.scope.as_ref().is_some_and(|it| *it != Scope::Once) {
            return Err("only `allow` can hold for more than once");
        }
        let answer =
            Answer::new(decision).with_scope(self.scope.clone()).with_values(self.values.clone());
        let answer = answer.with_result(self.result.clone());
        match (&answer.decision, rest, &self.message) {
            (Decision::Allow | Decision::Submit, [], None) => Ok(answer),
            (Decision::Submit, words, None) => Ok(answer.with_answers(answers(words, questions)?)),
            (Decision::Allow | Decision::Submit, ..) => {
                Err("only `deny` and `dismiss` take a reason")
            }
            (_, [], message) => Ok(answer.with_message(message.clone())),
            (_, words, None) => Ok(answer.with_message(words.join(" "))),
            _ => Err("the reason is given twice"),
        }
    }
}

/// Each word is `QUESTION=ANSWER`, or just the answer to an only question.
fn answers(
    words: &[String],
    questions: &[Question],
) -> Result<BTreeMap<String, Vec<String>>, &'static str> {
    let mut answers = BTreeMap::<_, Vec<_>>::new();
    for word in words {
        let named = word.split_once('=').filter(|(id, _)| questions.iter().any(|it| it.id == *id));
        let (id, text) = match (named, questions) {
            (Some(named), _) => named,
            (None, [only]) => (only.id.as_str(), word.as_str()),
            (None, []) => return Err("no open request has a question"),
            (None, _) => return Err("each answer must name its question"),
        };
        answers.entry(id.to_owned()).or_default().push(text.to_owned());
    }
    Ok(answers)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::super::args::{Cli, Command};
    use super::*;

    fn parse(words: &str, questions: &[&str]) -> Result<String, &'static str> {
        let line = format!("hostler answer last {words}");
        let Command::Answer(args) = Cli::parse_from(line.split(' ')).command else { panic!() };
        let questions: Vec<_> = questions.iter().map(|id| Question::new(*id, "?")).collect();
        let (request, decision, rest) = args.split()?;
        Ok(format!(
            "{}{}",
            request.unwrap_or_default(),
            json!(args.build(decision, rest, &questions)?)
        ))
    }

    #[test]
    fn an_answer_may_name_its_request_and_a_reason() {
        for (words, expected) in [
            ("allow", r#"{"decision":"allow"}"#),
            ("r2 deny not now", r#"r2{"decision":"deny","message":"not now"}"#),
            ("deny allow later", r#"{"decision":"deny","message":"allow later"}"#),
            ("dismiss --message no", r#"{"decision":"dismiss","message":"no"}"#),
        ] {
            assert_eq!(parse(words, &[]).unwrap(), expected);
        }
        for wrong in ["yes", "r2", "allow r2", "deny a --message b", "deny --scope thread"] {
            assert!(parse(wrong, &[]).is_err(), "{wrong}");
        }
    }

    #[test]
    fn only_an_only_question_may_go_unnamed() {
        assert!(parse("submit a=b 1=c", &["1"]).unwrap().contains(r#"{"1":["a=b","c"]}"#));
        assert!(
            parse("submit 2=x 1=y=z", &["1", "2"]).unwrap().contains(r#"{"1":["y=z"],"2":["x"]}"#)
        );
        assert!(parse("submit x", &["1", "2"]).is_err());
    }
}
