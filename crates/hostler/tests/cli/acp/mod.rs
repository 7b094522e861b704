//! `hostler acp`. `scripts/test-acp-clients` runs it under real clients too.

mod choices;
mod editor;
mod requests;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use self::editor::Editor;
use crate::lab::Lab;
use crate::support::{HOSTLER, PNG, signal};
use crate::{fake, fake_with};

fn is_chunk(message: &Value) -> bool {
    message["params"]["update"]["sessionUpdate"] == "agent_message_chunk"
}

#[test]
fn a_session_is_a_thread_whose_history_any_front_end_goes_on_with() {
    let world = fake_with("default_mode = 'full'", "");
    let mut editor = Editor::start(&world);
    let (session, _unused) = (editor.new_session(), editor.new_session());
    let prompt =
        "MARK-a [[think hm]] [[say One]] [[shell echo out; exit 3]] [[chunks Tw|o\u{2028}]]";
    assert_eq!(editor.turn(&session, prompt), "OneTwo\u{2028}");
    assert_eq!([editor.said("agent_thought_chunk"), editor.said("user_message_chunk")], ["hm", ""]);
    let ended = *editor.updates("tool_call_update").last().unwrap();
    assert_eq!(ended["toolCallId"], editor.updates("tool_call")[0]["toolCallId"]);
    assert_eq!([&ended["kind"], &ended["status"]], ["execute", "failed"]);
    assert_eq!(ended["content"][0]["content"]["text"], "```\nout\n```");
    assert_eq!(editor.turn(&session, "[[pid]]"), editor.turn(&session, "[[pid]]"));

    editor.heard.clear();
    world.run(&["--thread", &session, "[[say Elsewhere]]"]).exits(0);
    editor.until(is_chunk);
    assert_eq!(editor.said("user_message_chunk"), "[[say Elsewhere]]");
    editor.quit();

    world.hostler(&["rewind", &session, "1"]).exits(0);
    let mut editor = Editor::start(&world);
    let listed = editor.call("session/list", json!({"cwd": editor.cwd}));
    let [only] = &listed["sessions"].as_array().unwrap()[..] else { panic!("{listed}") };
    assert!(only["sessionId"] == session && only["title"].as_str().unwrap().starts_with("MARK-a"));
    assert_eq!(
        editor.call("session/list", json!({"cwd": world.path("home")}))["sessions"],
        json!([])
    );
    editor.load(&session);
    assert_eq!(
        [&editor.said("user_message_chunk"), &editor.said("agent_message_chunk")],
        [prompt, "OneTwo\u{2028}"]
    );
    assert_eq!(editor.updates("tool_call")[0]["status"], "failed");
    assert_eq!(editor.turn(&session, "[[recall]]"), "MARK-a");
}

#[test]
fn a_cancel_at_any_moment_ends_the_prompt_and_the_next_one_works() {
    let world = fake();
    let mut editor = Editor::start(&world);
    let session = editor.new_session();
    editor.cancel(&session);
    for moment in ["at once", "in the stream", "at a request"] {
        let text =
            if moment == "at a request" { "[[shell touch ran]]" } else { "[[stream 9999 20]]" };
        let prompts = [editor.begin(&session, text), editor.begin(&session, "[[sleep 600000]]")];
        let request = (moment == "at a request").then(|| editor.asked());
        if moment == "in the stream" {
            editor.until(is_chunk);
        }
        editor.cancel(&session);
        request.inspect(|it| editor.reply(it, json!({"outcome": {"outcome": "cancelled"}})));
        prompts.into_iter().for_each(|prompt| editor.ends(prompt, "cancelled"));
        assert_eq!(editor.turn(&session, "[[say next]]"), "next", "{moment}");
    }
    assert!(!world.path("work/ran").exists());
}

#[test]
fn leaving_cancels_the_editors_own_turns_and_no_others() {
    let world = fake();
    let other = world.detach(&["[[sleep 600000]]"]);
    for way in ["close", "quit", "terminate"] {
        let mut editor = Editor::start(&world);
        editor.load(&other);
        let session = editor.new_session();
        let prompt = editor.begin(&session, "[[stream 9999 20]]");
        editor.until(is_chunk);
        match way {
            "close" => {
                editor.call("session/close", json!({"sessionId": other}));
                editor.call("session/close", json!({"sessionId": session}));
                editor.ends(prompt, "cancelled");
                let closed = editor.begin(&session, "hi");
                assert_eq!(editor.response(closed)["error"]["code"], -32002);
            }
            "quit" => editor.quit(),
            _ => {
                signal(editor.hostler.child.id(), rustix::process::Signal::TERM);
                editor.ends(prompt, "cancelled");
            }
        }
        assert_eq!(world.log(&session).end()["outcome"], "cancelled", "{way}");
    }
    assert_eq!(world.json(&["show", "--json", &other])["status"], "running");
}

#[test]
fn an_editor_that_stalls_gets_every_delta_and_holds_up_no_turn() {
    let world = fake();
    let mut editor = Editor::start(&world);
    let session = editor.new_session();
    let prompt = editor.begin(&session, "[[say go]] [[sleep 50]] [[stream 20000 0]]");
    editor.until(is_chunk);
    let pid = editor.hostler.child.id();
    signal(pid, rustix::process::Signal::STOP);
    let ended = world.await_event(&session, |event| event["type"] == "turn.ended");
    signal(pid, rustix::process::Signal::CONT);
    editor.ends(prompt, "end_turn");
    assert!(ended["text"].as_str().unwrap().ends_with("w19999 "));
    assert_eq!(editor.said("agent_message_chunk"), ended["text"]);
}

#[test]
fn the_editors_files_images_and_mcp_servers_reach_the_model() {
    let lab = Lab::new("default_mode = 'full'", &[("a", "", "capabilities.images = true")]);
    let mut editor = Editor::start(&lab);
    let token = json!([{"name": "MCP_TOKEN", "value": "made-up-editor-token"}]);
    let server =
        json!({"name": "My lab", "command": HOSTLER, "args": ["mock", "mcp"], "env": token});
    let opened = editor.call("session/new", json!({"cwd": editor.cwd, "mcpServers": [server]}));
    let (session, image) = (opened["sessionId"].as_str().unwrap(), BASE64_STANDARD.encode(PNG));
    let pong = format!("pong {}", hostler_mock::fingerprint("made-up-editor-token"));
    assert!(editor.turn(session, "[[tool ping {}]]").contains(&pong));
    assert_eq!(lab.log(session).item("tool")["tool"], "My_lab.ping");
    lab.assert_nowhere("made-up-editor-token");

    let blocks = json!([
        {"type": "text", "text": "[[say ok]] compare"},
        {"type": "resource_link", "name": "a b", "uri": "file:///w/a%20b"},
        {"type": "text", "text": " with "},
        {"type": "resource", "resource": {"uri": "file:///w/c#L1:2", "text": "unsaved", "mimeType": "text/plain"}},
        {"type": "image", "mimeType": "image/png", "data": image},
    ]);
    editor.call("session/prompt", json!({"sessionId": session, "prompt": blocks}));
    let sent = lab.last_prompt("a");
    for part in ["compare `/w/a b` with `/w/c#L1:2`", r#"<file path=\"/w/c\">\nunsaved"#, &image] {
        assert!(sent.contains(part), "{part}: {sent}");
    }
}

#[test]
fn what_cannot_be_done_is_an_error_and_the_connection_goes_on() {
    let world = fake();
    let mut editor = Editor::start(&world);
    for (line, code) in [("{", -32700), ("[1, 2]", -32600), (r#"{"method": 7}"#, -32600)] {
        editor.write(line);
        assert_eq!(editor.until(|_| true)["error"]["code"], code, "{line}");
    }
    editor.write(r#"{"id": "nobody/1", "result": {}}"#);
    let (session, cwd) = (editor.new_session(), editor.cwd.clone());
    let prompt = |blocks: Value| json!({"sessionId": session, "prompt": blocks});
    let text = |text| prompt(json!([{"type": "text", "text": text}]));
    let sse = json!([{"type": "sse", "name": "s", "url": "http://127.0.0.1:1", "headers": []}]);
    let cases = [
        ("session/fork", json!({}), -32601, "does not offer"),
        ("session/new", json!({}), -32602, "missing field `cwd`"),
        ("session/new", json!({"cwd": "work"}), -32602, "absolute"),
        ("session/new", json!({"cwd": world.path("gone")}), -32602, "name a folder that exists"),
        ("session/new", json!({"cwd": cwd, "mcpServers": sse}), -32602, "neither stdio nor http"),
        ("session/load", json!({"sessionId": "../x", "cwd": cwd}), -32002, "there is no thread"),
        (
            "session/load",
            json!({"sessionId": session, "cwd": world.path("home")}),
            -32602,
            "works in",
        ),
        ("session/list", json!({"cursor": "?"}), -32602, "cursor"),
        ("session/prompt", text(" "), -32602, "empty"),
        ("session/prompt", prompt(json!([{"type": "audio"}])), -32602, "audio"),
        ("session/prompt", prompt(json!([{"type": "image", "data": "?"}])), -32602, "base64"),
        ("session/prompt", text("[[error -32000 Sign in]]"), -32000, "Sign in"),
        ("session/prompt", text("[[crash]]"), -32603, "exit"),
    ];
    for (method, params, code, words) in cases {
        let error = editor.refusal(method, params);
        assert!(
            error["code"] == code && error["message"].as_str().unwrap().contains(words),
            "{words}: {error}"
        );
    }
    assert_eq!(editor.heard.last().unwrap()["error"]["data"]["category"], "crashed");
    assert_eq!(editor.turn(&session, "[[say fine]]"), "fine");

    let prompt = editor.begin(&session, "[[stream 9999 20]]");
    editor.until(is_chunk);
    signal(world.runner(&session).unwrap(), rustix::process::Signal::KILL);
    assert_eq!(editor.response(prompt)["error"]["code"], -32603);
    assert_eq!(editor.turn(&session, "[[say again]]"), "again");
}
