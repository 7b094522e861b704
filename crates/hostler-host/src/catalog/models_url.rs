//! Fetches a `models_url`.

use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, ModelInfo};
use hostler_provider::Secret;
use serde::Deserialize;
use url::Url;

use super::query::no_answer;
use crate::error::{Doing, Result};

const MAX_BODY_BYTES: usize = 16 << 20;

/// The shapes in which servers list models.
#[derive(Deserialize)]
#[serde(untagged)]
enum Listing {
    Bare(Vec<Listed>),
    Data { data: Vec<Listed> },
    Models { models: Vec<Listed> },
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Listed {
    Id(String),
    Described {
        id: Option<String>,
        name: Option<String>,
        display_name: Option<String>,
        context_window: Option<u64>,
        context_length: Option<u64>,
        max_model_len: Option<u64>,
    },
}

impl Listed {
    fn into_model(self) -> Option<ModelInfo> {
        match self {
            Self::Id(id) => Some(ModelInfo::new(id)),
            Self::Described {
                id,
                name,
                display_name,
                context_window,
                context_length,
                max_model_len,
            } => {
                let id = id.or(name.clone())?;
                let label = display_name.or(name).filter(|label| *label != id);
                let window =
                    context_window.or(context_length).or(max_model_len).filter(|it| *it > 0);
                Some(ModelInfo::new(id).with_label(label).with_context_window(window))
            }
        }
    }
}

/// The key is for the server of `base_url`, and goes to no other.
pub(super) async fn fetch(
    url: &str,
    base_url: Option<&str>,
    key: Option<Secret>,
    limit: Duration,
) -> Result<Vec<ModelInfo>> {
    let base = base_url.and_then(|base| Url::parse(base).ok());
    let url = Url::options().base_url(base.as_ref()).parse(url).doing("read `models_url`")?;
    let key = key.filter(|_| base.is_some_and(|base| base.origin() == url.origin()));
    let fetched =
        tokio::time::timeout(limit, get(&url, key)).await.unwrap_or_else(|_| Err(no_answer(limit)));
    fetched.map_err(|failure| failure.with_endpoint(url.to_string()).into())
}

async fn get(url: &Url, key: Option<Secret>) -> Result<Vec<ModelInfo>> {
    // It fails only if one is installed already.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds without aws-lc"
    )]
    rustls::crypto::ring::default_provider().install_default().ok();
    let mut request = reqwest::Client::builder().build().map_err(unreachable)?.get(url.clone());
    if let Some(key) = key {
        request = request.bearer_auth(key.expose());
    }
    let mut response = request.send().await.map_err(unreachable)?;
    if !response.status().is_success() {
        let status = response.status();
        let failure = Failure::new(
            ErrorCategory::of_status(status.as_u16()),
            format!("{url} answered {status}"),
        );
        return Err(failure.with_status(status.as_u16()).into());
    }
    let unreadable = |why: &str| Failure::new(ErrorCategory::Protocol, format!("{url} {why}"));
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        body.extend(chunk);
        if body.len() > MAX_BODY_BYTES {
            return Err(unreadable("gave over 16 MiB").into());
        }
    }
    let listing = serde_json::from_str(&encoding_rs::UTF_8.decode(&body).0);
    let (Listing::Bare(listed)
    | Listing::Data { data: listed }
    | Listing::Models { models: listed }) =
        listing.map_err(|_| unreadable("gave no list of models in JSON"))?;
    Ok(listed.into_iter().filter_map(Listed::into_model).collect())
}

fn unreachable(error: reqwest::Error) -> Box<Failure> {
    let causes = std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
    let cause = causes.last().map(|cause| format!(": {cause}")).unwrap_or_default();
    Failure::new(ErrorCategory::Network, format!("{error}{cause}")).into()
}
