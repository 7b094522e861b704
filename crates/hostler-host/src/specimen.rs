//! A configured provider outside any thread, for whoever wants to examine its sessions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hostler_protocol::Mode;
use hostler_provider::{Declaration, Link, Provider, Secret, SessionFuture, SessionSetup};
use serde_json::Value;

use crate::client::Client;
use crate::config::values::split_provider;
use crate::consent::Consent;
use crate::error::Result;
use crate::options::TurnOptions;
use crate::plan::{Context, profile};
use crate::plugin::Plugin;
use crate::process::{Family, MARKER_VARIABLE};
use crate::sanitize::Sanitizer;

pub struct Specimen {
    pub name: String,
    pub provider: Arc<dyn Provider>,
    pub declaration: Declaration,
    model: Option<String>,
    context: Context,
}

/// An endpoint in place of the provider's own.
pub struct StandIn {
    pub base_url: String,
    pub model: String,
    pub key: Secret,
}

impl Specimen {
    /// `choice` is `PROVIDER` or `PROVIDER:MODEL`. It need not be installed.
    pub fn find(client: &Client, choice: &str) -> Result<Self> {
        let (name, model) = split_provider(choice);
        let config = client.context.config()?;
        let profile = profile(&config, name)?;
        Ok(Self {
            name: profile.name.clone(),
            provider: profile.kind.provider.clone(),
            declaration: Declaration::clone(&profile.declaration),
            model: model.map(str::to_owned),
            context: client.context.clone(),
        })
    }

    /// What a turn in `folder` would start it with, after all of a turn's checks. A stand-in needs no key of the
    /// user's, and gets none.
    pub async fn prepare(
        &self,
        folder: &Path,
        mode: Mode,
        stand_in: Option<StandIn>,
    ) -> Result<(Launcher, SessionSetup, Secrets)> {
        let model = self.model.clone().or(stand_in.as_ref().map(|it| it.model.clone()));
        let options = TurnOptions::default()
            .with_provider(self.name.clone())
            .with_model(model)
            .with_mode(mode)
            .with_base_url(stand_in.as_ref().map(|it| it.base_url.clone()));
        let settings = self.context.settings(folder, None, &options)?;
        let keys = self.context.fetch_keys(None, &settings, &options).await?;
        let mut plan = self.context.plan(&settings, &options, folder, &keys)?;
        if let Some(StandIn { key, .. }) = stand_in {
            plan.secrets.push(key.clone());
            plan.setup.key = Some(key);
        }
        let mut sanitizer = Sanitizer::new(PathBuf::new());
        sanitizer.add_secrets(&plan.secrets)?;
        let launcher =
            Launcher { provider: plan.provider, consent: plan.consent, _plugin: plan.plugin };
        Ok((launcher, plan.setup, Secrets(sanitizer)))
    }
}

/// Starts sessions on a thread's terms: only of the program that the user allowed, and of one version of its plugin.
pub struct Launcher {
    provider: Arc<dyn Provider>,
    consent: Option<Arc<Consent>>,
    _plugin: Option<Arc<Plugin>>,
}

impl Launcher {
    pub fn run(&self, setup: SessionSetup, link: Link) -> SessionFuture {
        match self.consent.as_deref().map_or(Ok(()), Consent::check) {
            Ok(()) => self.provider.run(setup, link),
            refused => Box::pin(std::future::ready(refused)),
        }
    }
}

/// All that a thread's log would hide.
pub struct Secrets(Sanitizer);

impl Secrets {
    pub fn are_in(&self, text: &str) -> bool {
        self.0.text(text) != text
    }

    pub fn remove_from(&self, json: &mut Value) {
        self.0.redact(json);
    }
}

/// The processes of one session. Those that are left when it is dropped are ended.
pub struct Processes(Family);

impl Processes {
    /// Puts the mark by which they are found into the setup's environment.
    pub fn mark(setup: &mut SessionSetup) -> Self {
        let family = Family { marker: uuid::Uuid::new_v4().to_string(), ..Family::default() };
        setup.env.set(MARKER_VARIABLE, &family.marker);
        Self(family)
    }

    pub fn command_lines(&self) -> Vec<String> {
        self.0.command_lines()
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        self.0.sweep(0);
    }
}
