//! An endpoint that gives canned replies, for what the scripted model is too well-behaved to send.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// With this as its reply, a request is held open.
pub(super) const SILENCE: &str = "";

#[derive(Clone)]
pub(super) struct Request {
    /// In lower case.
    pub(super) head: String,
    pub(super) body: Value,
}

#[derive(Default)]
struct State {
    lists: VecDeque<String>,
    replies: VecDeque<String>,
    requests: Vec<Request>,
    has_seen_hang_up: bool,
}

#[derive(Clone)]
pub(super) struct Server {
    pub(super) url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    /// Each POST gets the next reply, and the last one stays.
    pub(super) fn new(replies: &[String]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, state: Arc::default() }.listing(&[http(404, "", "")]);
        server.reply_with(replies);
        let serving = server.clone();
        std::thread::spawn(move || listener.incoming().for_each(|it| serving.serve(it.unwrap())));
        server
    }

    /// The same for each GET.
    pub(super) fn listing(self, pages: &[String]) -> Self {
        self.state.lock().unwrap().lists = pages.iter().cloned().collect();
        self
    }

    pub(super) fn reply_with(&self, replies: &[String]) {
        self.state.lock().unwrap().replies = replies.iter().cloned().collect();
    }

    pub(super) fn requests(&self, method: &str) -> Vec<Request> {
        let all = self.state.lock().unwrap().requests.clone();
        all.into_iter().filter(|request| request.head.starts_with(method)).collect()
    }

    pub(super) fn last_body(&self) -> Value {
        self.requests("post").pop().unwrap().body
    }

    pub(super) fn has_seen_hang_up(&self) -> bool {
        self.state.lock().unwrap().has_seen_hang_up
    }

    fn serve(&self, mut stream: TcpStream) {
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).unwrap();
        let reply = {
            let state = &mut *self.state.lock().unwrap();
            let queue = if head.starts_with("get") { &mut state.lists } else { &mut state.replies };
            let reply = if queue.len() > 1 { queue.pop_front() } else { queue.front().cloned() };
            let body = serde_json::from_slice(&body).unwrap_or_default();
            state.requests.push(Request { head, body });
            reply.unwrap()
        };
        if reply == SILENCE {
            stream.read_to_end(&mut Vec::new()).ok();
            self.state.lock().unwrap().has_seen_hang_up = true;
        }
        stream.write_all(reply.as_bytes()).ok();
    }
}

/// Each line of `headers` ends in CRLF. The body ends with the connection.
pub(super) fn http(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}")
}

pub(super) fn ok(body: &Value) -> String {
    http(200, "", &body.to_string())
}

pub(super) fn error(status: u16, message: &str) -> String {
    http(status, "", &json!({"error": {"message": message}}).to_string())
}

/// A reply of Chat Completions, as are the next two.
pub(super) fn chat(message: &Value, finish_reason: &str, input_tokens: u64) -> String {
    ok(&json!({
        "choices": [{"message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": input_tokens, "completion_tokens": 10, "cost": 0.25, "own": 7},
    }))
}

pub(super) fn says(text: &str) -> String {
    chat(&json!({"content": text}), "stop", 5000)
}

/// The ids are `c0`, `c1` and so on.
pub(super) fn calls(calls: &[(&str, &str)]) -> String {
    let call = |(n, (name, arguments)): (usize, &(&str, &str))| json!({"id": format!("c{n}"), "function": {"name": name, "arguments": arguments}});
    let calls: Value = calls.iter().enumerate().map(call).collect();
    chat(&json!({"tool_calls": calls}), "tool_calls", 5000)
}
