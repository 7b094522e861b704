//! The agent on a pair of pipes. What ends the process cannot be tested from inside it.

use std::fs::File;
use std::io::{BufReader, Lines, PipeReader, PipeWriter};
use std::path::Path;

use super::*;

struct Client {
    input: PipeWriter,
    output: Lines<BufReader<PipeReader>>,
    folder: PathBuf,
    session: Value,
    /// The answer to permission requests.
    choice: &'static str,
    /// Sends a cancel on seeing an update with this status.
    cancel_at: Option<&'static str>,
    /// The updates that came before the last response.
    updates: Vec<Value>,
}

impl Client {
    fn start(folder: &Path, start: Start) -> Self {
        let ((agent_input, input), (output, agent_output)) =
            (io::pipe().unwrap(), io::pipe().unwrap());
        let store = folder.join("store");
        std::thread::spawn(move || {
            serve(BufReader::new(agent_input), &Peer::new(agent_output), start, store)
        });
        Self {
            input,
            output: BufReader::new(output).lines(),
            folder: folder.into(),
            session: Value::Null,
            choice: "allow",
            cancel_at: None,
            updates: Vec::new(),
        }
    }

    fn with_session(folder: &Path) -> Self {
        let mut client = Self::start(folder, Start::Normal);
        client.session =
            client.call("session/new", json!({"cwd": folder}))["result"]["sessionId"].take();
        client
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.updates.clear();
        self.send(json!({"id": 0, "method": method, "params": params}));
        loop {
            let line = self.output.next().unwrap().unwrap();
            let mut message: Value = serde_json::from_str(&line).unwrap();
            match message["method"].as_str() {
                None => return message,
                Some("session/update") => {
                    let update = message["params"]["update"].take();
                    if self.cancel_at.is_some_and(|status| update["status"] == status) {
                        let params = json!({"sessionId": self.session});
                        self.send(json!({"method": "session/cancel", "params": params}));
                    }
                    self.updates.push(update);
                }
                Some("session/request_permission") => {
                    let outcome = json!({"outcome": "selected", "optionId": self.choice});
                    self.send(json!({"id": message["id"], "result": {"outcome": outcome}}));
                }
                Some(_) => {
                    self.send(json!({"id": message["id"], "error": {"code": -7, "message": "no"}}));
                }
            }
        }
    }

    fn send(&mut self, message: Value) {
        writeln!(self.input, "{message}").unwrap();
    }

    fn prompt(&mut self, blocks: &[&str]) -> Value {
        let prompt: Value = blocks.iter().map(|t| json!({"type": "text", "text": t})).collect();
        self.call("session/prompt", json!({"sessionId": self.session, "prompt": prompt}))
    }

    fn load(&mut self, id: Value) -> Value {
        self.session = id;
        self.call("session/load", json!({"sessionId": self.session, "cwd": self.folder}))
    }

    fn texts(&self) -> Vec<&str> {
        self.updates.iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }

    fn last_update(&self) -> &Value {
        self.updates.last().unwrap()
    }
}

#[test]
fn says_what_the_last_block_scripts() {
    let folder = tempfile::tempdir().unwrap();
    let mut client = Client::with_session(folder.path());
    for (prompt, expected) in [
        ("hello", &["ok"][..]),
        ("[[think hm]] [[sleep 1]] [[say a b]]", &["hm", "a b"]),
        ("[[chunks a|b]] [[stream 2 0]]", &["a", "b", "w0 ", "w1 "]),
        ("[[env CARGO_PKG_NAME]] [[env HOSTLER_MOCK_NOT_SET]]", &["hostler-mock", "unset"]),
        ("[[ask]] [[request fs/x]]", &["permission: allow", "-7"]),
    ] {
        let response = client.prompt(&["[[say earlier]]", prompt]);
        assert_eq!(response["result"]["stopReason"], "end_turn");
        assert_eq!(client.texts(), expected);
    }
    client.prompt(&["[[stream 600 0]]"]);
    assert_eq!(client.texts(), (0..600).map(|i| format!("w{i} ")).collect::<Vec<_>>());
    client.prompt(&["[[snapshots 2]]"]);
    let outputs = client.updates.iter().filter_map(|u| u["content"][0]["content"]["text"].as_str());
    assert_eq!(outputs.collect::<Vec<_>>(), ["line 0\n", "line 0\nline 1\n", "line 0\nline 1\n"]);
}

#[test]
fn errors_leave_the_session_usable() {
    let folder = tempfile::tempdir().unwrap();
    let mut client = Client::with_session(folder.path());
    let scripted = client.prompt(&["[[error 429 slow down]]"]);
    assert_eq!(scripted["error"], json!({"code": 429, "message": "slow down"}));
    assert_eq!(client.prompt(&["[[say a]] [[nonsense]]"])["error"]["code"], -32602);
    assert!(client.updates.is_empty());
    assert_eq!(client.prompt(&["hi"])["result"]["stopReason"], "end_turn");
}

#[test]
fn tools_act_only_when_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let mut client = Client::with_session(folder.path());
    client.prompt(&["[[write a é]] [[read a]] [[shell cat a; echo e >&2; exit 3]]"]);
    let diff =
        json!({"type": "diff", "path": folder.path().join("a"), "oldText": null, "newText": "é"});
    assert_eq!(client.updates[0]["content"], json!([diff]));
    assert_eq!(client.texts(), ["é"]);
    assert_eq!(client.last_update()["content"][0]["content"]["text"], "ée\n");
    assert_eq!(client.last_update()["rawOutput"]["exitCode"], 3);
    assert_eq!(client.last_update()["sessionUpdate"], "tool_call_update");

    client.choice = "reject";
    client.prompt(&["[[write b x]] [[read a]] [[shell touch b]]"]);
    assert!(!folder.path().join("b").exists());
    assert!(client.texts().is_empty());
    assert_eq!(client.last_update()["status"], "failed");
}

#[test]
fn cancel_ends_a_tool_and_skips_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let mut client = Client::with_session(folder.path());
    client.cancel_at = Some("in_progress");
    for prompt in ["[[shell sleep 20]] [[say late]]", "[[tool 20000]] [[say late]]"] {
        assert_eq!(client.prompt(&[prompt])["result"]["stopReason"], "cancelled");
        assert_eq!(client.last_update()["status"], "failed");
    }
    assert_eq!(client.prompt(&["hi"])["result"]["stopReason"], "end_turn");
}

#[test]
fn another_agent_loads_the_session_despite_a_torn_line() {
    let folder = tempfile::tempdir().unwrap();
    let mut first = Client::with_session(folder.path());
    first.prompt(&["MARK-b", "[[shell printf MARK-%s tool]] [[say hi]]"]);
    let file = folder.path().join(format!("store/{}.jsonl", first.session.as_str().unwrap()));
    File::options().append(true).open(file).unwrap().write_all(b"{\"json").unwrap();

    let mut second = Client::start(folder.path(), Start::Normal);
    assert_eq!(second.load(first.session.clone())["result"], json!({}));
    assert_eq!(second.updates[0]["sessionUpdate"], "user_message_chunk");
    assert_eq!(second.updates[2..], first.updates);
    second.prompt(&["MARK-a [[recall]]"]);
    assert_eq!(second.texts(), ["MARK-a MARK-b"]);
    assert_eq!(second.load(first.session.clone())["result"], json!({}));

    for id in ["gone", &format!("../store/{}", first.session.as_str().unwrap())] {
        assert_eq!(second.load(id.into())["error"]["code"], -32002);
    }
}

#[test]
fn start_up_faults_show_in_the_handshake() {
    let folder = tempfile::tempdir().unwrap();
    let mut signed_out = Client::start(folder.path(), Start::SignedOut);
    let description = signed_out.call("initialize", json!({}));
    assert_eq!(description["result"]["authMethods"][0]["id"], "mock-login");
    assert_eq!(signed_out.call("session/new", json!({"cwd": "/"}))["error"]["code"], -32000);

    let mut no_load = Client::start(folder.path(), Start::NoLoad);
    assert_eq!(no_load.call("initialize", json!({}))["result"]["agentCapabilities"], json!({}));
    assert_eq!(no_load.load("any".into())["error"]["code"], -32601);

    let mut silent = Client::start(folder.path(), Start::Silent);
    silent.send(json!({"id": 0, "method": "initialize"}));
    drop(silent.input);
    assert_eq!(silent.output.count(), 0);
}
