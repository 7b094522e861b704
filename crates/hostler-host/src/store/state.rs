//! A thread's state: the fold of its log.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use hostler_protocol::{
    Decision, Event, EventBody, RequestClosed, RequestId, Scope, Thread, ThreadId, ThreadStatus,
    TurnId, TurnStarted, Usage,
};
use hostler_provider::Resume;
use serde::{Deserialize, Serialize};

use super::reader::Line;
use super::record::FORMAT;
use super::{Gauges, LogReader, OpenWork, Record, ThreadFiles, Underway};
use crate::delegation::Offer;
use crate::error::{Result, mistake};
use crate::process::ProcessId;

/// A client resends within seconds, so only the latest commands are remembered.
const MAX_RECEIPTS: usize = 64;
const MAX_GRANTS: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ThreadState {
    /// Its `status` and `requests` are worked out in [`Self::thread`].
    thread: Option<Thread>,
    pub(crate) next_seq: u64,
    pub(crate) work: OpenWork,
    /// The turn that started last, and the `seq` of its start.
    pub(crate) latest_turn: Option<(TurnId, u64)>,
    /// The turns that started in these ranges of `seq` were rewound.
    pub(crate) dropped: Vec<Range<u64>>,
    pub(crate) sessions: Sessions,
    /// Why `sessions` were replaced, until a new one is held.
    pub(crate) break_reason: Option<String>,
    pub(crate) gauges: Gauges,
    /// Allow rules from answers with scope `thread`.
    pub(crate) grants: VecDeque<String>,
    receipts: VecDeque<(String, Receipt)>,
    /// Set while the running turn would go on without its runner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) underway: Option<Underway>,
    /// Set from a writer's first record to its last, so still set after it died.
    pub(crate) writer: Option<Writer>,
}

/// By provider.
pub(crate) type Sessions = BTreeMap<String, HeldSession>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HeldSession {
    pub(crate) resume: Resume,
    /// It knows every turn that started at or before this `seq`.
    pub(crate) holds_through: u64,
    /// It stopped work on the last of those turns at this `seq`, and knows nothing later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) left_at: Option<u64>,
    /// Set if the session cannot be gone on with as it is, but only copied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) branch: Option<Branch>,
    /// Where a plugin's provider kept it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) store: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Branch {
    /// It has had turns since, which no longer count.
    Rewound,
    /// It belongs to this other thread.
    ForkedFrom(ThreadId),
    /// It was begun outside hostler, and may go on there.
    Imported,
}

/// What a command did, for the client that sends it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Receipt {
    /// The turn's events all come after `after`.
    Accepted {
        turn: TurnId,
        after: u64,
    },
    Answered(RequestId),
    Steered(TurnId),
    /// Never stored, nor is the next: a tool's call is not sent again.
    Offer(Offer),
    ToolResult(String),
    Rewound,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Writer {
    pub(crate) marker: String,
    pub(crate) agent: Option<ProcessId>,
}

impl ThreadState {
    /// Reads from the last checkpoint on, so the cost does not grow with the thread.
    pub(crate) fn load(files: &ThreadFiles) -> Result<Self> {
        Self::fold(&mut LogReader::open(files)?)
    }

    pub(super) fn fold(reader: &mut LogReader) -> Result<Self> {
        reader.seek_last_checkpoint()?;
        let mut state = Self::default();
        while let Some(line) = reader.next_line()? {
            match line {
                Line::Event(event) => state.apply_event(&event),
                Line::Record(record) => state.apply_record(record),
                Line::Newer(format) => {
                    let message = format!(
                        "the thread's log has format {format}, and this hostler knows only {FORMAT}"
                    );
                    return Err(mistake("log_too_new", message, "upgrade hostler"));
                }
                Line::Damaged => {}
            }
        }
        Ok(state)
    }

    /// `None` until the log has its first event.
    pub(crate) fn thread(&self) -> Option<Thread> {
        let mut thread = self.thread.clone()?;
        thread.requests = self.work.requests.iter().map(|open| open.request.clone()).collect();
        thread.status = if !thread.requests.is_empty() {
            ThreadStatus::NeedsInput
        } else if self.work.running().is_some_and(|turn| turn.waits_for_quota) {
            ThreadStatus::WaitingForQuota
        } else if self.work.running().is_some() {
            ThreadStatus::Running
        } else if !self.work.turns.is_empty() {
            ThreadStatus::Queued
        } else {
            ThreadStatus::Idle
        };
        Some(thread)
    }

    pub(crate) fn last_seq(&self) -> u64 {
        self.thread.as_ref().map_or(0, |thread| thread.last_seq)
    }

    pub(crate) fn notes(&self) -> &[hostler_protocol::ThreadNote] {
        self.thread.as_ref().map_or(&[], |thread| &thread.state)
    }

    /// Of the turns that have ended.
    pub(crate) fn usage(&self) -> Usage {
        self.thread.as_ref().map(|thread| thread.usage.clone()).unwrap_or_default()
    }

    pub(crate) fn receipt(&self, command_id: &str) -> Option<&Receipt> {
        self.receipts.iter().find(|(id, _)| id == command_id).map(|(_, receipt)| receipt)
    }

    pub(super) fn apply_record(&mut self, record: Record) {
        match record {
            Record::Opened { marker, next_seq, .. } => {
                self.writer = Some(Writer { marker, agent: None });
                self.next_seq = next_seq;
            }
            Record::Spawned { process } => {
                if let Some(writer) = &mut self.writer {
                    writer.agent = Some(process);
                }
            }
            Record::Session { provider, session } => {
                self.sessions.insert(provider, session);
                self.break_reason = None;
            }
            Record::Sessions { sessions, reason } => {
                (self.sessions, self.break_reason) = (sessions, Some(reason));
                self.gauges.by_provider.clear();
            }
            Record::Rewound { dropped, latest_turn } => {
                self.dropped.retain(|earlier| earlier.start < dropped.start);
                self.dropped.push(dropped);
                self.latest_turn = latest_turn;
            }
            Record::Receipt { command_id, receipt } => {
                self.keep_receipt(Some(&command_id), receipt)
            }
            Record::Underway(next) => self.underway = Some(next.after(self.underway.take())),
            Record::NotUnderway => self.underway = None,
            Record::Checkpoint { state, .. } => *self = *state,
            Record::Closed => self.writer = None,
        }
    }

    pub(crate) fn apply_event(&mut self, event: &Event) {
        self.next_seq = event.seq.saturating_add(1);
        if let EventBody::ThreadCreated(settings) = &event.body {
            self.thread = Some(Thread::new(event.thread.clone(), settings.clone(), event.time));
        }
        match (&event.body, &event.turn) {
            (EventBody::TurnQueued(queued), Some(turn)) => self.note_prompt(queued, turn, event),
            (EventBody::TurnStarted(started), Some(turn)) => {
                self.note_prompt(started, turn, event);
                self.latest_turn = Some((turn.clone(), event.seq));
            }
            (EventBody::RequestClosed(closed), _) => self.note_answer(closed),
            (EventBody::TurnEnded(_) | EventBody::AttemptEnded(_), Some(turn)) => {
                self.underway.take_if(|underway| underway.turn == *turn);
            }
            _ => {}
        }
        self.work.apply(event.time, event.turn.as_ref(), &event.body);
        self.gauges.apply(&self.work, &event.body);
        let Some(thread) = &mut self.thread else { return };
        (thread.last_seq, thread.updated_at) = (event.seq, event.time);
        match &event.body {
            EventBody::ThreadUpdated(settings) => thread.settings = settings.clone(),
            EventBody::ThreadState(notes) => thread.state.clone_from(&notes.state),
            EventBody::ThreadRewound(rewound) => {
                thread.turns = thread.turns.saturating_sub(rewound.dropped.len() as u64);
            }
            EventBody::TurnEnded(ended) => {
                thread.turns += 1;
                if event.time > thread.created_at {
                    thread.usage.add(&ended.usage);
                }
                thread.last_outcome = Some(ended.outcome.clone());
            }
            _ => {}
        }
    }

    fn note_prompt(&mut self, started: &TurnStarted, turn: &TurnId, event: &Event) {
        let receipt = Receipt::Accepted { turn: turn.clone(), after: event.seq.saturating_sub(1) };
        let command_id = started.command_id.as_deref().filter(|id| self.receipt(id).is_none());
        if let (Some(thread), Some(_)) = (&mut self.thread, command_id) {
            // A fork's copies are older than the fork.
            thread.prompted_at = event.time.max(thread.created_at);
        }
        self.keep_receipt(command_id, receipt);
    }

    fn note_answer(&mut self, closed: &RequestClosed) {
        self.keep_receipt(
            closed.command_id.as_deref(),
            Receipt::Answered(closed.request_id.clone()),
        );
        if let (Some(answer), Some(open)) = (&closed.answer, self.work.request(&closed.request_id))
            && answer.decision == Decision::Allow
            && answer.scope == Some(Scope::Thread)
        {
            self.grants.retain(|grant| !open.request.rules.contains(grant));
            self.grants.extend(open.request.rules.iter().cloned());
            self.grants.drain(..self.grants.len().saturating_sub(MAX_GRANTS));
        }
    }

    fn keep_receipt(&mut self, command_id: Option<&str>, receipt: Receipt) {
        if let Some(id) = command_id.filter(|id| self.receipt(id).is_none()) {
            self.receipts.push_back((id.to_owned(), receipt));
            self.receipts.drain(..self.receipts.len().saturating_sub(MAX_RECEIPTS));
        }
    }
}
