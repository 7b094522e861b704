//! HTTP errors, real and scripted, in one body that the clients of all four APIs can read.

use axum::http::{StatusCode, header};
use axum::response::Response;
use serde_json::json;

use super::api::json_response;
use crate::script::ScriptError;

pub(super) const ERROR_STATUSES: &str = "an HTTP status from 400 to 599";

#[derive(Debug)]
pub(super) struct Failure {
    status: StatusCode,
    message: String,
}

impl Failure {
    pub(super) fn new(status: StatusCode, message: String) -> Self {
        Self { status, message }
    }

    pub(super) fn bad_request(message: String) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(super) fn scripted(status: StatusCode) -> Self {
        Self::new(status, format!("scripted {}", status.as_u16()))
    }

    /// The failure that a path under `/fail/CODE` or `/fail-late/CODE` asks for.
    pub(super) fn from_path(path: &str, after_tool: bool) -> Option<Self> {
        let late = path.strip_prefix("/fail-late/").filter(|_| after_tool);
        let code = path.strip_prefix("/fail/").or(late)?.split('/').next()?;
        let invalid = || format!("the path's CODE must be {ERROR_STATUSES}, not {code:?}");
        Some(error_status(code).map_or_else(|| Self::bad_request(invalid()), Self::scripted))
    }

    pub(super) fn response(self, retry_after: u64) -> Response {
        let kind = match self.status.as_u16() {
            400 => "invalid_request_error",
            401 => "authentication_error",
            402 => "billing_error",
            429 => "rate_limit_error",
            529 => "overloaded_error",
            _ => "api_error",
        };
        let error = json!({"type": kind, "code": kind, "message": self.message});
        let mut response = json_response(&json!({"type": "error", "error": error}));
        *response.status_mut() = self.status;
        if self.status == StatusCode::TOO_MANY_REQUESTS && retry_after > 0 {
            response.headers_mut().insert(header::RETRY_AFTER, retry_after.into());
        }
        response
    }
}

impl From<ScriptError> for Failure {
    fn from(error: ScriptError) -> Self {
        Self::bad_request(error.to_string())
    }
}

pub(super) fn error_status(code: &str) -> Option<StatusCode> {
    code.parse().ok().filter(|status: &StatusCode| (400..600).contains(&status.as_u16()))
}
