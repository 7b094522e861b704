//! The AskUserQuestion tool. Its answers go back as part of its input.

use std::collections::BTreeMap;

use hostler_protocol::{Question, QuestionOption};
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize)]
struct Input {
    questions: Vec<Asked>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asked {
    question: String,
    header: Option<String>,
    #[serde(default)]
    multi_select: bool,
    #[serde(default)]
    options: Vec<QuestionOption>,
}

/// Numbered from 1. The model is told that the user can always give an answer of their own.
pub(super) fn parse(input: &Value) -> serde_json::Result<Vec<Question>> {
    let question = |(asked, number): (Asked, u32)| {
        Question::new(number.to_string(), asked.question)
            .with_header(asked.header)
            .with_options(asked.options)
            .with_multiple(asked.multi_select)
            .with_free_text(true)
    };
    Ok(Input::deserialize(input)?.questions.into_iter().zip(1..).map(question).collect())
}

/// Claude Code knows a question by its text, and takes several answers as one string.
pub(super) fn answered(mut input: Value, answers: &BTreeMap<String, Vec<String>>) -> Value {
    let entry =
        |question: Question| Some((question.text, answers.get(&question.id)?.join(", ").into()));
    let by_text: Map<_, _> = parse(&input).into_iter().flatten().filter_map(entry).collect();
    if let Some(fields) = input.as_object_mut() {
        fields.insert("answers".to_owned(), by_text.into());
    }
    input
}
