//! A request as a call to the editor, and the editor's response as an answer.

use std::collections::BTreeMap;

use hostler_protocol::{
    ActionKind, Answer, Choice, Decision, Question, Request, RequestKind, Scope, ThreadId,
};
use serde_json::{Map, Value, json};

use super::incoming::{ElicitationResponse, PermissionOutcome, PermissionResponse};
use super::narrator::{Narrator, is_tool_call};
use super::outgoing::{
    FormRequest, Location, PermissionOption, PermissionRequest, ToolCall, ToolKind, ToolStatus,
};
use super::tool_call;

const ACTOR: &str = "acp";

/// How a request is put to the user.
pub(super) enum Way {
    Call {
        method: &'static str,
        params: Value,
    },
    /// The editor has no way to ask it.
    Impossible,
    /// It is left open, for a terminal or the thread's caller.
    Elsewhere,
}

pub(super) fn way(
    session: &ThreadId,
    request: &Request,
    narrator: &Narrator,
    shows_forms: bool,
) -> Way {
    let session_id = session.clone();
    let requested_schema = match request.kind {
        RequestKind::Approval | RequestKind::Plan => {
            let options = request.choices.iter().map(permission_option).collect();
            let params =
                PermissionRequest { session_id, tool_call: subject(request, narrator), options };
            return Way::Call { method: "session/request_permission", params: json!(params) };
        }
        // An editor's form shows what is typed.
        RequestKind::Question if request.questions.iter().any(|it| it.secret) => {
            return Way::Elsewhere;
        }
        RequestKind::Question => questions_schema(&request.questions),
        RequestKind::Form => request.schema.clone().unwrap_or_else(|| json!({"type": "object"})),
        _ => return Way::Elsewhere,
    };
    let params = FormRequest { session_id, message: request.title.clone(), requested_schema };
    match shows_forms {
        true => Way::Call { method: "elicitation/create", params: json!(params) },
        false => Way::Impossible,
    }
}

/// `None` unless the user chose something: the call was cancelled, or failed.
pub(super) fn answer(request: &Request, response: Value) -> Option<Answer> {
    let answer = if is_permission(request) {
        let PermissionResponse { outcome } = serde_json::from_value(response).ok()?;
        let PermissionOutcome::Selected { option_id: chosen } = outcome else { return None };
        let choice = request.choices.iter().find(|choice| option_id(choice) == chosen)?;
        Answer::new(choice.decision.clone()).with_scope(choice.scope.clone())
    } else {
        match serde_json::from_value(response).ok()? {
            ElicitationResponse::Accept { content } if request.kind == RequestKind::Form => {
                Answer::new(Decision::Submit).with_values(content)
            }
            ElicitationResponse::Accept { content } => Answer::new(Decision::Submit)
                .with_answers(answers(&request.questions, &content.unwrap_or_default())),
            ElicitationResponse::Decline => Answer::new(Decision::Dismiss),
            ElicitationResponse::Cancel => return None,
        }
    };
    Some(answer.with_actor(ACTOR.to_owned()))
}

/// `reason` is for the agent.
pub(super) fn refusal(request: &Request, reason: &str) -> Answer {
    let decision = if is_permission(request) { Decision::Deny } else { Decision::Dismiss };
    Answer::new(decision).with_message(reason.to_owned()).with_actor(ACTOR.to_owned())
}

pub(super) fn is_permission(request: &Request) -> bool {
    matches!(request.kind, RequestKind::Approval | RequestKind::Plan)
}

fn option_id(choice: &Choice) -> String {
    format!("{}-{}", choice.decision, choice.scope)
}

fn permission_option(choice: &Choice) -> PermissionOption {
    let kind = match (&choice.decision, &choice.scope) {
        (Decision::Allow, Scope::Once) => "allow_once",
        (Decision::Allow, _) => "allow_always",
        _ => "reject_once",
    };
    PermissionOption { option_id: option_id(choice), name: choice.label.clone(), kind }
}

/// The call that waits, or a stand-in if the request has no such item.
pub(super) fn subject(request: &Request, narrator: &Narrator) -> ToolCall {
    let item = request.item_id.as_ref().and_then(|id| narrator.open_item(id));
    let mut call = match item.filter(|item| is_tool_call(item)) {
        Some(item) => tool_call::of_item(item, narrator.cwd()),
        None => ToolCall { tool_call_id: request.id.to_string(), ..ToolCall::default() },
    };
    // What is shown must be what would be allowed, whatever the agent calls it.
    (call.title, call.status) = (Some(request.title.clone()), Some(ToolStatus::Pending));
    call.kind = Some(match request.action.as_ref().map(|action| &action.kind) {
        None => ToolKind::SwitchMode,
        Some(ActionKind::Command) => ToolKind::Execute,
        Some(ActionKind::Edit) => ToolKind::Edit,
        Some(ActionKind::Read) => ToolKind::Read,
        Some(ActionKind::Search) => ToolKind::Search,
        Some(_) => ToolKind::Other,
    });
    if let Some(action) = &request.action {
        let locate = |path: &String| Location { path: tool_call::absolute(narrator.cwd(), path) };
        call.locations = Some(action.paths.iter().map(locate).collect());
        call.raw_input =
            action.command.as_ref().map(|it| json!({"command": it})).or(call.raw_input);
    }
    // Editors make a title one line, and render it as Markdown.
    let command = request.action.as_ref().and_then(|action| action.command.as_ref());
    for text in command.into_iter().chain(&request.reason) {
        call.content.get_or_insert_default().push(tool_call::verbatim(text));
    }
    call
}

/// A form has no field that offers choices and also takes free text, so such a question gets two.
fn questions_schema(questions: &[Question]) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (index, question) in questions.iter().enumerate() {
        let options = question.options.iter();
        let options: Vec<_> = options
            .map(|it| json!({"const": it.label, "title": it.label, "description": it.description}))
            .collect();
        let [chosen, typed] = field_names(index);
        let title = &question.text;
        let field = match (options.is_empty(), question.multiple) {
            (true, _) => json!({"type": "string", "title": title}),
            (_, false) => json!({"type": "string", "title": title, "oneOf": options}),
            (_, true) => json!({"type": "array", "title": title, "items": {"anyOf": options}}),
        };
        properties.insert(chosen.clone(), field);
        if question.free_text && !options.is_empty() {
            properties.insert(typed, json!({"type": "string", "title": "Or your own answer"}));
        } else {
            required.push(chosen);
        }
    }
    json!({"type": "object", "properties": properties, "required": required})
}

fn field_names(index: usize) -> [String; 2] {
    [format!("q{}", index + 1), format!("q{}_other", index + 1)]
}

fn answers(questions: &[Question], values: &Map<String, Value>) -> BTreeMap<String, Vec<String>> {
    let answer = |(index, question): (usize, &Question)| {
        let given = field_names(index).into_iter().filter_map(|name| values.get(&name));
        let given =
            given.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        let texts = given.filter_map(Value::as_str).filter(|text| !text.trim().is_empty());
        let mut texts: Vec<_> = texts.map(str::to_owned).collect();
        if !question.multiple {
            // Own words win over a choice.
            texts = Vec::from_iter(texts.pop());
        }
        (question.id.clone(), texts)
    };
    questions.iter().enumerate().map(answer).collect()
}
