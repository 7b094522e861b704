//! A thread's history with its deltas folded.

use derive_new::new;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    AttemptStarted, Item, Notice, Request, RequestClosed, SessionStarted, Timestamp, TurnEnded,
    TurnId, TurnStarted,
};

open_enum! {
    /// How far a turn has come.
    TurnStatus {
        Queued = "queued",
        Running = "running",
        NeedsInput = "needs_input",
        Ended = "ended",
    }
}

/// Once it has ended, it also has the fields of `turn.ended`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Turn {
    pub id: TurnId,
    pub status: TurnStatus,
    /// Of its start, or of its queueing if it has not started. So is `time`.
    pub seq: u64,
    pub time: Timestamp,
    #[serde(flatten)]
    pub started: TurnStarted,
    /// It no longer counts.
    #[new(default)]
    pub rewound: bool,
    /// Those that wait for an answer.
    #[new(default)]
    pub requests: Vec<Request>,
    #[new(default)]
    #[serde(flatten)]
    pub ended: Option<TurnEnded>,
}

/// One page. Pages go from the thread's end to its start, and within a page all is oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Timeline {
    /// A turn that spans pages is on each, with that page's entries.
    pub turns: Vec<TimelineTurn>,
    /// The page shows the thread as it stood at this event. Follow events after it.
    pub last_seq: u64,
    /// The `cursor` of the page before; null at the thread's start.
    pub next_cursor: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct TimelineTurn {
    #[serde(flatten)]
    pub turn: Turn,
    pub entries: Vec<TimelineEntry>,
}

/// It has the place, `seq` and `time` of the event that began it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct TimelineEntry {
    pub seq: u64,
    pub time: Timestamp,
    #[serde(flatten)]
    pub body: EntryBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EntryBody {
    /// Whole, or with its text so far if it still runs.
    #[non_exhaustive]
    Item {
        item: Item,
    },
    /// `closed` is null while it waits.
    #[non_exhaustive]
    Request {
        request: Request,
        closed: Option<Box<RequestClosed>>,
    },
    Notice(Notice),
    Session(SessionStarted),
    Attempt(AttemptStarted),
    /// An entry that this version does not know, `type` included.
    #[serde(untagged)]
    Other(Map<String, Value>),
}

// Only hostler's own host makes these.
#[doc(hidden)]
impl EntryBody {
    pub fn item(item: Item) -> Self {
        Self::Item { item }
    }

    pub fn open_request(request: Request) -> Self {
        Self::Request { request, closed: None }
    }
}
