//! What a bridge says to the host. Whatever has an obvious default may be left out.

use hostler_protocol::{
    Action, ActionResult, ErrorCategory, Failure, ItemKind, LimitWindow, ModelInfo, Notice,
    NoticeCode, Question, QuestionOption, Recovery, RequestKind, TextField, ThreadNote, Timestamp,
    UsageUpdate,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::NoParams;
use super::handshake::Handshake;
use crate::{Ask, Health, Image, ItemReport, Report, Resume, SessionInfo, Text, TurnEnd};

/// Those of [`Notification`]. Any other may be a newer bridge's.
pub(super) const METHODS: [&str; 18] = [
    "opened",
    "lost",
    "holds",
    "underway",
    "agent_turn",
    "item",
    "text",
    "image",
    "steered",
    "output",
    "ask",
    "ask_withdrawn",
    "usage",
    "notice",
    "state",
    "state_cleared",
    "unhandled",
    "turn_ended",
];

/// A notification. Keys are the bridge's own, and hostler mints the ids.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub(super) enum Notification {
    /// The session is ready.
    Opened {
        native_id: String,
        model: Option<String>,
    },
    /// The session in `resume` cannot be resumed.
    Lost {
        reason: String,
    },
    /// The agent holds the turn's prompt, and this is how to resume its session.
    Holds(Resume),
    /// The turn would go on without this process. `state` is all that `rejoin` needs: 4 KiB at most, and no secret.
    Underway {
        state: Value,
    },
    /// The agent began a turn by itself.
    AgentTurn(Option<NoParams>),
    Item(Box<ItemReport>),
    /// Appends to an item, which starts here if it is new.
    Text {
        key: String,
        text: String,
        /// By default `message`.
        kind: Option<ItemKind>,
        /// By default `text`.
        field: Option<TextField>,
    },
    Image(Image),
    /// The agent has taken the steer with this id.
    Steered {
        id: String,
    },
    /// The turn's answer as JSON.
    Output {
        value: Value,
    },
    /// Waits for a `reply`.
    Ask {
        key: String,
        #[serde(flatten)]
        asked: Asked,
        /// The key of the item that waits.
        item: Option<String>,
        /// Why it asks, or a form's message.
        reason: Option<String>,
    },
    AskWithdrawn {
        key: String,
    },
    /// The turn's figures so far, which replace the last ones.
    Usage(Box<UsageUpdate>),
    Notice {
        message: String,
        /// By default `provider`.
        code: Option<NoticeCode>,
        error: Option<Box<Fault>>,
    },
    /// Keeps a note with the thread, in place of any of its kind.
    State(ThreadNote),
    StateCleared {
        kind: String,
    },
    /// Something from the agent that the bridge did not understand.
    Unhandled {
        raw: String,
    },
    TurnEnded(Ended),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Asked {
    Approval {
        action: Action,
    },
    Question {
        questions: Vec<Inquiry>,
    },
    /// Review of the `plan` item.
    Plan,
    /// `schema` is the JSON Schema of an object.
    Form {
        schema: Map<String, Value>,
    },
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Inquiry {
    /// Short, since people type it.
    id: String,
    text: String,
    header: Option<String>,
    #[serde(default)]
    options: Vec<QuestionOption>,
    #[serde(default)]
    multiple: bool,
    /// Always so without options.
    #[serde(default)]
    free_text: bool,
    /// The answer is not logged.
    #[serde(default)]
    secret: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub(super) enum Ended {
    Completed,
    Cancelled,
    Failed { error: Box<Fault> },
}

/// Why a turn or a request failed. hostler goes by `category` and `recovery`, never by the message.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Fault {
    category: ErrorCategory,
    message: String,
    /// By default, as its category has it.
    retryable: Option<bool>,
    endpoint: Option<String>,
    status: Option<u16>,
    code: Option<String>,
    request_id: Option<String>,
    resets_at: Option<Timestamp>,
    hint: Option<String>,
    details: Option<String>,
    recovery: Option<Recovery>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Models {
    pub(super) models: Vec<ModelInfo>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Limits {
    pub(super) windows: Vec<LimitWindow>,
}

/// The results of `initialize`, `health`, `models`, `limits` and `action`.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Answer {
    Initialize(Handshake),
    Health(Health),
    Models(Models),
    Limits(Limits),
    Action(ActionResult),
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Response {
    Result { result: Answer },
    Error { error: Refusal },
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Refusal {
    pub(super) code: i64,
    pub(super) message: String,
    pub(super) data: Option<Box<Fault>>,
}

impl From<Notification> for Report {
    fn from(notification: Notification) -> Self {
        use Notification as Said;
        match notification {
            Said::Opened { native_id, model } => {
                SessionInfo::new(native_id).with_model(model).into()
            }
            Said::Lost { reason } => Self::Lost(reason),
            Said::Holds(resume) => Self::Holds(resume),
            Said::Underway { state } => Self::Underway(state),
            Said::AgentTurn(_) => Self::AgentTurn,
            Said::Item(mut item) => {
                // Threads and blobs are the host's to name.
                item.fields.thread = None;
                item.fields.changes.iter_mut().flatten().for_each(|change| change.blob = None);
                Self::Item(*item)
            }
            Said::Text { key, text, kind, field } => {
                let kind = kind.unwrap_or(ItemKind::Message);
                Text::new(key, kind, field.unwrap_or(TextField::Text), text).into()
            }
            Said::Image(image) => Self::Image(image),
            Said::Steered { id } => Self::Steered(id),
            Said::Output { value } => Self::Output(value),
            Said::Ask { key, asked, item, reason } => {
                asked.into_ask(key).with_item(item).with_reason(reason).into()
            }
            Said::AskWithdrawn { key } => Self::AskWithdrawn(key),
            Said::Usage(mut update) => {
                (update.attempt, update.usage.delegated) = (None, None);
                Self::Usage(*update)
            }
            Said::Notice { message, code, error } => {
                let mut notice = Notice::new(code.unwrap_or(NoticeCode::Provider), message);
                notice.error = error.map(Into::into);
                notice.into()
            }
            Said::State(note) => Self::State(note),
            Said::StateCleared { kind } => Self::StateCleared(kind),
            Said::Unhandled { raw } => Self::Unhandled(raw),
            Said::TurnEnded(Ended::Completed) => TurnEnd::Completed.into(),
            Said::TurnEnded(Ended::Cancelled) => TurnEnd::Cancelled.into(),
            Said::TurnEnded(Ended::Failed { error }) => TurnEnd::Failed(error.into()).into(),
        }
    }
}

impl Notification {
    /// `None` for a report that is the answer to a query, or means nothing outside this process.
    pub(super) fn of(report: Report) -> Option<Self> {
        Some(match report {
            Report::Opened(info) => Self::Opened { native_id: info.native_id, model: info.model },
            Report::Lost(reason) => Self::Lost { reason },
            Report::Holds(resume) => Self::Holds(resume),
            Report::Underway(state) => Self::Underway { state },
            Report::AgentTurn => Self::AgentTurn(Some(NoParams {})),
            Report::Item(item) => Self::Item(item.into()),
            Report::Text(Text { key, kind, field, text }) => {
                Self::Text { key, text, kind: Some(kind), field: Some(field) }
            }
            Report::Image(image) => Self::Image(image),
            Report::Steered(id) => Self::Steered { id },
            Report::Output(value) => Self::Output { value },
            Report::Ask(Ask { key, kind, item, action, reason, questions, schema }) => {
                let asked = match (kind, schema) {
                    (RequestKind::Question, _) => Asked::Question {
                        questions: questions.into_iter().map(Into::into).collect(),
                    },
                    (RequestKind::Plan, _) => Asked::Plan,
                    (RequestKind::Form, Some(Value::Object(schema))) => Asked::Form { schema },
                    (RequestKind::Form, _) => Asked::Form { schema: Map::new() },
                    _ => Asked::Approval { action: action? },
                };
                Self::Ask { key, asked, item, reason }
            }
            Report::AskWithdrawn(key) => Self::AskWithdrawn { key },
            Report::Usage(update) => Self::Usage(update.into()),
            Report::Notice(Notice { code, message, error, .. }) => {
                Self::Notice { message, code: Some(code), error: error.map(Into::into) }
            }
            Report::State(note) => Self::State(note),
            Report::StateCleared(kind) => Self::StateCleared { kind },
            Report::Unhandled(raw) => Self::Unhandled { raw },
            Report::TurnEnded(end) => Self::TurnEnded(match end {
                TurnEnd::Completed => Ended::Completed,
                TurnEnd::Cancelled => Ended::Cancelled,
                TurnEnd::Failed(failure) => Ended::Failed { error: failure.into() },
            }),
            _ => return None,
        })
    }
}

impl Asked {
    fn into_ask(self, key: String) -> Ask {
        match self {
            Self::Approval { action } => Ask::approval(key, action),
            Self::Question { questions } => {
                Ask::question(key, questions.into_iter().map(Into::into).collect())
            }
            Self::Plan => Ask::plan(key, ""),
            Self::Form { schema } => Ask::form(key, "", schema.into()),
        }
    }
}

impl From<Inquiry> for Question {
    fn from(it: Inquiry) -> Self {
        Self::new(it.id, it.text)
            .with_header(it.header)
            .with_free_text(it.free_text || it.options.is_empty())
            .with_options(it.options)
            .with_multiple(it.multiple)
            .with_secret(it.secret)
    }
}

impl From<Question> for Inquiry {
    fn from(question: Question) -> Self {
        let Question { id, text, header, options, multiple, free_text, secret, .. } = question;
        Self { id, text, header, options, multiple, free_text, secret }
    }
}

impl From<Box<Fault>> for Box<Failure> {
    fn from(it: Box<Fault>) -> Self {
        let failure = Failure::new(it.category, it.message);
        let retryable = it.retryable.unwrap_or(failure.retryable);
        failure
            .with_retryable(retryable)
            .with_endpoint(it.endpoint)
            .with_status(it.status)
            .with_code(it.code)
            .with_request_id(it.request_id)
            .with_resets_at(it.resets_at)
            .with_hint(it.hint)
            .with_details(it.details)
            .with_recovery(it.recovery)
            .into()
    }
}

impl From<Box<Failure>> for Box<Fault> {
    fn from(it: Box<Failure>) -> Self {
        Self::new(Fault {
            category: it.category,
            message: it.message,
            retryable: Some(it.retryable),
            endpoint: it.endpoint,
            status: it.status,
            code: it.code,
            request_id: it.request_id,
            resets_at: it.resets_at,
            hint: it.hint,
            details: it.details,
            recovery: it.recovery,
        })
    }
}
