//! Gathers what a session needs: its history, its model with what that can do, and its instructions.

use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::{Report, SessionInfo, SessionSetup};

use super::call::Model;
use super::host::Host;
use super::instructions;
use super::turn::Agent;
use crate::api::address::{is_local, shown};
use crate::api::listing::Listed;
use crate::client::{self, Client};
use crate::features::Features;
use crate::history::History;
use crate::tools::{Skills, Tools};
use crate::{Endpoint, Result, blocking};

const LISTING_LIMIT: Duration = Duration::from_secs(10);
const MAX_NAMED_MODELS: usize = 8;

pub(super) enum Opening {
    Ready(Box<Agent>),
    Lost(String),
}

pub(super) async fn open(
    endpoint: &Endpoint,
    setup: &SessionSetup,
    host: &Host,
) -> Result<Opening> {
    let folder = setup.thread_dir.clone().unwrap_or_else(|| setup.private_dir.clone());
    let history = match setup.resume.clone() {
        None => History::new(&folder),
        Some(resume) => {
            let (folder, fork) = (folder.clone(), setup.fork);
            match blocking(move || History::open(&folder, &resume, fork)).await {
                Ok(history) => history,
                Err(error) => return Ok(Opening::Lost(error.to_string())),
            }
        }
    };
    let Endpoint { api, settings, .. } = endpoint;
    let client = Client::new(*api, setup).await?;
    let (listed, other_models) = choose_model(&client, setup.model.as_deref()).await?;
    let (features, notice) = Features::new(*api, &listed.abilities, settings, setup, &history.id);

    let for_files = setup.clone();
    let read_files = move || {
        let skills = Skills::find(&for_files.skill_folders);
        let (system, notices) = instructions::gather(&for_files, &skills);
        Ok((skills, system, notices))
    };
    let (skills, system, notices) = blocking(read_files)
        .await
        .map_err(|error| Failure::new(ErrorCategory::Crashed, error.to_string()))?;

    let opened = SessionInfo::new(&history.id).with_model(listed.id.clone());
    let notices = notice.into_iter().chain(notices).map(Report::from);
    host.report_all([opened.into()].into_iter().chain(notices).collect()).await;
    let model = Model {
        issuer: format!("{} {}", shown(&client.address.call), listed.id),
        name: listed.id,
        other_models,
        // The user's figure may be a budget, and a server's may be more than it was started with.
        context_window: setup.context_window.or(listed.context_window),
        output_limit: listed.output_limit,
        has_answered: false,
        has_fallback: setup.has_fallback,
        client,
        features,
        settings: settings.clone(),
        host: host.clone(),
    };
    let tools = Tools::new(setup, host, skills, folder, settings.tool_output_cap);
    Ok(Opening::Ready(Box::new(Agent::new(model, system, history, tools, host))))
}

/// Also gives the listed models in words, if the chosen one is not among them.
async fn choose_model(client: &Client, named: Option<&str>) -> Result<(Listed, Option<String>)> {
    let listed = tokio::time::timeout(LISTING_LIMIT, client.models()).await.unwrap_or_else(|_| {
        let late = Failure::new(ErrorCategory::Network, "no list of models came in time");
        Err(client::at(&client.address.models, late.into()))
    });
    let (id, mut listed) = match (named, listed) {
        // Many endpoints have no list, or leave models out of it.
        (Some(id), listed) => (id.to_owned(), listed.unwrap_or_default()),
        (None, Err(failure)) if failure.status == Some(404) => {
            let hint = "check `base_url`, or name a model with --model".to_owned();
            return Err(failure.with_hint(hint).into());
        }
        (None, listed) => {
            let listed = listed?;
            let unnamed = || {
                let message = format!("no model is named, and {}", in_words(&listed));
                let failure = Failure::new(ErrorCategory::Config, message)
                    .with_code("no_model".to_owned())
                    .with_hint("pass --model, or set the provider's `model`".to_owned());
                client::at(&client.address.models, failure.into())
            };
            (obvious_model(client, &listed).ok_or_else(unnamed)?, listed)
        }
    };
    Ok(match listed.iter().position(|model| model.id == id) {
        Some(at) => (listed.swap_remove(at), None),
        None => {
            (Listed { id, ..Listed::default() }, (!listed.is_empty()).then(|| in_words(&listed)))
        }
    })
}

/// The only one, or a local server's first. A guess at a hosted service could be costly.
pub(super) fn obvious_model(client: &Client, listed: &[Listed]) -> Option<String> {
    let mut usable = listed.iter().filter(|model| !model.id.contains("embed"));
    let first = usable.next()?;
    (is_local(&client.address.call) || usable.next().is_none()).then(|| first.id.clone())
}

fn in_words(listed: &[Listed]) -> String {
    let ids: Vec<_> = listed.iter().take(MAX_NAMED_MODELS).map(|model| model.id.as_str()).collect();
    match listed.len() - ids.len() {
        _ if ids.is_empty() => "the endpoint lists none".to_owned(),
        0 => format!("the endpoint lists {}", ids.join(", ")),
        more => format!("the endpoint lists {} and {more} more", ids.join(", ")),
    }
}
