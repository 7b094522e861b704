//! What every request passes before its route: Host, Origin and token.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use super::problem::{Refusal, Result};
use super::{Options, State};

pub(super) const OPEN_PATH: &str = "/v1/health";

/// Replies hold agents' text and files, which a browser must never run.
const API_HEADERS: [(header::HeaderName, &str); 3] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

pub(super) async fn guard(app: State, request: Request, next: Next) -> Response {
    let (method, path) = (request.method().clone(), request.uri().path().to_owned());
    let is_api = path == "/v1" || path.starts_with("/v1/");
    let mut response = match check(&app.options, request.headers(), is_api && path != OPEN_PATH) {
        Err(refusal) => refusal.into_response(),
        Ok(()) if method.is_safe() => next.run(request).await,
        // A change is carried through even if its caller hangs up.
        Ok(()) => tokio::spawn(next.run(request))
            .await
            .unwrap_or_else(|error| Refusal::internal(&error).into_response()),
    };
    for (name, value) in API_HEADERS.into_iter().filter(|_| is_api) {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    tracing::debug!(%method, path, status = response.status().as_u16(), "request");
    response
}

fn check(options: &Options, headers: &HeaderMap, needs_token: bool) -> Result<()> {
    let text =
        |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
    let host = text(header::HOST).unwrap_or_default();
    if !is_own_host(options, host) {
        let detail = "the server does not answer to this Host";
        let refusal = Refusal::new(StatusCode::FORBIDDEN, "foreign_host", detail);
        return Err(
            refusal.hint("use the address that it printed, or start it with `--allow-host NAME`")
        );
    }
    let is_own = |origin: &str| {
        let rest = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
        rest.is_some_and(|rest| rest.eq_ignore_ascii_case(host))
    };
    if !text(header::ORIGIN).is_none_or(is_own) {
        let detail = "pages of other origins may not call the server";
        let refusal = Refusal::new(StatusCode::FORBIDDEN, "foreign_origin", detail);
        return Err(refusal.hint("call it from your own server, which also keeps the token"));
    }
    let credentials = text(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let has_token = credentials.is_some_and(|(scheme, token)| {
        let is_ours = token.trim().as_bytes().ct_eq(options.token.expose().as_bytes());
        scheme.eq_ignore_ascii_case("bearer") && is_ours.into()
    });
    if needs_token && !has_token {
        let refusal =
            Refusal::new(StatusCode::UNAUTHORIZED, "unauthorized", "the token is missing or wrong");
        return Err(refusal.hint(
            "send `Authorization: Bearer TOKEN`, with HOSTLER_TOKEN or the token file's text",
        ));
    }
    Ok(())
}

/// A page can make its own name resolve to this machine, but cannot send an address as its Host. Any port will do,
/// since tunnels change it.
fn is_own_host(options: &Options, host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host();
    let is_reachable =
        |address: IpAddr| address.is_loopback() || !options.address.ip().is_loopback();
    let mut names = options.allowed_hosts.iter().map(String::as_str).chain(["localhost"]);
    name.trim_matches(['[', ']']).parse().is_ok_and(is_reachable)
        || names.any(|allowed| allowed.eq_ignore_ascii_case(name))
}
