//! Providers, and what they offer and have used.

use std::path::PathBuf;

use hostler_host::{Lookup, NewProvider};
use hostler_protocol::{
    Diagnosis, ModelList, PersonaInfo, PluginInfo, ProviderInfo, ProviderLimits, Timestamp,
    UsageGroup, UsageTotal,
};
use hostler_provider::Secret;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::extract::{Body, Nothing, Path, Query};
use crate::http::problem::{Refusal, Result};
use crate::http::reply::{Json, List};
use crate::http::spec::Routes;
use crate::http::{App, State};

pub(super) fn add(routes: Routes) -> Routes {
    routes
        .get("/v1/providers", "listProviders", "List providers", providers)
        .post("/v1/providers", "addProvider", "Add a model endpoint", add_endpoint)
        .get("/v1/providers/{provider}", "getProvider", "Get a provider", provider)
        .patch("/v1/providers/{provider}", "updateProvider", "Switch a provider on or off", switch)
        .post("/v1/providers/{provider}/diagnose", "diagnoseProvider", "Check a provider", diagnose)
        .get("/v1/models", "listModels", "List models and their options, by provider", models)
        .get("/v1/limits", "listLimits", "List quotas, by provider", limits)
        .get("/v1/personas", "listPersonas", "List the config's personas", personas)
        .get("/v1/plugins", "listPlugins", "List the installed plugins", plugins)
        .get("/v1/usage", "getUsage", "Add up tokens and cost", usage)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Probing {
    /// Ask each program who it is, unless it said so in the last minute. Otherwise none is started.
    probe: bool,
    /// Ask again, however fresh the last answer is.
    refresh: bool,
}

async fn providers(app: State, Query(query): Query<Probing>) -> Result<List<ProviderInfo>> {
    Ok(List::of(match query.probe || query.refresh {
        true => {
            let lookup = Lookup::default().with_refresh(query.refresh);
            app.lookups.run(app.client().probe_providers(&lookup)).await??
        }
        false => app.client().providers()?,
    }))
}

async fn provider(
    app: State,
    Path(name): Path<String>,
    Query(query): Query<Probing>,
) -> Result<Json<ProviderInfo>> {
    if !query.probe && !query.refresh {
        return Ok(Json(find(&app, &name)?));
    }
    let lookup = Lookup::default().with_provider(name).with_refresh(query.refresh);
    let found = app.lookups.run(app.client().probe_providers(&lookup)).await?;
    only(found.map_err(Refusal::about_provider)?).map(Json)
}

fn find(app: &App, name: &str) -> Result<ProviderInfo> {
    app.client().provider_config(name).map_err(Refusal::about_provider)?;
    only(app.client().providers()?.into_iter().filter(|provider| provider.name == name))
}

fn only<T>(found: impl IntoIterator<Item = T>) -> Result<T> {
    found.into_iter().next().ok_or_else(|| Refusal::internal(&"the provider is gone"))
}

/// It is written to the config file. It can name no command, variable or stored secret.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewEndpoint {
    name: String,
    /// `openai-chat`, `openai-responses` or `anthropic`.
    kind: Option<String>,
    /// In place of `kind`: the agent or preset that is to use the endpoint. Its own key is never sent there.
    extends: Option<String>,
    base_url: String,
    model: Option<String>,
    /// Stored as a secret with the provider's name, and never given back.
    #[schemars(extend("writeOnly" = true))]
    key: Option<String>,
}

async fn add_endpoint(app: State, Body(new): Body<NewEndpoint>) -> Result<Json<ProviderInfo, 201>> {
    let provider = NewProvider::default()
        .with_kind(new.kind)
        .with_extends(new.extends)
        .with_base_url(new.base_url)
        .with_model(new.model)
        .with_key(new.key.filter(|key| !key.is_empty()).map(Secret::new));
    app.gateway.add_endpoint(&new.name, &provider)?;
    Ok(Json(find(&app, &new.name)?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ProviderChange {
    enabled: bool,
}

async fn switch(
    app: State,
    Path(name): Path<String>,
    Body(change): Body<ProviderChange>,
) -> Result<Json<ProviderInfo>> {
    app.client().set_provider_enabled(&name, change.enabled).map_err(Refusal::about_provider)?;
    Ok(Json(find(&app, &name)?))
}

async fn diagnose(
    app: State,
    Path(name): Path<String>,
    _: Body<Nothing>,
) -> Result<Json<Diagnosis>> {
    let found = app.lookups.run(app.client().diagnose(Some(&name))).await?;
    only(found.map_err(Refusal::about_provider)?).map(Json)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Asking {
    /// By default all that are installed and set up.
    provider: Option<String>,
    /// The workspace, for providers whose answer depends on it.
    cwd: Option<PathBuf>,
    /// Ask again, however fresh the last answer is.
    refresh: bool,
}

impl Asking {
    fn lookup(self, app: &App) -> Result<Lookup> {
        self.cwd.as_deref().map_or(Ok(()), |cwd| app.gateway.check_folder(cwd))?;
        Ok(Lookup::default()
            .with_provider(self.provider)
            .with_cwd(self.cwd)
            .with_refresh(self.refresh))
    }
}

async fn models(app: State, Query(query): Query<Asking>) -> Result<List<ModelList>> {
    Ok(List::of(app.lookups.run(app.client().models(&query.lookup(&app)?)).await??))
}

async fn limits(app: State, Query(query): Query<Asking>) -> Result<List<ProviderLimits>> {
    Ok(List::of(app.lookups.run(app.client().limits(&query.lookup(&app)?)).await??))
}

async fn plugins(app: State) -> Result<List<PluginInfo>> {
    Ok(List::of(app.client().plugins()?))
}

async fn personas(app: State) -> Result<List<PersonaInfo>> {
    Ok(List::of(app.client().personas()?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Grouping {
    /// `day` by default.
    by: Option<UsageGroup>,
    /// Gives each row `parts`, added up by this.
    split: Option<UsageGroup>,
    since: Option<Timestamp>,
}

async fn usage(app: State, Query(query): Query<Grouping>) -> Result<List<UsageTotal>> {
    let by = query.by.unwrap_or(UsageGroup::Day);
    Ok(List::of(app.gateway.usage(by, query.split, query.since).await?))
}
