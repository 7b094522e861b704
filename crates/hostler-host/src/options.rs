use std::time::Duration;

use derive_setters::Setters;
use hostler_protocol::Mode;
use serde::{Deserialize, Serialize};

/// How to run one turn. Provider, model, mode, `base_url` and `key_env` stay with the thread.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct TurnOptions {
    /// `PROVIDER` or `PROVIDER:MODEL`.
    pub provider: Option<String>,
    pub model: Option<String>,
    pub mode: Option<Mode>,
    pub base_url: Option<String>,
    /// The name of the variable that holds the key.
    pub key_env: Option<String>,
    /// Rules, added to the config's.
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    /// Globs of variables for the agent, added to the config's.
    pub pass_env: Vec<String>,
    /// Load the folder's own hooks and agent settings, whether or not it is trusted.
    pub trust: bool,
    /// Counted from the turn's start.
    pub timeout: Option<Duration>,
    pub on_request: OnRequest,
    /// The turn goes on without its client. Otherwise it is cancelled when the client goes, and the agent's
    /// background work is off.
    pub detach: bool,
}

/// What becomes of a request that policy leaves to a person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnRequest {
    /// It waits for an answer, up to `request_timeout`.
    #[default]
    Wait,
    /// It closes at once as unanswered, and the agent is told that nobody could answer.
    Deny,
}
