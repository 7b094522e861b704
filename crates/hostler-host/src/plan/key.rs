//! Finds a provider's key. No error shows what a variable, file or command held.

use std::fmt::Display;

use hostler_provider::{Environment, Secret, SignIn};

use super::key_command::read_output;
use super::providers::need_base_url;
use super::{Context, Start};
use crate::config::values::{mention, read_text};
use crate::config::{Config, Given, KeySource, Origin, Profile};
use crate::error::Result;
use crate::secrets::one_line;

/// Keeps an agent from sending its own sign-in to another endpoint.
const PLACEHOLDER: &str = "no-key";

/// What the agent proves itself with, as far as is known without running anything.
pub(crate) enum Credential {
    /// Its own sign-in, or the lack of one.
    Own(SignIn),
    Placeholder,
    Named(Secret),
    /// The maker's usual variable, for an agent that is signed out.
    Usual {
        variable: String,
        key: Secret,
    },
    Command(Given<Vec<String>>),
}

/// Where a launch goes, and with what key.
pub(crate) struct Access {
    pub key: Option<Secret>,
    pub base_url: Option<String>,
}

impl Credential {
    pub(crate) fn find(
        profile: &Profile,
        client_env: &Environment,
        agent_env: &Environment,
    ) -> Result<Self> {
        if let Some(source) = &profile.key {
            return Self::named(source, client_env);
        }
        if profile.base_url.is_some() {
            return Ok(Self::Placeholder);
        }
        let usual = &profile.declaration.key_variables;
        let set_by_config = usual.iter().any(|name| agent_env.get(name).is_some());
        let own =
            if set_by_config { SignIn::SignedIn } else { profile.kind.provider.sign_in(agent_env) };
        if own != SignIn::SignedOut {
            return Ok(Self::Own(own));
        }
        let found = usual.iter().find_map(|name| {
            let key = client_env.get(name).map(str::trim).filter(|key| !key.is_empty())?;
            Some(Self::Usual { variable: name.clone(), key: Secret::new(key) })
        });
        Ok(found.unwrap_or(Self::Own(own)))
    }

    pub(crate) fn usual_variable(&self) -> Option<String> {
        match self {
            Self::Usual { variable, .. } => Some(variable.clone()),
            _ => None,
        }
    }

    fn named(Given { value, origin }: &Given<KeySource>, env: &Environment) -> Result<Self> {
        match value {
            KeySource::Variable(name) => {
                let place = format!("the variable {}", mention(name));
                let hint = format!("export {}", mention(name));
                let unset = || origin.missing_key(format!("{place} is not set"), &hint);
                clean(env.get(name).ok_or_else(unset)?, &place, origin).map(Self::Named)
            }
            KeySource::File(path) => {
                let text = read_text(path).map_err(|error| {
                    let problem = format!("cannot read {}: {error}", path.display());
                    origin.missing_key(problem, "save the key in that file")
                })?;
                clean(&text, path.display(), origin).map(Self::Named)
            }
            KeySource::Secret(place) => origin.secret(place, env).map(Self::Named),
            KeySource::Command(words) => {
                Ok(Self::Command(Given { value: words.clone(), origin: origin.clone() }))
            }
        }
    }
}

impl Start {
    /// `printed` is what the key command gave, if there is one.
    pub(super) fn access(&self, profile: &Profile, printed: Option<&str>) -> Result<Access> {
        let (key, base_url) = match (&self.credential, printed) {
            (Credential::Own(_), _) => (None, None),
            (Credential::Placeholder, _) => (Some(Secret::new(PLACEHOLDER)), None),
            (Credential::Named(key) | Credential::Usual { key, .. }, _) => {
                (Some(key.clone()), None)
            }
            (Credential::Command(Given { origin, .. }), Some(printed)) => {
                read_output(printed, origin).map(|(key, base_url)| (Some(key), base_url))?
            }
            (Credential::Command(Given { origin, .. }), None) => {
                let problem = "the thread's provider changed after the prompt was sent, so its key command has not run";
                return Err(origin.missing_key(problem.to_owned(), "send the prompt again"));
            }
        };
        let base_url = base_url.or(self.base_url.clone());
        need_base_url(profile, base_url.as_deref())?;
        Ok(Access { key, base_url })
    }
}

impl Context {
    /// For a launch outside any thread. Runs the key command, if there is one.
    pub(crate) async fn probe_access(
        &self,
        config: &Config,
        profile: &Profile,
        start: &Start,
    ) -> Result<Access> {
        let Credential::Command(command) = &start.credential else {
            return start.access(profile, None);
        };
        let printed = self.run_key_command(config, &profile.name, command, None).await?;
        start.access(profile, Some(&printed))
    }
}

pub(super) fn clean(text: &str, place: impl Display, origin: &Origin) -> Result<Secret> {
    one_line(text).map(Secret::new).map_err(|problem| {
        origin.missing_key(format!("{place} {problem}"), "it must hold the key and nothing else")
    })
}
