//! JSON-RPC with the client: whole lines out, and the requests that await its answer.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::lock;

pub(super) mod code {
    pub(crate) const PARSE: i64 = -32700;
    pub(crate) const BAD_REQUEST: i64 = -32600;
    pub(crate) const NO_METHOD: i64 = -32601;
    pub(crate) const BAD_PARAMS: i64 = -32602;
    pub(crate) const INTERNAL: i64 = -32603;
    pub(crate) const AUTH_REQUIRED: i64 = -32000;
    pub(crate) const NOT_FOUND: i64 = -32002;
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct RpcError {
    pub(super) code: i64,
    pub(super) message: String,
}

impl RpcError {
    pub(super) fn new(code: i64, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    pub(super) fn no_session(id: &str) -> Self {
        Self::new(code::NOT_FOUND, format!("no session {id:?}"))
    }
}

impl From<io::Error> for RpcError {
    fn from(error: io::Error) -> Self {
        Self::new(code::INTERNAL, error)
    }
}

pub(super) type Answer = Result<Value, RpcError>;

/// A request, a notification or a response, told apart by `id` and `method`.
#[derive(Deserialize)]
pub(super) struct Incoming {
    pub(super) id: Option<Value>,
    pub(super) method: Option<String>,
    #[serde(default)]
    pub(super) params: Value,
    #[serde(default)]
    pub(super) result: Value,
    pub(super) error: Option<RpcError>,
}

pub(super) struct Peer {
    output: Mutex<Box<dyn Write + Send>>,
    next_id: AtomicU64,
    /// At most one for each running turn. `None` once no answer can come.
    waiting: Mutex<Option<HashMap<u64, SyncSender<Answer>>>>,
}

impl Peer {
    pub(super) fn new(output: impl Write + Send + 'static) -> Self {
        let waiting = Mutex::new(Some(HashMap::new()));
        Self { output: Mutex::new(Box::new(output)), next_id: AtomicU64::new(0), waiting }
    }

    pub(super) fn write(&self, lines: &[u8]) -> io::Result<()> {
        let mut output = lock(&self.output);
        output.write_all(lines)?;
        output.flush()
    }

    pub(super) fn respond(&self, id: &Value, answer: Answer) -> io::Result<()> {
        self.send(&match answer {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        })
    }

    /// Waits until the client answers or its input ends: a person may take any time to decide.
    pub(super) fn request(&self, method: &str, params: &Value) -> io::Result<Answer> {
        let gone = || io::Error::other("the client closed stdin before it answered");
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, answer) = sync_channel(1);
        lock(&self.waiting).as_mut().ok_or_else(gone)?.insert(id, sender);
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))?;
        answer.recv().map_err(|_| gone())
    }

    pub(super) fn deliver(&self, id: &Value, answer: Answer) {
        if let Some(sender) = id.as_u64().and_then(|id| lock(&self.waiting).as_mut()?.remove(&id)) {
            let _ = sender.send(answer);
        }
    }

    pub(super) fn abandon_requests(&self) {
        *lock(&self.waiting) = None;
    }

    fn send(&self, message: &Value) -> io::Result<()> {
        self.write(format!("{message}\n").as_bytes())
    }
}
