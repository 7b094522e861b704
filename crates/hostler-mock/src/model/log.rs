//! The request log, which shows what an agent sent without keeping its credentials.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use axum::http::Uri;
use axum::http::request::Parts;
use serde::Serialize;
use serde_json::Value;

/// A header or query parameter with one of these in its name holds a credential.
const CREDENTIAL_WORDS: [&str; 5] = ["auth", "cookie", "key", "secret", "token"];

/// What the request log shows in place of `key`: enough to tell which key was sent.
///
/// A 32-bit checksum, so it does not protect a key that can be guessed.
pub fn fingerprint(key: &str) -> String {
    let fnv1a = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("key-{:08x}", key.bytes().fold(0x811c_9dc5, fnv1a))
}

#[derive(Debug)]
pub(super) struct RequestLog(Mutex<File>);

#[derive(Serialize)]
struct Entry<'a> {
    path: String,
    headers: BTreeMap<&'a str, String>,
    /// Null unless the body is JSON.
    body: Option<Value>,
}

impl RequestLog {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(path).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot open {}: {error}", path.display()))
        })?;
        Ok(Self(Mutex::new(file)))
    }

    pub(super) fn append(&self, head: &Parts, body: &[u8]) -> io::Result<()> {
        let headers = head.headers.iter().map(|(name, value)| {
            (name.as_str(), masked(name.as_str(), &String::from_utf8_lossy(value.as_bytes())))
        });
        let mut line = serde_json::to_vec(&Entry {
            path: masked_path(&head.uri),
            headers: headers.collect(),
            body: serde_json::from_slice(body).ok(),
        })?;
        line.push(b'\n');
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write_all(&line)
    }
}

fn masked(name: &str, value: &str) -> String {
    let name = name.to_ascii_lowercase();
    if CREDENTIAL_WORDS.iter().any(|word| name.contains(word)) {
        fingerprint(value.strip_prefix("Bearer ").unwrap_or(value))
    } else {
        value.into()
    }
}

/// Gemini also takes its key as `?key=`.
fn masked_path(uri: &Uri) -> String {
    let Some(query) = uri.query() else { return uri.path().into() };
    let parameters = query.split('&').map(|parameter| match parameter.split_once('=') {
        Some((name, value)) => format!("{name}={}", masked(name, value)),
        None => parameter.into(),
    });
    format!("{}?{}", uri.path(), parameters.collect::<Vec<_>>().join("&"))
}
