//! A thread's past, for going back to it. All of this reads the whole log, and blocks.

use hostler_protocol::{EventBody, TurnId};
use serde::{Deserialize, Serialize};

use super::reader::Line;
use super::{LogReader, Sessions, ThreadFiles, ThreadState};
use crate::error::{Result, mistake};

/// A turn that ran and ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PastTurn {
    pub(crate) id: TurnId,
    /// The `seq` of its start.
    pub(crate) seq: u64,
    /// As they were at its end.
    pub(crate) sessions: Sessions,
}

/// Those that were not rewound, oldest first.
pub(crate) fn turns(files: &ThreadFiles) -> Result<Vec<PastTurn>> {
    let (mut reader, mut state) = (LogReader::open(files)?, ThreadState::default());
    let mut turns = Vec::new();
    while let Some(line) = reader.next_line()? {
        match line {
            Line::Event(event) => {
                state.apply_event(&event);
                if let (EventBody::TurnEnded(_), Some((id, seq))) =
                    (&event.body, &state.latest_turn)
                    && event.turn.as_ref() == Some(id)
                {
                    let sessions = state.sessions.clone();
                    turns.push(PastTurn { id: id.clone(), seq: *seq, sessions });
                }
            }
            Line::Record(record) => state.apply_record(record),
            Line::Newer(_) | Line::Damaged => {}
        }
    }
    turns.retain(|turn| !state.dropped.iter().any(|range| range.contains(&turn.seq)));
    Ok(turns)
}

/// How many of `turns` there are up to and with `last`.
pub(crate) fn count_through(turns: &[PastTurn], last: &TurnId) -> Result<usize> {
    turns.iter().position(|turn| turn.id == *last).map(|at| at + 1).ok_or_else(|| {
        let message = format!("the thread has no turn `{last}` that has ended and still counts");
        mistake("turn_not_found", message, "`hostler show` lists a thread's turns")
    })
}
