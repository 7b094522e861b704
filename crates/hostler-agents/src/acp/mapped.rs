//! A vendor's own methods that a row maps to questions and plans.

use std::collections::BTreeMap;

use hostler_protocol::{Question, QuestionOption};
use hostler_provider::{NotUnderstood, Reply};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::row::pick::{Pointer, first, text};
use crate::row::{check_names, fill_json, mentions, merge};

/// Of one question.
const ANSWER_NAMES: [&str; 4] = ["id", "text", "choice", "choices"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct QuestionForm {
    /// The questions in the params, which without this are one. The next five point into a question.
    each: Option<Pointer>,
    text: Pointer,
    id: Option<Pointer>,
    header: Option<Pointer>,
    multiple: Option<Pointer>,
    options: Option<Pointer>,
    /// These three point into an option.
    label: Option<Pointer>,
    value: Option<Pointer>,
    description: Option<Pointer>,
    #[serde(default)]
    free_text: bool,
    answer: Option<Value>,
    answered: Value,
    denied: Option<Value>,
    cancelled: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PlanForm {
    text: Option<Pointer>,
    title: Option<Pointer>,
    approved: Value,
    denied: Option<Value>,
    cancelled: Value,
}

/// The results of a request that gets no yes.
struct Refusals {
    denied: Option<Value>,
    cancelled: Value,
}

pub(super) struct Questions {
    asked: Vec<Asked>,
    answer: Value,
    answered: Value,
    refusals: Refusals,
}

struct Asked {
    question: Question,
    /// The agent's own.
    id: Value,
    /// What the agent calls each label.
    values: BTreeMap<String, Value>,
}

pub(super) struct Plan {
    pub(super) title: Option<String>,
    pub(super) text: Option<String>,
    approved: Value,
    refusals: Refusals,
}

impl QuestionForm {
    pub(super) fn check(&self) -> Result<(), String> {
        self.answer.iter().try_for_each(|answer| check_names(answer, &ANSWER_NAMES))?;
        match (&self.each, &self.answer) {
            (Some(_), Some(_)) => check_names(&self.answered, &["answers", "merged_answers"])?,
            (None, None) => check_names(&self.answered, &ANSWER_NAMES)?,
            _ => return Err("`each` and `answer` go together".to_owned()),
        }
        check_refusals(self.denied.as_ref(), &self.cancelled)
    }

    pub(super) fn read(&self, params: &Value) -> Result<Questions, NotUnderstood> {
        let all = self.each.as_ref().map_or(vec![params], |each| elements(each, params));
        let asked = all.into_iter().zip(1..).map(|(json, number)| self.read_one(json, number));
        let asked = asked.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty());
        let (answer, answered) = match &self.answer {
            Some(answer) => (answer.clone(), self.answered.clone()),
            None => (self.answered.clone(), "{merged_answers}".into()),
        };
        let refusals = Refusals { denied: self.denied.clone(), cancelled: self.cancelled.clone() };
        Ok(Questions { asked: asked.ok_or(NotUnderstood)?, answer, answered, refusals })
    }

    fn read_one(&self, json: &Value, number: usize) -> Option<Asked> {
        let (mut options, mut values) = (Vec::new(), BTreeMap::new());
        for option in self.options.iter().flat_map(|options| elements(options, json)) {
            let label = match &self.label {
                Some(label) => label.text(option)?,
                None => option.as_str()?.to_owned(),
            };
            values.extend(first(&self.value, option).map(|value| (label.clone(), value.clone())));
            let description = text(&self.description, option);
            options.push(QuestionOption::new(label).with_description(description));
        }
        let question = Question::new(number.to_string(), self.text.text(json)?)
            .with_header(text(&self.header, json))
            .with_multiple(first(&self.multiple, json) == Some(&Value::Bool(true)))
            .with_free_text(self.free_text || options.is_empty())
            .with_options(options);
        Some(Asked { question, id: first(&self.id, json).cloned().unwrap_or_default(), values })
    }
}

impl PlanForm {
    pub(super) fn check(&self) -> Result<(), String> {
        check_names(&self.approved, &[])?;
        check_refusals(self.denied.as_ref(), &self.cancelled)
    }

    pub(super) fn read(&self, params: &Value) -> Plan {
        let refusals = Refusals { denied: self.denied.clone(), cancelled: self.cancelled.clone() };
        let (title, text) = (text(&self.title, params), text(&self.text, params));
        Plan { title, text, approved: self.approved.clone(), refusals }
    }
}

impl Questions {
    pub(super) fn describe(&self) -> Vec<Question> {
        self.asked.iter().map(|asked| asked.question.clone()).collect()
    }

    pub(super) fn answer(&self, reply: &Reply) -> Value {
        let given = match reply {
            Reply::Answers(given) => given,
            Reply::Deny(why) | Reply::Unanswered(why) => return self.refusals.deny(why),
            _ => return self.refusals.cancelled.clone(),
        };
        let answer = |Asked { question, id, values }: &Asked| {
            let value = |label: &String| values.get(label).cloned().unwrap_or(json!(label));
            let choices: Vec<_> = given.get(&question.id)?.iter().map(value).collect();
            let names = json!({"id": id, "text": question.text, "choice": choices.first(), "choices": choices});
            Some(fill_json(&self.answer, &names))
        };
        let answers: Vec<_> = self.asked.iter().filter_map(answer).collect();
        let mut merged = json!({});
        answers.iter().for_each(|answer| merge(&mut merged, answer.clone()));
        fill_json(&self.answered, &json!({"answers": answers, "merged_answers": merged}))
    }
}

impl Plan {
    pub(super) fn answer(&self, reply: &Reply) -> Value {
        match reply {
            Reply::Allow => self.approved.clone(),
            Reply::Deny(remark) => self.refusals.deny(remark),
            _ => self.refusals.cancelled.clone(),
        }
    }

    /// Whether a rejection tells the agent why.
    pub(super) fn carries_reason(&self) -> bool {
        self.refusals.denied.as_ref().is_some_and(|it| mentions(it, "reason"))
    }
}

impl Refusals {
    fn deny(&self, reason: &str) -> Value {
        fill_json(self.denied.as_ref().unwrap_or(&self.cancelled), &json!({"reason": reason}))
    }
}

fn check_refusals(denied: Option<&Value>, cancelled: &Value) -> Result<(), String> {
    denied.iter().try_for_each(|denied| check_names(denied, &["reason"]))?;
    check_names(cancelled, &[])
}

fn elements<'a>(array: &Pointer, json: &'a Value) -> Vec<&'a Value> {
    array.first(json).and_then(Value::as_array).into_iter().flatten().collect()
}
