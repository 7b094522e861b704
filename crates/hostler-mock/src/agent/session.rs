//! A session, and the file of `session/update` lines that lets a later process load it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::lock;
use super::peer::{Peer, RpcError, code};
use crate::script;

pub(super) struct Session {
    pub(super) id: String,
    pub(super) cwd: PathBuf,
    path: PathBuf,
    file: File,
    turn: Mutex<TurnState>,
}

enum TurnState {
    Idle,
    /// Dropping the sender is the signal to cancel.
    Running {
        _cancel: Sender<()>,
    },
    Cancelled,
}

pub(super) struct Cancel(Receiver<()>);

impl Cancel {
    /// Waits for `pause`, or less if the turn is cancelled, and tells whether it is.
    pub(super) fn within(&self, pause: Duration) -> bool {
        self.0.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected)
    }

    pub(super) fn is_set(&self) -> bool {
        self.within(Duration::ZERO)
    }
}

#[derive(Serialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub(super) enum Update<'a> {
    UserMessageChunk {
        content: &'a Value,
    },
    AgentMessageChunk {
        content: Text<'a>,
    },
    AgentThoughtChunk {
        content: Text<'a>,
    },
    ToolCall(&'a Value),
    #[serde(rename = "tool_call_update")]
    ToolCallChange(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
pub(super) struct Text<'a> {
    pub(super) text: &'a str,
}

#[derive(Serialize)]
struct Notification<'a> {
    jsonrpc: &'a str,
    method: &'a str,
    params: Params<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a> {
    session_id: &'a str,
    update: Update<'a>,
}

impl Session {
    pub(super) fn create(store: &Path, id: &str, cwd: PathBuf) -> io::Result<Self> {
        let opened = std::fs::create_dir_all(store).and_then(|()| Self::open(store, id, cwd, true));
        opened.map_err(|error| {
            io::Error::other(format!("cannot store a session in {}: {error}", store.display()))
        })
    }

    /// Opens a stored session and replays it to the client.
    pub(super) fn load(
        store: &Path,
        id: &str,
        cwd: PathBuf,
        peer: &Peer,
    ) -> Result<Self, RpcError> {
        if !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Err(RpcError::no_session(id));
        }
        let session = Self::open(store, id, cwd, false).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename => RpcError::no_session(id),
            _ => error.into(),
        })?;
        let whole_lines = session.read_lines(|line| peer.write(line))?;
        // A process that was killed may have left half a line.
        session.file.set_len(whole_lines)?;
        Ok(session)
    }

    fn open(store: &Path, id: &str, cwd: PathBuf, new: bool) -> io::Result<Self> {
        let path = store.join(format!("{id}.jsonl"));
        let file = File::options().append(true).create_new(new).open(&path)?;
        Ok(Self { id: id.into(), cwd, path, file, turn: Mutex::new(TurnState::Idle) })
    }

    /// Visits each whole line of the file, and returns their length in bytes.
    fn read_lines(&self, mut visit: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<u64> {
        let mut reader = BufReader::new(File::open(&self.path)?);
        let mut line = Vec::new();
        let mut length = 0;
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            visit(&line)?;
            length += line.len() as u64;
            line.clear();
        }
        Ok(length)
    }

    pub(super) fn encode(&self, update: Update) -> io::Result<Vec<u8>> {
        let params = Params { session_id: &self.id, update };
        let mut line =
            serde_json::to_vec(&Notification { jsonrpc: "2.0", method: "session/update", params })?;
        line.push(b'\n');
        Ok(line)
    }

    pub(super) fn store(&self, lines: &[u8]) -> io::Result<()> {
        (&self.file).write_all(lines)
    }

    /// The marks in every prompt so far.
    pub(super) fn recall(&self) -> io::Result<String> {
        let mut prompts = String::new();
        self.read_lines(|line| {
            // Inside a JSON string these quotes would be escaped, so text cannot pass for this.
            let line = String::from_utf8_lossy(line);
            if line.contains(r#""sessionUpdate":"user_message_chunk""#) {
                prompts.push_str(&line);
            }
            Ok(())
        })?;
        Ok(script::recall(&prompts))
    }

    pub(super) fn begin_turn(&self) -> Result<Cancel, RpcError> {
        let mut turn = lock(&self.turn);
        if !matches!(*turn, TurnState::Idle) {
            return Err(RpcError::new(code::BAD_REQUEST, "this session is still running a prompt"));
        }
        let (_cancel, receiver) = channel();
        *turn = TurnState::Running { _cancel };
        Ok(Cancel(receiver))
    }

    pub(super) fn cancel(&self) {
        let mut turn = lock(&self.turn);
        if matches!(*turn, TurnState::Running { .. }) {
            *turn = TurnState::Cancelled;
        }
    }

    pub(super) fn end_turn(&self) {
        *lock(&self.turn) = TurnState::Idle;
    }
}
