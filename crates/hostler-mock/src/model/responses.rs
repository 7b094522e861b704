//! OpenAI Responses.

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{Api, server_sent};
use super::conversation::{Content, Conversation, Entry};
use super::plan::{CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, Reply};
use super::tools::{Call, Schema, Tool};

pub(super) struct Responses;

#[derive(Deserialize)]
pub(super) struct Request {
    model: Option<String>,
    stream: Option<bool>,
    input: Content<Item>,
    tools: Option<Vec<Definition>>,
}

/// Not a tagged enum, because a message may leave its `type` out.
#[derive(Deserialize)]
struct Item {
    #[serde(rename = "type", default)]
    kind: String,
    role: Option<String>,
    content: Option<Content>,
    output: Option<Content>,
    id: Option<String>,
    summary: Option<Content>,
    encrypted_content: Option<String>,
    /// Codex 0.177.3 offers its own models their tools in an `additional_tools` item.
    tools: Option<Vec<Definition>>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Definition {
    Function {
        name: String,
        parameters: Option<Schema>,
    },
    Custom {
        name: String,
    },
    Namespace {
        name: String,
        tools: Vec<Definition>,
    },
    #[serde(other)]
    Other,
}

impl Definition {
    fn tools(self) -> Vec<Tool> {
        match self {
            Self::Function { name, parameters } => vec![Tool::function(name, parameters)],
            Self::Custom { name } => vec![Tool { name, free_form: true, ..Tool::default() }],
            Self::Namespace { name, tools } => {
                let tools = tools.into_iter().flat_map(Self::tools);
                tools.map(|tool| Tool { namespace: Some(name.clone()), ..tool }).collect()
            }
            Self::Other => Vec::new(),
        }
    }
}

impl Api for Responses {
    type Request = Request;

    fn conversation(request: Request, _path: &str) -> Conversation {
        let mut definitions = request.tools.unwrap_or_default();
        let mut history = Vec::new();
        match request.input {
            Content::Text(text) => history.push(Entry::User(text)),
            Content::Parts(items) => {
                for item in items {
                    definitions.extend(item.tools.into_iter().flatten());
                    if item.kind.ends_with("call_output") {
                        history.push(Entry::tool_result(item.output));
                    } else if item.role.as_deref() == Some("user") || item.kind == "agent_message" {
                        history.extend(Entry::user(item.content));
                    } else if item.encrypted_content
                        == item.id.map(|id| id.replacen("rs_", "sig_", 1))
                    {
                        history.extend(item.summary.map(|it| Entry::Thought(it.texts().concat())));
                    }
                }
            }
        }
        Conversation {
            model: request.model,
            streamed: request.stream == Some(true),
            history,
            tools: definitions.into_iter().flat_map(Definition::tools).collect(),
        }
    }

    fn opening(reply: &Reply) -> Vec<Value> {
        let response = response(reply, "in_progress", &[], None);
        let mut events = vec![json!({"type": "response.created", "response": response})];
        if let Some(thought) = &reply.thought {
            let delta = json!({
                "type": "response.reasoning_summary_text.delta",
                "item_id": format!("rs_{}", reply.id),
                "output_index": 0,
                "summary_index": 0,
                "delta": thought,
            });
            let (empty, full) = (reasoning(reply, None), reasoning(reply, Some(thought)));
            events.extend([item_added(0, empty), delta, item_done(0, full)]);
        }
        if reply.text.is_some() {
            events.push(item_added(reply.text_index(), message(reply, None)));
            events.push(text_event(reply, "response.content_part.added", "part", output_text("")));
        }
        events
    }

    fn delta(reply: &Reply, text: &str) -> Value {
        text_event(reply, "response.output_text.delta", "delta", text.into())
    }

    fn closing(reply: &Reply, text: &str) -> Vec<Value> {
        let mut events = Vec::new();
        if reply.text.is_some() {
            events.extend([
                text_event(reply, "response.output_text.done", "text", text.into()),
                text_event(reply, "response.content_part.done", "part", output_text(text)),
                item_done(reply.text_index(), message(reply, Some(text))),
            ]);
        }
        if let Some(call) = &reply.call {
            let index = reply.call_index();
            events.push(item_added(index, call_item(reply, call, false)));
            if !call.input.is_string() {
                events.extend(call.fragments().map(|fragment| {
                    json!({
                        "type": "response.function_call_arguments.delta",
                        "item_id": format!("fc_{}", reply.id),
                        "output_index": index,
                        "delta": fragment,
                    })
                }));
            }
            events.push(item_done(index, call_item(reply, call, true)));
        }
        events.push(json!({"type": "response.completed", "response": Self::whole(reply, text)}));
        events
    }

    fn whole(reply: &Reply, text: &str) -> Value {
        let mut output = Vec::new();
        output.extend(reply.thought.as_ref().map(|thought| reasoning(reply, Some(thought))));
        output.extend(reply.text.as_ref().map(|_| message(reply, Some(text))));
        output.extend(reply.call.as_ref().map(|call| call_item(reply, call, true)));
        let usage = json!({
            "input_tokens": INPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "output_tokens": OUTPUT_TOKENS,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        });
        response(reply, "completed", &output, Some(usage))
    }

    fn frame(mut event: Value, place: usize) -> String {
        event["sequence_number"] = place.into();
        server_sent(&event)
    }
}

fn response(reply: &Reply, status: &str, output: &[Value], usage: Option<Value>) -> Value {
    json!({
        "id": format!("resp_{}", reply.id),
        "object": "response",
        "created_at": 1,
        "model": reply.model,
        "status": status,
        "output": output,
        "usage": usage,
    })
}

fn reasoning(reply: &Reply, thought: Option<&str>) -> Value {
    let summary = thought.map(|text| json!({"type": "summary_text", "text": text}));
    json!({
        "type": "reasoning",
        "id": format!("rs_{}", reply.id),
        "summary": summary.as_slice(),
        "encrypted_content": thought.map(|_| format!("sig_{}", reply.id)),
    })
}

fn message(reply: &Reply, text: Option<&str>) -> Value {
    json!({
        "type": "message",
        "id": format!("msg_{}", reply.id),
        "role": "assistant",
        "status": status(text.is_some()),
        "content": text.map(output_text).as_slice(),
    })
}

fn call_item(reply: &Reply, call: &Call, done: bool) -> Value {
    let (kind, prefix, field, input) = match &call.input {
        Value::String(text) => ("custom_tool_call", "ctc", "input", text.clone()),
        arguments => ("function_call", "fc", "arguments", arguments.to_string()),
    };
    let mut item = json!({
        "type": kind,
        "id": format!("{prefix}_{}", reply.id),
        "call_id": format!("call_{}", reply.id),
        "name": call.name,
        "status": status(done),
        field: if done { input.as_str() } else { "" },
    });
    if let Some(namespace) = &call.namespace {
        item["namespace"] = namespace.as_str().into();
    }
    item
}

fn status(done: bool) -> &'static str {
    if done { "completed" } else { "in_progress" }
}

fn output_text(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

fn text_event(reply: &Reply, kind: &str, field: &str, value: Value) -> Value {
    json!({
        "type": kind,
        "item_id": format!("msg_{}", reply.id),
        "output_index": reply.text_index(),
        "content_index": 0,
        field: value,
    })
}

fn item_added(index: usize, item: Value) -> Value {
    json!({"type": "response.output_item.added", "output_index": index, "item": item})
}

fn item_done(index: usize, item: Value) -> Value {
    json!({"type": "response.output_item.done", "output_index": index, "item": item})
}
