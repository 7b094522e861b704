use derive_new::new;
use derive_setters::Setters;
use hostler_protocol::{
    Action, ActionResult, Capabilities, Failure, ItemFields, ItemKind, ItemStatus, LimitWindow,
    ModelInfo, Notice, PastSession, ProviderStatus, Question, RequestKind, TextField, ThreadNote,
    UsageUpdate,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Image, Resume};

/// The longest state of a [`Report::Underway`].
pub const MAX_STATE_BYTES: usize = 4 << 10;

/// A small fact about a session, keyed by the provider's own ids.
///
/// The host keeps the grammar of events whatever order these come in: it starts an item at its first mention,
/// ignores what comes after an item's end, and closes what is open when the turn ends. Item keys are forgotten
/// with their turn, but for those of background items. New items outside a turn are dropped, unless their parent
/// is still open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "most reports are items, and none is kept")]
pub enum Report {
    /// The session's program runs under this process id. The engine reports it.
    Spawned(u32),
    /// The session is ready: resumed or forked if the setup asked for that, else new. Reported again with another id, it
    /// says that the agent has dropped the conversation at the user's wish.
    Opened(SessionInfo),
    /// The session in the setup cannot be resumed, for this reason. The host closes this one and gives the prompt
    /// to a new one, with a handoff.
    Lost(String),
    /// The agent holds the running turn's prompt, and this is how to resume it. Only this makes a session
    /// resumable. Report it again whenever the handle changes. With `rewind` as a native control, the last one of a
    /// turn must also say where that turn ends, for [`SessionSetup::fork`](crate::SessionSetup::fork).
    Holds(Resume),
    /// With `rejoin` as a capability: the running turn would go on without this session, and this state is all that
    /// [`Command::Rejoin`](crate::Command::Rejoin) needs to follow it from here. Make it the last report of each batch
    /// that changes it. It is logged, so it holds no credential, and its JSON is within [`MAX_STATE_BYTES`].
    Underway(Value),
    /// The agent began a turn by itself. Ignored while a turn runs.
    AgentTurn,
    Item(ItemReport),
    Text(Text),
    /// An image that the agent made or that a tool gave back. The host stores it, and makes an `image` item of it.
    Image(Image),
    /// The agent has taken the steer with this id.
    Steered(String),
    /// The running turn's answer as JSON, from an agent that gives it apart from its last message.
    Output(Value),
    Ask(Ask),
    /// The agent no longer waits for the ask with this key.
    AskWithdrawn(String),
    /// The running turn's own figures so far. They replace the last ones.
    Usage(UsageUpdate),
    Notice(Notice),
    /// Keeps a note with the thread, in place of any of its kind. The kind must be one of its own plugin's.
    State(ThreadNote),
    /// Removes the thread's note of this kind.
    StateCleared(String),
    /// A frame that was not understood, or its head.
    Unhandled(String),
    TurnEnded(TurnEnd),
    /// Answers [`Query::Models`](crate::Query::Models).
    Models(Vec<ModelInfo>),
    /// Answers [`Query::Limits`](crate::Query::Limits). None means that the agent cannot tell, as with an API key.
    Limits(Vec<LimitWindow>),
    /// Answers [`Query::Sessions`](crate::Query::Sessions), in any order.
    Sessions(Vec<PastSession>),
    /// Ends the answer to [`Query::Transcript`](crate::Query::Transcript), after the session's turns.
    Transcript(PastSession),
    /// Answers [`Query::Health`](crate::Query::Health).
    Health(Health),
    /// Answers [`Query::Action`](crate::Query::Action).
    ActionDone(ActionResult),
    /// The query has no answer. `auth` means signed out.
    QueryFailed(Box<Failure>),
}

/// What is known of a session once it has [opened](Report::Opened).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct SessionInfo {
    #[new(into)]
    pub native_id: String,
    #[new(default)]
    pub model: Option<String>,
    /// If the session can do less than was declared.
    #[new(default)]
    pub capabilities: Option<Capabilities>,
}

/// Whether a provider could take a turn, in its own words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Health {
    pub status: ProviderStatus,
    #[new(default)]
    pub message: Option<String>,
    /// How to make it ready.
    #[new(default)]
    pub hint: Option<String>,
    #[new(default)]
    pub version: Option<String>,
}

/// Starts, updates or ends an item. Fields that are `None` stay as they were.
///
/// `text` and `output` are whole values: one that extends what the item had becomes a delta.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct ItemReport {
    #[new(into)]
    pub key: String,
    /// The first report of an item fixes its kind, but a `tool` may become another kind.
    pub kind: ItemKind,
    /// Any status but `running` ends the item.
    #[new(value = "running()")]
    #[serde(default = "running")]
    pub status: ItemStatus,
    /// By default the host makes one from the command, paths or tool name.
    #[new(default)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The name of an item kind's icon, or `PLUGIN/NAME` for one of its own plugin's.
    #[new(default)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub icon: Option<String>,
    /// The key of the delegation that it is part of.
    #[new(default)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// Once set, the item and its children stay open past the end of a completed turn.
    #[new(default)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    #[new(default)]
    #[serde(flatten)]
    pub fields: ItemFields,
}

fn running() -> ItemStatus {
    ItemStatus::Running
}

/// Appends to a field of an item, which starts here if it is new.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, new)]
#[non_exhaustive]
pub struct Text {
    #[new(into)]
    pub key: String,
    pub kind: ItemKind,
    pub field: TextField,
    #[new(into)]
    pub text: String,
}

/// The agent waits for a [`Reply`](crate::Reply). Report the item first, with its diff or plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Ask {
    pub key: String,
    pub kind: RequestKind,
    /// The key of the item that waits. If the ask is denied, the item ends as `denied`.
    pub item: Option<String>,
    pub action: Option<Action>,
    /// The agent's own reason for asking, or a form's message.
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Question>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
}

impl Ask {
    /// Leave to do something.
    pub fn approval(key: impl Into<String>, action: Action) -> Self {
        Self::of(key.into(), RequestKind::Approval).with_action(action)
    }

    /// Review of the `plan` item with the key `item`.
    pub fn plan(key: impl Into<String>, item: impl Into<String>) -> Self {
        Self::of(key.into(), RequestKind::Plan).with_item(item.into())
    }

    /// Give each question a short id, such as its number from 1: people type it.
    pub fn question(key: impl Into<String>, questions: Vec<Question>) -> Self {
        Self::of(key.into(), RequestKind::Question).with_questions(questions)
    }

    /// `schema` is the JSON Schema of an object.
    pub fn form(key: impl Into<String>, message: impl Into<String>, schema: Value) -> Self {
        Self::of(key.into(), RequestKind::Form).with_reason(message.into()).with_schema(schema)
    }

    fn of(key: String, kind: RequestKind) -> Self {
        let questions = Vec::new();
        Self { key, kind, item: None, action: None, reason: None, questions, schema: None }
    }
}

/// How the agent says that a turn ended. The host's own record of a cancel overrides it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TurnEnd {
    Completed,
    Cancelled,
    /// After an `auth` failure the host closes the session, so that the next turn sees a new sign-in.
    Failed(Box<Failure>),
}

impl From<Failure> for TurnEnd {
    fn from(failure: Failure) -> Self {
        Self::Failed(Box::new(failure))
    }
}

macro_rules! report_from {
    ($($body:ty => $variant:ident,)+) => {$(
        impl From<$body> for Report {
            fn from(body: $body) -> Self {
                Self::$variant(body)
            }
        }
    )+};
}

report_from! {
    SessionInfo => Opened,
    ItemReport => Item,
    Text => Text,
    Ask => Ask,
    UsageUpdate => Usage,
    Notice => Notice,
    TurnEnd => TurnEnded,
}
