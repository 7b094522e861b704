//! What a conversation is made of, and which of it goes into the next request.

use hostler_provider::Image;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const NO_RESULT: &str = "The call was interrupted. It may or may not have taken effect.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Text(String),
    Image(Image),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always JSON.
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ToolResult {
    pub call_id: String,
    pub parts: Vec<Part>,
    pub is_error: bool,
}

/// A completed message of the model's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Answer {
    /// The API's own blocks, items or message, with every opaque field. Empty if they must not be sent.
    pub native: Vec<Value>,
    pub text: String,
    pub calls: Vec<Call>,
}

/// A line of the history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    User(Vec<Part>),
    /// `issuer` names the API, address and model that gave it.
    Model {
        issuer: String,
        answer: Answer,
        context_tokens: Option<u64>,
    },
    Tool(ToolResult),
    /// Stands for all before it.
    Summary(String),
    /// The issuer no longer takes the opaque fields before this.
    NativeRefused,
}

/// Roles alternate, and every call has its result.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Message {
    User { results: Vec<ToolResult>, parts: Vec<Part> },
    Model(Answer),
}

impl Call {
    /// Some models write nothing for a tool that takes nothing.
    pub(crate) fn input(&self) -> serde_json::Result<Map<String, Value>> {
        match self.arguments.trim() {
            "" => Ok(Map::new()),
            text => serde_json::from_str(text),
        }
    }

    /// Servers parse the arguments in a history, and would refuse broken ones for ever.
    pub(crate) fn valid_arguments(&self) -> &str {
        let is_valid = serde_json::from_str::<Map<_, _>>(&self.arguments).is_ok();
        if is_valid { &self.arguments } else { "{}" }
    }
}

pub(crate) fn text_of(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(text.as_str()),
        Part::Image(_) => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

/// Only the answers of `issuer` keep their native form.
pub(crate) fn messages(entries: &[Entry], issuer: Option<&str>) -> Vec<Message> {
    let start = entries.iter().rposition(|it| matches!(it, Entry::Summary(_))).unwrap_or(0);
    let trusted_from = entries.iter().rposition(|it| *it == Entry::NativeRefused).unwrap_or(0);
    let mut messages = Vec::new();
    for (at, entry) in entries.iter().enumerate().skip(start) {
        match entry {
            Entry::User(parts) => add_parts(&mut messages, parts),
            Entry::Summary(text) => add_parts(&mut messages, &[Part::Text(text.clone())]),
            Entry::Model { answer, .. }
                if answer.text.trim().is_empty() && answer.calls.is_empty() => {}
            Entry::Model { issuer: its, answer, .. } => {
                let mut answer = answer.clone();
                let mut results = results_for(&answer.calls, &entries[at + 1..]);
                if issuer != Some(its) || at < trusted_from {
                    answer.native.clear();
                    // Another issuer's ids may repeat, or have a form that this one refuses.
                    for (n, (call, result)) in answer.calls.iter_mut().zip(&mut results).enumerate()
                    {
                        call.id = format!("c{at:05}{n:03}");
                        result.call_id.clone_from(&call.id);
                    }
                }
                messages.push(Message::Model(answer));
                if !results.is_empty() {
                    messages.push(Message::User { results, parts: Vec::new() });
                }
            }
            Entry::Tool(_) | Entry::NativeRefused => {}
        }
    }
    messages
}

pub(crate) fn add_parts(messages: &mut Vec<Message>, new: &[Part]) {
    match messages.last_mut() {
        Some(Message::User { parts, .. }) => parts.extend_from_slice(new),
        _ => messages.push(Message::User { results: Vec::new(), parts: new.to_vec() }),
    }
}

/// In the order of the calls, whichever ended first.
fn results_for(calls: &[Call], later: &[Entry]) -> Vec<ToolResult> {
    let given = later.iter().map_while(|entry| match entry {
        Entry::Tool(result) => Some(result),
        _ => None,
    });
    let result = |call: &Call| {
        given.clone().find(|result| result.call_id == call.id).cloned().unwrap_or_else(|| {
            let parts = vec![Part::Text(NO_RESULT.to_owned())];
            ToolResult { call_id: call.id.clone(), parts, is_error: true }
        })
    };
    calls.iter().map(result).collect()
}

/// The conversation as plain text.
pub(crate) fn transcript(messages: &[Message]) -> String {
    let mut lines = Vec::new();
    for message in messages {
        match message {
            Message::User { results, parts } => {
                lines.extend(results.iter().map(|it| format!("RESULT: {}", text_of(&it.parts))));
                lines.extend((!parts.is_empty()).then(|| format!("USER: {}", text_of(parts))));
            }
            Message::Model(Answer { text, calls, .. }) => {
                lines.extend((!text.is_empty()).then(|| format!("ASSISTANT: {text}")));
                lines.extend(calls.iter().map(|it| format!("CALL: {} {}", it.name, it.arguments)));
            }
        }
    }
    lines.join("\n\n")
}
