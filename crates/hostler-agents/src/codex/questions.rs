//! The model's questions. One kind is a request that it waits on. The other comes in a message while it works on,
//! and the answer is a message of the user's.

use std::collections::BTreeMap;

use hostler_protocol::{Question, QuestionOption};
use hostler_provider::rpc::Id;
use hostler_provider::{Ask, Output, Prompt, Reply, TurnEnd};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::asks::{MAX_WAITING, Shape};
use super::session::{Call, Session};

type Answers = BTreeMap<String, Vec<String>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct QuestionRequest {
    thread_id: String,
    questions: Vec<Requested>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Requested {
    id: String,
    header: Option<String>,
    question: String,
    options: Option<Vec<QuestionOption>>,
    #[serde(default)]
    is_other: bool,
    #[serde(default)]
    is_secret: bool,
}

/// A question in a message.
#[derive(Debug, Deserialize)]
pub(super) struct Passing {
    title: String,
    options: Option<Vec<String>>,
}

/// The ids of hostler's questions.
fn numbers() -> impl Iterator<Item = String> {
    (1_usize..).map(|number| number.to_string())
}

/// The response to a request whose questions have these ids.
pub(super) fn response(ids: &[String], mut answers: Answers) -> Value {
    let answer = |(id, number): (&String, String)| {
        Some((id.clone(), json!({"answers": answers.remove(&number)?})))
    };
    json!({"answers": ids.iter().zip(numbers()).filter_map(answer).collect::<Map<_, _>>()})
}

impl Session {
    pub(super) fn on_questions(&mut self, id: &Id, request: QuestionRequest, out: &mut Output) {
        let ids = request.questions.iter().map(|it| it.id.clone()).collect();
        let question = |(asked, number): (Requested, String)| {
            let options = asked.options.unwrap_or_default();
            Question::new(number, asked.question)
                .with_header(asked.header.filter(|header| !header.is_empty()))
                .with_free_text(asked.is_other || options.is_empty())
                .with_options(options)
                .with_secret(asked.is_secret)
        };
        let questions = request.questions.into_iter().zip(numbers()).map(question).collect();
        let ask = Ask::question(id.to_string(), questions);
        self.ask(ask, id, request.thread_id, Shape::Questions(ids), out);
    }

    /// hostler's turn stays open until they are answered, even if Codex's ends.
    pub(super) fn on_passing_questions(&mut self, asked: Vec<Passing>, out: &mut Output) {
        let Some(turn) = self.turn.as_mut().filter(|turn| !turn.is_stopping()) else { return };
        if asked.is_empty() || turn.open_questions.len() >= MAX_WAITING {
            return;
        }
        let question = |(asked, number): (&Passing, String)| {
            let options: Vec<_> = asked.options.iter().flatten().map(QuestionOption::new).collect();
            Question::new(number, &asked.title).with_options(options).with_free_text(true)
        };
        let key = self.keys.next();
        out.report(Ask::question(&key, asked.iter().zip(numbers()).map(question).collect()));
        turn.open_questions.insert(key, asked);
    }

    pub(super) fn on_passing_reply(&mut self, key: &str, reply: Reply, out: &mut Output) {
        let (Some(root), Some(turn)) = (&self.root, &mut self.turn) else { return };
        let Some(asked) = turn.open_questions.remove(key) else { return };
        match reply {
            Reply::Answers(answers) => {
                let answer = |(asked, number): (&Passing, String)| {
                    Some(format!("> {}\n\n{}", asked.title, answers.get(&number)?.join(", ")))
                };
                let answers: Vec<_> = asked.iter().zip(numbers()).filter_map(answer).collect();
                turn.steers.add(Prompt::new(key, answers.join("\n\n")), false);
            }
            Reply::Deny(reason) | Reply::Unanswered(reason) => {
                let note = Shape::Questions(Vec::new()).note(&reason);
                self.inject(Call::Unwatched, &root.thread.id.clone(), &[("developer", &note)], out);
            }
            _ => self.stop(TurnEnd::Cancelled, out),
        }
    }
}
