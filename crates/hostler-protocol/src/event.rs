use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use crate::{
    Answer, Attempt, AttemptStarted, Capabilities, Decider, Failure, Item, ItemId, ItemKind,
    Request, RequestId, RequestOutcome, TextField, ThreadId, ThreadSettings, Timestamp, TurnEnded,
    TurnId, TurnStarted, UnansweredReason, UsageUpdate,
};

/// One line of a thread's history.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Event {
    /// Strictly rising within a thread, with gaps, and below 2^53.
    pub seq: u64,
    pub time: Timestamp,
    pub thread: ThreadId,
    pub turn: Option<TurnId>,
    #[serde(flatten)]
    pub body: EventBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum EventBody {
    #[serde(rename = "thread.created")]
    ThreadCreated(ThreadSettings),
    #[serde(rename = "thread.updated")]
    ThreadUpdated(ThreadSettings),
    #[serde(rename = "thread.rewound")]
    ThreadRewound(ThreadRewound),
    #[serde(rename = "thread.state")]
    ThreadState(crate::ThreadNotes),
    #[serde(rename = "session.started")]
    SessionStarted(SessionStarted),
    #[serde(rename = "turn.queued")]
    TurnQueued(TurnStarted),
    #[serde(rename = "turn.started")]
    TurnStarted(TurnStarted),
    #[serde(rename = "attempt.started")]
    AttemptStarted(AttemptStarted),
    #[serde(rename = "attempt.ended")]
    AttemptEnded(Attempt),
    #[serde(rename = "item.started")]
    ItemStarted(ItemEvent),
    #[serde(rename = "item.updated")]
    ItemUpdated(ItemEvent),
    #[serde(rename = "item.delta")]
    ItemDelta(ItemDelta),
    #[serde(rename = "item.ended")]
    ItemEnded(ItemEvent),
    #[serde(rename = "request.opened")]
    RequestOpened(RequestOpened),
    #[serde(rename = "request.closed")]
    RequestClosed(RequestClosed),
    #[serde(rename = "usage")]
    Usage(UsageUpdate),
    #[serde(rename = "notice")]
    Notice(Notice),
    #[serde(rename = "provider.unhandled")]
    ProviderUnhandled(Unhandled),
    #[serde(rename = "turn.ended")]
    TurnEnded(TurnEnded),
    /// An event that this version does not know, `type` included.
    #[serde(untagged)]
    Other(Map<String, Value>),
}

/// Later turns stay in the log, but no agent is told of them again. Files are left as they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct ThreadRewound {
    /// The last turn that is kept; null if none is.
    pub to_turn: Option<TurnId>,
    /// The turns that no longer count.
    pub dropped: Vec<TurnId>,
}

open_enum! {
    /// Where a session's knowledge of the thread comes from.
    SessionOrigin {
        New = "new",
        Resumed = "resumed",
        Forked = "forked",
        /// A new session, told of earlier turns from the log.
        Handoff = "handoff",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct SessionStarted {
    #[new(into)]
    pub provider: String,
    #[new(default)]
    pub model: Option<String>,
    /// The provider's own id for the session.
    #[new(into)]
    pub native_id: String,
    pub origin: SessionOrigin,
    /// Why it replaces an earlier session.
    #[new(default)]
    pub reason: Option<String>,
    /// The agent knows earlier turns only as far as a handoff tells them.
    #[new(default)]
    pub context_lost: bool,
    pub capabilities: Capabilities,
}

/// The body of `item.started`, `item.updated` and `item.ended`. Until the end, what deltas carry is left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct ItemEvent {
    pub item: Item,
}

/// Text to append to a field: a preview that `item.ended` replaces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct ItemDelta {
    pub item_id: ItemId,
    pub kind: ItemKind,
    pub field: TextField,
    #[new(into)]
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct RequestOpened {
    pub request: Request,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct RequestClosed {
    pub request_id: RequestId,
    pub outcome: RequestOutcome,
    /// Why it is `unanswered`.
    #[new(default)]
    pub reason: Option<UnansweredReason>,
    #[new(default)]
    pub answer: Option<Answer>,
    pub by: Decider,
    /// The id that the client gave its answer.
    #[new(default)]
    pub command_id: Option<String>,
}

impl RequestClosed {
    /// Whether it went unanswered although an answer was wanted.
    pub fn needed_person(&self) -> bool {
        self.outcome == RequestOutcome::Unanswered
            && self.reason != Some(UnansweredReason::Declined)
    }
}

open_enum! {
    /// What a notice is about.
    NoticeCode {
        /// A model call failed, and the agent tries again.
        Retry = "retry",
        /// The link to an agent elsewhere was lost, and its turn is followed anew.
        Reconnecting = "reconnecting",
        /// The turn goes on with another provider, or begins with one because its own is resting.
        Fallback = "fallback",
        /// The turn goes on after a failure, in the way that its provider said would mend it.
        Recovery = "recovery",
        /// A provider of the fallback chain could not take this turn.
        FallbackUnusable = "fallback_unusable",
        /// Every provider is resting, and the turn waits for the first to come back.
        WaitingForQuota = "waiting_for_quota",
        /// A detached turn waits for others to end.
        WaitingForSlot = "waiting_for_slot",
        /// The conversation is made shorter, to fit the model's window.
        Rotation = "rotation",
        /// The provider does not report what its rotation goes by, so input tokens stand in.
        MetricMissing = "metric_missing",
        /// A budget cannot hold, for want of a price or a count.
        Unpriced = "unpriced",
        /// The turn runs in a narrower mode than was asked for.
        ModeNarrowed = "mode_narrowed",
        /// The agent may act without asking.
        Unenforced = "unenforced",
        /// The folder's own agent settings were skipped.
        Untrusted = "untrusted",
        /// The agent is signed out, and got a key from the environment.
        KeyFromEnvironment = "key_from_environment",
        /// A frame past the size limit was skipped.
        FrameTooLarge = "frame_too_large",
        /// Something else was past a limit, and left out.
        Limit = "limit",
        /// The agent asked for something that hostler cannot give, and was told so.
        Unsupported = "unsupported",
        /// The turn ended before the agent took a steer.
        SteerLost = "steer_lost",
        /// The provider cannot take something that the config gives to all, such as an MCP server.
        Withheld = "withheld",
        /// A model's option was dropped, or set to its default.
        OptionChanged = "option_changed",
        /// The agent's own warning.
        Provider = "provider",
    }
}

/// Something worth knowing that is no failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Notice {
    pub code: NoticeCode,
    #[new(into)]
    pub message: String,
    /// The failure behind a `retry` or a `fallback`, as far as it is known.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<Failure>>,
}

impl Notice {
    /// Sets [`error`](Self::error).
    #[must_use]
    pub fn with_error(mut self, error: Failure) -> Self {
        self.error = Some(error.into());
        self
    }
}

/// A frame that nobody understood.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Unhandled {
    /// The frame's text, or its head.
    #[new(into)]
    pub raw: String,
    #[new(default)]
    pub truncated: bool,
}
