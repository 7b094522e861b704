//! Why a turn failed, and which retries are not worth waiting for.

use hostler_protocol::{ErrorCategory, Failure, Notice, NoticeCode, Timestamp};

use super::wire::{RateLimit, Retry, TurnResult};

pub(super) const SIGNED_OUT: &str = "Claude Code is not signed in";
/// Claude Code retries a refused key for three minutes. One retry is room for a token refresh.
const AUTH_RETRIES: u32 = 1;
/// A longer wait after a 429 is a wait for the quota.
const LONGEST_WAIT_MS: f64 = 120_000.0;

/// What the lines before a `result` said about a failure.
#[derive(Default)]
pub(super) struct Failures {
    refusals: u32,
    /// Claude Code's name for the error.
    error: Option<String>,
    request_id: Option<String>,
    /// The subscription's limit, while it is used up.
    exhausted: Option<RateLimit>,
}

impl Failures {
    pub(super) fn note_error(&mut self, error: String, request_id: Option<String>) {
        (self.error, self.request_id) = (Some(error), request_id);
    }

    pub(super) fn note_limit(&mut self, limit: RateLimit) {
        let exhausted = limit.status == "rejected" && limit.is_using_overage != Some(true);
        self.exhausted = exhausted.then_some(limit);
    }

    /// The endpoint has answered, or the turn is over.
    pub(super) fn forget(&mut self) {
        *self = Self { exhausted: self.exhausted.take(), ..Self::default() };
    }

    /// The failure to end the turn with, if this retry is hopeless.
    pub(super) fn give_up(&mut self, retry: &Retry) -> Option<Failure> {
        let status = retry.error_status;
        let failure = match category(status, retry.error.as_deref()) {
            _ if retry.usage_limit.is_some() => {
                let resets_at = retry.usage_limit.as_ref().and_then(|limit| limit.resets_at);
                out_of_quota().with_resets_at(timestamp(resets_at))
            }
            ErrorCategory::RateLimit if retry.retry_delay_ms > LONGEST_WAIT_MS => {
                out_of_quota().with_resets_at(self.resets_at())
            }
            ErrorCategory::Auth => {
                self.refusals = self.refusals.saturating_add(1);
                let message = "the model endpoint refused the key or sign-in";
                (self.refusals > AUTH_RETRIES)
                    .then(|| Failure::new(ErrorCategory::Auth, message))?
            }
            _ => return None,
        };
        Some(failure.with_status(status).with_code(retry.error.clone()))
    }

    pub(super) fn explain(&self, result: &TurnResult) -> Failure {
        let (message, status) = (message(result), result.api_error_status);
        let is_too_long = message.to_lowercase().contains("prompt is too long");
        let category = match (result.terminal_reason.as_deref(), result.api_error.as_deref()) {
            (Some("prompt_too_long" | "blocking_limit"), _) => ErrorCategory::ContextOverflow,
            (Some("max_turns" | "budget_exhausted"), _) => ErrorCategory::Budget,
            (_, Some("connection_failed")) => ErrorCategory::Network,
            _ if is_too_long => ErrorCategory::ContextOverflow,
            _ => match category(status, self.error.as_deref()) {
                ErrorCategory::RateLimit if self.exhausted.is_some() => ErrorCategory::Quota,
                category => category,
            },
        };
        let resets_at = self.resets_at().filter(|_| category == ErrorCategory::Quota);
        let codes =
            [&result.api_error_type, &result.api_error, &self.error, &result.terminal_reason];
        Failure::new(category, message)
            .with_status(status)
            .with_code(codes.into_iter().flatten().next().cloned())
            .with_request_id(self.request_id.clone())
            .with_resets_at(resets_at)
    }

    fn resets_at(&self) -> Option<Timestamp> {
        timestamp(self.exhausted.as_ref()?.resets_at)
    }
}

pub(super) fn retry_notice(retry: &Retry) -> Notice {
    let cause =
        retry.error_status.map_or_else(|| "no answer".to_owned(), |code| format!("HTTP {code}"));
    let most = retry.max_retries.map(|most| format!(" of {most}")).unwrap_or_default();
    let (attempt, seconds) = (retry.attempt, retry.retry_delay_ms / 1000.0);
    let message =
        format!("the model call failed ({cause}); retry {attempt}{most} in {seconds:.1} s");
    let category = match retry.error_status {
        None => ErrorCategory::Network,
        status => category(status, retry.error.as_deref()),
    };
    let error = Failure::new(category, format!("the model call failed ({cause})"));
    Notice::new(NoticeCode::Retry, message).with_error(error.with_status(retry.error_status))
}

/// Why the session cannot be resumed, if that is what this result says. Not every cause has a reason code.
pub(super) fn lost_session(result: &TurnResult) -> Option<String> {
    let signs = ["No conversation found", "No message found", "--resume"];
    let is_lost = result.startup_failure_reason.as_deref().map_or_else(
        || result.errors.iter().any(|error| signs.iter().any(|sign| error.contains(sign))),
        |reason| reason.contains("resume") || reason == "session_held_by_background",
    );
    is_lost.then(|| message(result))
}

fn message(result: &TurnResult) -> String {
    if result.api_error.as_deref() == Some("no_credential") {
        // Its own words name `/login`, which works only in its terminal.
        return SIGNED_OUT.to_owned();
    }
    let mut texts = result.result.iter().chain(&result.errors);
    let text = texts.find(|text| !text.is_empty() && !text.starts_with("[ede_diagnostic]"));
    text.map_or("Claude Code failed and gave no reason", String::as_str).to_owned()
}

pub(super) fn category(status: Option<u16>, error: Option<&str>) -> ErrorCategory {
    match (error, status) {
        // An empty balance is a 400.
        (Some("billing_error"), _) => ErrorCategory::Quota,
        (_, Some(status @ 400..)) => ErrorCategory::of_status(status),
        (Some("authentication_failed" | "oauth_org_not_allowed"), _) => ErrorCategory::Auth,
        (Some("rate_limit"), _) => ErrorCategory::RateLimit,
        (Some("overloaded" | "server_error"), _) => ErrorCategory::Overloaded,
        (Some("invalid_request" | "model_not_found"), _) => ErrorCategory::InvalidRequest,
        _ => ErrorCategory::Unknown,
    }
}

fn out_of_quota() -> Failure {
    Failure::new(ErrorCategory::Quota, "the usage limit is reached")
}

fn timestamp(seconds: Option<f64>) -> Option<Timestamp> {
    Timestamp::from_unix_millis((seconds? * 1000.0) as i64)
}
