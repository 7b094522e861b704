//! What is there, and how to make more of it ready.

use std::process::Stdio;
use std::time::{Duration, Instant};

use hostler_protocol::{
    ActionResult, Check, CheckOutcome, CheckSubject, Diagnosis, Mode, ModelList, ProviderConfig,
    ProviderInfo, ProviderLimits,
};
use serde_json::{Map, Value};

use super::Client;
use crate::catalog::{Chore, ChoreKind, Lookup};
use crate::config::{NewProvider, set_enabled};
use crate::error::Result;
use crate::options::{OnRequest, TurnOptions};
use crate::plan::profile;

const SAMPLE_PROMPT: &str = "Answer with the one word OK. Use no tool.";
const SAMPLE_LIMIT: Duration = Duration::from_secs(120);

impl Client {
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

    /// Checks one provider, or all, with no cache. Key commands are run.
    pub async fn diagnose(&self, provider: Option<&str>) -> Result<Vec<Diagnosis>> {
        self.context.diagnose(provider).await
    }

    /// Adds the outcome of one real turn, in an empty folder and a thread that is then removed.
    pub async fn try_provider(&self, diagnosis: &mut Diagnosis) {
        let began = Instant::now();
        diagnosis.error = self.sample_turn(&diagnosis.provider).await.err().map(|it| *it);
        let check = match &diagnosis.error {
            Some(error) => Check::new(CheckSubject::Turn, CheckOutcome::Failed, &error.message)
                .with_hint(error.hint.clone()),
            None => {
                let message = format!("answered in {:.1} s", began.elapsed().as_secs_f32());
                Check::new(CheckSubject::Turn, CheckOutcome::Passed, message)
            }
        };
        diagnosis.checks.push(check);
    }

    /// The provider's settings in force, with no secret.
    pub fn provider_config(&self, name: &str) -> Result<ProviderConfig> {
        Ok(ProviderConfig::new(name, profile(&self.context.config()?, name)?.to_config()))
    }

    /// Appends a table to the config file, which is created if it is missing, and gives that table.
    pub fn add_provider(&self, name: &str, provider: &NewProvider) -> Result<ProviderConfig> {
        Ok(ProviderConfig::new(name, provider.append_to(&self.context, name)?))
    }

    /// Edits the config file. A turn that is running goes on.
    pub fn set_provider_enabled(&self, name: &str, enabled: bool) -> Result<()> {
        set_enabled(&self.context, name, enabled)
    }

    /// The maker's command, to show to the user before [`perform`](Self::perform).
    pub fn chore(&self, provider: &str, kind: ChoreKind) -> Result<Chore> {
        self.context.chore(provider, kind)
    }

    /// Runs the command on this process's stdin and stderr, and fails unless it has had its effect.
    pub async fn perform(&self, chore: &Chore, stdout: Stdio) -> Result<ProviderInfo> {
        self.context.perform(chore, stdout).await
    }

    async fn sample_turn(&self, provider: &ProviderInfo) -> Result<()> {
        let options = TurnOptions::default()
            .with_provider(provider.name.clone())
            .with_model(provider.model.clone())
            .with_mode(Mode::Supervised)
            .with_on_request(OnRequest::Deny)
            .with_timeout(SAMPLE_LIMIT);
        let settings = self.settings(&self.context.empty_folder()?, None, &options)?;
        let accepted = self.start(settings, SAMPLE_PROMPT, &options).await?;
        let answer = self.answer_of(&accepted).await;
        self.remove(&accepted.thread, true).await?;
        answer.map(drop)
    }
}
