//! The parts of a request. Each refuses with a problem, and describes itself for the spec.

use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::problem::{Refusal, Result};
use super::spec::{Describe, Operation};

pub(super) const JSON: &str = "application/json";
pub(super) const OCTETS: &str = "application/octet-stream";
pub(super) const MAX_BODY_BYTES: usize = 20 << 20;
/// A body's values are logged some levels deeper, and a log's line can have 128.
const MAX_DEPTH: usize = 64;
/// How long a caller may be silent in the middle of a body.
const SILENCE_LIMIT: Duration = Duration::from_secs(30);

/// The parameters in the path.
pub(super) struct Path<T>(pub(super) T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(axum::extract::Path(values)) => Ok(Self(values)),
            Err(rejection) => Err(Refusal::bad("bad_path", rejection.body_text())),
        }
    }
}

impl<T> Describe for Path<T> {}

pub(super) struct Query<T>(pub(super) T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let query = parts.uri.query().unwrap_or_default();
        let read = serde_path_to_error::deserialize(serde_html_form::Deserializer::from_bytes(
            query.as_bytes(),
        ));
        read.map(Self).map_err(|error| Refusal::bad("bad_query", format!("bad query: {error}")))
    }
}

impl<T: JsonSchema> Describe for Query<T> {
    fn describe(operation: &mut Operation) {
        operation.query::<T>();
    }
}

pub(super) struct IdempotencyKey(pub(super) Option<String>);

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let key = parts.headers.get("idempotency-key").map(|key| key.to_str().map(str::to_owned));
        let bad = |_| Refusal::bad("bad_idempotency_key", "the idempotency key is not ASCII");
        key.transpose().map(Self).map_err(bad)
    }
}

impl Describe for IdempotencyKey {
    fn describe(operation: &mut Operation) {
        let about = "For 24 hours, a call with the same key and body gives the first result.";
        let schema =
            json!({"type": "string", "minLength": 1, "maxLength": 255, "description": about});
        operation.parameter("header", "Idempotency-Key", schema, false);
    }
}

pub(super) struct LastEventId(pub(super) Option<u64>);

impl<S: Sync> FromRequestParts<S> for LastEventId {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let Some(id) = parts.headers.get("last-event-id").filter(|id| !id.is_empty()) else {
            return Ok(Self(None));
        };
        let seq = id.to_str().ok().and_then(|id| id.parse().ok());
        let bad = || Refusal::bad("bad_event_id", "`Last-Event-ID` is no `seq`");
        seq.map(|seq| Self(Some(seq))).ok_or_else(bad)
    }
}

impl Describe for LastEventId {
    fn describe(operation: &mut Operation) {
        let schema =
            json!({"type": "string", "pattern": "^[0-9]*$", "description": "In place of `after`."});
        operation.parameter("header", "Last-Event-ID", schema, false);
    }
}

/// A JSON object with no unknown field. No body at all is an empty one.
pub(super) struct Body<T>(pub(super) T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let bytes = read_body(request, JSON).await?;
        let bad = |problem: String| Refusal::bad("bad_body", format!("bad body: {problem}"));
        let object = match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes) {
            [] => Value::Object(Map::new()),
            json => serde_json::from_slice(json).map_err(|error| bad(error.to_string()))?,
        };
        if !object.is_object() || depth(&object) > MAX_DEPTH {
            return Err(bad(format!("it is not an object nested at most {MAX_DEPTH} deep")));
        }
        let mut unknown = None;
        let mut note =
            |field: serde_ignored::Path| unknown = Some(field.to_string().replace(".?", ""));
        let read =
            serde_path_to_error::deserialize(serde_ignored::Deserializer::new(object, &mut note));
        let body = read.map_err(|error| bad(error.to_string()))?;
        unknown.map_or(Ok(Self(body)), |field| Err(bad(format!("unknown field `{field}`"))))
    }
}

impl<T: JsonSchema + DeserializeOwned> Describe for Body<T> {
    fn describe(operation: &mut Operation) {
        let is_required = serde_json::from_str::<T>("{}").is_err();
        let schema = operation.input::<T>();
        operation.body(JSON, schema, is_required);
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(values) => 1 + values.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The body of a route that takes no field.
#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(super) struct Nothing {}

pub(super) struct Octets(pub(super) Vec<u8>);

impl<S: Sync> FromRequest<S> for Octets {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        read_body(request, OCTETS).await.map(Self)
    }
}

impl Describe for Octets {
    fn describe(operation: &mut Operation) {
        operation.body(OCTETS, json!({"type": "string", "format": "binary"}), true);
    }
}

/// A form on a web page can send neither of the types that are asked for here.
async fn read_body(request: Request, media_type: &str) -> Result<Vec<u8>> {
    let too_large = || {
        let detail = format!("the body is over {} MiB", MAX_BODY_BYTES >> 20);
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", detail)
    };
    let (Parts { headers, .. }, body) = request.into_parts();
    let length = text(&headers, header::CONTENT_LENGTH).and_then(|it| it.parse::<usize>().ok());
    if length > Some(MAX_BODY_BYTES) {
        return Err(too_large());
    }
    let has_body = length > Some(0) || headers.contains_key(header::TRANSFER_ENCODING);
    let is_right = match text(&headers, header::CONTENT_TYPE).and_then(|it| it.split(';').next()) {
        Some(given) => given.trim().eq_ignore_ascii_case(media_type),
        None => !has_body,
    };
    if !is_right {
        let detail = format!("the body needs `Content-Type: {media_type}`");
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "bad_content_type", detail));
    }
    let cut = || Refusal::bad("bad_body", "the body stops short");
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) =
        tokio::time::timeout(SILENCE_LIMIT, chunks.next()).await.map_err(|_| cut())?
    {
        bytes.extend_from_slice(&chunk.map_err(|_| cut())?);
        if bytes.len() > MAX_BODY_BYTES {
            return Err(too_large());
        }
    }
    Ok(bytes)
}

fn text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
