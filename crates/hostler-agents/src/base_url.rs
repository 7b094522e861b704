//! A `base_url` may be written with or without `/v1`.

use url::Url;

/// Whether its path has a part such as `v1` or `v1beta`.
pub(crate) fn has_version(url: &Url) -> bool {
    let mut numbers = url.path().split('/').filter_map(|part| part.strip_prefix('v'));
    numbers.any(|number| number.starts_with(|c: char| c.is_ascii_digit()))
}
