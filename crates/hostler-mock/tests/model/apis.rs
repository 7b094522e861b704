//! One script through each API: streamed, whole, and again with the tool's result.

use serde_json::{Value, json};

use crate::{Client, user};

const SCRIPT: &str = "[[think why]] [[say a é]] [[shell echo é]]";
const ARGUMENTS: &str = r#"{"command":"echo é"}"#;

fn schema() -> Value {
    json!({"type": "object", "properties": {"command": {"type": "string"}}})
}

#[tokio::test]
async fn anthropic_messages() {
    let client = Client::start().await;
    let send = |stream: bool, messages: Value| {
        let tools = json!([{"name": "Bash", "input_schema": schema()}]);
        let body = json!({"model": "m", "stream": stream, "messages": messages, "tools": tools});
        client.post("/v1/messages?beta=true", body)
    };

    let streamed = send(true, json!([user(SCRIPT)])).await;
    assert_eq!(streamed.strings("/content_block/type"), ["thinking", "text", "tool_use"]);
    assert_eq!(streamed.strings("/delta/thinking"), ["why"]);
    assert_eq!(streamed.strings("/delta/text"), ["a ", "é"]);
    assert_eq!(streamed.strings("/delta/partial_json").concat(), ARGUMENTS);
    assert_eq!(streamed.strings("/delta/stop_reason"), ["tool_use"]);
    let indexes: Vec<_> = streamed.events().iter().filter_map(|e| e["index"].as_u64()).collect();
    assert_eq!(indexes, [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]);
    assert!(streamed.body.ends_with("event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n"));

    let whole = send(false, json!([user(SCRIPT)])).await.json();
    assert_eq!(whole["model"], "m");
    assert_eq!(whole["content"][1]["text"], "a é");
    assert_eq!(whole["content"][2]["input"].to_string(), ARGUMENTS);
    let usage = ["input_tokens", "cache_read_input_tokens", "output_tokens"];
    assert_eq!(usage.map(|name| whole["usage"][name].clone()), [60, 40, 10]);

    let result = json!({"type": "tool_result", "content": [{"type": "text", "text": "out"}]});
    let after = json!({"role": "user", "content": [result, {"type": "image"}]});
    let next = send(false, json!([user(SCRIPT), whole, after])).await.json();
    assert_eq!(next["content"], json!([{"type": "text", "text": "RESULT out"}]));
    assert_eq!(next["stop_reason"], "end_turn");
}

#[tokio::test]
async fn openai_responses() {
    let client = Client::start().await;
    let send = |stream: bool, input: Value| {
        let shell = json!({"type": "function", "name": "shell", "parameters": schema()});
        let tools = json!([{"type": "web_search"}, shell]);
        client.post("/v1/responses", json!({"stream": stream, "input": input, "tools": tools}))
    };

    let streamed = send(true, json!(SCRIPT)).await;
    let deltas = streamed.strings("/delta");
    assert_eq!(deltas[..3], ["why", "a ", "é"]);
    assert_eq!(deltas[3..].concat(), ARGUMENTS);
    let events = streamed.events();
    assert!(events.iter().enumerate().all(|(place, event)| event["sequence_number"] == place));
    let done = events.iter().filter(|event| event["type"] == "response.output_item.done");
    let items: Value = done.map(|event| event["item"].clone()).collect();
    assert_eq!(items, events.last().unwrap()["response"]["output"]);

    let whole = send(false, json!(SCRIPT)).await.json();
    assert_eq!(whole["output"][0]["summary"][0]["text"], "why");
    assert_eq!(whole["output"][1]["content"][0]["text"], "a é");
    assert_eq!(whole["output"][2]["arguments"], ARGUMENTS);
    assert_eq!(whole["usage"]["total_tokens"], 110);
    assert_eq!(whole["usage"]["input_tokens_details"]["cached_tokens"], 40);

    let mut input = vec![user(SCRIPT)];
    input.extend_from_slice(whole["output"].as_array().unwrap());
    input.push(json!({"type": "function_call_output", "output": "out"}));
    assert_eq!(send(true, input.into()).await.strings("/delta"), ["RESULT out"]);
}

#[tokio::test]
async fn chat_completions() {
    let client = Client::start().await;
    let send = |stream: bool, messages: Value| {
        let tools = json!([{"function": {"name": "bash", "parameters": schema()}}]);
        let body = json!({"stream": stream, "messages": messages, "tools": tools});
        client.post("/v1/chat/completions", body)
    };

    let streamed = send(true, json!([user(SCRIPT)])).await;
    assert_eq!(streamed.strings("/choices/0/delta/reasoning_content"), ["why"]);
    assert_eq!(streamed.strings("/choices/0/delta/content"), ["a ", "é"]);
    let fragments = streamed.strings("/choices/0/delta/tool_calls/0/function/arguments");
    assert_eq!(fragments.concat(), ARGUMENTS);
    assert_eq!(streamed.strings("/choices/0/finish_reason"), ["tool_calls"]);
    assert_eq!(streamed.events().last().unwrap()["usage"]["total_tokens"], 110);
    assert!(streamed.body.ends_with("data: [DONE]\n\n"));

    let whole = send(false, json!([user(SCRIPT)])).await.json();
    let message = &whole["choices"][0]["message"];
    assert_eq!(message["content"], "a é");
    assert_eq!(message["tool_calls"][0]["function"]["arguments"], ARGUMENTS);

    let next = send(true, json!([user(SCRIPT), message, {"role": "tool", "content": "out"}])).await;
    assert_eq!(next.strings("/choices/0/delta/content"), ["RESULT out"]);
    assert_eq!(next.strings("/choices/0/finish_reason"), ["stop"]);
}

#[tokio::test]
async fn gemini() {
    let client = Client::start().await;
    let send = |path: &'static str, contents: Value| {
        let shell = json!({"name": "run_shell_command", "parametersJsonSchema": schema()});
        let tools = json!([{"functionDeclarations": [shell]}]);
        client.post(path, json!({"contents": contents, "tools": tools}))
    };
    let (stream, plain) =
        ("/v1beta/models/g:streamGenerateContent?alt=sse", "/v1beta/models/g:generateContent");
    let prompt = json!({"role": "user", "parts": [{"text": SCRIPT}]});
    let call =
        json!({"functionCall": {"name": "run_shell_command", "args": {"command": "echo é"}}});

    let streamed = send(stream, json!([prompt])).await;
    assert_eq!(streamed.strings("/candidates/0/content/parts/0/text"), ["why", "a ", "é"]);
    assert_eq!(streamed.strings("/candidates/0/finishReason"), ["STOP"]);
    assert_eq!(streamed.events()[3]["candidates"][0]["content"]["parts"], json!([call]));

    let whole = send(plain, json!([prompt])).await.json();
    let content = &whole["candidates"][0]["content"];
    assert_eq!(content["parts"], json!([{"text": "why", "thought": true}, {"text": "a é"}, call]));
    assert_eq!(whole["modelVersion"], "g");
    assert_eq!(whole["usageMetadata"]["totalTokenCount"], 110);

    let result = json!({"role": "user", "parts": [{"functionResponse": {"response": {"a": 1}}}]});
    let next = send(plain, json!([prompt, content, result])).await.json();
    assert_eq!(next["candidates"][0]["content"]["parts"], json!([{"text": "RESULT {\"a\":1}"}]));
}
