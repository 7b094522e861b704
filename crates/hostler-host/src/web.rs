//! The host's own HTTP requests.

use hostler_protocol::{ErrorCategory, Failure};
use reqwest::{ClientBuilder, RequestBuilder, Response};

use crate::error::Result;

pub(crate) fn client() -> ClientBuilder {
    // It fails only if one is installed already.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds without aws-lc"
    )]
    rustls::crypto::ring::default_provider().install_default().ok();
    reqwest::Client::builder()
}

/// Fails unless the status is a success.
pub(crate) async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await.map_err(unreachable)?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let message = format!("{} answered {status}", response.url());
    let failure = Failure::new(ErrorCategory::of_status(status.as_u16()), message);
    Err(failure.with_status(status.as_u16()).into())
}

/// A body of at most 16 MiB, without any byte order mark.
pub(crate) async fn text(mut response: Response) -> Result<String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        body.extend(chunk);
        if body.len() > 16 << 20 {
            let message = format!("{} gave over 16 MiB", response.url());
            return Err(Failure::new(ErrorCategory::Protocol, message).into());
        }
    }
    Ok(encoding_rs::UTF_8.decode(&body).0.into_owned())
}

pub(crate) fn unreachable(error: reqwest::Error) -> Box<Failure> {
    let causes = std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
    let cause = causes.last().map(|cause| format!(": {cause}")).unwrap_or_default();
    Failure::new(ErrorCategory::Network, format!("{error}{cause}")).into()
}
