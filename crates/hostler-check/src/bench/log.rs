//! One session's part of the recording, as it grows.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hostler_provider::tap::{Tap, Traffic};

use crate::recording::{Entry, Input, StoredSetup};

/// Far more than the bench's prompts explain.
const MAX_ENTRIES: usize = 200_000;
const MAX_FRAME_BYTES_IN_ALL: usize = 32 << 20;

#[derive(Clone, Debug, Default)]
pub(super) struct Log(Arc<Mutex<Notes>>);

#[derive(Debug, Default)]
pub(super) struct Notes {
    pub entries: Vec<Entry>,
    /// The program was sent JSON-RPC.
    pub is_json_rpc: bool,
    /// A line to slip in before the next that goes to the program.
    pub stray: Option<String>,
    frame_bytes: usize,
}

impl Log {
    pub(super) fn notes(&self) -> MutexGuard<'_, Notes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add(&self, entry: Entry) {
        self.notes().entries.push(entry);
    }

    pub(super) fn is_flooded(&self) -> bool {
        let notes = self.notes();
        notes.entries.len() > MAX_ENTRIES || notes.frame_bytes > MAX_FRAME_BYTES_IN_ALL
    }
}

impl Tap for Log {
    fn note(&self, now: Duration, traffic: Traffic<'_>) {
        let input = match traffic {
            Traffic::Started(setup) => Input::Setup(StoredSetup::of(setup).into()),
            Traffic::Command(command) => Input::Command(command.clone()),
            Traffic::Frame(frame) => {
                self.notes().frame_bytes += frame.len();
                Input::Frame(frame.to_owned())
            }
            Traffic::Timer => Input::Timer,
            Traffic::Exit(exit) => Input::Exit(exit.clone()),
        };
        self.add(Entry::Given(now.as_micros().try_into().unwrap_or(u64::MAX), input));
    }

    fn before_write(&self, bytes: &mut Vec<u8>) {
        let mut notes = self.notes();
        notes.is_json_rpc |= bytes.starts_with(br#"{"jsonrpc":"2.0""#);
        if let Some(line) = notes.stray.take() {
            bytes.splice(..0, line.bytes().chain(*b"\n"));
        }
    }
}
