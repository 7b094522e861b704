//! Sorts errors into categories. ACP has a code for a missing sign-in, and none for a failed model call.

use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::{SessionSetup, rpc};
use serde_json::Value;

use super::raw;
use super::row::Row;
use super::wire::AuthMethod;

const AUTH_REQUIRED: i64 = -32000;

/// These say more than the status that comes with them, which is 400, 403 or 429.
const TELLING_WORDS: &[(ErrorCategory, &[&str])] = &[
    (
        ErrorCategory::ContextOverflow,
        &[
            "context length",
            "context window",
            "context size",
            "prompt is too long",
            "input is too long",
            "maximum number of tokens",
            "contextoverflow",
        ],
    ),
    // A quota by the minute is a rate limit.
    (ErrorCategory::RateLimit, &["per minute", "per min "]),
    (
        ErrorCategory::Quota,
        &[
            "insufficient quota",
            "quota exceeded",
            "current quota",
            "usage limit",
            "credit balance",
            "insufficient credits",
            "insufficient balance",
            "billing error",
            "payment required",
        ],
    ),
    (ErrorCategory::Auth, &["api key not valid"]),
];

/// For an error that has no status.
const USUAL_WORDS: &[(ErrorCategory, &[&str])] = &[
    (ErrorCategory::RateLimit, &["rate limit", "too many requests", "resource exhausted"]),
    (
        ErrorCategory::Auth,
        &[
            "api key",
            "unauthorized",
            "unauthenticated",
            "authentication",
            "not logged in",
            "not signed in",
            "providerautherror",
        ],
    ),
    (
        ErrorCategory::Overloaded,
        &["overloaded", "service unavailable", "bad gateway", "server error"],
    ),
    (
        ErrorCategory::Network,
        &[
            "econnrefused",
            "econnreset",
            "enotfound",
            "etimedout",
            "fetch failed",
            "connection error",
            "connection refused",
            "connection reset",
            "cannot connect",
            "unable to connect",
            "connection problem",
            "transport error",
            "error sending request",
            "error decoding response body",
            "socket",
            "timed out",
        ],
    ),
    (ErrorCategory::InvalidRequest, &["invalid request error", "bad request"]),
];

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
            sign_in_hint: row.sign_in.hint.clone(),
            has_key: setup.key.is_some(),
            endpoint: setup.base_url.clone(),
        }
    }

    pub(super) fn classify(&self, error: &rpc::Error) -> Failure {
        let data = error.data.as_ref();
        let message = match data.and_then(raw::error_text) {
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
        // Some agents pass on the endpoint's whole body.
        let body = message.parse::<Value>().ok().filter(Value::is_object);
        let data = data.or(body.as_ref());
        let name = data.and_then(raw::error_name);
        let words = format!("{message} {}", name.unwrap_or_default()).to_lowercase();
        let words = words.replace(['_', '-'], " ");
        let message =
            body.as_ref().and_then(raw::error_text).map_or(message.clone(), str::to_owned);
        // This is all that Node says of a body that was cut off, and the status beside it is made up.
        let is_cut = message == "terminated";
        let status = [code, data.and_then(raw::error_status), status_in(&message)]
            .into_iter()
            .find_map(|code| u16::try_from(code?).ok().filter(|code| (400..600).contains(code)))
            .filter(|_| !is_cut);

        let category = find(TELLING_WORDS, &words)
            .or(is_cut.then_some(ErrorCategory::Network))
            .or(status.map(ErrorCategory::of_status))
            .or((code == Some(AUTH_REQUIRED)).then_some(ErrorCategory::Auth))
            .or_else(|| find(USUAL_WORDS, &words))
            .unwrap_or(match code {
                Some(-32700 | -32602..=-32600) => ErrorCategory::Protocol,
                _ => ErrorCategory::Unknown,
            });
        Failure::new(category.clone(), message)
            .with_status(status)
            .with_code(name.map(str::to_owned))
            .with_endpoint(self.endpoint.clone())
            .with_hint(self.hint(&category))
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

fn find(table: &[(ErrorCategory, &[&str])], text: &str) -> Option<ErrorCategory> {
    let row = table.iter().find(|(_, words)| words.iter().any(|word| text.contains(word)));
    row.map(|(category, _)| category.clone())
}

/// A usual status where messages have one: first, last, or after a word such as `HTTP`.
fn status_in(message: &str) -> Option<i64> {
    const USUAL: [i64; 13] = [400, 401, 402, 403, 404, 408, 413, 429, 500, 502, 503, 504, 529];
    const LEADS: [&str; 4] = ["http", "status", "code", "error"];
    let words =
        message.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let (mut words, mut led) = (words.peekable(), true);
    while let Some(word) = words.next() {
        let status = word.parse().ok().filter(|status| USUAL.contains(status));
        if status.is_some() && (led || words.peek().is_none()) {
            return status;
        }
        led = LEADS.iter().any(|lead| word.eq_ignore_ascii_case(lead));
    }
    None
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
