//! Finds an API's routes from a base URL as people write it.

use url::{Host, Url};

use super::Api;

#[derive(Clone, Debug)]
pub(crate) struct Address {
    pub call: Url,
    pub models: Url,
}

impl Address {
    /// `base` may lack `/v1`, or end in a slash or in the route itself.
    pub(crate) fn new(api: Api, base: &Url) -> Self {
        let path = base.path().trim_end_matches('/');
        let is_version = |part: &str| {
            part.strip_prefix('v').is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
        };
        // A gateway's own version may come first. Only Anthropic's clients add theirs after it.
        let has_version = match api {
            Api::Messages => path.ends_with("/v1"),
            Api::Responses | Api::Chat => path.split('/').any(is_version),
        };
        let routes = [Api::Messages, Api::Responses, Api::Chat].map(route);
        let root = match routes.iter().find_map(|route| path.strip_suffix(route)) {
            Some(root) => root.to_owned(),
            None if has_version => path.to_owned(),
            None => format!("{path}/v1"),
        };
        let at = |route: &str| {
            let mut url = base.clone();
            url.set_path(&format!("{root}{route}"));
            url
        };
        Self { call: at(route(api)), models: at("/models") }
    }
}

fn route(api: Api) -> &'static str {
    match api {
        Api::Messages => "/messages",
        Api::Responses => "/responses",
        Api::Chat => "/chat/completions",
    }
}

/// Without its query, which may hold a secret.
pub(crate) fn shown(url: &Url) -> &str {
    &url[..url::Position::AfterPath]
}

pub(crate) fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
