//! Checks a person's answer against its request, and makes the agent's reply of it.

use std::collections::BTreeMap;

use hostler_protocol::{Answer, Decision, Question, Request, RequestKind, Scope};
use hostler_provider::{Reply, Secret};
use serde_json::Value;

use super::tools::MAX_TOOL_BYTES;
use crate::error::{Result, mistake};
use crate::schema;

type Answers = BTreeMap<String, Vec<String>>;

pub(super) fn reply_to(request: &Request, answer: &Answer) -> Result<Reply> {
    let (decision, scope) = (&answer.decision, answer.scope.clone().unwrap_or(Scope::Once));
    if !request.choices.iter().any(|it| it.decision == *decision && it.scope == scope) {
        let offered: Vec<_> =
            request.choices.iter().map(|it| format!("{} ({})", it.decision, it.scope)).collect();
        let message =
            format!("request {} cannot be answered with {decision} ({scope})", request.id);
        return Err(mistake(
            "answer_not_offered",
            message,
            format!("it takes: {}", offered.join(", ")),
        ));
    }
    let unfit = |problem: String| {
        let message = format!("the answer does not fit request {}: {problem}", request.id);
        mistake("bad_answer", message, "`hostler show` tells what it asks")
    };
    let refusal = |usual: &str| {
        let reason = answer.message.clone().filter(|message| !message.trim().is_empty());
        Reply::Deny(reason.unwrap_or_else(|| usual.to_owned()))
    };
    let submits = |kind| *decision == Decision::Submit && request.kind == kind;
    if answer.answers.is_some() && !submits(RequestKind::Question) {
        return Err(unfit("only a question that is submitted takes `answers`".to_owned()));
    }
    if answer.values.is_some() && !submits(RequestKind::Form) {
        return Err(unfit("only a form that is submitted takes `values`".to_owned()));
    }
    if answer.result.is_some() && !submits(RequestKind::ToolCall) {
        return Err(unfit("only a tool call that is submitted takes a `result`".to_owned()));
    }
    if answer.result.as_ref().is_some_and(|it| it.to_string().len() > MAX_TOOL_BYTES) {
        return Err(unfit("the `result` is over 1 MiB".to_owned()));
    }
    Ok(match decision {
        Decision::Allow => Reply::Allow,
        Decision::Submit if request.kind == RequestKind::ToolCall => Reply::Allow,
        Decision::Deny if request.kind == RequestKind::ToolCall => refusal("The tool failed."),
        Decision::Submit if request.kind == RequestKind::Form => {
            let values = answer.values.clone().unwrap_or_default();
            let check = |schema| schema::validate(schema, &Value::Object(values.clone()));
            request.schema.as_ref().map_or(Ok(()), check).map_err(unfit)?;
            Reply::Values(values)
        }
        Decision::Submit => {
            let answers = answer.answers.clone().unwrap_or_default();
            check_answers(&request.questions, &answers).map_err(unfit)?;
            Reply::Answers(answers)
        }
        Decision::Dismiss => refusal("The user chose not to answer."),
        _ => refusal("The user denied this."),
    })
}

/// No problem quotes an answer, which may be secret.
fn check_answers(questions: &[Question], answers: &Answers) -> Result<(), String> {
    if answers.keys().any(|id| !questions.iter().any(|question| question.id == *id)) {
        let ids: Vec<_> = questions.iter().map(|question| question.id.as_str()).collect();
        return Err(format!("its questions are: {}", ids.join(", ")));
    }
    for Question { id, options, multiple, free_text, .. } in questions {
        let given = answers.get(id).map_or(&[][..], Vec::as_slice);
        let labels: Vec<_> = options.iter().map(|option| option.label.as_str()).collect();
        if given.is_empty() || given.iter().any(|text| text.trim().is_empty()) {
            return Err(format!("question `{id}` has no answer"));
        }
        if given.len() > 1 && !multiple {
            return Err(format!("question `{id}` takes one answer"));
        }
        if !free_text && given.iter().any(|text| !labels.contains(&text.as_str())) {
            return Err(format!("question `{id}` takes only: {}", labels.join(", ")));
        }
    }
    Ok(())
}

/// Leaves in `answer` what may be logged.
pub(super) fn take_secrets(request: &Request, answer: &mut Answer) -> Vec<Secret> {
    let secret = request.questions.iter().filter(|question| question.secret);
    let taken = secret.filter_map(|question| answer.answers.as_mut()?.remove(&question.id));
    taken.flatten().map(Secret::new).collect()
}
