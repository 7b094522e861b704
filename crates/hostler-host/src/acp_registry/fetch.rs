//! Downloads. The index vouches for the archives, so neither may travel where others can change it.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure};
use reqwest::Response;
use reqwest::redirect::Policy;
use url::{Host, Url};

use super::{Progress, refused};
use crate::error::{Doing, Result, mistake};
use crate::web;

const MAX_ARCHIVE_BYTES: u64 = 1 << 30;
const MAX_REDIRECTS: usize = 10;
const MAX_SILENCE: Duration = Duration::from_secs(30);
const INDEX_LIMIT: Duration = Duration::from_secs(60);
const ARCHIVE_LIMIT: Duration = Duration::from_secs(2 * 60 * 60);

pub(super) async fn text(url: &str) -> Result<String> {
    web::text(get(url, INDEX_LIMIT).await?).await
}

pub(super) async fn to_file(url: &str, path: &Path, report: &impl Fn(Progress)) -> Result<()> {
    const WHAT: &str = "store the download";
    let mut response = get(url, ARCHIVE_LIMIT).await?;
    let (mut file, mut bytes) = (fs_err::File::create(path).doing(WHAT)?, 0);
    let total = response.content_length();
    loop {
        if bytes.max(total.unwrap_or(0)) > MAX_ARCHIVE_BYTES {
            return Err(refused("bad_archive", format!("{url} is over 1 GiB")));
        }
        report(Progress::Downloading { bytes, total });
        let Some(chunk) = response.chunk().await.map_err(web::unreachable)? else { return Ok(()) };
        file.write_all(&chunk).doing(WHAT)?;
        bytes += chunk.len() as u64;
    }
}

async fn get(url: &str, limit: Duration) -> Result<Response> {
    let Some(url) = Url::parse(url).ok().filter(is_protected) else {
        let message = format!("`{url}` is no https address");
        return Err(mistake("bad_url", message, "plain http is for loopback only"));
    };
    let redirects = Policy::custom(|attempt| match attempt.previous().len() {
        _ if !is_protected(attempt.url()) => attempt.error("it leads to plain http"),
        MAX_REDIRECTS.. => attempt.error("too many redirects"),
        _ => attempt.follow(),
    });
    let client = web::client().redirect(redirects).user_agent("hostler");
    let client = client.connect_timeout(MAX_SILENCE).read_timeout(MAX_SILENCE).timeout(limit);
    let sent = web::send(client.build().map_err(web::unreachable)?.get(url)).await;
    // A status such as 403 says nothing here about the user's keys or quota.
    sent.map_err(|it| {
        Failure::new(ErrorCategory::Network, it.message).with_status(it.status).into()
    })
}

fn is_protected(url: &Url) -> bool {
    match (url.scheme(), url.host()) {
        ("https", _) => true,
        ("http", Some(Host::Domain(name))) => name == "localhost",
        ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
        ("http", Some(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_only() {
        let passes = |url| is_protected(&Url::parse(url).unwrap());
        let good =
            ["https://a.example/", "http://localhost:1/", "http://127.0.0.1/", "http://[::1]/"];
        let bad =
            ["http://a.example/", "http://localhost.example/", "http://192.0.2.1/", "file:///a"];
        assert_eq!((good.map(passes), bad.map(passes)), ([true; 4], [false; 4]));
    }
}
