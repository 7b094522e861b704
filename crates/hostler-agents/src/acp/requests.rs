//! Questions, plans and forms, in each of the shapes that a row can name or describe.

use std::collections::BTreeMap;

use hostler_protocol::{ItemFields, ItemKind, Question, QuestionOption};
use hostler_provider::rpc::Payload;
use hostler_provider::{Ask, ItemReport, NotUnderstood, Output, Reply};
use serde::Deserialize;
use serde_json::{Value, json};

use super::asks::Sequel;
use super::mapped;
use super::row::{Row, Shape};

pub(super) enum Request {
    CursorQuestions(Questions),
    GrokQuestions(Questions),
    CursorPlan(Plan),
    GrokPlan(Plan),
    MappedQuestions(mapped::Questions),
    MappedPlan(mapped::Plan),
    /// With the name of the answer's field that says how it went.
    Form(Form, &'static str),
}

#[derive(Deserialize)]
pub(super) struct Questions {
    title: Option<String>,
    questions: Vec<OneQuestion>,
}

#[derive(Deserialize)]
struct OneQuestion {
    id: Option<String>,
    #[serde(alias = "prompt")]
    question: String,
    #[serde(default)]
    options: Vec<Choice>,
    #[serde(rename = "multiSelect", alias = "allowMultiple")]
    multiple: Option<bool>,
}

#[derive(Deserialize)]
struct Choice {
    id: Option<String>,
    label: String,
    description: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Plan {
    name: Option<String>,
    #[serde(alias = "planContent")]
    plan: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Form {
    message: String,
    /// Absent from a request to open a URL, which is refused.
    requested_schema: Value,
}

impl Request {
    pub(super) fn read(shape: Shape, params: Payload<'_>) -> Result<Self, NotUnderstood> {
        Ok(match shape {
            Shape::CursorQuestion => Self::CursorQuestions(params.parse()?),
            Shape::GrokQuestion => Self::GrokQuestions(params.parse()?),
            Shape::CursorPlan => Self::CursorPlan(params.parse()?),
            Shape::GrokPlan => Self::GrokPlan(params.parse()?),
            Shape::GrokForm => Self::Form(params.parse()?, "outcome"),
            Shape::Form => Self::Form(params.parse()?, "action"),
            Shape::CursorTodos | Shape::Ignored => return Err(NotUnderstood),
        })
    }

    /// `None` unless the row's `questions` or `plans` has the method.
    pub(super) fn read_mapped(
        row: &Row,
        method: &str,
        params: Payload<'_>,
    ) -> Option<Result<Self, NotUnderstood>> {
        if let Some(form) = row.questions.get(method) {
            return Some(params.parse().and_then(|it| form.read(&it)).map(Self::MappedQuestions));
        }
        let form = row.plans.get(method)?;
        Some(params.parse().map(|it| Self::MappedPlan(form.read(&it))))
    }

    pub(super) fn report(&self, key: String, last_message: &str, out: &mut Output) {
        let ask = match self {
            Self::CursorQuestions(all) => Ask::question(key, all.describe(false)),
            Self::GrokQuestions(all) => Ask::question(key, all.describe(true)),
            Self::MappedQuestions(all) => Ask::question(key, all.describe()),
            Self::CursorPlan(Plan { name, plan })
            | Self::GrokPlan(Plan { name, plan })
            | Self::MappedPlan(mapped::Plan { title: name, text: plan, .. }) => {
                let (item, text) = (plan_item(&key), plan.as_deref().unwrap_or(last_message));
                let report = ItemReport::new(&item, ItemKind::Plan).with_title(name.clone());
                out.report(report.with_fields(ItemFields::default().with_text(text.to_owned())));
                Ask::plan(key, item)
            }
            Self::Form(form, _) => Ask::form(key, &form.message, form.requested_schema.clone()),
        };
        out.report(ask);
    }

    pub(super) fn is_plan(&self) -> bool {
        matches!(self, Self::CursorPlan(_) | Self::GrokPlan(_) | Self::MappedPlan(_))
    }

    pub(super) fn answer(&self, reply: &Reply) -> Value {
        let cursor = |outcome: Value| json!({"outcome": outcome});
        match (self, reply) {
            (Self::MappedQuestions(all), _) => all.answer(reply),
            (Self::MappedPlan(plan), _) => plan.answer(reply),
            (Self::CursorQuestions(all), Reply::Answers(answers)) => {
                let answer = |(question, labels): (&OneQuestion, &Vec<String>)| {
                    let chosen = question.options.iter().filter(|it| labels.contains(&it.label));
                    let ids: Vec<_> = chosen.map(|choice| &choice.id).collect();
                    json!({"questionId": question.id, "selectedOptionIds": ids})
                };
                let answers: Vec<_> = all.paired(answers).map(answer).collect();
                cursor(json!({"outcome": "answered", "answers": answers}))
            }
            (Self::CursorQuestions(_), Reply::Deny(reason) | Reply::Unanswered(reason)) => {
                cursor(json!({"outcome": "skipped", "reason": reason}))
            }
            (Self::CursorPlan(_), Reply::Allow) => cursor(json!({"outcome": "accepted"})),
            (Self::CursorPlan(_), Reply::Deny(reason)) => {
                cursor(json!({"outcome": "rejected", "reason": reason}))
            }
            (Self::CursorQuestions(_) | Self::CursorPlan(_), _) => {
                cursor(json!({"outcome": "cancelled"}))
            }
            (Self::GrokQuestions(all), Reply::Answers(answers)) => {
                let answers: BTreeMap<_, _> =
                    all.paired(answers).map(|(it, labels)| (&it.question, labels)).collect();
                json!({"outcome": "accepted", "answers": answers})
            }
            (Self::GrokPlan(_), Reply::Allow) => json!({"outcome": "approved"}),
            (Self::GrokPlan(_), Reply::Deny(remark)) => {
                json!({"outcome": "cancelled", "feedback": remark})
            }
            (Self::GrokQuestions(_) | Self::GrokPlan(_), _) => json!({"outcome": "cancelled"}),
            (Self::Form(_, field), Reply::Values(values)) => {
                json!({*field: "accept", "content": values})
            }
            (Self::Form(_, field), Reply::Deny(_)) => json!({*field: "decline"}),
            (Self::Form(_, field), _) => json!({*field: "cancel"}),
        }
    }

    pub(super) fn sequel(&self, reply: &Reply) -> Option<Sequel> {
        match (self, reply) {
            (_, Reply::Unanswered(_)) if self.is_plan() => Some(Sequel::Stop),
            // Grok 1.0.41 drops the feedback on a plan that has no file.
            (Self::GrokPlan(Plan { plan: None, .. }), Reply::Deny(remark)) => {
                Some(Sequel::Remark(remark.clone()))
            }
            (Self::MappedPlan(plan), Reply::Deny(remark)) if !plan.carries_reason() => {
                Some(Sequel::Remark(remark.clone()))
            }
            _ => None,
        }
    }
}

pub(super) fn plan_item(key: &str) -> String {
    format!("plan-{key}")
}

impl Questions {
    fn describe(&self, takes_free_text: bool) -> Vec<Question> {
        let option =
            |it: &Choice| QuestionOption::new(&it.label).with_description(it.description.clone());
        let describe = |(index, it): (usize, &OneQuestion)| {
            Question::new((index + 1).to_string(), &it.question)
                .with_header(self.title.clone())
                .with_options(it.options.iter().map(option).collect::<Vec<_>>())
                .with_multiple(it.multiple == Some(true))
                .with_free_text(takes_free_text)
        };
        self.questions.iter().enumerate().map(describe).collect()
    }

    fn paired<'a>(
        &'a self,
        answers: &'a BTreeMap<String, Vec<String>>,
    ) -> impl Iterator<Item = (&'a OneQuestion, &'a Vec<String>)> {
        let numbered = self.questions.iter().zip(1_usize..);
        numbered
            .filter_map(|(question, number)| Some((question, answers.get(&number.to_string())?)))
    }
}
