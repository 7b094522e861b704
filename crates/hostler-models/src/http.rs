//! The HTTP client, for model endpoints, MCP servers and remote agents alike.

use std::error::Error;
use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::Environment;
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Certificate, Client, NoProxy, Proxy, redirect};
use url::Url;

use crate::api::address::is_local;
use crate::{Result, blocking};

const CONNECT_LIMIT: Duration = Duration::from_secs(15);

/// Proxy and certificates are those of `env`, since a runner has no environment of its own.
pub async fn client(url: &Url, env: &Environment) -> Result<Client> {
    let (url, env) = (url.clone(), env.clone());
    blocking(move || build(&url, &env).map_err(std::io::Error::other))
        .await
        .map_err(|error| misconfigured(format!("cannot make an HTTP client: {}", cause(&error))))
}

fn build(url: &Url, env: &Environment) -> Result<Client, Box<dyn Error + Send + Sync>> {
    // It fails if the process has one already.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds without aws-lc"
    )]
    rustls::crypto::ring::default_provider().install_default().ok();
    // A redirect would take the key and the conversation to a place that nobody named.
    let mut builder = Client::builder()
        .user_agent(concat!("hostler/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_LIMIT)
        .redirect(redirect::Policy::none())
        .no_proxy();
    let variable = |name: &str| env.get(name).or_else(|| env.get(&name.to_uppercase()));
    let proxy = variable(&format!("{}_proxy", url.scheme())).or_else(|| variable("all_proxy"));
    let proxy = proxy.filter(|_| !is_local(url));
    if let Some(proxy) = proxy {
        let exceptions = variable("no_proxy").and_then(NoProxy::from_string);
        builder = builder.proxy(Proxy::all(proxy)?.no_proxy(exceptions));
    }
    if url.scheme() == "http" && proxy.is_none() {
        // Spares reading the system's.
        builder = builder.tls_certs_only([]);
    } else if let Some(file) = env.get("SSL_CERT_FILE") {
        builder = builder.tls_certs_merge(Certificate::from_pem_bundle(&fs_err::read(file)?)?);
    }
    Ok(builder.build()?)
}

pub fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue)> {
    let bad = || misconfigured(format!("the header `{name}` has a character that HTTP forbids"));
    let mut value = HeaderValue::from_str(value).map_err(|_| bad())?;
    value.set_sensitive(true);
    Ok((name.parse().map_err(|_| bad())?, value))
}

/// The innermost error says what happened, and the outer ones repeat the URL.
pub fn cause(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.last().unwrap_or(error).to_string()
}

pub(crate) fn misconfigured(message: String) -> Box<Failure> {
    Failure::new(ErrorCategory::Config, message).into()
}
