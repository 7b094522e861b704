//! Fetches a `models_url`.

use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, ModelInfo};
use hostler_provider::Secret;
use serde::Deserialize;
use url::Url;

use super::query::no_answer;
use crate::error::{Doing, Result};
use crate::web;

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
    let mut request = web::client().build().map_err(web::unreachable)?.get(url.clone());
    if let Some(key) = key {
        request = request.bearer_auth(key.expose());
    }
    let listing = serde_json::from_str(&web::text(web::send(request).await?).await?);
    let (Listing::Bare(listed)
    | Listing::Data { data: listed }
    | Listing::Models { models: listed }) = listing.map_err(|_| {
        Failure::new(ErrorCategory::Protocol, format!("{url} gave no list of models in JSON"))
    })?;
    Ok(listed.into_iter().filter_map(Listed::into_model).collect())
}
