//! What handlers give back. Each describes itself for the spec.

use std::io;

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use hostler_protocol::api::Page;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tokio::io::AsyncReadExt;

use super::extract::{JSON, OCTETS};
use super::problem::{Refusal, Result};
use super::spec::{Describe, Operation};

const CHUNK_BYTES: usize = 64 << 10;
const TEXT: &str = "text/plain; charset=utf-8";
/// Those that a browser can show without running anything, by the endings that blobs have.
const IMAGE_TYPES: [(&str, &str); 5] = [
    (".png", "image/png"),
    (".jpg", "image/jpeg"),
    (".gif", "image/gif"),
    (".webp", "image/webp"),
    (".bmp", "image/bmp"),
];

pub(super) struct Json<T, const STATUS: u16 = 200>(pub(super) T);
pub(super) type List<T> = Json<Page<T>>;

impl<T> List<T> {
    /// A list that has one page.
    pub(super) fn of(all: Vec<T>) -> Self {
        Self(Page::new(all))
    }
}

impl<T: Serialize, const STATUS: u16> IntoResponse for Json<T, STATUS> {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(STATUS).unwrap_or_default();
        match serde_json::to_vec(&self.0) {
            Ok(body) => (status, [(header::CONTENT_TYPE, JSON)], body).into_response(),
            Err(error) => Refusal::internal(&error).into_response(),
        }
    }
}

impl<T: JsonSchema, const STATUS: u16> Describe for Json<T, STATUS> {
    fn describe(operation: &mut Operation) {
        let schema = operation.output::<T>();
        operation.reply(STATUS, json!({JSON: {"schema": schema}}));
    }
}

/// 201 if the call made it, and 200 if it was there.
pub(super) struct FoundOrMade<T>(pub(super) T, pub(super) bool);

impl<T: Serialize> IntoResponse for FoundOrMade<T> {
    fn into_response(self) -> Response {
        match self {
            Self(made, true) => Json::<T, 201>(made).into_response(),
            Self(found, false) => Json::<T, 200>(found).into_response(),
        }
    }
}

impl<T: JsonSchema> Describe for FoundOrMade<T> {
    fn describe(operation: &mut Operation) {
        Json::<T, 200>::describe(operation);
        Json::<T, 201>::describe(operation);
    }
}

pub(super) struct NoContent;

impl IntoResponse for NoContent {
    fn into_response(self) -> Response {
        StatusCode::NO_CONTENT.into_response()
    }
}

impl Describe for NoContent {
    fn describe(operation: &mut Operation) {
        operation.reply(204, json!({}));
    }
}

pub(super) struct Text(pub(super) Vec<u8>);

impl IntoResponse for Text {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, TEXT)], self.0).into_response()
    }
}

impl Describe for Text {
    fn describe(operation: &mut Operation) {
        operation.reply(200, json!({"text/plain": {"schema": {"type": "string"}}}));
    }
}

pub(super) struct Download(Response);

impl Download {
    /// As much of the file as there is now.
    pub(super) fn of(file: std::fs::File, name: &str) -> Result<Self> {
        let length = file.metadata().map_err(|error| Refusal::internal(&error))?.len();
        let chunks =
            stream::try_unfold(tokio::fs::File::from(file).take(length), |mut file| async {
                let mut chunk = Vec::with_capacity(CHUNK_BYTES);
                io::Result::Ok((file.read_buf(&mut chunk).await? > 0).then_some((chunk, file)))
            });
        let image = IMAGE_TYPES.iter().find(|(ending, _)| name.ends_with(ending));
        let headers = [
            (header::CONTENT_TYPE, image.map_or(OCTETS, |(_, media_type)| media_type).to_owned()),
            (header::CONTENT_LENGTH, length.to_string()),
        ];
        Ok(Self((headers, Body::from_stream(chunks)).into_response()))
    }
}

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        self.0
    }
}

impl Describe for Download {
    fn describe(operation: &mut Operation) {
        let bytes = json!({"schema": {"type": "string", "format": "binary"}});
        operation.reply(200, json!({OCTETS: bytes, "image/*": bytes}));
    }
}
