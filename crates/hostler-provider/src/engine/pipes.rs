//! A program's three pipes, served together so that a full one cannot stall the others.

use std::collections::VecDeque;
use std::future::pending;
use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

use crate::{Child, MAX_FRAME_BYTES};

const READ_BYTES: usize = 64 << 10;
/// More than the host keeps, so that it can redact a secret that lies across its own cut.
const STDERR_TAIL_BYTES: usize = 16 << 10;
const MAX_UNWRITTEN_BYTES: usize = 2 * MAX_FRAME_BYTES;

pub(super) enum Activity {
    /// This many bytes of stdout are ready in [`Pipes::read`].
    Read(usize),
    StdoutClosed,
    Other,
}

pub(super) struct Pipes {
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    unwritten: VecDeque<u8>,
    /// Stdin is closed once that is written.
    is_last_input: bool,
    from_stdout: Vec<u8>,
    stderr_tail: Vec<u8>,
}

impl Pipes {
    pub(super) fn of(child: &mut Child) -> Self {
        Self {
            stdin: child.stdin.take(),
            stdout: child.stdout.take(),
            stderr: child.stderr.take(),
            unwritten: VecDeque::new(),
            is_last_input: false,
            from_stdout: Vec::with_capacity(READ_BYTES),
            stderr_tail: Vec::new(),
        }
    }

    /// False if the program has left too much unread.
    pub(super) fn queue(&mut self, bytes: Vec<u8>) -> bool {
        if self.stdin.is_some() {
            self.unwritten.extend(bytes);
        }
        self.unwritten.len() <= MAX_UNWRITTEN_BYTES
    }

    pub(super) fn write_last(&mut self, bytes: Vec<u8>) {
        self.unwritten.extend(bytes);
        self.is_last_input = true;
    }

    pub(super) fn close_stdin(&mut self) {
        self.stdin = None;
        self.unwritten = VecDeque::new();
    }

    pub(super) fn is_readable(&self) -> bool {
        self.stdout.is_some() || self.stderr.is_some()
    }

    pub(super) fn read(&self, length: usize) -> &[u8] {
        &self.from_stdout[..length]
    }

    pub(super) fn stderr_tail(&self) -> String {
        String::from_utf8_lossy(&self.stderr_tail).trim().to_owned()
    }

    /// Makes one step on whichever pipe can. Cancel safe.
    pub(super) async fn next(&mut self) -> Activity {
        if self.is_last_input && self.unwritten.is_empty() {
            self.close_stdin();
        }
        self.from_stdout.clear();
        self.stderr_tail.reserve(STDERR_TAIL_BYTES);
        tokio::select! {
            read = read_some(&mut self.stdout, &mut self.from_stdout) => {
                return read.map_or(Activity::StdoutClosed, Activity::Read);
            }
            _ = read_some(&mut self.stderr, &mut self.stderr_tail) => {
                self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(STDERR_TAIL_BYTES));
            }
            written = write_some(&mut self.stdin, self.unwritten.as_slices().0) => match written {
                Ok(length) => drop(self.unwritten.drain(..length)),
                // Its exit or its silence will say what is wrong.
                Err(_) => self.close_stdin(),
            },
        }
        Activity::Other
    }
}

/// Gives `None` once, at the end of the stream, and never returns after that.
async fn read_some(pipe: &mut Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>) -> Option<usize> {
    let Some(reader) = pipe else { return pending().await };
    let length = reader.read_buf(into).await.ok().filter(|length| *length > 0);
    if length.is_none() {
        *pipe = None;
    }
    length
}

async fn write_some(pipe: &mut Option<ChildStdin>, bytes: &[u8]) -> io::Result<usize> {
    match pipe {
        Some(writer) if !bytes.is_empty() => writer.write(bytes).await,
        _ => pending().await,
    }
}
