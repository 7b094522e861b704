//! The console's files. They hold no secret, so they need no token. web/ has their source.

use std::borrow::Cow;

use axum::Router;
use axum::http::{HeaderName, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

/// Names and contents, from build.rs.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/console.rs"));

const INDEX: &str = "index.html";

/// Why there is no console, and how to get it.
pub const MISSING: &str = if cfg!(debug_assertions) {
    "this debug build has no console; run scripts/build-console"
} else {
    "this hostler was built without its console; install Node 20.19 or newer with npm and build it again, or use a release archive"
};

/// Only the console's own files run or load, and no text can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; \
    img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_DNS_PREFETCH_CONTROL, "off"),
    (header::REFERRER_POLICY, "same-origin"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
];

pub fn is_built() -> bool {
    content(INDEX).is_some()
}

pub(crate) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new().route("/", get(index)).route("/assets/{name}", get(asset))
}

async fn index() -> Response {
    file(INDEX, "no-cache").unwrap_or_else(|| (StatusCode::NOT_FOUND, MISSING).into_response())
}

/// Its name changes with its content. The name is never decoded, so it is one segment.
async fn asset(uri: Uri) -> Response {
    file(uri.path().trim_start_matches('/'), "max-age=31536000, immutable")
        .unwrap_or_else(|| (StatusCode::NOT_FOUND, "there is no such file").into_response())
}

fn file(name: &str, caching: &'static str) -> Option<Response> {
    let media_type = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        "woff2" => "font/woff2",
        _ => "text/plain; charset=utf-8",
    };
    let own = [(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, caching)];
    Some((HEADERS, own, content(name)?).into_response())
}

/// A debug build with no files of its own reads the checkout's, so that a change needs no linking.
fn content(name: &str) -> Option<Cow<'static, [u8]>> {
    #[cfg(debug_assertions)]
    if !FILES.iter().any(|(own, _)| *own == INDEX) {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../web/dist");
        return std::fs::read(folder.join(name)).ok().map(Cow::Owned);
    }
    FILES.iter().find(|(own, _)| *own == name).map(|(_, bytes)| Cow::Borrowed(*bytes))
}
