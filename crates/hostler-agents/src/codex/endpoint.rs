//! A `base_url` as one of Codex's model providers.

use std::collections::BTreeMap;

use hostler_protocol::Failure;
use serde::Serialize;
use url::Url;

/// A thread is bound to its provider's id, so every endpoint gets the same one.
pub(super) const PROVIDER: &str = "hostler";

/// Codex's pauses start at 0.2 s and double, so these ride out about 12 s.
const RETRIES: u8 = 6;
/// Where another provider can take the turn.
pub(super) const FEW_RETRIES: u8 = 2;

#[derive(Serialize)]
pub(super) struct ModelProvider<'a> {
    name: &'static str,
    base_url: String,
    query_params: BTreeMap<String, String>,
    wire_api: &'static str,
    /// Unlike an `env_key`, this reaches neither the model's shell nor a file.
    experimental_bearer_token: &'a str,
    /// These retries are silent, and multiply the others.
    request_max_retries: u32,
    stream_max_retries: u8,
}

impl<'a> ModelProvider<'a> {
    pub(super) fn new(
        base_url: &str,
        key: &'a str,
        retries: Option<u8>,
    ) -> Result<Self, Box<Failure>> {
        let mut url = crate::base_url::parse(base_url)?;
        // Codex joins these again without encoding them.
        let pairs = url.query().unwrap_or_default().split('&').filter_map(|it| it.split_once('='));
        let query_params = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        let path = url.path().trim_end_matches('/').to_owned();
        url.set_path(&if crate::base_url::has_version(&url) { path } else { path + "/v1" });
        url.set_query(None);
        url.set_fragment(None);
        Ok(Self {
            name: PROVIDER,
            base_url: url.into(),
            query_params,
            wire_api: "responses",
            experimental_bearer_token: key,
            request_max_retries: 0,
            stream_max_retries: retries.unwrap_or(RETRIES),
        })
    }
}

pub(super) fn host(base_url: &str) -> Option<String> {
    Url::parse(base_url).ok()?.host_str().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_gets_v1_unless_it_names_a_version() {
        for (given, sent) in [
            ("http://h:1", "http://h:1/v1"),
            ("http://h:1/", "http://h:1/v1"),
            ("http://h:1/v1", "http://h:1/v1"),
            ("http://h:1/v1/", "http://h:1/v1"),
            ("https://v2.test/vendor/", "https://v2.test/vendor/v1"),
            ("https://h/api/v4", "https://h/api/v4"),
            ("https://h/v1beta/openai/", "https://h/v1beta/openai"),
        ] {
            assert_eq!(ModelProvider::new(given, "", None).unwrap().base_url, sent);
        }
    }

    #[test]
    fn a_query_is_kept_apart_from_the_path() {
        let provider = ModelProvider::new("https://h/openai?api-version=a%20b", "", None).unwrap();
        assert_eq!(provider.base_url, "https://h/openai/v1");
        assert_eq!(provider.query_params, [("api-version".into(), "a%20b".into())].into());
    }
}
