//! Asks providers for their models.

use std::path::Path;
use std::time::Duration;

use hostler_protocol::{Control, ErrorCategory, Failure, ModelInfo, ModelList};
use hostler_provider::{Program, Query, Report, SignIn};

use super::cache::{self, Slot};
use super::query::{Errand, TIME_LIMIT, patience};
use super::{KnownModels, Lookup, models_url, side_by_side};
use crate::config::{Config, Profile};
use crate::error::Result;
use crate::plan::{Access, Context, Credential, Start};
use crate::trust;

const FRESH_FOR: Duration = Duration::from_secs(60 * 60);
const MAX_MODELS: usize = 5000;

impl Context {
    pub(crate) async fn models(&self, lookup: &Lookup) -> Result<Vec<ModelList>> {
        let config = self.config()?;
        let mut trusted = lookup.cwd.as_deref().map(trust::existing_folder).transpose()?;
        if let Some(folder) = &trusted
            && trust::decision(&self.home, folder)? != Some(true)
        {
            trusted = None;
        }
        let providers = self.startable(&config, lookup)?.into_iter();
        let lists = providers
            .map(|(profile, start)| self.list(&config, profile, start, trusted.as_deref(), lookup));
        Ok(side_by_side(lists.collect()).await)
    }

    /// Reads the cache, however old, and starts nothing. `trusted` is the workspace, if its settings may load.
    pub(crate) fn known_models<'a>(
        &self,
        profile: &'a Profile,
        start: &Start,
        trusted: Option<&Path>,
    ) -> KnownModels<'a> {
        KnownModels::new(profile, self.models_slot(profile, start, trusted).read())
    }

    fn models_slot(&self, profile: &Profile, start: &Start, trusted: Option<&Path>) -> Slot {
        Slot::of_provider(&self.home, profile, start, "models", workspace(profile, trusted))
    }

    async fn list(
        &self,
        config: &Config,
        profile: &Profile,
        start: Result<Start>,
        trusted: Option<&Path>,
        lookup: &Lookup,
    ) -> ModelList {
        let start = match start {
            Ok(start) => start,
            Err(failure) => {
                return KnownModels::new(profile, None).list().with_discovery_error(*failure);
            }
        };
        let known = self.known_models(profile, &start, trusted);
        let is_fresh = known.discovered().is_some_and(|entry| entry.is_younger_than(FRESH_FOR));
        let is_signed_out =
            matches!(start.credential, Credential::Own(SignIn::SignedOut | SignIn::Expired));
        if !can_discover(profile)
            || (is_fresh && !lookup.refresh)
            || (is_signed_out && lookup.provider.is_none())
        {
            return known.list();
        }
        let at = cache::now();
        match self.discover(config, profile, &start, workspace(profile, trusted)).await {
            Ok(models) => {
                let entry = self.models_slot(profile, &start, trusted).keep(at, models);
                KnownModels::new(profile, Some(entry)).list()
            }
            Err(failure) => known.list().with_discovery_error(*failure),
        }
    }

    async fn discover(
        &self,
        config: &Config,
        profile: &Profile,
        start: &Start,
        workspace: Option<&Path>,
    ) -> Result<Vec<ModelInfo>> {
        let mut models = match &profile.models_url {
            Some(url) => {
                let Access { key, base_url } = self.probe_access(config, profile, start).await?;
                let errand = Errand::new(self, config, profile, &start.env, key.as_ref())?;
                let key = key.filter(|_| profile.key.is_some());
                let limit = patience(profile, TIME_LIMIT);
                let fetched = models_url::fetch(&url.value, base_url.as_deref(), key, limit).await;
                fetched.map_err(|failure| errand.clean(failure))?
            }
            None => {
                let pick =
                    |report| if let Report::Models(models) = report { Some(models) } else { None };
                self.query(config, (profile, start), workspace, Query::Models, pick).await?
            }
        };
        let mut seen = std::collections::HashSet::new();
        models.retain(|model| !model.id.is_empty() && seen.insert(model.id.clone()));
        let problem = match models.len() {
            0 => "it lists no model".to_owned(),
            1..=MAX_MODELS => return Ok(models),
            count => format!("it lists {count} models, and the limit is {MAX_MODELS}"),
        };
        Err(Failure::new(ErrorCategory::Protocol, problem).into())
    }
}

/// An agent lists its maker's models, also when it is pointed at another endpoint.
fn can_discover(profile: &Profile) -> bool {
    let declaration = &profile.declaration;
    let lists_its_own = declaration.capabilities.has(&Control::Models)
        && (profile.base_url.is_none()
            || declaration.program == Program::None
            || declaration.speaks_for_endpoint);
    profile.models_url.is_some() || (profile.models.is_none() && lists_its_own)
}

fn workspace<'a>(profile: &Profile, trusted: Option<&'a Path>) -> Option<&'a Path> {
    trusted.filter(|_| profile.declaration.models_per_workspace && profile.models_url.is_none())
}
