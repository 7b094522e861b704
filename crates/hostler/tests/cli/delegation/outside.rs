//! `hostler mcp` by itself, for any MCP client.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::lab;
use crate::lab::Lab;
use crate::support::Running;

struct Server(Running);

impl Server {
    fn start(lab: &Lab, args: &[&str]) -> Self {
        Self(Running::start(lab.command(&[&["mcp"], args].concat()).stdin(Stdio::piped())))
    }

    fn send(&mut self, line: &str) {
        write!(self.0.child.stdin.as_mut().unwrap(), "{line}\r\n").unwrap();
    }

    fn request(&mut self, method: &str, params: &Value) -> Value {
        self.send(
            &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string(),
        );
        self.0.await_event(|_| true)
    }

    /// A refusal is a string, and a report an object.
    fn call(&mut self, name: &str, arguments: &Value) -> Value {
        let response = self.request("tools/call", &json!({"name": name, "arguments": arguments}));
        let text = &response["result"]["content"][0]["text"];
        match response["result"]["isError"].as_bool().unwrap() {
            true => text.clone(),
            false => serde_json::from_str(text.as_str().unwrap()).unwrap(),
        }
    }
}

#[test]
fn a_client_delegates_and_its_user_answers_with_hostler() {
    let lab = lab("");
    let mut server = Server::start(&lab, &[]);
    let hello = server.request("initialize", &json!({"protocolVersion": "2025-03-26"}));
    assert_eq!(hello["result"]["protocolVersion"], "2025-03-26");
    let tools = server.request("tools/list", &json!({}))["result"]["tools"].take();
    let modes = &tools[0]["inputSchema"]["properties"]["mode"]["enum"];
    assert_eq!(*modes, json!(["read-only", "plan", "supervised"]));

    let asking =
        server.call("start_delegate", &json!({"task": "[[shell touch made]] [[say done]]"}));
    assert_eq!(asking["status"], "needs_input");
    let thread = asking["thread"].as_str().unwrap();
    lab.hostler(&["answer", thread, "allow"]).exits(0);
    assert_eq!(server.call("follow_delegate", &json!({"thread": thread}))["answer"], "done");
    assert!(lab.path("work/made").exists());

    let slow =
        server.call("start_delegate", &json!({"task": "[[stream 2 300000]]", "wait_seconds": 0}));
    server.0.child.stdin.take();
    server.0.finish().exits(0);
    let end = lab.await_event(slow["thread"].as_str().unwrap(), |it| it["type"] == "turn.ended");
    assert_eq!(end["outcome"], "cancelled");
}

#[test]
fn mistakes_are_told_and_the_server_goes_on() {
    let lab = lab("max_mode = 'accept-edits'");
    let mut server = Server::start(&lab, &["--mode", "full"]);
    for (tool, arguments, words) in [
        ("start_delegate", json!({"task": "hi", "mode": "full"}), "wider than `accept-edits`"),
        (
            "start_delegate",
            json!({"task": "hi", "provider": "nobody"}),
            "no provider named `nobody`",
        ),
        ("start_delegate", json!({"task": " "}), "the task is empty"),
        ("start_delegate", json!({"prompt": "hi"}), "unknown field `prompt`"),
        ("cancel_delegate", json!({"thread": "x"}), "no such delegate"),
    ] {
        let refusal = server.call(tool, &arguments);
        assert!(refusal.as_str().unwrap().contains(words), "{refusal}");
    }
    assert_eq!(lab.thread_ids().len(), 0);
    assert_eq!(server.request("tools/call", &json!({"name": "x"}))["error"]["code"], -32602);
    assert_eq!(server.request("resources/list", &json!({}))["error"]["code"], -32601);
    server.send("{");
    assert_eq!(server.0.await_event(|_| true)["error"]["code"], -32700);
    let failed = server.call("start_delegate", &json!({"task": "[[status 400]]"}));
    assert_eq!((&failed["status"], failed["error"].is_string()), (&json!("failed"), true));
}
