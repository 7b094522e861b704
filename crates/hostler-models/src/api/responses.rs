//! OpenAI Responses, without state on the server.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Assembly, Body, Delta, Reply, Request, Stop, data_url, fields, usage, view};
use crate::conversation::{Answer, Call, Message, Part, ToolResult, text_of};

pub(super) fn write(request: &Request) -> Body {
    // Left out, `strict` is on, and makes every optional argument required.
    let tools = request.tools.iter().map(|tool| {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.schema,
            "strict": false,
        })
    });
    fields(json!({
        "model": request.model,
        "instructions": request.system,
        "input": request.messages.iter().flat_map(items).collect::<Value>(),
        "tools": tools.collect::<Value>(),
        "store": false,
        "stream": request.stream,
    }))
}

fn items(message: &Message) -> Vec<Value> {
    match message {
        Message::User { results, parts } => {
            let said = (!parts.is_empty())
                .then(|| json!({"type": "message", "role": "user", "content": content(parts)}));
            results.iter().map(result).chain(said).collect()
        }
        Message::Model(Answer { native, .. }) if !native.is_empty() => native.clone(),
        Message::Model(Answer { text, calls, .. }) => {
            // llama.cpp 9222 refuses the short form, with a string as `content`.
            let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
            let said = (!text.is_empty())
                .then(|| json!({"type": "message", "role": "assistant", "content": content}));
            let calls = calls.iter().map(|call| {
                json!({
                    "type": "function_call",
                    "call_id": call.id,
                    "name": call.name,
                    "arguments": call.valid_arguments(),
                })
            });
            said.into_iter().chain(calls).collect()
        }
    }
}

fn content(parts: &[Part]) -> Value {
    let part = |part: &Part| match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Image(image) => {
            json!({"type": "input_image", "image_url": data_url(image), "detail": "auto"})
        }
    };
    parts.iter().map(part).collect()
}

fn result(ToolResult { call_id, parts, .. }: &ToolResult) -> Value {
    let has_image = parts.iter().any(|part| matches!(part, Part::Image(_)));
    let output = if has_image { content(parts) } else { text_of(parts).into() };
    json!({"type": "function_call_output", "call_id": call_id, "output": output})
}

#[derive(Deserialize)]
struct Whole {
    output: Vec<Body>,
    status: Option<String>,
    incomplete_details: Option<Incomplete>,
    usage: Option<Value>,
}

#[derive(Deserialize)]
struct Incomplete {
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    Message {
        content: Vec<Words>,
    },
    Reasoning {
        summary: Option<Vec<Words>>,
        content: Option<Vec<Words>>,
        encrypted_content: Option<String>,
    },
    FunctionCall {
        call_id: String,
        name: String,
        #[serde(default)]
        arguments: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Words {
    text: Option<String>,
    refusal: Option<String>,
}

fn texts(parts: Vec<Words>) -> impl Iterator<Item = String> {
    parts.into_iter().filter_map(|part| part.text.or(part.refusal)).filter(|it| !it.is_empty())
}

pub(super) fn read(whole: Value) -> serde_json::Result<Reply> {
    let Whole { output, status, incomplete_details, usage: figures } =
        serde_json::from_value(whole)?;
    let (mut said, mut thought, mut calls, mut native) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut lacks_reasoning = false;
    for mut item in output {
        let kind = Item::deserialize(&item)?;
        // An id ties an item to the reasoning before it, and is refused without that.
        if lacks_reasoning && !matches!(kind, Item::Reasoning { .. }) {
            item.shift_remove("id");
        }
        match kind {
            Item::Message { content } => said.push(texts(content).collect::<String>()),
            Item::Reasoning { summary, content, encrypted_content } => {
                let plain: Vec<_> = texts(content.unwrap_or_default()).collect();
                // What is left is a reference to something that the server did not store.
                lacks_reasoning =
                    plain.is_empty() && encrypted_content.is_none_or(|it| it.is_empty());
                let summary = summary.filter(|_| plain.is_empty()).unwrap_or_default();
                thought.extend(plain.into_iter().chain(texts(summary)));
                if lacks_reasoning {
                    continue;
                }
            }
            Item::FunctionCall { call_id, name, arguments } => {
                let call = Call { id: call_id, name, arguments };
                item.insert("arguments".to_owned(), call.valid_arguments().into());
                calls.push(call);
            }
            Item::Other => {}
        }
        native.push(item.into());
    }
    said.retain(|text| !text.is_empty());
    let stop = match (status.as_deref(), incomplete_details.and_then(|it| it.reason).as_deref()) {
        (_, Some("content_filter")) => Stop::Refused,
        (Some("incomplete"), _) => Stop::Limit,
        (None | Some("completed"), _) => Stop::Done,
        (Some(other), _) => return Err(serde::de::Error::custom(format!("it is `{other}`"))),
    };
    Ok(Reply {
        answer: Answer { native, text: said.join("\n\n"), calls },
        reasoning: thought.join("\n\n"),
        stop,
        usage: usage(figures, "input_tokens", "output_tokens"),
    })
}

/// No event's index or id is read, since llama.cpp 9222 leaves them out.
#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "response.output_text.delta", alias = "response.refusal.delta")]
    Text { delta: String },
    #[serde(rename = "response.reasoning_summary_text.delta")]
    #[serde(alias = "response.reasoning_text.delta")]
    Reasoning { delta: String },
    #[serde(rename = "response.reasoning_summary_part.added")]
    ReasoningPart,
    #[serde(rename = "response.output_item.done")]
    ItemDone { item: Value },
    #[serde(rename = "response.completed", alias = "response.incomplete")]
    End { response: Body },
    #[serde(other)]
    Other,
}

#[derive(Default)]
pub(super) struct Events {
    items: Vec<Value>,
    has_reasoned: bool,
    response: Option<Body>,
}

impl Assembly for Events {
    fn add(&mut self, event: &Value, deltas: &mut Vec<Delta>) -> serde_json::Result<()> {
        match view(event)? {
            Event::Text { delta } => deltas.push(Delta::Text(delta)),
            Event::Reasoning { delta } => {
                self.has_reasoned = true;
                deltas.push(Delta::Reasoning(delta));
            }
            Event::ReasoningPart if self.has_reasoned => {
                deltas.push(Delta::Reasoning("\n\n".to_owned()));
            }
            Event::ItemDone { item } => self.items.push(item),
            Event::End { response } => self.response = Some(response),
            Event::ReasoningPart | Event::Other => {}
        }
        Ok(())
    }

    fn is_over(&self) -> bool {
        self.response.is_some()
    }

    /// The items' own events are sure to have the encrypted reasoning, but some servers send none.
    fn whole(self: Box<Self>) -> Option<Value> {
        let mut response = self.response?;
        let listed = response.get("output").and_then(Value::as_array).map_or(0, Vec::len);
        if self.items.len() >= listed {
            response.insert("output".to_owned(), self.items.into());
        }
        Some(response.into())
    }
}
