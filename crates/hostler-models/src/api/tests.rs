use hostler_protocol::ErrorCategory;
use serde_json::{Value, json};

use super::address::Address;
use super::*;

const APIS: [Api; 3] = [Api::Messages, Api::Responses, Api::Chat];

fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

fn read_in(api: Api, body: &str, read_size: usize) -> Result<Reply> {
    let mut reader = Reader::new(api);
    body.as_bytes().chunks(read_size).try_for_each(|read| reader.feed(read, &mut Vec::new()))?;
    reader.finish()
}

/// However the reads fall and the lines end.
fn read(api: Api, body: &str) -> Result<Reply> {
    let reply = read_in(api, body, usize::MAX);
    let as_saved = format!("\u{feff}{}", body.trim_end().replace('\n', "\r\n"));
    assert_eq!(reply, read_in(api, body, 1));
    assert_eq!(reply, read_in(api, &as_saved, 2));
    reply
}

fn chunk(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta}]})
}

#[test]
fn messages_gives_the_same_reply_streamed_and_not() {
    let redacted = json!({"type": "redacted_thinking", "data": "opaque"});
    let call = json!({"type": "tool_use", "id": "t1", "name": "read", "caller": {"type": "direct"}, "input": {"path": "語"}});
    let thinking = json!({"type": "thinking", "thinking": "hm", "signature": "sig"});
    let text = json!({"type": "text", "text": "a😀"});
    let whole = json!({
        "content": [thinking, redacted, text, {"type": "text", "text": ""}, call],
        "stop_reason": "tool_use",
        "usage": {"input_tokens": 3, "output_tokens": 9},
    });
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index, kind, field: &str, text| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: text}});
    let stream = events(&[
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 3, "output_tokens": 1}}}),
        json!({"type": "ping"}),
        start(0, json!({"type": "thinking", "thinking": ""})),
        delta(0, "thinking_delta", "thinking", "hm"),
        delta(0, "signature_delta", "signature", "sig"),
        start(1, redacted.clone()),
        start(2, json!({"type": "text", "text": ""})),
        delta(2, "text_delta", "text", "a😀"),
        start(3, json!({"type": "text", "text": ""})),
        start(
            4,
            json!({"type": "tool_use", "id": "t1", "name": "read", "caller": {"type": "direct"}}),
        ),
        delta(4, "input_json_delta", "partial_json", "{\"path\":"),
        delta(4, "input_json_delta", "partial_json", " \"語\"}"),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": null, "output_tokens": 9}}),
        json!({"type": "message_stop"}),
    ]);
    let reply = read(Api::Messages, &stream).unwrap();
    assert_eq!(reply, read(Api::Messages, &whole.to_string()).unwrap());
    assert_eq!(reply.answer.native, [thinking, redacted, text, call]);
}

#[test]
fn responses_keeps_only_reasoning_that_can_be_sent_back() {
    let call = json!({"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "read", "arguments": "{}"});
    let summary = json!([{"type": "summary_text", "text": "hm"}]);
    let reasoning = |extra| {
        let mut item = fields(json!({"type": "reasoning", "id": "rs_1", "summary": summary}));
        item.extend(fields(extra));
        Value::from(item)
    };
    let plain =
        json!({"content": [{"type": "reasoning_text", "text": "hm"}], "encrypted_content": ""});
    for (extra, is_kept) in
        [(json!({"encrypted_content": "blob"}), true), (plain, true), (json!({}), false)]
    {
        let output = [reasoning(extra), call.clone()];
        let mut stream = output
            .clone()
            .map(|item| json!({"type": "response.output_item.done", "item": item}))
            .to_vec();
        stream
            .push(json!({"type": "response.completed", "response": {"output": [], "error": null}}));
        let reply = read(Api::Responses, &events(&stream)).unwrap();
        assert_eq!(reply, read(Api::Responses, &json!({"output": output}).to_string()).unwrap());
        assert_eq!(reply.reasoning, "hm");
        assert_eq!(reply.answer.native == output, is_kept);
        assert_eq!(json!(reply.answer.native).to_string().contains("\"id\""), is_kept);
    }
}

#[test]
fn chat_keeps_opaque_fields_streamed_and_not() {
    let signed = json!({"type": "reasoning.text", "index": 0, "text": "hmm", "signature": "sig"});
    let encrypted = json!({"type": "reasoning.encrypted", "index": 0, "data": "blob"});
    let extra = json!({"google": {"thought_signature": "sig"}});
    let function = json!({"name": "read", "arguments": "{}"});
    let message = json!({
        "role": "assistant", "content": "", "reasoning": "hmm", "reasoning_details": [signed, encrypted],
        "tool_calls": [{"id": "c1", "type": "function", "function": function, "extra_content": extra}],
    });
    let detail = |fields| chunk(json!({"reasoning_details": [fields]}));
    let stream = events(&[
        chunk(json!({"role": "assistant", "content": null, "reasoning": "hm", "refusal": null})),
        chunk(json!({"role": "assistant", "reasoning": "m"})),
        detail(json!({"type": "reasoning.text", "index": 0, "text": "hm"})),
        detail(json!({"type": "reasoning.text", "index": 0, "text": "m", "signature": "sig"})),
        detail(encrypted),
        chunk(
            json!({"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "read", "arguments": "{"}, "extra_content": extra}]}),
        ),
        chunk(
            json!({"tool_calls": [{"index": 0, "id": "", "function": {"name": "", "arguments": "}"}}]}),
        ),
    ]);
    let reply = read(Api::Chat, &format!(": keep-alive\n\n{stream}data: [DONE]\n\n")).unwrap();
    assert_eq!(
        reply,
        read(Api::Chat, &json!({"choices": [{"message": message}]}).to_string()).unwrap()
    );
    assert_eq!(reply.answer.native, [message]);
}

#[test]
fn chat_tells_two_calls_apart_however_a_server_marks_them() {
    let piece = |index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: &str| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
    let (a, b, i, j) = (Some("a"), Some("b"), Some(0), Some(1));
    for pieces in [
        vec![piece(i, a, a, "{}"), piece(i, b, b, "{}")],
        vec![piece(None, a, a, "{"), piece(None, None, None, "}"), piece(None, b, b, "{}")],
        vec![
            piece(i, a, a, "{"),
            piece(j, b, b, "{"),
            piece(i, None, None, "}"),
            piece(j, None, None, "}"),
        ],
        vec![
            piece(i, a, a, "{"),
            piece(i, a, a, "}"),
            piece(j, b, None, ""),
            piece(j, None, b, "{}"),
        ],
        vec![piece(i, None, a, "{}"), piece(i, None, b, "{}")],
        vec![piece(i, a, a, "{}"), piece(j, a, b, "{}")],
    ] {
        let chunks: Vec<_> = pieces.iter().map(|it| chunk(json!({"tool_calls": [it]}))).collect();
        let calls = read(Api::Chat, &(events(&chunks) + "data: [DONE]\n\n")).unwrap().answer.calls;
        let found: Vec<_> = calls.iter().map(|call| (&*call.name, &*call.arguments)).collect();
        assert_eq!(found, [("a", "{}"), ("b", "{}")], "{pieces:?}");
        assert!(calls[0].id != calls[1].id && !calls[0].id.is_empty());
    }
}

#[test]
fn either_mark_ends_a_stream_and_neither_fails_it() {
    let text = "data: {\"choices\": [{\"delta\": {\"content\": \"a\\ud83d\"}}]}\n\n";
    let reason = events(&[json!({"choices": [{"delta": {}, "finish_reason": "length"}]})]);
    assert_eq!(read(Api::Chat, &format!("{text}{reason}")).unwrap().stop, Stop::Limit);
    assert_eq!(read(Api::Chat, &format!("{text}data: [DONE]")).unwrap().answer.text, "a\u{fffd}");
    for api in APIS {
        for body in [text, "", "{\"choices\": [", "data: {\"cho"] {
            assert_eq!(read(api, body).unwrap_err().category, ErrorCategory::Network, "{body}");
        }
    }
}

#[test]
fn an_error_inside_a_200_is_classified_however_it_is_spelt() {
    use ErrorCategory::*;
    let cases = [
        (json!({"choices": [], "error": {"code": 502, "message": "why"}}), Overloaded),
        (json!({"choices": [{"error": {"code": "429", "message": "why"}}]}), RateLimit),
        (
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "why"}}),
            Overloaded,
        ),
        (json!({"type": "error", "code": "insufficient_quota", "message": "why"}), Quota),
        (
            json!({"type": "response.failed", "response": {"error": {"code": "server_error", "message": "why"}}}),
            Overloaded,
        ),
        (
            json!({"object": "error", "code": 400, "message": "why: maximum context length"}),
            ContextOverflow,
        ),
        (json!({"error": {"code": "context_length_exceeded", "message": "why"}}), ContextOverflow),
        (json!([{"error": {"code": 403, "message": "why"}}]), Auth),
        (json!({"error": "why"}), Unknown),
    ];
    for api in APIS {
        for (error, category) in &cases {
            for body in [
                error.to_string(),
                format!("data: {error}\n\ndata: [DONE]\n\n"),
                format!("error: {error}\n\n"),
            ] {
                let failure = read(api, &body).unwrap_err();
                assert!(
                    failure.category == *category && failure.message.starts_with("why"),
                    "{body}: {failure:?}"
                );
            }
        }
        assert_eq!(read(api, "event: error\ndata: why\n\n").unwrap_err().message, "why");
    }
}

#[test]
fn no_damage_to_a_body_makes_a_reader_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let call = json!({"index": 0, "id": "é", "function": {"name": "a", "arguments": "{}"}});
    let body =
        events(&[chunk(json!({"content": "語\\u", "tool_calls": [call]}))]) + "data: [DONE]\n\n";
    let mut outcomes = [0; 2];
    for _ in 0..3000 {
        let mut bytes = body.clone().into_bytes();
        let at = random.usize(..bytes.len());
        bytes[at] = random.u8(..);
        let mut reader = Reader::new(APIS[random.usize(..3)]);
        let fed =
            bytes.chunks(random.usize(1..9)).try_for_each(|it| reader.feed(it, &mut Vec::new()));
        outcomes[usize::from(fed.and_then(|()| reader.finish()).is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|count| *count > 0), "{outcomes:?}");
}

#[test]
fn routes_follow_from_a_base_url() {
    for (api, base, call) in [
        (Api::Chat, "/v1beta/openai/", "/v1beta/openai/chat/completions"),
        (Api::Chat, "/api/paas/v4", "/api/paas/v4/chat/completions"),
        (Api::Chat, "/chat/completions?api-version=1", "/chat/completions?api-version=1"),
        (Api::Responses, "/v1/chat/completions", "/v1/responses"),
        (Api::Responses, "/vendor", "/vendor/v1/responses"),
        (Api::Messages, "/v1/account/anthropic", "/v1/account/anthropic/v1/messages"),
    ] {
        let address = Address::new(api, &format!("https://example.com{base}").parse().unwrap());
        assert_eq!(address.call.as_str(), format!("https://example.com{call}"));
    }
}
