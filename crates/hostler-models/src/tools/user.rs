//! The tools that speak to the user: questions, a plan, and a list of to-dos.

use hostler_protocol::{ItemFields, ItemKind, Mode, Question, QuestionOption, Todo, TodoStatus};
use hostler_provider::{Ask, Reply};
use serde::Deserialize;
use serde_json::json;

use super::{Outcome, Output, Refusal, Use, spec};
use crate::api::ToolSpec;

pub(super) const ASK: &str = "ask_user";
pub(super) const PLAN: &str = "propose_plan";
pub(super) const TODOS: &str = "set_todos";

pub(super) fn specs(mode: &Mode) -> Vec<ToolSpec> {
    let text = json!({"type": "string"});
    let todo = json!({
        "type": "object",
        "properties": {"text": text, "status": {"type": "string", "enum": TodoStatus::NAMES}},
        "required": ["text", "status"],
    });
    let mut specs = vec![
        spec(
            ASK,
            "Asks the user a question, when you cannot go on without the answer.",
            json!({"question": text, "options": {"type": "array", "items": text}}),
            &["question"],
        ),
        spec(
            TODOS,
            "Shows the user your whole list of to-dos, during a task with many steps.",
            json!({"todos": {"type": "array", "items": todo}}),
            &["todos"],
        ),
    ];
    let description = "Gives the user your plan to approve, as Markdown.";
    specs.extend(
        (*mode == Mode::Plan).then(|| spec(PLAN, description, json!({"plan": text}), &["plan"])),
    );
    specs
}

#[derive(Deserialize)]
struct Asking {
    question: String,
    options: Option<Vec<String>>,
}

pub(super) async fn ask(call: Use<'_>) -> Outcome {
    let Asking { question, options } = call.arguments()?;
    call.show_as(ASK).await;
    let options: Vec<_> = options.into_iter().flatten().map(QuestionOption::new).collect();
    let question = Question::new("1", question).with_options(options).with_free_text(true);
    let host = &call.tools.host;
    match host.ask(Ask::question(host.new_key(), vec![question]).with_item(call.key.clone())).await
    {
        Reply::Answers(answers) => {
            Ok(answers.into_values().flatten().collect::<Vec<_>>().join("\n").into())
        }
        other => Err(other.into()),
    }
}

#[derive(Deserialize)]
struct Proposal {
    plan: String,
}

pub(super) async fn plan(call: Use<'_>) -> Outcome {
    let Proposal { plan } = call.arguments()?;
    call.show(ItemKind::Plan, ItemFields::default().with_text(plan)).await;
    let host = &call.tools.host;
    match host.ask(Ask::plan(host.new_key(), &call.key)).await {
        Reply::Allow => Ok(Output::only_for_model("The user approved the plan. Carry it out now.")),
        Reply::Unanswered(_) => Ok(Output {
            ends_turn: true,
            ..Output::only_for_model("The plan is not approved yet.")
        }),
        Reply::Deny(words) => Err(Refusal(format!("The plan was rejected: {words}"))),
        other => Err(other.into()),
    }
}

#[derive(Deserialize)]
struct List {
    todos: Vec<Todo>,
}

pub(super) async fn todos(call: Use<'_>) -> Outcome {
    let List { todos } = call.arguments()?;
    if todos.iter().any(|todo| matches!(todo.status, TodoStatus::Other(_))) {
        return Err(Refusal(format!("A `status` is one of {}.", TodoStatus::NAMES.join(", "))));
    }
    call.show(ItemKind::Todos, ItemFields::default().with_todos(todos)).await;
    Ok(Output::only_for_model("Noted."))
}
