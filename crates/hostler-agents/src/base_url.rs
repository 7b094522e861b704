//! A `base_url` may be written with or without `/v1`.

use hostler_protocol::{ErrorCategory, Failure};
use url::Url;

pub(crate) fn parse(base_url: &str) -> Result<Url, Box<Failure>> {
    Url::parse(base_url).map_err(|error| {
        Failure::new(ErrorCategory::Config, format!("`base_url` is not a URL: {error}")).into()
    })
}

/// Whether its path has a part such as `v1` or `v1beta`.
pub(crate) fn has_version(url: &Url) -> bool {
    url.path().split('/').any(is_version)
}

/// The URL with a version in its path, and without one at its end.
pub(crate) fn both_forms(base_url: &str) -> Result<(String, String), Box<Failure>> {
    let mut url = parse(base_url)?;
    let path = url.path().trim_end_matches('/').to_owned();
    let root = path.rsplit_once('/').filter(|(_, last)| is_version(last)).map_or(&*path, |it| it.0);
    let suffix = if has_version(&url) { "" } else { "/v1" };
    let mut with = |path: &str| {
        url.set_path(path);
        url.as_str().trim_end_matches('/').to_owned()
    };
    Ok((with(&format!("{path}{suffix}")), with(root)))
}

fn is_version(part: &str) -> bool {
    part.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}
