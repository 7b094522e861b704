//! Which providers, models and personas there are.

use hostler_protocol::{ActionResult, ModelList, PersonaInfo, ProviderInfo, ProviderLimits};
use serde_json::{Map, Value};

use super::Client;
use crate::catalog::Lookup;
use crate::error::Result;

impl Client {
    /// In the order of the config.
    pub fn personas(&self) -> Result<Vec<PersonaInfo>> {
        Ok(self.context.config()?.personas.into_iter().map(|persona| persona.info).collect())
    }

    /// Starts no program, so versions are those that earlier probes found.
    pub fn providers(&self) -> Result<Vec<ProviderInfo>> {
        self.context.providers()
    }

    /// As [`providers`](Self::providers), having asked each program who it is, unless it said so in the last minute.
    pub async fn probe_providers(&self, lookup: &Lookup) -> Result<Vec<ProviderInfo>> {
        self.context.probe_providers(lookup).await
    }

    /// Of the named provider, or else of all that are installed and set up. A failed discovery is no error.
    pub async fn models(&self, lookup: &Lookup) -> Result<Vec<ModelList>> {
        self.context.models(lookup).await
    }

    /// Of the named provider, or else of all that are installed and set up.
    pub async fn limits(&self, lookup: &Lookup) -> Result<Vec<ProviderLimits>> {
        self.context.limits(lookup).await
    }

    /// Has a provider do one of its `actions`, in a process of its own and within 45 s.
    pub async fn run_action(
        &self,
        provider: &str,
        action: &str,
        values: Map<String, Value>,
    ) -> Result<ActionResult> {
        self.context.run_action(provider, action, values).await
    }
}
