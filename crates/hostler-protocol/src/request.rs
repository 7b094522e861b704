use std::collections::BTreeMap;

use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use crate::{ItemId, RequestId, ThreadId};

open_enum! {
    /// What sort of answer a request waits for.
    RequestKind {
        Approval = "approval",
        Question = "question",
        Plan = "plan",
        Form = "form",
        ToolCall = "tool_call",
    }
}

/// Something that waits for an answer.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Request {
    pub id: RequestId,
    pub kind: RequestKind,
    /// One line that says what is asked.
    #[new(into)]
    pub title: String,
    /// The item that waits: it has the diff of an edit, or the text of a plan.
    #[new(default)]
    pub item_id: Option<ItemId>,
    /// What an approval would let happen.
    #[new(default)]
    pub action: Option<Action>,
    /// The agent's own reason for asking, or a form's message.
    #[new(default)]
    pub reason: Option<String>,
    /// The allow rules that cover just this action. An answer with scope `thread` or `always` grants them.
    #[new(default)]
    #[serde(default)]
    pub rules: Vec<String>,
    #[new(default)]
    #[serde(default)]
    pub choices: Vec<Choice>,
    /// Of a `question`.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Question>,
    /// The JSON Schema of a `form`'s values.
    #[new(default)]
    pub schema: Option<Value>,
    /// Which of the thread's `tools` a `tool_call` is for.
    #[new(default)]
    pub tool: Option<String>,
    /// A `tool_call`'s arguments.
    #[new(default)]
    pub input: Option<Value>,
    /// The child thread that asks, if it is not this thread's own agent.
    #[new(default)]
    pub thread: Option<ThreadId>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Question {
    /// Its key in an answer's `answers`.
    #[new(into)]
    pub id: String,
    #[new(into)]
    pub text: String,
    /// A word or two for a tab or a chip.
    #[new(default)]
    pub header: Option<String>,
    #[new(default)]
    pub options: Vec<QuestionOption>,
    /// Several answers may be given.
    #[new(default)]
    pub multiple: bool,
    /// An answer may be other than an option's label.
    #[new(default)]
    pub free_text: bool,
    /// The answer is not logged.
    #[new(default)]
    pub secret: bool,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct QuestionOption {
    #[new(into)]
    pub label: String,
    #[new(default)]
    pub description: Option<String>,
}

open_enum! {
    /// What an action does, as far as policy is concerned.
    ActionKind {
        Command = "command",
        Edit = "edit",
        Read = "read",
        /// Reading whatever lies under some folders.
        Search = "search",
        Tool = "tool",
    }
}

/// What an agent wants to do.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Action {
    pub kind: ActionKind,
    pub command: Option<String>,
    /// Where a command runs, if the agent says.
    pub cwd: Option<String>,
    /// Absolute, or relative to the thread's folder. Empty when the agent does not say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    pub tool: Option<String>,
    /// The command will run in the provider's sandbox, which `auto` mode allows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sandboxed: bool,
}

impl Action {
    /// Running a shell line. Give all of it, since rules go by it.
    pub fn command(command: impl Into<String>, cwd: Option<String>) -> Self {
        Self { command: Some(command.into()), cwd, ..Self::on(ActionKind::Command, Vec::new()) }
    }

    /// Both paths of a rename belong in `paths`.
    pub fn edit(paths: Vec<String>) -> Self {
        Self::on(ActionKind::Edit, paths)
    }

    /// Reading these files.
    pub fn read(paths: Vec<String>) -> Self {
        Self::on(ActionKind::Read, paths)
    }

    /// Reading whatever lies under these folders.
    pub fn search(paths: Vec<String>) -> Self {
        Self::on(ActionKind::Search, paths)
    }

    /// Anything else. An MCP tool is named `server.tool`.
    pub fn tool(name: impl Into<String>) -> Self {
        Self { tool: Some(name.into()), ..Self::on(ActionKind::Tool, Vec::new()) }
    }

    fn on(kind: ActionKind, paths: Vec<String>) -> Self {
        Self { kind, command: None, cwd: None, paths, tool: None, sandboxed: false }
    }
}

/// An answer that a request offers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Choice {
    #[new(into)]
    pub label: String,
    pub decision: Decision,
    pub scope: Scope,
}

open_enum! {
    /// The heart of an answer.
    Decision {
        Allow = "allow",
        Deny = "deny",
        Submit = "submit",
        Dismiss = "dismiss",
    }
}

open_enum! {
    /// How long an `allow` holds. hostler keeps it, never the agent's settings.
    Scope {
        Once = "once",
        Thread = "thread",
        /// For every thread in the same folder.
        Always = "always",
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Answer {
    pub decision: Decision,
    /// `once` if absent.
    #[new(default)]
    pub scope: Option<Scope>,
    /// The reason for a `deny` or `dismiss`, which the agent is told.
    #[new(default)]
    pub message: Option<String>,
    /// To `submit` a question: for each question's id, labels of its options or free text.
    #[new(default)]
    pub answers: Option<BTreeMap<String, Vec<String>>>,
    /// To `submit` a form.
    #[new(default)]
    pub values: Option<Map<String, Value>>,
    /// To `submit` a tool call. The agent gets text as it is, and anything else as JSON. An error is a `deny`.
    #[new(default)]
    pub result: Option<Value>,
    #[new(default)]
    pub actor: Option<String>,
}

open_enum! {
    /// How a request ended.
    RequestOutcome {
        Answered = "answered",
        /// Nobody could answer, or nobody did in time.
        Unanswered = "unanswered",
        /// Its turn ended first, or the agent took it back.
        Cancelled = "cancelled",
    }
}

open_enum! {
    /// Why a request closed as `unanswered`.
    UnansweredReason {
        /// The turn's client chose to have all requests denied.
        Declined = "declined",
        /// There was nobody to ask.
        NobodyThere = "nobody_there",
        /// It waited for all of `request_timeout`.
        TimedOut = "timed_out",
    }
}

open_enum! {
    /// What closed a request.
    DeciderKind {
        User = "user",
        Mode = "mode",
        Rule = "rule",
        /// An earlier answer with scope `thread` or `always`.
        Grant = "grant",
        /// hostler itself: the request was cancelled or unanswered.
        Host = "host",
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Decider {
    pub kind: DeciderKind,
    #[new(default)]
    pub actor: Option<String>,
    /// The rule or grant that decided, or the name of the mode.
    #[new(default)]
    pub rule: Option<String>,
}
