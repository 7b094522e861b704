use std::fmt;

use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Timestamp;

open_enum! {
    /// What kind of thing went wrong. Programs decide on this, never on a message.
    ErrorCategory {
        NotInstalled = "not_installed",
        /// The program is there, but the user has not allowed it to run.
        NotAuthorized = "not_authorized",
        /// Signed out, or the key is missing or refused.
        Auth = "auth",
        Quota = "quota",
        RateLimit = "rate_limit",
        Overloaded = "overloaded",
        Network = "network",
        ContextOverflow = "context_overflow",
        InvalidRequest = "invalid_request",
        Protocol = "protocol",
        Crashed = "crashed",
        Stalled = "stalled",
        Timeout = "timeout",
        Budget = "budget",
        /// A config file, flag or rule is wrong.
        Config = "config",
        Unknown = "unknown",
    }
}

impl ErrorCategory {
    /// The category of a model endpoint's HTTP error status.
    pub fn of_status(status: u16) -> Self {
        match status {
            401 | 403 => Self::Auth,
            402 => Self::Quota,
            408 => Self::Network,
            413 => Self::ContextOverflow,
            429 => Self::RateLimit,
            400..=499 => Self::InvalidRequest,
            500..=599 => Self::Overloaded,
            _ => Self::Unknown,
        }
    }

    fn passes_by_itself(&self) -> bool {
        matches!(
            self,
            Self::RateLimit | Self::Overloaded | Self::Network | Self::Crashed | Self::Stalled
        )
    }
}

open_enum! {
    /// What a provider says would mend a failure. The host acts on one in a turn at most.
    Recovery {
        /// The user must sign in. The session is closed, so that the next turn sees the new sign-in.
        SignIn = "sign_in",
        /// The turn goes on in a new process, with the same session.
        Restart = "restart",
        /// The turn goes on in a new session, with a handoff.
        SessionLost = "session_lost",
        /// The turn goes on in a new process, which is told to bring the session back first.
        Unarchive = "unarchive",
        /// The provider rests until `resets_at`, and a fallback takes the turn.
        RestUntil = "rest_until",
    }
}

/// Why a turn failed or did not begin: the `error` of the contract.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Failure {
    /// Whether the same prompt may work later with nothing changed.
    #[new(value = "category.passes_by_itself()")]
    pub retryable: bool,
    pub category: ErrorCategory,
    #[new(into)]
    pub message: String,
    #[new(default)]
    pub provider: Option<String>,
    #[new(default)]
    pub endpoint: Option<String>,
    /// The endpoint's HTTP status.
    #[new(default)]
    pub status: Option<u16>,
    /// The provider's own name for the error.
    #[new(default)]
    pub code: Option<String>,
    #[new(default)]
    pub request_id: Option<String>,
    #[new(default)]
    pub resets_at: Option<Timestamp>,
    /// What the user can do about it.
    #[new(default)]
    pub hint: Option<String>,
    /// Bounded and redacted, such as the end of the agent's stderr.
    #[new(default)]
    pub details: Option<String>,
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovery: Option<Recovery>,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
