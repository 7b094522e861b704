//! Anthropic Messages.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Assembly, Body, Delta, Reply, Request, Stop, append, fields, update, usage, view};
use crate::conversation::{Answer, Call, Message, Part, ToolResult};

/// The API requires a limit.
const UNKNOWN_OUTPUT_LIMIT: u64 = 8192;
/// The limit counts against the context and against rate limits, used or not.
const MAX_OUTPUT_LIMIT: u64 = 32_000;

pub(super) fn write(request: &Request) -> Body {
    let tools = request.tools.iter().map(|tool| {
        json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema})
    });
    fields(json!({
        "model": request.model,
        "max_tokens": request.output_limit.unwrap_or(UNKNOWN_OUTPUT_LIMIT).min(MAX_OUTPUT_LIMIT),
        "system": request.system,
        "messages": request.messages.iter().map(message).collect::<Value>(),
        "tools": tools.collect::<Value>(),
        "stream": request.stream,
    }))
}

fn message(message: &Message) -> Value {
    let (role, content): (_, Vec<_>) = match message {
        Message::User { results, parts } => {
            ("user", results.iter().map(result).chain(parts.iter().map(part)).collect())
        }
        Message::Model(Answer { native, .. }) if !native.is_empty() => {
            ("assistant", native.clone())
        }
        Message::Model(Answer { text, calls, .. }) => {
            let text = (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}));
            let calls = calls.iter().map(|call| {
                let input = call.input().unwrap_or_default();
                json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
            });
            ("assistant", text.into_iter().chain(calls).collect())
        }
    };
    json!({"role": role, "content": content})
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image(image) => json!({
            "type": "image",
            "source": {"type": "base64", "media_type": image.media_type, "data": image.base64},
        }),
    }
}

fn result(result: &ToolResult) -> Value {
    json!({
        "type": "tool_result",
        "tool_use_id": result.call_id,
        "content": result.parts.iter().map(part).collect::<Value>(),
        "is_error": result.is_error,
    })
}

#[derive(Deserialize)]
struct Whole {
    content: Vec<Body>,
    stop_reason: Option<String>,
    usage: Option<Value>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    Thinking {
        #[serde(default)]
        thinking: String,
    },
    ToolUse {
        id: String,
        name: String,
        /// A string if a stream's pieces made no JSON object.
        input: Option<Value>,
    },
    #[serde(other)]
    Other,
}

pub(super) fn read(whole: Value) -> serde_json::Result<Reply> {
    let Whole { content, stop_reason, usage: figures } = serde_json::from_value(whole)?;
    let mut reply = Reply::default();
    for mut block in content {
        match Block::deserialize(&block)? {
            Block::Text { text } => {
                reply.answer.text.push_str(&text);
                // The API writes blank blocks, but does not take them.
                if text.trim().is_empty() {
                    continue;
                }
            }
            Block::Thinking { thinking } => reply.reasoning.push_str(&thinking),
            Block::ToolUse { id, name, input } => {
                let arguments = match input {
                    Some(Value::String(text)) => text,
                    other => other.unwrap_or_else(|| json!({})).to_string(),
                };
                let call = Call { id, name, arguments };
                block.insert("input".to_owned(), call.input().unwrap_or_default().into());
                reply.answer.calls.push(call);
            }
            Block::Other => {}
        }
        reply.answer.native.push(block.into());
    }
    reply.stop = match stop_reason.as_deref() {
        Some("max_tokens" | "model_context_window_exceeded") => Stop::Limit,
        Some("refusal") => Stop::Refused,
        _ => Stop::Done,
    };
    reply.usage = usage(figures, "input_tokens", "output_tokens");
    Ok(reply)
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    MessageStart {
        message: Start,
    },
    ContentBlockStart {
        index: u64,
        content_block: Body,
    },
    ContentBlockDelta {
        index: u64,
        delta: Piece,
    },
    MessageDelta {
        delta: End,
        usage: Option<Body>,
    },
    MessageStop,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Start {
    usage: Option<Body>,
}

#[derive(Deserialize)]
struct End {
    stop_reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Piece {
    TextDelta {
        text: String,
    },
    ThinkingDelta {
        thinking: String,
    },
    SignatureDelta {
        signature: String,
    },
    InputJsonDelta {
        partial_json: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Default)]
pub(super) struct Events {
    /// Each with the pieces of its `input`.
    blocks: BTreeMap<u64, (Body, String)>,
    usage: Body,
    stop_reason: Option<String>,
    has_stopped: bool,
}

impl Assembly for Events {
    fn add(&mut self, event: &Value, deltas: &mut Vec<Delta>) -> serde_json::Result<()> {
        match view(event)? {
            Event::MessageStart { message } => self.usage = message.usage.unwrap_or_default(),
            Event::ContentBlockStart { index, content_block } => {
                self.blocks.insert(index, (content_block, String::new()));
            }
            Event::ContentBlockDelta { index, delta } => {
                let unknown = || serde::de::Error::custom("a delta of no block");
                let (block, input) = self.blocks.get_mut(&index).ok_or_else(unknown)?;
                match delta {
                    Piece::TextDelta { text } => {
                        append(block, "text", &text);
                        deltas.push(Delta::Text(text));
                    }
                    Piece::ThinkingDelta { thinking } => {
                        append(block, "thinking", &thinking);
                        deltas.push(Delta::Reasoning(thinking));
                    }
                    Piece::SignatureDelta { signature } => append(block, "signature", &signature),
                    Piece::InputJsonDelta { partial_json } => input.push_str(&partial_json),
                    Piece::Other => {}
                }
            }
            Event::MessageDelta { delta, usage } => {
                self.stop_reason = delta.stop_reason.or(self.stop_reason.take());
                update(&mut self.usage, usage.unwrap_or_default());
            }
            Event::MessageStop => self.has_stopped = true,
            Event::Other => {}
        }
        Ok(())
    }

    fn is_over(&self) -> bool {
        self.has_stopped
    }

    fn whole(self: Box<Self>) -> Option<Value> {
        let Self { blocks, usage, stop_reason, has_stopped } = *self;
        let content = blocks.into_values().map(|(mut block, input)| {
            if !input.is_empty() {
                let parsed = serde_json::from_str(&input).map_or(input.into(), Value::Object);
                block.insert("input".to_owned(), parsed);
            }
            block
        });
        let (content, usage) = (Value::from_iter(content), (!usage.is_empty()).then_some(usage));
        (has_stopped || stop_reason.is_some())
            .then(|| json!({"content": content, "stop_reason": stop_reason, "usage": usage}))
    }
}
