//! Codex's errors in hostler's categories.

use hostler_protocol::{ErrorCategory, Failure, Timestamp};
use hostler_provider::{SessionSetup, rpc};
use serde::Deserialize;

use super::wire::{ErrorInfo, Limits, TurnError};

/// Codex passes on the body of a 400 as its message.
#[derive(Deserialize)]
struct Body {
    #[serde(alias = "detail")]
    error: BodyError,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum BodyError {
    Text(String),
    Coded { message: String, code: Option<serde_json::Value> },
}

pub(super) fn of_turn(error: &TurnError) -> Failure {
    classify(error, &error.message).with_details(error.additional_details.clone())
}

/// The message of a retry only counts the tries; the cause is in its details.
pub(super) fn of_retry(error: &TurnError) -> Failure {
    classify(error, error.additional_details.as_ref().unwrap_or(&error.message))
}

/// Codex retries even a refusal. That helps only where it can refresh a sign-in, or leave WebSockets for HTTP.
pub(super) fn is_final(cause: &Failure, setup: &SessionSetup) -> bool {
    match cause.status {
        Some(401) => setup.key.is_some(),
        Some(402..=404) => setup.base_url.is_some(),
        _ => false,
    }
}

fn classify(error: &TurnError, message: &str) -> Failure {
    let (name, status) = match &error.codex_error_info {
        Some(ErrorInfo::Name(name)) => (Some(name.as_str()), None),
        Some(ErrorInfo::Http(entry)) => entry
            .first_key_value()
            .map_or((None, None), |(name, info)| (Some(name.as_str()), info.http_status_code)),
        Some(ErrorInfo::Unknown(_)) | None => (None, None),
    };
    let name = name.filter(|&name| name != "other");
    if name.is_none_or(|name| name == "badRequest")
        && let Ok(body) = serde_json::from_str(message)
    {
        return of_body(body);
    }
    let category = status.map(ErrorCategory::of_status).or_else(|| of_name(name?));
    let failure = match category {
        Some(category) => Failure::new(category, message),
        None => of_words(message),
    };
    let request_id =
        message.split_once("request id: ").and_then(|it| it.1.split([',', ' ']).next());
    failure
        .with_status(status)
        .with_code(name.map(str::to_owned))
        .with_request_id(request_id.map(str::to_owned))
}

fn of_name(name: &str) -> Option<ErrorCategory> {
    Some(match name {
        "unauthorized" => ErrorCategory::Auth,
        "usageLimitExceeded"
        | "apiKeySpendLimitExceeded"
        | "projectSpendLimitExceeded"
        | "organizationSpendLimitExceeded" => ErrorCategory::Quota,
        "sessionBudgetExceeded" => ErrorCategory::Budget,
        "rateLimitExceeded" => ErrorCategory::RateLimit,
        "serverOverloaded"
        | "internalServerError"
        | "flexUnavailable"
        | "policyCapacityUnavailable" => ErrorCategory::Overloaded,
        "httpConnectionFailed"
        | "responseStreamConnectionFailed"
        | "responseStreamDisconnected"
        | "responseTooManyFailedAttempts" => ErrorCategory::Network,
        "contextWindowExceeded" => ErrorCategory::ContextOverflow,
        "badRequest"
        | "modelNotFound"
        | "cyberPolicy"
        | "bioPolicy"
        | "misalignmentPolicyViolation" => ErrorCategory::InvalidRequest,
        _ => return None,
    })
}

fn of_words(message: &str) -> Failure {
    if message.starts_with("Missing environment variable") {
        let hint = "name the variable in the provider's `pass_env`, or give `--pass-env`";
        Failure::new(ErrorCategory::Auth, message).with_hint(hint.to_owned())
    } else if message.starts_with("stream disconnected") || message.contains("timed out") {
        Failure::new(ErrorCategory::Network, message)
    } else {
        Failure::new(ErrorCategory::Unknown, message)
    }
}

fn of_body(body: Body) -> Failure {
    let (message, code) = match body.error {
        BodyError::Text(message) => (message, None),
        BodyError::Coded { message, code } => {
            (message, code.and_then(|code| code.as_str().map(str::to_owned)))
        }
    };
    let category = match code.as_deref() {
        Some("context_length_exceeded") => ErrorCategory::ContextOverflow,
        _ => ErrorCategory::InvalidRequest,
    };
    Failure::new(category, message).with_status(400).with_code(code)
}

/// Nearly all of Codex's refusals have one code, so only their words tell them apart.
pub(super) fn of_refusal(error: &rpc::Error) -> Failure {
    let message = &error.message;
    let category = if is_about_config(error) {
        ErrorCategory::Config
    } else if message.starts_with("Input exceeds") {
        ErrorCategory::InvalidRequest
    } else {
        ErrorCategory::Protocol
    };
    Failure::new(category, format!("Codex refused: {message}"))
}

/// Codex gives the status of its call to OpenAI only in words.
pub(super) fn of_query(error: &rpc::Error) -> Failure {
    let message = error.message.split("; content-type=").next().unwrap_or_default();
    let status = message.split_once(" failed: ").and_then(|it| it.1.get(..3)?.parse().ok());
    match status {
        Some(status) => Failure::new(ErrorCategory::of_status(status), message).with_status(status),
        None if message.starts_with("failed to fetch") => {
            Failure::new(ErrorCategory::Network, message)
        }
        None => of_refusal(error),
    }
}

pub(super) fn unexplained() -> Failure {
    Failure::new(ErrorCategory::Unknown, "Codex's turn failed")
}

pub(super) fn signed_out() -> Failure {
    Failure::new(ErrorCategory::Auth, "Codex is not signed in")
}

/// Where there is more to say than the host does for any agent.
pub(super) fn hint(failure: &Failure, setup: &SessionSetup) -> Option<String> {
    let is_elsewhere = setup.base_url.is_some();
    let hint = match failure.category {
        ErrorCategory::Quota if setup.key.is_none() => {
            "`hostler limits` shows when it resets; until then, go on with another provider (`-p`)"
        }
        ErrorCategory::Network if !is_elsewhere => "check the connection; `codex doctor` tests it",
        _ if is_elsewhere && failure.status == Some(404) => {
            "check `model`, and that `base_url` serves the Responses API, the only one Codex speaks"
        }
        _ => return None,
    };
    Some(hint.to_owned())
}

/// Whether a resume or a fork failed for a reason that a new thread would not share.
pub(super) fn is_lost(error: &rpc::Error) -> bool {
    !is_about_config(error) || error.message.to_lowercase().contains("model provider")
}

fn is_about_config(error: &rpc::Error) -> bool {
    ["failed to load configuration", "required MCP server"]
        .iter()
        .any(|words| error.message.contains(words))
}

/// When every limit that is used up has reset. An error gives this only as prose.
pub(super) fn resets_at(limits: Limits) -> Option<Timestamp> {
    let windows = [limits.primary, limits.secondary].into_iter().flatten();
    let used_up = windows.filter(|window| window.used_percent >= 100.0);
    used_up.filter_map(|window| window.reset_time()).max()
}
