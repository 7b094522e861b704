//! `hostler serve`, with a client that is as thin as can be.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::home::Home;

const TOKEN: &str = "made-up-token-0123456789";

pub(crate) struct Server {
    pub(crate) process: Child,
    address: String,
}

impl Server {
    /// Returns once it has answered a request.
    pub(crate) fn start(home: &Home) -> Self {
        let mut command = home.command(&["serve", "--port", "0"]);
        command.env("HOSTLER_TOKEN", TOKEN).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        let url = BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let server = Self { process, address: url.trim_start_matches("http://").to_owned() };
        server.get("/v1/health");
        server
    }

    /// Gives the reply's body. HTTP/1.0 has no chunks.
    fn request(&self, method: &str, path: &str, body: &str) -> BufReader<TcpStream> {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let (host, length) = (&self.address, body.len());
        let request = format!(
            "{method} {path} HTTP/1.0\r\nHost: {host}\r\nAuthorization: Bearer {TOKEN}\r\n\
             Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        stream.write_all(request.as_bytes()).unwrap();
        let (mut reply, mut head) = (BufReader::new(stream), String::new());
        while reply.read_line(&mut head).unwrap() > 2 {}
        assert!(head.starts_with("HTTP/1.0 2"), "{path}: {head}");
        reply
    }

    pub(crate) fn get(&self, path: &str) -> String {
        let mut body = String::new();
        self.request("GET", path, "").read_to_string(&mut body).unwrap();
        body
    }

    fn post(&self, path: &str, body: &Value) -> Value {
        serde_json::from_reader(self.request("POST", path, &body.to_string())).unwrap()
    }

    pub(crate) fn new_thread(&self) -> String {
        self.post("/v1/threads", &json!({}))["id"].as_str().unwrap().to_owned()
    }

    pub(crate) fn prompt(&self, thread: &str, input: &str) {
        self.post(&format!("/v1/threads/{thread}/turns"), &json!({"input": input}));
    }

    pub(crate) fn follow(&self, thread: &str) -> Follower {
        Follower(self.request("GET", &format!("/v1/threads/{thread}/events"), ""))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

pub(crate) struct Follower(BufReader<TcpStream>);

impl Follower {
    /// Reads to the end of a turn, and gives the text of its deltas, each to `on_delta` too.
    pub(crate) fn turn(&mut self, mut on_delta: impl FnMut(&str)) -> String {
        let mut text = String::new();
        for line in self.0.by_ref().lines().map(Result::unwrap) {
            let Some(data) = line.strip_prefix("data: ") else { continue };
            let event: Value = serde_json::from_str(data).unwrap();
            if event["type"] == "item.delta" {
                let delta = event["text"].as_str().unwrap();
                on_delta(delta);
                text.push_str(delta);
            } else if event["type"] == "turn.ended" {
                assert_eq!(event["outcome"], "completed");
                break;
            }
        }
        text
    }
}
