//! Anthropic Messages.

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Api;
use super::conversation::{Content, Conversation, Entry};
use super::plan::{CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, Reply};
use super::tools::{Call, Schema, Tool};

pub(super) struct Messages;

#[derive(Deserialize)]
pub(super) struct Request {
    model: Option<String>,
    stream: Option<bool>,
    messages: Vec<Message>,
    tools: Option<Vec<Definition>>,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    content: Content<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    ToolResult {
        content: Option<Content>,
    },
    Thinking {
        thinking: Option<String>,
        signature: Option<String>,
    },
    ToolUse {
        id: Option<String>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Definition {
    name: Option<String>,
    input_schema: Option<Schema>,
}

impl Message {
    fn entries(self) -> Vec<Entry> {
        let blocks = match self.content {
            Content::Text(text) => vec![Block::Text { text }],
            Content::Parts(blocks) => blocks,
        };
        let issued = blocks.iter().find_map(|block| match block {
            Block::ToolUse { id } => Some(id.as_ref()?.replacen("toolu_", "sig_", 1)),
            _ => None,
        });
        let entry = |block| match block {
            Block::Text { text } if self.role == "user" => Some(Entry::User(text)),
            Block::ToolResult { content } => Some(Entry::tool_result(content)),
            Block::Thinking { thinking, signature } if signature == issued => {
                thinking.map(Entry::Thought)
            }
            _ => None,
        };
        blocks.into_iter().filter_map(entry).collect()
    }
}

impl Api for Messages {
    type Request = Request;

    fn conversation(request: Request, _path: &str) -> Conversation {
        let history = request.messages.into_iter().flat_map(Message::entries);
        let tools = request.tools.into_iter().flatten();
        Conversation {
            model: request.model,
            streamed: request.stream == Some(true),
            history: history.collect(),
            tools: tools.filter_map(|t| Some(Tool::function(t.name?, t.input_schema))).collect(),
        }
    }

    fn opening(reply: &Reply) -> Vec<Value> {
        let message = message(reply, &[], None, 1);
        let mut events = vec![json!({"type": "message_start", "message": message})];
        if let Some(thought) = &reply.thought {
            events.extend([
                block_start(0, thinking("", "")),
                block_delta(0, json!({"type": "thinking_delta", "thinking": thought})),
                block_delta(0, json!({"type": "signature_delta", "signature": signature(reply)})),
                block_stop(0),
            ]);
        }
        if reply.text.is_some() {
            events.push(block_start(reply.text_index(), text_block("")));
        }
        events
    }

    fn delta(reply: &Reply, text: &str) -> Value {
        block_delta(reply.text_index(), json!({"type": "text_delta", "text": text}))
    }

    fn closing(reply: &Reply, _text: &str) -> Vec<Value> {
        let mut events = Vec::new();
        if reply.text.is_some() {
            events.push(block_stop(reply.text_index()));
        }
        if let Some(call) = &reply.call {
            let index = reply.call_index();
            events.push(block_start(index, tool_use(reply, call, &json!({}))));
            events.extend(call.fragments().map(|fragment| {
                block_delta(index, json!({"type": "input_json_delta", "partial_json": fragment}))
            }));
            events.push(block_stop(index));
        }
        events.push(json!({
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason(reply), "stop_sequence": null},
            "usage": {"output_tokens": OUTPUT_TOKENS},
        }));
        events.push(json!({"type": "message_stop"}));
        events
    }

    fn whole(reply: &Reply, text: &str) -> Value {
        let mut content = Vec::new();
        content.extend(reply.thought.as_ref().map(|thought| thinking(thought, &signature(reply))));
        content.extend(reply.text.as_ref().map(|_| text_block(text)));
        content.extend(reply.call.as_ref().map(|call| tool_use(reply, call, &call.input)));
        message(reply, &content, Some(stop_reason(reply)), OUTPUT_TOKENS)
    }
}

fn message(reply: &Reply, content: &[Value], stop_reason: Option<&str>, output: u32) -> Value {
    json!({
        "id": format!("msg_{}", reply.id),
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": {
            "input_tokens": INPUT_TOKENS - CACHED_TOKENS,
            "cache_read_input_tokens": CACHED_TOKENS,
            "cache_creation_input_tokens": 0,
            "output_tokens": output,
        },
    })
}

fn stop_reason(reply: &Reply) -> &'static str {
    if reply.call.is_some() { "tool_use" } else { "end_turn" }
}

fn signature(reply: &Reply) -> String {
    format!("sig_{}", reply.id)
}

fn thinking(thought: &str, signature: &str) -> Value {
    json!({"type": "thinking", "thinking": thought, "signature": signature})
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn tool_use(reply: &Reply, call: &Call, input: &Value) -> Value {
    let id = format!("toolu_{}", reply.id);
    json!({"type": "tool_use", "id": id, "name": call.name, "input": input})
}

fn block_start(index: usize, block: Value) -> Value {
    json!({"type": "content_block_start", "index": index, "content_block": block})
}

fn block_delta(index: usize, delta: Value) -> Value {
    json!({"type": "content_block_delta", "index": index, "delta": delta})
}

fn block_stop(index: usize) -> Value {
    json!({"type": "content_block_stop", "index": index})
}
