//! What the host says to a bridge.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hostler_protocol::{Mode, ThreadNote};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::NoParams;
use super::handshake::Initialize;
use crate::{ActionCall, Command, McpServer, Prompt, Reply, Resume, Secret, SessionSetup};

/// A JSON-RPC 2.0 message from hostler to a bridge. The first five are requests, and the others notifications.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub(super) enum ToBridge {
    /// Always first. Nothing follows until it is answered.
    Initialize(Initialize),
    Health(Box<Setup>),
    Models(Box<Setup>),
    Limits(Box<Setup>),
    Action(Box<Setup>),
    /// Starts the process's one session. Report `opened`, or `lost` if it cannot be resumed.
    Open(Box<Setup>),
    /// Run a turn, and end it with one `turn_ended`.
    Prompt(Prompt),
    /// More input for the running turn. Report `steered` once the agent has it.
    Steer(Prompt),
    /// Run a turn that compacts the conversation.
    Compact {
        id: String,
    },
    /// In place of the first prompt: follow the turn that last reported this state as `underway`.
    Rejoin {
        state: Value,
    },
    /// Answers the `ask` with this key.
    Reply {
        key: String,
        #[serde(flatten)]
        decision: Decision,
    },
    /// Stop the turn within 2.5 s, and report its end.
    Cancel(NoParams),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub(super) enum Decision {
    Allow,
    /// For each question's id, labels of its options or free text.
    Answers {
        answers: BTreeMap<String, Vec<String>>,
    },
    /// A form's values, which fit its schema.
    Values {
        values: Map<String, Value>,
    },
    /// Refused or dismissed. Tell the model, and let the turn go on.
    Deny {
        reason: String,
    },
    /// Nobody could answer.
    Unanswered {
        reason: String,
    },
    /// The turn is being cancelled, or is over.
    Cancelled,
}

impl ToBridge {
    pub(super) fn of(command: Command) -> Option<Self> {
        Some(match command {
            Command::Prompt(prompt) => Self::Prompt(prompt),
            Command::Steer(prompt) => Self::Steer(prompt),
            Command::Compact(id) => Self::Compact { id },
            Command::Rejoin(state) => Self::Rejoin { state },
            Command::Reply(key, reply) => Self::Reply { key, decision: reply.into() },
            Command::Cancel => Self::Cancel(NoParams {}),
            Command::Close(_) => return None,
        })
    }

    pub(super) fn into_command(self) -> Option<Command> {
        Some(match self {
            Self::Prompt(prompt) => Command::Prompt(prompt),
            Self::Steer(prompt) => Command::Steer(prompt),
            Self::Compact { id } => Command::Compact(id),
            Self::Rejoin { state } => Command::Rejoin(state),
            Self::Reply { key, decision } => Command::Reply(key, decision.into()),
            Self::Cancel(_) => Command::Cancel,
            _ => return None,
        })
    }
}

impl From<Reply> for Decision {
    fn from(reply: Reply) -> Self {
        match reply {
            Reply::Allow => Self::Allow,
            Reply::Answers(answers) => Self::Answers { answers },
            Reply::Values(values) => Self::Values { values },
            Reply::Deny(reason) => Self::Deny { reason },
            Reply::Unanswered(reason) => Self::Unanswered { reason },
            Reply::Cancelled => Self::Cancelled,
        }
    }
}

impl From<Decision> for Reply {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Allow => Self::Allow,
            Decision::Answers { answers } => Self::Answers(answers),
            Decision::Values { values } => Self::Values(values),
            Decision::Deny { reason } => Self::Deny(reason),
            Decision::Unanswered { reason } => Self::Unanswered(reason),
            Decision::Cancelled => Self::Cancelled,
        }
    }
}

/// Defines `Setup` from the fields that it shares with [`SessionSetup`]. One that is not named here stays in the host.
macro_rules! setup {
    ($($(#[$meta:meta])* $name:ident: $type:ty,)+) => {
        /// What a session or a query is started with.
        #[derive(Serialize, Deserialize, JsonSchema)]
        pub(super) struct Setup {
            /// A secret. Keep it out of arguments, files and reports.
            key: Option<String>,
            $($(#[$meta])* $name: $type,)+
        }

        impl From<&SessionSetup> for Box<Setup> {
            fn from(setup: &SessionSetup) -> Self {
                let key = setup.key.as_ref().map(|key| key.expose().to_owned());
                Self::new(Setup { key, $($name: Clone::clone(&setup.$name),)+ })
            }
        }

        impl From<Box<Setup>> for SessionSetup {
            fn from(setup: Box<Setup>) -> Self {
                let rest = Self::new("", Mode::ReadOnly, "", "");
                Self { key: setup.key.map(Secret::new), $($name: setup.$name,)+ ..rest }
            }
        }
    };
}

setup! {
    /// The thread's folder, and the program's current one.
    cwd: PathBuf,
    mode: Mode,
    /// A folder that lasts as long as the process.
    private_dir: PathBuf,
    /// A folder that outlasts it, shared by the provider's threads.
    state_dir: PathBuf,
    /// A folder that lasts as long as the thread, to be created when needed.
    thread_dir: Option<PathBuf>,
    model: Option<String>,
    /// The model's options, and the plugin's plain settings.
    options: BTreeMap<String, String>,
    context_window: Option<u64>,
    base_url: Option<String>,
    /// Which of the row's `key_variables` the key came from.
    key_variable: Option<String>,
    /// There are deny rules, so ask about all that the gates cover, in every mode.
    ask_always: bool,
    /// For a bridge that lacks `folder`: the deny rules, to be held where it works.
    deny: Vec<String>,
    /// The user accepts that the agent may act past modes and deny rules.
    unenforced: bool,
    /// The folder's own hooks and agent settings may load.
    trusted: bool,
    /// What a sandbox must let commands change beside `cwd`.
    writable_folders: Vec<PathBuf>,
    /// Work may outlive its turn.
    background: bool,
    /// Another provider can take over, so keep retries within a few seconds.
    has_fallback: bool,
    /// Only text is wanted.
    without_tools: bool,
    /// Text to add to the agent's own instructions.
    instructions: Option<String>,
    mcp_servers: Vec<McpServer>,
    skill_folders: Vec<PathBuf>,
    /// For the answer of every turn.
    output_schema: Option<Value>,
    /// What was last reported by `holds`. Null starts a new session.
    resume: Option<Resume>,
    /// Leave the session in `resume` as it is, and go on in a copy.
    fork: bool,
    /// Bring the session in `resume` back from the agent's archive first.
    unarchive: bool,
    /// The id of the bridge's plugin, with which the names of its kinds and icons begin.
    plugin: Option<String>,
    /// What the plugin has reported as `state` in this thread.
    thread_state: Vec<ThreadNote>,
    /// Of an `action` request.
    action: Option<ActionCall>,
}
