//! The bodies of the HTTP API, beyond the threads, events and answers that it shares with the CLI.

mod replies;
mod requests;
mod timeline;

pub use replies::{Page, Problem, StatusEvent, TurnAccepted, Uploaded, WaitingRequest};
pub use requests::{IfBusy, Input, InputPart, NewThread, NewTurn, ThreadChange, Unanswered};
pub use timeline::{EntryBody, Timeline, TimelineEntry, TimelineTurn, Turn, TurnStatus};
