//! Sorts an unknown agent's errors into categories, by their codes and words.

use hostler_protocol::{ErrorCategory, Failure};
use serde_json::Value;

use super::pick::{texts, values};

/// ACP's code for a missing sign-in.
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

/// `code` is an HTTP status or a JSON-RPC code, and `data` whatever came with it.
pub(crate) fn sort(message: String, code: Option<i64>, data: Option<&Value>) -> Failure {
    // Some agents pass on the endpoint's whole body.
    let body = message.parse::<Value>().ok().filter(Value::is_object);
    let data = data.or(body.as_ref());
    let name = data.and_then(error_name);
    let words = format!("{message} {}", name.unwrap_or_default()).to_lowercase();
    let words = words.replace(['_', '-'], " ");
    let message = body.as_ref().and_then(error_text).map_or(message.clone(), str::to_owned);
    // This is all that Node says of a body that was cut off, and the status beside it is made up.
    let is_cut = message == "terminated";
    let status = [code, data.and_then(error_status), status_in(&message)]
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
    Failure::new(category, message).with_status(status).with_code(name.map(str::to_owned))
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

pub(crate) fn error_text(data: &Value) -> Option<&str> {
    texts(data, &["", "/details", "/message", "/error", "/error/message"]).next()
}

fn error_name(data: &Value) -> Option<&str> {
    texts(data, &["/errorName", "/code", "/type", "/error/type"]).next()
}

fn error_status(data: &Value) -> Option<i64> {
    const PLACES: &[&str] =
        &["/status", "/statusCode", "/status_code", "/httpStatus", "/http_status", "/error/code"];
    values(data, PLACES).find_map(Value::as_i64)
}
