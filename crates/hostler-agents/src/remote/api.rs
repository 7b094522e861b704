//! Requests to the far hostler, and trying them again.

use std::time::Duration;

use hostler_models::http;
use hostler_protocol::{ErrorCategory, Failure, ThreadId};
use hostler_provider::{MAX_FRAME_BYTES, SessionSetup};
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Method, RequestBuilder, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use super::Result;
use super::wire::{Problem, Uploaded};

/// Three of the server's keep-alives. A link that is silent for longer counts as lost.
const SILENCE_LIMIT: Duration = Duration::from_secs(45);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const MAX_PROBLEM_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub(super) struct Api {
    http: reqwest::Client,
    /// It ends in `/v1`.
    root: Url,
    headers: HeaderMap,
    /// How long a request is tried again. Each is one that does no harm when it arrives twice.
    pub patience: Duration,
}

/// Pauses that grow, until the patience is used up.
pub(super) struct Backoff {
    since: Instant,
    patience: Duration,
    pause: Duration,
}

impl Backoff {
    pub(super) fn new(patience: Duration) -> Self {
        Self { since: Instant::now(), patience, pause: FIRST_PAUSE }
    }

    /// Gives the failure back if trying again is of no use.
    pub(super) async fn wait(&mut self, failure: Box<Failure>) -> Result<()> {
        if !is_outage(&failure) || self.since.elapsed() >= self.patience {
            return Err(failure);
        }
        sleep(self.pause).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        Ok(())
    }
}

/// The link failed, or the server or a proxy before it cannot serve just now.
pub(super) fn is_outage(failure: &Failure) -> bool {
    match failure.status {
        Some(status) => matches!(status, 408 | 429 | 500..),
        None => failure.category == ErrorCategory::Network,
    }
}

impl Api {
    pub(super) async fn new(setup: &SessionSetup, patience: Duration) -> Result<Self> {
        let root = setup.base_url.as_deref().and_then(|url| Url::parse(url).ok());
        let mut root =
            root.ok_or_else(|| Failure::new(ErrorCategory::Config, "it has no `base_url`"))?;
        let path = root.path().trim_end_matches('/');
        let path = format!("{}/v1", path.strip_suffix("/v1").unwrap_or(path));
        root.set_path(&path);
        let bearer = setup.key.as_ref().map(|key| format!("Bearer {}", key.expose()));
        let own = bearer.as_deref().map(|bearer| ("authorization", bearer));
        let headers = own.into_iter().chain(setup.headers.iter());
        let headers =
            headers.map(|(name, value)| http::header(name, value)).collect::<Result<_>>()?;
        Ok(Self { http: http::client(&root, &setup.env).await?, root, headers, patience })
    }

    pub(super) fn with_patience(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        parse(&self.get_bytes(path).await?)
    }

    /// The events that turns have begun with so far, as a whole stream.
    pub(super) async fn beginnings(&self, thread: &ThreadId, after: u64) -> Result<Vec<u8>> {
        let (path, after) = (["threads", thread.as_str(), "events"], after.to_string());
        let query =
            [("after", &*after), ("types", "turn.queued,turn.started"), ("follow", "false")];
        self.insist(|| self.request(Method::GET, &path, &query)).await
    }

    pub(super) async fn get_bytes(&self, path: &[&str]) -> Result<Vec<u8>> {
        self.insist(|| self.request(Method::GET, path, &[])).await
    }

    /// With a `key`, the server acts only on the first to arrive.
    pub(super) async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
        key: Option<&str>,
    ) -> Result<T> {
        let body = serde_json::to_vec(body).map_err(|error| unreadable(&error))?;
        let request = || {
            let request = self.request(Method::POST, path, &[]).body(body.clone());
            let request = request.header(CONTENT_TYPE, "application/json");
            key.into_iter().fold(request, |request, key| request.header("idempotency-key", key))
        };
        parse(&self.insist(request).await?)
    }

    /// Gives the upload's id.
    pub(super) async fn upload(&self, thread: &ThreadId, name: &str, text: &str) -> Result<String> {
        let path = ["threads", thread.as_str(), "uploads"];
        let request = || {
            let request = self.request(Method::POST, &path, &[("name", name)]);
            request.header(CONTENT_TYPE, "application/octet-stream").body(text.to_owned())
        };
        parse::<Uploaded>(&self.insist(request).await?).map(|upload| upload.id)
    }

    /// Tries once.
    pub(super) async fn events(&self, thread: &ThreadId, after: u64) -> Result<Response> {
        let path = ["threads", thread.as_str(), "events"];
        send(self.request(Method::GET, &path, &[("after", &after.to_string())])).await
    }

    /// Each part of `path` is escaped, as ids come from the far side.
    fn request(&self, method: Method, path: &[&str], query: &[(&str, &str)]) -> RequestBuilder {
        let mut url = self.root.clone();
        if let Ok(mut parts) = url.path_segments_mut() {
            parts.extend(path);
        }
        for (name, value) in query {
            url.query_pairs_mut().append_pair(name, value);
        }
        self.http.request(method, url).headers(self.headers.clone())
    }

    async fn insist(&self, request: impl Fn() -> RequestBuilder) -> Result<Vec<u8>> {
        let mut backoff = Backoff::new(self.patience);
        loop {
            match async { read(send(request()).await?, MAX_FRAME_BYTES).await }.await {
                Ok(body) => return Ok(body),
                Err(failure) => backoff.wait(failure).await?,
            }
        }
    }
}

/// Gives a response whose status is a success.
async fn send(request: RequestBuilder) -> Result<Response> {
    let response = in_time(request.send()).await?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let body = read(response, MAX_PROBLEM_BYTES).await.unwrap_or_default();
    let Problem { code, detail, hint, error } = serde_json::from_slice(&body).unwrap_or_default();
    let category = match status.as_u16() {
        401 => ErrorCategory::Auth,
        429 | 500.. => ErrorCategory::Overloaded,
        _ => error.map_or(ErrorCategory::InvalidRequest, |error| error.category),
    };
    let (message, hint) = match detail {
        _ if status == 401 => (
            "the remote hostler refused the key".to_owned(),
            Some("the provider's `key` must be the token of its `hostler serve`".to_owned()),
        ),
        Some(detail) => (format!("the remote hostler refused: {detail}"), hint.map(far_hint)),
        None => (format!("the remote hostler answered {status}"), Some(ADDRESS_HINT.to_owned())),
    };
    let failure = Failure::new(category, message).with_status(status.as_u16());
    Err(failure.with_code(code).with_hint(hint).into())
}

const ADDRESS_HINT: &str = "check that `hostler serve` runs at the provider's `base_url`";

pub(super) fn far_hint(hint: String) -> String {
    format!("at the remote hostler: {hint}")
}

async fn read(mut response: Response, limit: usize) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while read_more(&mut response, &mut body, limit).await? {}
    Ok(body)
}

/// Appends what comes next. False at the body's end.
pub(super) async fn read_more(
    response: &mut Response,
    bytes: &mut Vec<u8>,
    limit: usize,
) -> Result<bool> {
    let Some(chunk) = in_time(response.chunk()).await? else { return Ok(false) };
    if bytes.len() + chunk.len() > limit {
        return Err(unreadable(&format!("it is over {limit} bytes")));
    }
    bytes.extend_from_slice(&chunk);
    Ok(true)
}

async fn in_time<T>(work: impl Future<Output = reqwest::Result<T>>) -> Result<T> {
    let late = |_| unreached(&format!("it was silent for {SILENCE_LIMIT:?}"));
    timeout(SILENCE_LIMIT, work).await.map_err(late)?.map_err(|it| unreached(&http::cause(&it)))
}

pub(super) fn unreached(cause: &str) -> Box<Failure> {
    let message = format!("cannot reach the remote hostler: {cause}");
    Failure::new(ErrorCategory::Network, message).with_hint(ADDRESS_HINT.to_owned()).into()
}

/// The events in whole lines of a stream. A hostler writes each on one line.
pub(super) fn data_lines(lines: &[u8]) -> Vec<&[u8]> {
    lines.split(|byte| *byte == b'\n').filter_map(|line| line.strip_prefix(b"data:")).collect()
}

/// For a turn that is out of reach. It is not retryable, since its work may still go on.
pub(super) fn given_up(thread: &ThreadId, mut failure: Box<Failure>) -> Box<Failure> {
    failure.message = format!("could not rejoin the turn: {failure}");
    if failure.status != Some(404) {
        failure.hint = Some(format!("it may still run: `hostler show {thread}` there tells"));
    }
    failure.retryable = false;
    failure
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|error| unreadable(&error))
}

fn unreadable(why: &impl std::fmt::Display) -> Box<Failure> {
    let message = format!("cannot read the remote hostler's answer: {why}");
    Failure::new(ErrorCategory::Protocol, message).with_hint(ADDRESS_HINT.to_owned()).into()
}
