//! Child threads: what an agent may ask for, and the tasks that start and follow them. docs/delegation.md is the
//! reference.

mod child;
mod children;
mod desk;

use std::time::Duration;

use hostler_protocol::{Mode, PersonaInfo, ToolSpec};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

pub(crate) use self::child::{News, Tidings};
pub(crate) use self::children::{Children, Pending};
pub use self::desk::Desk;

/// The name under which a thread's agent knows the MCP server.
pub const SERVER_NAME: &str = "hostler";
/// Agents give up on an MCP call after a minute.
pub const MAX_WAIT_SECONDS: u64 = 45;

/// A call of a tool, in the shape of MCP's `tools/call`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub enum ToolCall {
    StartDelegate(Assignment),
    FollowDelegate(Follow),
    CancelDelegate(Follow),
    /// Not `ask_user`: an agent that turns off its own tool of that name may drop this one too.
    AskTheUser(UserQuestion),
    /// One of the thread's own `tools`.
    OfCaller {
        tool: String,
        input: Value,
    },
}

impl ToolCall {
    pub const NAMES: [&str; 4] =
        ["start_delegate", "follow_delegate", "cancel_delegate", "ask_the_user"];
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Assignment {
    pub(crate) task: String,
    pub(crate) persona: Option<String>,
    pub(crate) provider: Option<String>,
    pub(crate) mode: Option<Mode>,
    wait_seconds: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Follow {
    /// `None` is the child that was started last.
    thread: Option<String>,
    wait_seconds: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UserQuestion {
    pub(crate) question: String,
    pub(crate) options: Option<Vec<String>>,
    pub(crate) wait_seconds: Option<u64>,
}

/// Which tools an agent gets, and what it should know to use them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub can_ask_user: bool,
    /// The widest mode that a child can have. `None` if there can be no child.
    pub widest_mode: Option<Mode>,
    pub providers: Vec<String>,
    pub personas: Vec<PersonaInfo>,
    pub callers_tools: Vec<ToolSpec>,
}

pub(crate) fn wait_until(seconds: Option<u64>) -> Instant {
    Instant::now() + Duration::from_secs(seconds.unwrap_or(MAX_WAIT_SECONDS).min(MAX_WAIT_SECONDS))
}
