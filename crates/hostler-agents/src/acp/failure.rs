//! Sorts errors into categories. ACP has a code for a missing sign-in, and none for a failed model call.

use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::{SessionSetup, rpc};
use serde_json::Value;

use super::row::Row;
use super::wire::AuthMethod;
use crate::row::failure::{error_text, sort};

/// What is needed to say what a user can do about a failure.
pub(super) struct Advice {
    pub(super) methods: Vec<AuthMethod>,
    sign_in_hint: Option<String>,
    has_key: bool,
    endpoint: Option<String>,
}

impl Advice {
    pub(super) fn new(row: &Row, setup: &SessionSetup) -> Self {
        Self {
            methods: Vec::new(),
            sign_in_hint: row.base.sign_in.hint.clone(),
            has_key: setup.key.is_some(),
            endpoint: setup.base_url.clone(),
        }
    }

    pub(super) fn classify(&self, error: &rpc::Error) -> Failure {
        let data = error.data.as_ref();
        let message = match data.and_then(error_text) {
            Some(more) if !error.message.contains(more) => format!("{}: {more}", error.message),
            _ if error.message.is_empty() => format!("the agent failed with code {}", error.code),
            _ => error.message.clone(),
        };
        let failure = self.sort(message, Some(error.code), data);
        let code = failure.code.clone().unwrap_or_else(|| error.code.to_string());
        failure.with_code(code).with_details(data.map(ToString::to_string))
    }

    /// For a failure that the agent told in words alone.
    pub(super) fn classify_words(&self, message: &str) -> Failure {
        self.sort(message.trim().to_owned(), None, None)
    }

    pub(super) fn refused_sign_in(&self, message: String) -> Failure {
        Failure::new(ErrorCategory::Auth, message).with_hint(self.hint(&ErrorCategory::Auth))
    }

    fn sort(&self, message: String, code: Option<i64>, data: Option<&Value>) -> Failure {
        let failure = sort(message, code, data);
        let hint = self.hint(&failure.category);
        failure.with_endpoint(self.endpoint.clone()).with_hint(hint)
    }

    /// The host has hints for limits and outages.
    fn hint(&self, category: &ErrorCategory) -> Option<String> {
        let hint = match category {
            ErrorCategory::Auth if self.has_key => "check the provider's `key`",
            ErrorCategory::Auth => {
                return self.sign_in_hint.clone().or_else(|| Some(sign_in_hint(&self.methods)));
            }
            ErrorCategory::InvalidRequest => "check the model's name and options",
            ErrorCategory::Protocol | ErrorCategory::Unknown => {
                "`hostler doctor` checks the agent, and its own log may say more"
            }
            _ => return None,
        };
        Some(hint.to_owned())
    }
}

/// The failure that a `stopReason` stands for, if it is one.
pub(super) fn of_stop_reason(reason: &str) -> Option<Failure> {
    let (category, message) = match reason {
        "refusal" => (ErrorCategory::InvalidRequest, "the agent refused to go on with this prompt"),
        "max_tokens" => (ErrorCategory::Budget, "the answer was cut off at the limit of tokens"),
        "max_turn_requests" => {
            (ErrorCategory::Budget, "the agent stopped at its limit of model calls for a turn")
        }
        _ => return None,
    };
    let hint = (category == ErrorCategory::Budget).then(|| "tell it to continue".to_owned());
    Some(Failure::new(category, message).with_code(reason.to_owned()).with_hint(hint))
}

fn sign_in_hint(methods: &[AuthMethod]) -> String {
    let describe = |method: &AuthMethod| match &method.description {
        Some(description) => format!("{} ({description})", method.name),
        None => method.name.clone(),
    };
    let offered: Vec<_> = methods.iter().map(describe).collect();
    let hint = "sign in with the agent itself, or give it a key through `env` or `pass_env`";
    if offered.is_empty() {
        hint.to_owned()
    } else {
        format!("{hint}; it offers: {}", offered.join("; "))
    }
}
