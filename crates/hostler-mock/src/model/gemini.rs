//! Gemini's generateContent and streamGenerateContent.

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Api;
use super::conversation::{Conversation, Entry};
use super::plan::{CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, Reply};
use super::tools::{Schema, Tool};

pub(super) struct Gemini;

#[derive(Deserialize)]
pub(super) struct Request {
    contents: Vec<Message>,
    tools: Option<Vec<ToolGroup>>,
}

#[derive(Deserialize)]
struct Message {
    /// The user, if absent.
    role: Option<String>,
    #[serde(default)]
    parts: Vec<Part>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    text: Option<String>,
    function_response: Option<FunctionResponse>,
}

#[derive(Deserialize)]
struct FunctionResponse {
    #[serde(default)]
    response: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolGroup {
    #[serde(default)]
    function_declarations: Vec<Declaration>,
}

#[derive(Deserialize)]
struct Declaration {
    name: String,
    #[serde(alias = "parametersJsonSchema")]
    parameters: Option<Schema>,
}

impl Api for Gemini {
    type Request = Request;

    /// The path ends in `/MODEL:METHOD`.
    fn conversation(request: Request, path: &str) -> Conversation {
        let messages = request.contents.into_iter().filter(|m| m.role.as_deref() != Some("model"));
        let history = messages.flat_map(|message| message.parts).filter_map(|part| {
            let result = part.function_response.map(|f| Entry::ToolResult(f.response.to_string()));
            result.or(part.text.map(Entry::User))
        });
        let declarations =
            request.tools.into_iter().flatten().flat_map(|g| g.function_declarations);
        Conversation {
            model: path.rsplit(['/', ':']).nth(1).map(Into::into),
            streamed: path.ends_with("streamGenerateContent"),
            history: history.collect(),
            tools: declarations.map(|d| Tool::function(d.name, d.parameters)).collect(),
        }
    }

    fn opening(reply: &Reply) -> Vec<Value> {
        thought_part(reply).into_iter().map(|part| response(reply, &[part], false)).collect()
    }

    fn delta(reply: &Reply, text: &str) -> Value {
        response(reply, &[json!({"text": text})], false)
    }

    fn closing(reply: &Reply, _text: &str) -> Vec<Value> {
        vec![response(reply, &[call_part(reply).unwrap_or_else(|| json!({"text": ""}))], true)]
    }

    fn whole(reply: &Reply, text: &str) -> Value {
        let text = reply.text.as_ref().map(|_| json!({"text": text}));
        let parts = [thought_part(reply), text, call_part(reply)];
        response(reply, &parts.into_iter().flatten().collect::<Vec<_>>(), true)
    }
}

fn thought_part(reply: &Reply) -> Option<Value> {
    reply.thought.as_ref().map(|thought| json!({"text": thought, "thought": true}))
}

fn call_part(reply: &Reply) -> Option<Value> {
    reply.call.as_ref().map(|call| json!({"functionCall": {"name": call.name, "args": call.input}}))
}

fn response(reply: &Reply, parts: &[Value], last: bool) -> Value {
    let mut candidate = json!({"index": 0, "content": {"role": "model", "parts": parts}});
    let mut response = json!({"responseId": reply.id, "modelVersion": reply.model});
    if last {
        candidate["finishReason"] = "STOP".into();
        response["usageMetadata"] = json!({
            "promptTokenCount": INPUT_TOKENS,
            "cachedContentTokenCount": CACHED_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        });
    }
    response["candidates"] = json!([candidate]);
    response
}
