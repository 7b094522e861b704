use std::ops::Range;

use hostler_protocol::TurnId;
use serde::{Deserialize, Serialize};

use super::{HeldSession, Receipt, Sessions, ThreadState, Underway};
use crate::process::ProcessId;

/// The version of the log's format. Nothing is written to a log that has a higher one.
pub(super) const FORMAT: u32 = 1;

pub(super) const RECORD_PREFIX: &[u8] = br#"{"private":"#;
pub(super) const UNDERWAY_PREFIX: &[u8] = br#"{"private":"underway""#;
pub(super) const CHECKPOINT_PREFIX: &[u8] = br#"{"private":"checkpoint""#;

/// A line of the log that is never served.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "private", rename_all = "snake_case")]
pub(crate) enum Record {
    /// A writer took the thread. Its processes have `marker` in their environment.
    Opened {
        format: u32,
        marker: String,
        next_seq: u64,
    },
    /// The writer started an agent.
    Spawned {
        process: ProcessId,
    },
    Session {
        provider: String,
        session: HeldSession,
    },
    /// These replace all that were held, for this reason.
    Sessions {
        sessions: Sessions,
        reason: String,
    },
    /// The turns that started in this range of `seq` no longer count.
    Rewound {
        dropped: Range<u64>,
        latest_turn: Option<(TurnId, u64)>,
    },
    /// The running turn can be rejoined from here.
    Underway(Underway),
    /// It no longer can.
    NotUnderway,
    /// For a command whose events do not carry its id.
    Receipt {
        command_id: String,
        receipt: Receipt,
    },
    /// Stands for all the lines before it.
    Checkpoint {
        format: u32,
        state: Box<ThreadState>,
    },
    /// The writer left, with no process behind, and nothing open but a turn that is underway.
    Closed,
}

/// The part of a record that every later format keeps.
#[derive(Deserialize)]
pub(super) struct Versioned {
    pub(super) format: u32,
}
