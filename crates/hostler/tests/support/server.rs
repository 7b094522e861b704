//! `hostler serve`, and a client that sends just what it is told. It speaks HTTP/1.0, so bodies come unframed.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Mutex;

use serde_json::Value;

use super::{PATIENCE, Running, World};

pub(crate) const TOKEN: &str = "made-up-token-0123456789";

/// Dropping it is a SIGKILL.
pub(crate) struct Served {
    pub(crate) url: String,
    pub(crate) pid: u32,
    /// In a lock only so that threads can share the rest.
    _process: Mutex<Running>,
}

impl Served {
    /// On a free port, unless `flags` name one.
    pub(crate) fn start(world: &World, flags: &[&str]) -> Self {
        let port = if flags.contains(&"--port") { &[][..] } else { &["--port", "0"] };
        let mut command = world.command(&[&["serve"], port, flags].concat());
        Self::of(Running::start(command.env("HOSTLER_TOKEN", TOKEN)))
    }

    pub(crate) fn of(mut process: Running) -> Self {
        match process.next_line() {
            Some(line) => Self {
                url: line.trim().to_owned(),
                pid: process.child.id(),
                _process: process.into(),
            },
            None => panic!("the server did not start: {}", process.finish().stderr),
        }
    }

    pub(crate) fn authority(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// `call` is a method and a path. `headers` take the place of the usual ones, and an empty one is left out.
    pub(crate) fn open(&self, call: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
        self.try_open(call, headers, body).expect("the server did not answer")
    }

    pub(crate) fn try_open(
        &self,
        call: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Option<Reply> {
        let (bearer, length) = (format!("Bearer {TOKEN}"), body.len().to_string());
        let usual = [
            ("Host", self.authority()),
            ("Authorization", &bearer),
            ("Content-Type", if body.is_empty() { "" } else { "application/json" }),
            ("Content-Length", &length),
        ];
        let usual = usual.iter().filter(|(name, _)| headers.iter().all(|(own, _)| own != name));
        let sent = usual.chain(headers).filter(|(_, value)| !value.is_empty());
        let lines: String = sent.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(self.authority()).ok()?;
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
            .write_all(&[format!("{call} HTTP/1.0\r\n{lines}\r\n").as_bytes(), body].concat())
            .ok()?;
        let (mut rest, mut head) = (BufReader::new(stream), String::new());
        while rest.read_line(&mut head).ok()? > 2 {}
        Some(Reply { status: head.get(9..12)?.parse().unwrap(), head, rest })
    }

    pub(crate) fn send(&self, call: &str, body: &Value) -> Reply {
        self.open(call, &[], body.to_string().as_bytes())
    }

    pub(crate) fn call(&self, call: &str) -> Reply {
        self.open(call, &[], b"")
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}")).json(200)
    }

    pub(crate) fn post(&self, path: &str, body: &Value) -> Reply {
        self.send(&format!("POST {path}"), body)
    }

    #[track_caller]
    pub(crate) fn stream(&self, path: &str) -> Reply {
        let reply = self.call(&format!("GET {path}"));
        assert_eq!((reply.status, reply.header("content-type")), (200, "text/event-stream"));
        reply
    }

    /// Gives the new thread's path.
    #[track_caller]
    pub(crate) fn thread(&self, body: &Value) -> String {
        format!("/v1/threads/{}", self.post("/v1/threads", body).json(201)["id"].as_str().unwrap())
    }

    /// Gives the new turn's path.
    #[track_caller]
    pub(crate) fn begin(&self, thread: &str, body: &Value) -> String {
        let accepted = self.post(&format!("{thread}/turns"), body).json(202);
        format!("{thread}/turns/{}", accepted["turn"].as_str().unwrap())
    }

    /// The turn, once it has ended or waits for an answer.
    #[track_caller]
    pub(crate) fn settled(&self, turn: &str) -> Value {
        self.get(&format!("{turn}?wait=80s&until=needs_input"))
    }
}

pub(crate) struct Reply {
    pub(crate) status: u16,
    head: String,
    rest: BufReader<TcpStream>,
}

impl Reply {
    /// Empty if there is none. `name` is in lower case.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or("")
    }

    #[track_caller]
    pub(crate) fn bytes(mut self, status: u16) -> Vec<u8> {
        let mut body = Vec::new();
        self.rest.read_to_end(&mut body).unwrap();
        assert_eq!(self.status, status, "{}", String::from_utf8_lossy(&body));
        body
    }

    #[track_caller]
    pub(crate) fn json(self, status: u16) -> Value {
        serde_json::from_slice(&self.bytes(status)).unwrap()
    }

    /// Fails unless it is this problem.
    #[track_caller]
    pub(crate) fn refused(self, status: u16, code: &str) -> Value {
        let media_type = self.header("content-type").to_owned();
        let problem = self.json(status);
        assert_eq!(
            (&problem["code"], &problem["status"]),
            (&code.into(), &status.into()),
            "{problem}"
        );
        assert_eq!(media_type, "application/problem+json");
        problem
    }

    /// The messages of a stream, up to and with the first that passes `test`.
    #[track_caller]
    pub(crate) fn until(&mut self, mut test: impl FnMut(&Value) -> bool) -> Vec<Value> {
        let mut seen = Vec::new();
        while seen.last().is_none_or(|last| !test(last)) {
            seen.push(self.next().unwrap_or_else(|| panic!("the stream ended after {seen:?}")));
        }
        seen
    }
}

/// The messages of a stream. One that a cut leaves unfinished is dropped, as a browser would.
impl Iterator for Reply {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        let began = std::time::Instant::now();
        let (mut id, mut data) = (Value::Null, None::<String>);
        loop {
            let mut line = String::new();
            self.rest.read_line(&mut line).ok()?;
            assert!(began.elapsed() < PATIENCE, "only keep-alives come");
            match (line.strip_suffix('\n')?.split_once(": "), &data) {
                (Some(("id", seq)), _) => id = seq.parse().unwrap(),
                (Some(("data", json)), _) => data = Some(json.to_owned()),
                (None, Some(json)) => {
                    let message: Value = serde_json::from_str(json).unwrap();
                    assert_eq!(message["seq"], id);
                    return Some(message);
                }
                _ => {}
            }
        }
    }
}
