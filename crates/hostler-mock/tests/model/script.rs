//! What the directives mean.

use serde_json::{Value, json};

use crate::{Client, user};

fn function(name: &str, properties: &[&str]) -> Value {
    let typed: Value = properties.iter().map(|name| (*name, json!({"type": "string"}))).collect();
    let parameters = json!({"properties": typed, "required": properties});
    json!({"type": "function", "name": name, "parameters": parameters})
}

/// The reply's last item: its text, or a call as `name input`.
async fn reply(input: Value, tools: Value) -> String {
    let body = json!({"input": input, "tools": tools});
    let response = Client::start().await.post("/v1/responses", body).await.json();
    let item = response["output"].as_array().unwrap().last().unwrap();
    let fields = ["/content/0/text", "/namespace", "/name", "/arguments", "/input"];
    fields.iter().filter_map(|field| item.pointer(field)?.as_str()).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn each_result_moves_the_newest_script_on_by_a_step() {
    let script = "[[shell a]] [[shell b]] [[say done]]";
    let result = json!({"type": "function_call_output", "output": "[[say from a tool]]"});
    let mut input = vec![user("[[shell old]]"), result.clone(), user(script), user("[[bin]]")];
    for expected in [r#"bash {"command":"a"}"#, r#"bash {"command":"b"}"#, "done", "done"] {
        assert_eq!(reply(json!(input), json!([function("bash", &["command"])])).await, expected);
        input.push(result.clone());
    }
}

#[tokio::test]
async fn answers_that_need_no_tool() {
    let long = json!({"type": "function_call_output", "output": "é".repeat(3000)});
    for (input, expected) in [
        (json!("hello [[ -f x ]]"), "ok"),
        (json!("[[say  a\n b ]]"), " a\n b "),
        (json!("[[stream 3 0.5]]"), "w0 w1 w2 "),
        (json!("[[recall]]"), "nothing"),
        (json!([user("MARK-b [[a link]]"), user("MARK-a [[recall]]")]), "MARK-a MARK-b"),
        (json!("[[shell ls]]"), "no such tool was offered"),
        (json!([user("[[shell ls]] [[result]]"), long]), &format!("RESULT {}", "é".repeat(2000))),
    ] {
        assert_eq!(reply(input, json!([])).await, expected);
    }
}

#[tokio::test]
async fn clock_deltas_are_read_as_they_are_sent() {
    let text = reply(json!("[[clock 2 5]]"), json!([])).await;
    let times: Vec<u64> = text.split_whitespace().map(|time| time.parse().unwrap()).collect();
    assert!(matches!(times[..], [first, second] if second - first >= 5_000_000), "{times:?}");
}

#[tokio::test]
async fn actions_use_the_tool_that_is_offered() {
    let custom = |name| json!({"type": "custom", "name": name});
    let within = |name, tool| json!({"type": "namespace", "name": name, "tools": [tool]});
    let argv = json!({"properties": {"command": {"type": "array"}}});
    for (prompt, tool, expected) in [
        (
            "[[shell ls]]",
            function("bash", &["command", "description"]),
            r#"bash {"command":"ls","description":"scripted"}"#,
        ),
        (
            "[[shell ls]]",
            json!({"type": "function", "name": "shell", "parameters": argv}),
            r#"shell {"command":["sh","-c","ls"]}"#,
        ),
        (
            "[[shell ls]]",
            within("functions", custom("exec")),
            r#"functions exec text(await tools.exec_command({"cmd":"ls"}))"#,
        ),
        ("[[read /a]]", function("read", &["filePath"]), r#"read {"filePath":"/a"}"#),
        (
            r#"[[read "a b"]]"#,
            function("exec_command", &["cmd"]),
            r#"exec_command {"cmd":"cat -- 'a b'"}"#,
        ),
        (
            "[[write /a b c]]",
            function("Write", &["file_path", "content"]),
            r#"Write {"file_path":"/a","content":"b c"}"#,
        ),
        (
            "[[write a b\nc]]",
            function("exec_command", &["cmd"]),
            r#"exec_command {"cmd":"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a\n+b\n+c\n*** End Patch\nEOF\n"}"#,
        ),
        (
            "[[edit /a b c d]]",
            function("edit", &["filePath", "oldString", "newString"]),
            r#"edit {"filePath":"/a","oldString":"b","newString":"c d"}"#,
        ),
        (
            "[[edit a b c]]",
            custom("apply_patch"),
            "apply_patch *** Begin Patch\n*** Update File: a\n@@\n-b\n+c\n*** End Patch",
        ),
        (
            r#"[[tool ping {"to":[1]}]]"#,
            within("mcp", function("lab_ping", &[])),
            r#"mcp lab_ping {"to":[1]}"#,
        ),
        ("[[tool unlisted]]", function("bash", &[]), "unlisted {}"),
    ] {
        assert_eq!(reply(json!(prompt), json!([tool])).await, expected);
    }
}

#[tokio::test]
async fn a_bad_directive_is_a_400_that_names_the_cause() {
    let client = Client::start().await;
    for (prompt, cause) in [
        ("[[shel ls]]", "[[shel]]: there is no such directive"),
        ("[[say hi", "[[say]]: the closing ]] is missing"),
        ("[[shell ]]", "[[shell]]: COMMAND is missing"),
        ("[[edit a]]", "[[edit]]: OLD is missing"),
        ("[[status 200]]", "[[status]]: CODE must be an HTTP status from 400 to 599, not \"200\""),
        ("[[tool a {]]", "[[tool]]: JSON must be valid (EOF"),
    ] {
        let (status, message) = client.prompt("/v1/messages", prompt).await.error();
        assert_eq!(status, 400);
        assert!(message.starts_with(&format!("bad directive {cause}")), "{message}");
    }
}

#[tokio::test]
async fn cut_ends_the_stream_after_one_delta() {
    let body = json!({"stream": true, "messages": [user("[[say a b]] [[cut]]")]});
    let response = Client::start().await.post("/v1/messages", body).await;
    let kinds = ["message_start", "content_block_start", "content_block_delta"];
    assert_eq!(response.strings("/type"), kinds);
}
