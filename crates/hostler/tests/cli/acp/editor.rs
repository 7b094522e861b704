//! An editor that speaks plain JSON to `hostler acp`.

use std::io::Write;
use std::process::{ChildStdin, Stdio};

use serde_json::{Value, json};

use crate::support::{Running, World};

pub(super) struct Editor {
    pub(super) hostler: Running,
    input: ChildStdin,
    pub(super) cwd: Value,
    last_id: u64,
    /// All that hostler has sent, but for what was forgotten.
    pub(super) heard: Vec<Value>,
}

impl Editor {
    pub(super) fn start(world: &World) -> Self {
        Self::with(world, &[], json!({}))
    }

    pub(super) fn with(world: &World, flags: &[&str], capabilities: Value) -> Self {
        let mut hostler =
            Running::start(world.command(&[&["acp"], flags].concat()).stdin(Stdio::piped()));
        let (input, cwd) = (hostler.child.stdin.take().unwrap(), json!(world.path("work")));
        let mut editor = Self { hostler, input, cwd, last_id: 0, heard: Vec::new() };
        let params = json!({"protocolVersion": 2, "clientCapabilities": capabilities});
        assert_eq!(editor.call("initialize", params)["protocolVersion"], 1);
        editor
    }

    pub(super) fn write(&mut self, line: &str) {
        writeln!(self.input, "{line}").unwrap();
    }

    /// Gives the request's id.
    pub(super) fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
                .to_string(),
        );
        self.last_id
    }

    /// Reads up to the next message that passes `test`.
    #[track_caller]
    pub(super) fn until(&mut self, test: impl Fn(&Value) -> bool) -> Value {
        self.hostler.await_event(|message| {
            self.heard.push(message.clone());
            test(message)
        })
    }

    #[track_caller]
    pub(super) fn response(&mut self, id: u64) -> Value {
        let known = self.heard.iter().find(|it| it["id"] == id).cloned();
        known.unwrap_or_else(|| self.until(|it| it["id"] == id))
    }

    #[track_caller]
    pub(super) fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let mut response = self.response(id);
        assert!(response["error"].is_null(), "{response}");
        response["result"].take()
    }

    /// The error of a request that fails.
    #[track_caller]
    pub(super) fn refusal(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let mut response = self.response(id);
        assert!(response["result"].is_null(), "{response}");
        response["error"].take()
    }

    #[track_caller]
    pub(super) fn new_session(&mut self) -> String {
        let opened = self.call("session/new", json!({"cwd": self.cwd, "mcpServers": []}));
        opened["sessionId"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(super) fn load(&mut self, session: &str) -> Value {
        self.call("session/load", json!({"sessionId": session, "cwd": self.cwd, "mcpServers": []}))
    }

    #[track_caller]
    pub(super) fn set(&mut self, session: &str, option: &str, value: &str) -> Value {
        self.call(
            "session/set_config_option",
            json!({"sessionId": session, "configId": option, "value": value}),
        )
    }

    pub(super) fn begin(&mut self, session: &str, text: &str) -> u64 {
        self.send(
            "session/prompt",
            json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]}),
        )
    }

    #[track_caller]
    pub(super) fn ends(&mut self, prompt: u64, reason: &str) {
        let response = self.response(prompt);
        assert_eq!(response["result"]["stopReason"], reason, "{response}");
    }

    /// The answer of a turn that completes. What was heard before is forgotten.
    #[track_caller]
    pub(super) fn turn(&mut self, session: &str, text: &str) -> String {
        self.heard.clear();
        let prompt = self.begin(session, text);
        self.ends(prompt, "end_turn");
        self.said("agent_message_chunk")
    }

    pub(super) fn cancel(&mut self, session: &str) {
        self.write(&json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": session}}).to_string());
    }

    /// hostler's next request.
    #[track_caller]
    pub(super) fn asked(&mut self) -> Value {
        self.until(|it| !it["id"].is_null() && !it["method"].is_null())
    }

    pub(super) fn reply(&mut self, request: &Value, result: Value) {
        self.write(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string());
    }

    /// Takes the first option of this kind.
    pub(super) fn pick(&mut self, request: &Value, kind: &str) {
        let options = request["params"]["options"].as_array().unwrap();
        let id = &options.iter().find(|option| option["kind"] == kind).unwrap()["optionId"];
        self.reply(request, json!({"outcome": {"outcome": "selected", "optionId": id}}));
    }

    pub(super) fn updates(&self, kind: &str) -> Vec<&Value> {
        let all = self.heard.iter().map(|message| &message["params"]["update"]);
        all.filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub(super) fn said(&self, kind: &str) -> String {
        self.updates(kind).iter().filter_map(|it| it["content"]["text"].as_str()).collect()
    }

    /// Closes hostler's stdin.
    pub(super) fn quit(self) {
        drop(self.input);
        assert_eq!(self.hostler.finish().exits(0).stderr, "");
    }
}
