//! What a client and a runner say on the thread's socket: one JSON line each way for each connection.
//!
//! Events never travel here. A follower reads them from the log, and the socket only tells it when to.

use std::io;
use std::path::PathBuf;

use hostler_protocol::api::ThreadChange;
use hostler_protocol::{Answer, Failure, RequestId, ThreadSettings, TurnId};
use hostler_provider::Environment;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use crate::delegation::ToolCall;
use crate::input::Upload;
use crate::options::TurnOptions;
use crate::plan::Keys;
use crate::store::Receipt;
use crate::store::history::PastTurn;

/// A runner refuses the commands of any other version, but serves every follower.
pub(crate) const VERSION: u32 = 1;
/// The longest prompt, in bytes.
pub const MAX_PROMPT_BYTES: usize = 16 << 20;
/// Room for the longest prompt with every byte escaped, its files and an environment.
const MAX_LINE_BYTES: u64 = 9 * MAX_PROMPT_BYTES as u64;

#[derive(Serialize, Deserialize)]
pub(crate) struct Envelope<C> {
    pub(crate) version: u32,
    /// Made by the client and logged with the effect, so that a resend gives the first result.
    pub(crate) id: String,
    /// `None` asks to follow: the runner then sends a byte whenever the log has grown.
    pub(crate) command: Option<C>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Order {
    /// Unless it is detached, the turn is cancelled when the connection closes.
    Prompt(Box<Submission>),
    /// Take up the turn that is underway, with this client's environment. A client that could not get the provider's
    /// key says why, and the turn fails.
    Rejoin(Result<Box<Submission>, Box<Failure>>),
    /// For the running turn only.
    Steer {
        text: String,
        files: Vec<Upload>,
    },
    Rename(String),
    SetArchived(bool),
    ResetProvider,
    Change {
        change: Box<ThreadChange>,
        /// The provider, model, options and mode that `change` comes to, if it has any of them.
        chosen: Option<Box<ThreadSettings>>,
    },
    Rewind(Rewind),
    /// Answered once these turns have ended.
    Cancel(Vec<TurnId>),
    Answer(RequestId, Answer),
    /// From the thread's own `hostler mcp`, as is the next.
    ListTools,
    CallTool(ToolCall),
    /// Cancel everything and leave.
    Leave,
    LeaveIfIdle,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Submission {
    /// `None` asks for a turn that compacts the conversation.
    pub(crate) text: Option<String>,
    #[serde(default)]
    pub(crate) files: Vec<Upload>,
    pub(crate) options: TurnOptions,
    pub(crate) config_file: Option<PathBuf>,
    /// The client's runner program.
    pub(crate) program: Option<PathBuf>,
    /// The client's. It is never stored.
    pub(crate) env: Environment,
    /// Never stored either.
    pub(crate) keys: Keys,
}

/// The client reads the log for this, so that the runner need not.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Rewind {
    pub(crate) to: Option<PastTurn>,
    /// The turns after that one. The last must still be the thread's latest.
    pub(crate) dropped: Vec<TurnId>,
    /// The `seq` at which the first of them starts.
    pub(crate) from_seq: u64,
}

pub(crate) type Response = Result<Option<Receipt>, Box<Failure>>;

pub(crate) async fn write_line(
    stream: &mut UnixStream,
    message: &impl Serialize,
) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    stream.write_all(&line).await
}

pub(crate) async fn read_line(stream: &mut UnixStream) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    BufReader::new(stream.take(MAX_LINE_BYTES)).read_until(b'\n', &mut line).await?;
    if line.ends_with(b"\n") { Ok(line) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
