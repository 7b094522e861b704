//! Errors, as `application/problem+json`.

use std::fmt::Display;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hostler_protocol::api::Problem;
use hostler_protocol::{ErrorCategory, Failure, RequestClosed};

pub(super) const MEDIA_TYPE: &str = "application/problem+json";

pub(super) type Result<T> = std::result::Result<T, Refusal>;

pub(super) struct Refusal(Box<Problem>);

impl Refusal {
    pub(super) fn new(status: StatusCode, code: &str, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self(Problem::new(status.as_u16(), title, code, detail).into())
    }

    pub(super) fn bad(code: &str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, detail)
    }

    pub(super) fn internal(cause: &dyn Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", cause.to_string())
    }

    pub(super) fn request_closed(closed: RequestClosed) -> Self {
        let detail = format!("request {} has ended already, in another way", closed.request_id);
        let mut refusal = Self::new(StatusCode::CONFLICT, "request_closed", detail);
        refusal.0.closed = Some(closed);
        refusal
    }

    /// For a route that has the provider's name in its path.
    pub(super) fn about_provider(failure: Box<Failure>) -> Self {
        match failure.code.as_deref() {
            Some("unknown_provider") => failure.with_code("provider_not_found".to_owned()).into(),
            _ => failure,
        }
        .into()
    }

    pub(super) fn hint(mut self, hint: &str) -> Self {
        self.0.hint = Some(hint.to_owned());
        self
    }
}

impl From<Box<Failure>> for Refusal {
    fn from(failure: Box<Failure>) -> Self {
        let category = match failure.category {
            ErrorCategory::Unknown => "internal",
            ref known => known.as_str(),
        };
        let code = failure.code.as_deref().unwrap_or(category);
        let mut refusal = Self::new(status_of(&failure.category, code), code, &failure.message);
        (refusal.0.hint, refusal.0.error) = (failure.hint.clone(), Some(*failure));
        refusal
    }
}

fn status_of(category: &ErrorCategory, code: &str) -> StatusCode {
    use ErrorCategory::{Config, Overloaded, Quota, RateLimit, Stalled, Unknown};
    match (category, code) {
        (Config, _) if code.ends_with("_not_found") => StatusCode::NOT_FOUND,
        (
            Config,
            "outside_workspace_roots" | "file_denied" | "own_descendant" | "above_max_mode",
        ) => StatusCode::FORBIDDEN,
        (
            Config,
            "thread_busy" | "thread_archived" | "thread_changed" | "no_turn" | "no_running_turn"
            | "unsaved_work" | "answer_in_parent" | "provider_exists" | "secret_exists"
            | "other_version" | "log_too_new" | "too_many_uploads",
        ) => StatusCode::CONFLICT,
        (Config, _) if code.ends_with("_too_large") => StatusCode::PAYLOAD_TOO_LARGE,
        (Config, "idempotency_key_reused") => StatusCode::UNPROCESSABLE_ENTITY,
        (Config, "too_many_steers") | (Overloaded | Quota | RateLimit, _) => {
            StatusCode::TOO_MANY_REQUESTS
        }
        (Config, _) => StatusCode::BAD_REQUEST,
        (Unknown | Stalled, _) => StatusCode::INTERNAL_SERVER_ERROR,
        // The call is right, and the provider cannot do it.
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status =
            StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        if status.is_server_error() {
            tracing::error!(cause = self.0.detail, "a request failed");
        }
        let body = serde_json::to_vec(&self.0).unwrap_or_default();
        let mut response = (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], body).into_response();
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
