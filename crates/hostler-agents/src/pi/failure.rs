//! Why a turn failed. Pi gives only the text that its client library made of the error.

use std::sync::LazyLock;

use hostler_protocol::{ErrorCategory, Failure, Notice, NoticeCode, Timestamp};
use hostler_provider::Exit;
use regex::Regex;
use serde::Deserialize;

use super::extension::Refusal;
use super::wire::Retry;

/// A longer wait after a 429 is a wait for the quota, and Pi's retries ignore it.
const LONGEST_WAIT_MS: f64 = 120_000.0;
/// Where another provider can take the turn.
const BRIEF_WAIT_MS: f64 = 4_000.0;

/// As in `401: …`, `401 …` and `OpenAI API error (401): …`.
static STATUS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^(?:[^{]*\()?([45]\d\d)\b").ok());

const SIGNED_OUT: &[&str] = &["no api key", "no model selected", "no models available"];
const QUOTA: &[&str] =
    &["insufficient_quota", "usage limit", "usage_limit", "credit balance", "billing"];
const OVERFLOW: &[&str] =
    &["context length", "context_length", "context size", "context window", "prompt is too long"];
/// For an error without a status. The first that fits counts.
const BY_WORDS: &[(ErrorCategory, &[&str])] = &[
    (ErrorCategory::Auth, &["authentication", "oauth refresh"]),
    (ErrorCategory::RateLimit, &["rate limit", "rate_limit", "throttling"]),
    (ErrorCategory::Overloaded, &["overloaded", "api_error", "server_error", "unavailable"]),
    (
        ErrorCategory::Network,
        &["connection", "fetch failed", "socket", "stream ended", "terminated", "timed out"],
    ),
];

/// An endpoint's error, which may be wrapped in another.
#[derive(Default, Deserialize)]
struct Body {
    error: Option<Box<Body>>,
    #[serde(rename = "type")]
    kind: Option<String>,
    message: Option<String>,
}

pub(super) fn explain(text: &str, refusal: Option<&Refusal>) -> Failure {
    let lower = text.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    let status = refusal.map(|refusal| refusal.status).or_else(|| status_in(text));
    if status.is_none() && has(SIGNED_OUT) {
        // The rest names `/login`, which works only in Pi's terminal.
        return Failure::new(ErrorCategory::Auth, text.split(['.', '\n']).next().unwrap_or(text));
    }
    let category = match status.map(ErrorCategory::of_status) {
        Some(category @ (ErrorCategory::Auth | ErrorCategory::Overloaded)) => category,
        _ if has(QUOTA) || refusal.is_some_and(is_hopeless) => ErrorCategory::Quota,
        Some(ErrorCategory::InvalidRequest) | None if has(OVERFLOW) => {
            ErrorCategory::ContextOverflow
        }
        Some(category) => category,
        None => {
            let found = BY_WORDS.iter().find(|(_, words)| has(words));
            found.map_or(ErrorCategory::Unknown, |(category, _)| category.clone())
        }
    };
    let body = text.find('{').and_then(|at| serde_json::from_str::<Body>(&text[at..]).ok());
    let mut body = body.unwrap_or_default();
    let body = body.error.take().map_or(body, |inner| *inner);
    let message = match (status, body.message.as_deref()) {
        (Some(status), Some(message)) => format!("HTTP {status}: {message}"),
        _ if category == ErrorCategory::Network => {
            format!("could not reach the model: {text}")
        }
        (_, message) => message.unwrap_or(text).to_owned(),
    };
    let resets_at = refusal.and_then(|it| Timestamp::from_unix_millis((it.now + it.wait?) as i64));
    Failure::new(category, message)
        .with_status(status)
        .with_code(body.kind)
        .with_request_id(refusal.and_then(|refusal| refusal.request_id.clone()))
        .with_resets_at(resets_at)
}

fn status_in(text: &str) -> Option<u16> {
    STATUS.as_ref()?.captures(text)?[1].parse().ok()
}

pub(super) fn is_hopeless(refusal: &Refusal) -> bool {
    refusal.status == 429 && refusal.wait.is_some_and(|wait| wait > LONGEST_WAIT_MS)
}

/// With a fallback, Pi gets one retry, and only if neither it nor the endpoint would have that wait long.
pub(super) fn is_brief(retry: &Retry, refusal: Option<&Refusal>) -> bool {
    let asked = refusal.and_then(|refusal| refusal.wait).unwrap_or_default();
    retry.attempt <= 1 && retry.delay_ms.max(asked) <= BRIEF_WAIT_MS
}

pub(super) fn retry_notice(retry: &Retry, cause: Failure) -> Notice {
    let (attempt, most, seconds) = (retry.attempt, retry.max_attempts, retry.delay_ms / 1000.0);
    let message = format!("{cause}; retry {attempt} of {most} in {seconds:.1} s");
    Notice::new(NoticeCode::Retry, message).with_error(cause)
}

/// Pi refuses these before it reads its input.
pub(super) fn at_start(exit: &Exit) -> Option<Failure> {
    exit.stderr.lines().find_map(|line| {
        let line = line.trim_start_matches("Error: ");
        let hint = match line {
            _ if line.starts_with("No models available") => return Some(explain(line, None)),
            _ if line.starts_with("Model \"") => "`hostler models pi` lists its models",
            _ if line.starts_with("Failed to load extension") => "mend or remove that extension",
            _ => return None,
        };
        let message = line.split(" Use --").next().unwrap_or(line);
        Some(Failure::new(ErrorCategory::Config, message).with_hint(hint.to_owned()))
    })
}

pub(super) fn ungated() -> Failure {
    let message = "Pi has not loaded hostler's extension, so it would run its tools unasked";
    let hint = "see that the provider's `command` gives Pi all of its arguments";
    Failure::new(ErrorCategory::Protocol, message).with_hint(hint.to_owned())
}
