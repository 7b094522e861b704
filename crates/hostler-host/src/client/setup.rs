//! Making providers ready.

use std::process::Stdio;
use std::time::{Duration, Instant};

use hostler_protocol::{
    Check, CheckOutcome, CheckSubject, Diagnosis, Mode, ProviderConfig, ProviderInfo,
};

use super::Client;
use crate::catalog::{Chore, ChoreKind};
use crate::config::{NewProvider, set_enabled};
use crate::error::Result;
use crate::options::{OnRequest, TurnOptions};
use crate::plan::profile;

const SAMPLE_PROMPT: &str = "Answer with the one word OK. Use no tool.";
const SAMPLE_LIMIT: Duration = Duration::from_secs(120);

/// For hostler's own front ends, and not promised to others.
#[doc(hidden)]
impl Client {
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
        self.ask_once(settings, SAMPLE_PROMPT, &options).await.map(drop)
    }
}
