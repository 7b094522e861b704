//! Single requests to one endpoint. Dropping a request's future closes its connection.

use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::{MAX_FRAME_BYTES, SessionSetup, json_text};
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{RequestBuilder, Response};
use url::Url;

use crate::api::address::{Address, is_local, shown};
use crate::api::listing::{Listed, Page};
use crate::api::{Api, Body, failure};
use crate::{Result, http};

const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_PAGES: usize = 50;
/// An endpoint that asks for a longer wait has run out of quota.
const MAX_WAIT: Duration = Duration::from_secs(60);

pub(crate) struct Client {
    pub api: Api,
    pub address: Address,
    http: reqwest::Client,
    headers: HeaderMap,
}

impl Client {
    pub(crate) async fn new(api: Api, setup: &SessionSetup) -> Result<Self> {
        let base = setup.base_url.as_deref().and_then(|url| Url::parse(url).ok());
        let base = base.ok_or_else(|| http::misconfigured("it has no `base_url`".to_owned()))?;
        let key = setup.key.as_ref().map(|key| key.expose());
        let bearer = key.map(|key| format!("Bearer {key}"));
        let is_messages = api == Api::Messages;
        // Servers of Messages differ in which of the two they read.
        let own = [
            ("authorization", bearer.as_deref()),
            ("x-api-key", key.filter(|_| is_messages)),
            ("anthropic-version", is_messages.then_some("2023-06-01")),
        ];
        let own = own.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let mut headers = HeaderMap::new();
        for (name, value) in own.chain(setup.headers.iter()) {
            let (name, value) = http::header(name, value)?;
            headers.insert(name, value);
        }
        let http = http::client(&base, &setup.env).await?;
        Ok(Self { api, address: Address::new(api, &base), http, headers })
    }

    /// Gives a response whose status is a success.
    pub(crate) async fn post(&self, body: &Body) -> Result<Response> {
        self.send(self.http.post(self.address.call.clone()).json(body)).await
    }

    pub(crate) async fn models(&self) -> Result<Vec<Listed>> {
        self.all_pages().await.map_err(|failure| at(&self.address.models, failure))
    }

    async fn all_pages(&self) -> Result<Vec<Listed>> {
        let (mut models, mut after) = (Vec::new(), None::<String>);
        for _ in 0..MAX_PAGES {
            let mut url = self.address.models.clone();
            if let Some(id) = &after {
                let name = if self.api == Api::Messages { "after_id" } else { "after" };
                url.query_pairs_mut().append_pair(name, id);
            }
            let text = read(self.send(self.http.get(url)).await?, MAX_FRAME_BYTES).await?;
            let page: Page =
                serde_json::from_str(&text).map_err(|error| match error.is_data() {
                    true => {
                        Failure::new(ErrorCategory::Protocol, "answered with no list of models")
                    }
                    false => failure::of_foreign_body(&text),
                })?;
            let (listed, next) = page.read();
            // The server ignores the parameter.
            if next.is_some() && next == after {
                return Ok(models);
            }
            models.extend(listed);
            after = next;
            if after.is_none() {
                return Ok(models);
            }
        }
        let message = format!("the list of models has over {MAX_PAGES} pages");
        Err(Failure::new(ErrorCategory::Protocol, message).into())
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let sent = request.headers(self.headers.clone()).send().await;
        let response = sent.map_err(|error| self.unreached(&error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status(), response.headers().clone());
        let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.to_owned());
        let body = read(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        let mut failure = failure::of_body(Some(status.as_u16()), &body);
        if status.is_redirection() {
            let target = header(LOCATION.as_str()).unwrap_or_default();
            let target = target.split('?').next().unwrap_or_default();
            failure.category = ErrorCategory::InvalidRequest;
            failure.message = format!("HTTP {}: it redirects to {target}", status.as_u16());
            failure.hint = Some("hostler follows no redirect; correct `base_url`".to_owned());
        }
        failure.request_id = header("request-id").or_else(|| header("x-request-id"));
        if let Some(wait) = wait(header("retry-after-ms"), header(RETRY_AFTER.as_str())) {
            failure.resets_at = jiff::Timestamp::now().checked_add(wait).ok().map(Into::into);
            if wait > MAX_WAIT && failure.retryable {
                (failure.category, failure.retryable) = (ErrorCategory::Quota, false);
            }
        }
        Err(failure.into())
    }

    fn unreached(&self, error: &reqwest::Error) -> Box<Failure> {
        let what = if error.is_connect() { "cannot connect" } else { "the request failed" };
        let failure =
            Failure::new(ErrorCategory::Network, format!("{what}: {}", http::cause(error)));
        let hint = match is_local(&self.address.call) {
            _ if failure.message.contains("certificate") => {
                "if the server has a private authority, name its certificate in SSL_CERT_FILE"
            }
            true => "start the server, or correct `base_url`",
            false => "check `base_url` and the network",
        };
        let code = error.is_connect().then(|| UNREACHABLE.to_owned());
        failure.with_hint(hint.to_owned()).with_code(code).into()
    }
}

/// The code of a failure to connect.
pub(crate) const UNREACHABLE: &str = "unreachable";

/// Names the endpoint, and adds the usual hints.
pub(crate) fn at(url: &Url, mut failure: Box<Failure>) -> Box<Failure> {
    let hint = match (&failure.category, failure.status) {
        (ErrorCategory::Auth, _) => Some("check the provider's `key`, or `--key-env`"),
        (ErrorCategory::ContextOverflow, _) => {
            Some("send less, start a new thread, or give the model a larger context")
        }
        (_, Some(404 | 405)) => Some("check the provider's `base_url`, `kind` and `model`"),
        _ if failure.message.contains("support tools") => {
            Some("choose another model, or set `capabilities.tools = false`")
        }
        _ => None,
    };
    failure.hint = failure.hint.take().or(hint.map(str::to_owned));
    failure.message = format!("{}: {}", shown(url), failure.message);
    failure.endpoint = Some(shown(url).to_owned());
    failure
}

/// `Retry-After` is seconds or a date.
fn wait(millis: Option<String>, retry_after: Option<String>) -> Option<Duration> {
    let seconds = |text: &str, unit: f64| {
        Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * unit).ok()
    };
    millis.and_then(|text| seconds(&text, 0.001)).or_else(|| {
        let text = retry_after?;
        seconds(&text, 1.0).or_else(|| {
            let date = jiff::fmt::rfc2822::parse(&text).ok()?.timestamp();
            date.duration_since(jiff::Timestamp::now()).try_into().ok()
        })
    })
}

/// Stops soon after `limit`.
async fn read(mut response: Response, limit: usize) -> Result<String> {
    let broke = |error| Failure::new(ErrorCategory::Network, http::cause(&error));
    let mut bytes = Vec::new();
    while bytes.len() <= limit
        && let Some(chunk) = response.chunk().await.map_err(broke)?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(json_text(&bytes).trim_start_matches('\u{feff}').to_owned())
}
