//! OpenAI Chat Completions.

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Api;
use super::conversation::{Content, Conversation, Entry};
use super::plan::{CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, Reply};
use super::tools::{Call, Schema, Tool};

const CHUNK: &str = "chat.completion.chunk";

pub(super) struct ChatCompletions;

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
    content: Option<Content>,
    reasoning_content: Option<String>,
}

#[derive(Deserialize)]
struct Definition {
    function: Option<Function>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    parameters: Option<Schema>,
}

impl Api for ChatCompletions {
    type Request = Request;

    const TRAILER: &str = "data: [DONE]\n\n";

    fn conversation(request: Request, _path: &str) -> Conversation {
        let mut history = Vec::new();
        for message in request.messages {
            match message.role.as_str() {
                "user" => history.extend(Entry::user(message.content)),
                "tool" => history.push(Entry::tool_result(message.content)),
                _ => history.extend(message.reasoning_content.map(Entry::Thought)),
            }
        }
        let functions = request.tools.into_iter().flatten().filter_map(|tool| tool.function);
        Conversation {
            model: request.model,
            streamed: request.stream == Some(true),
            history,
            tools: functions.map(|f| Tool::function(f.name, f.parameters)).collect(),
        }
    }

    fn opening(reply: &Reply) -> Vec<Value> {
        let mut deltas = vec![json!({"role": "assistant"})];
        deltas.extend(reply.thought.as_ref().map(|thought| json!({"reasoning_content": thought})));
        deltas.into_iter().map(|delta| chunk(reply, delta, None)).collect()
    }

    fn delta(reply: &Reply, text: &str) -> Value {
        chunk(reply, json!({"content": text}), None)
    }

    fn closing(reply: &Reply, _text: &str) -> Vec<Value> {
        let mut events = Vec::new();
        if let Some(call) = &reply.call {
            let rest = call.fragments().map(|f| json!({"index": 0, "function": {"arguments": f}}));
            let pieces = [tool_call(reply, call, "")].into_iter().chain(rest);
            events.extend(pieces.map(|piece| chunk(reply, json!({"tool_calls": [piece]}), None)));
        }
        events.push(chunk(reply, json!({}), Some(finish_reason(reply))));
        events.push(completion(reply, CHUNK, &[], Some(usage())));
        events
    }

    fn whole(reply: &Reply, text: &str) -> Value {
        let mut message =
            json!({"role": "assistant", "content": reply.text.as_ref().map(|_| text)});
        if let Some(thought) = &reply.thought {
            message["reasoning_content"] = thought.as_str().into();
        }
        if let Some(call) = &reply.call {
            message["tool_calls"] = json!([tool_call(reply, call, &call.input.to_string())]);
        }
        let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason(reply)});
        completion(reply, "chat.completion", &[choice], Some(usage()))
    }
}

fn completion(reply: &Reply, object: &str, choices: &[Value], usage: Option<Value>) -> Value {
    json!({
        "id": format!("chatcmpl-{}", reply.id),
        "object": object,
        "created": 1,
        "model": reply.model,
        "choices": choices,
        "usage": usage,
    })
}

fn chunk(reply: &Reply, delta: Value, finish_reason: Option<&str>) -> Value {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    completion(reply, CHUNK, &[choice], None)
}

fn tool_call(reply: &Reply, call: &Call, arguments: &str) -> Value {
    json!({
        "index": 0,
        "id": format!("call_{}", reply.id),
        "type": "function",
        "function": {"name": call.name, "arguments": arguments},
    })
}

fn finish_reason(reply: &Reply) -> &'static str {
    if reply.call.is_some() { "tool_calls" } else { "stop" }
}

fn usage() -> Value {
    json!({
        "prompt_tokens": INPUT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    })
}
