//! Whether a provider could take a turn, and which one is the default.

use hostler_protocol::{ErrorCategory, Failure, ProviderInfo, ProviderStatus, ThreadOptions};
use hostler_provider::{Declaration, Environment, Program};

use super::Context;
use super::environment::search_path;
use super::key::Credential;
use crate::config::values::{check_base_url, check_variable, split_provider};
use crate::config::{Config, Given, KeySource, Origin, Profile, Text};
use crate::error::{Result, mistake};

/// What a provider would be started with.
pub(super) struct Start {
    pub command: Vec<String>,
    pub env: Environment,
    pub base_url: Option<String>,
    pub credential: Credential,
}

impl Context {
    /// Starts no process.
    pub(crate) fn providers(&self) -> Result<Vec<ProviderInfo>> {
        let config = self.config()?;
        let mut rows: Vec<_> = config.profiles.iter().map(|it| self.row(&config, it)).collect();
        let default = rows.iter_mut().find(|row| match &config.default_provider {
            Some(choice) => row.name == split_provider(choice).0,
            None => row.status == ProviderStatus::Ready,
        });
        if let Some(row) = default {
            row.default = true;
            let model = config.default_provider.as_deref().and_then(|it| split_provider(it).1);
            row.model = model.map(str::to_owned).or(row.model.take());
        }
        Ok(rows)
    }

    /// The first provider that is ready with these options.
    pub(super) fn first_ready(&self, config: &Config, options: &ThreadOptions) -> Result<String> {
        let mut rows = Vec::new();
        for profile in config.profiles.iter().filter(|profile| profile.disabled_by.is_none()) {
            let takes_options =
                profile.declaration.capabilities.endpoint || *options == ThreadOptions::default();
            if !takes_options {
                continue;
            }
            let profile = with_options(profile, options)?;
            if let (Some(_), Some(_)) = (&options.key_env, &profile.key) {
                // A missing key is the flag's fault, whichever provider would get it.
                Credential::find(&profile, &self.env, &Environment::default())?;
            }
            let row = self.row(config, &profile);
            if row.status == ProviderStatus::Ready {
                return Ok(row.name);
            }
            rows.push(row);
        }
        Err(none_ready(config, &rows))
    }

    pub(super) fn start(&self, config: &Config, profile: &Profile) -> Result<Start> {
        if let Some(off) = &profile.disabled_by {
            let message = match &profile.name {
                name if name == off => format!("`{name}` is switched off"),
                name => format!("`{name}` extends `{off}`, which is switched off"),
            };
            let hint = format!(
                "remove `enabled = false` from [providers.{off}] in {}",
                config.path.display()
            );
            return Err(mistake("provider_disabled", message, hint));
        }
        let env = self.agent_environment(config, profile)?;
        let base_url = profile.base_url.as_ref();
        let base_url =
            base_url.map(|url| check_base_url(&url.read(&self.env)?, &url.origin)).transpose()?;
        let credential = Credential::find(profile, &self.env, &env)?;
        let command = locate_program(profile, &env)?;
        Ok(Start { command, env, base_url, credential })
    }

    fn row(&self, config: &Config, profile: &Profile) -> ProviderInfo {
        let declaration = &profile.declaration;
        let (label, capabilities) = (&declaration.label, declaration.capabilities.clone());
        let ready = ProviderStatus::Ready;
        let row = ProviderInfo::new(&profile.name, label, &profile.kind.name, ready, capabilities)
            .with_model(profile.model.clone());
        match self.start(config, profile) {
            Ok(Start { command, base_url, credential, .. }) => {
                let row = row.with_program(command.into_iter().next()).with_base_url(base_url);
                let Credential::SignedOut = credential else { return row };
                row.with_status(ProviderStatus::SignedOut)
                    .with_reason("it is not signed in".to_owned())
                    .with_hint(sign_in_hint(declaration))
            }
            Err(failure) => {
                let status = match failure.category {
                    ErrorCategory::NotInstalled => ProviderStatus::NotInstalled,
                    _ => ProviderStatus::Inactive,
                };
                row.with_status(status).with_reason(failure.message).with_hint(failure.hint)
            }
        }
    }
}

/// The profile with a thread's overrides.
pub(super) fn with_options(profile: &Profile, options: &ThreadOptions) -> Result<Profile> {
    let mut profile = profile.clone();
    if let Some(url) = &options.base_url {
        let origin = Origin::flag("--base-url");
        profile
            .set_base_url(Given { value: Text::Literal(check_base_url(url, &origin)?), origin })?;
    }
    if let Some(name) = &options.key_env {
        let origin = Origin::flag("--key-env");
        profile.set_key(Given {
            value: KeySource::Variable(check_variable(name, &origin)?),
            origin,
        })?;
    }
    Ok(profile)
}

fn sign_in_hint(declaration: &Declaration) -> Option<String> {
    match (&declaration.sign_in_hint, declaration.key_variables.first()) {
        (Some(hint), Some(name)) if !hint.contains(name) => Some(format!("{hint}, or set {name}")),
        (None, Some(name)) => Some(format!("set {name}")),
        (hint, _) => hint.clone(),
    }
}

fn locate_program(profile: &Profile, env: &Environment) -> Result<Vec<String>> {
    let mut command = profile.command.clone();
    let Some(program) = command.first_mut() else { return Ok(command) };
    let path = search_path(env);
    let Ok(found) = which::which_in(&*program, Some(&path), "/") else {
        let (name, declaration) = (&profile.name, &profile.declaration);
        let problem = match program.contains('/') {
            true if std::path::Path::new(program).exists() => "is not an executable file".into(),
            true => "does not exist".into(),
            false => format!("is not on PATH ({path})"),
        };
        let is_usual = matches!(&declaration.program, Program::Named(usual) if usual == program);
        let hint = declaration
            .install_command
            .as_ref()
            .filter(|_| is_usual)
            .map(|command| format!("run `{command}`"))
            .unwrap_or_else(|| {
                format!("install it, or correct `command` in the config's [providers.{name}]")
            });
        let message = format!("`{name}` is not installed: `{program}` {problem}");
        return Err(Failure::new(ErrorCategory::NotInstalled, message).with_hint(hint).into());
    };
    *program = found.to_string_lossy().into_owned();
    Ok(command)
}

fn none_ready(config: &Config, rows: &[ProviderInfo]) -> Box<Failure> {
    let signed_out = rows.iter().any(|row| row.status == ProviderStatus::SignedOut);
    let category = if signed_out { ErrorCategory::Auth } else { ErrorCategory::NotInstalled };
    let line = |row: &ProviderInfo, text: &Option<String>| {
        text.as_ref().map(|text| format!("{}: {text}", row.name))
    };
    let reasons: Vec<_> = rows.iter().filter_map(|row| line(row, &row.reason)).collect();
    let mut hints: Vec<_> = rows.iter().filter_map(|row| line(row, &row.hint)).collect();
    hints.push(format!("other providers are added in {}", config.path.display()));
    Failure::new(category, "no provider is ready")
        .with_code("no_provider".to_owned())
        .with_hint(hints.join("\n"))
        .with_details((!reasons.is_empty()).then(|| reasons.join("\n")))
        .into()
}
