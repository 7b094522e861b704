//! Classifies what an endpoint says went wrong, however it spells that.

use hostler_protocol::{ErrorCategory, Failure};
use serde_json::Value;

const MAX_MESSAGE_CHARS: usize = 600;
const MAX_DETAIL_CHARS: usize = 2000;

/// Anthropic, OpenAI and vLLM, llama.cpp, LM Studio, Ollama, Gemini and xAI each have their own words.
const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "context_length_exceeded",
    "context length",
    "context window",
    "context limit",
    "context size",
    "input is too long",
    "input token count",
    "maximum prompt length",
];
const QUOTA: &[&str] = &["insufficient_quota", "billing_error", "credit balance"];
const NATIVE_FIELDS: &[&str] = &["signature", "thinking", "reasoning", "encrypted"];

/// The status that goes with an error's name.
const STATUSES: &[(&str, u16)] = &[
    ("authentication", 401),
    ("invalid_api_key", 401),
    ("permission", 403),
    ("not_found", 404),
    ("rate_limit", 429),
    ("overloaded", 529),
    ("server_error", 500),
    ("api_error", 500),
    ("unavailable", 503),
    ("timeout", 504),
    ("invalid", 400),
];

/// `status` is absent for an error inside a 200.
pub(crate) fn of_body(status: Option<u16>, body: &str) -> Failure {
    match (serde_json::from_str::<Value>(body), status) {
        (Ok(json), _) => of_error(status, error_in(&json).unwrap_or(&json)),
        (Err(_), Some(status)) if is_html(body) => {
            let mut failure = of_error(Some(status), &web_page(body).into());
            failure.hint = of_foreign_body(body).hint.filter(|_| status < 500);
            failure
        }
        (Err(_), _) => of_error(status, &body.into()),
    }
}

/// The failure that a reply or an event holds, if any.
pub(super) fn within(json: &Value) -> Option<Failure> {
    error_in(json).map(|error| of_error(None, error))
}

/// For a 200 whose body is neither JSON nor events.
pub(crate) fn of_foreign_body(body: &str) -> Failure {
    let what = if is_html(body) { web_page(body) } else { "text that is no JSON".to_owned() };
    Failure::new(ErrorCategory::Protocol, format!("answered with {what}"))
        .with_hint("check `base_url`: it is the address of the API, not of a site".to_owned())
        .with_details(head(body, MAX_DETAIL_CHARS))
}

/// Whether signed or encrypted reasoning may be what a request was refused for.
pub(crate) fn blames_native_fields(failure: &Failure) -> bool {
    failure.category == ErrorCategory::InvalidRequest && has_any(&failure.message, NATIVE_FIELDS)
}

fn error_in(json: &Value) -> Option<&Value> {
    let is = |pointer, value: &str| json.pointer(pointer).is_some_and(|it| it == value);
    let is_given =
        |error: &&Value| error.is_object() || error.as_str().is_some_and(|it| !it.is_empty());
    let places = ["/error", "/0/error", "/response/error", "/choices/0/error"];
    let is_error = is("/type", "error")
        || is("/object", "error")
        || is("/type", "response.failed")
        || is("/choices/0/finish_reason", "error");
    places.iter().find_map(|at| json.pointer(at).filter(is_given)).or(is_error.then_some(json))
}

fn of_error(status: Option<u16>, error: &Value) -> Failure {
    let text = |field| error.get(field).and_then(Value::as_str);
    let message = error.as_str().or(text("message")).or(text("detail"));
    let message = message.map_or_else(|| error.to_string(), str::to_owned);
    let names = [text("code"), text("type")].map(Option::unwrap_or_default).join(" ");
    let number = error.get("code").and_then(|code| match code {
        Value::String(digits) => digits.parse().ok(),
        other => u16::try_from(other.as_u64()?).ok(),
    });
    let named = STATUSES.iter().find(|(name, _)| names.contains(name)).map(|(_, status)| *status);
    let like = status.or(number.filter(|it| (400..600).contains(it))).or(named);
    let words = format!("{names} {message}");
    let category = match like.map_or(ErrorCategory::Unknown, ErrorCategory::of_status) {
        _ if has_any(&words, QUOTA) => ErrorCategory::Quota,
        sure @ (ErrorCategory::Auth | ErrorCategory::RateLimit) => sure,
        _ if has_any(&words, OVERFLOW) => ErrorCategory::ContextOverflow,
        // llama.cpp 9222 gives a 500 for an image that its model cannot see.
        ErrorCategory::Overloaded if words.contains("not supported") => {
            ErrorCategory::InvalidRequest
        }
        other => other,
    };
    let message = head(message.trim(), MAX_MESSAGE_CHARS);
    let message = match status {
        Some(status) if message.is_empty() => format!("HTTP {status}"),
        Some(status) => format!("HTTP {status}: {message}"),
        None => message,
    };
    let code = text("code").or(text("type")).map(|code| head(code, 100));
    Failure::new(category, message).with_status(status).with_code(code)
}

fn has_any(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

fn is_html(body: &str) -> bool {
    body.trim_start().starts_with('<')
}

fn web_page(html: &str) -> String {
    match html.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>")) {
        Some((title, _)) => format!("an HTML page titled {:?}", head(title.trim(), 100)),
        None => "an HTML page".to_owned(),
    }
}

fn head(text: &str, chars: usize) -> String {
    text.chars().take(chars).collect()
}
