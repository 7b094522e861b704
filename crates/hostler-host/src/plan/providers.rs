//! Whether a provider could take a turn, and which one is the default.

use hostler_protocol::{ErrorCategory, Failure, ProviderInfo, ProviderStatus, ThreadOptions};
use hostler_provider::{Environment, Program};

use super::Context;
use super::environment::search_path;
use super::key::Credential;
use crate::config::values::{check_base_url, check_variable};
use crate::config::{Config, Given, KeySource, Origin, Profile, Text};
use crate::consent::Consent;
use crate::error::{Result, mistake};

/// What a provider would be started with.
pub(crate) struct Start {
    pub command: Vec<String>,
    pub env: Environment,
    pub base_url: Option<String>,
    pub credential: Credential,
    pub headers: Environment,
}

impl Context {
    /// The first agent that is ready with these options, else the first that may be, else the first ready endpoint.
    pub(crate) fn first_ready(&self, config: &Config, options: &ThreadOptions) -> Result<String> {
        let is_candidate = |profile: &&Profile| {
            let declaration = &profile.declaration;
            let takes_options =
                declaration.capabilities.endpoint || *options == ThreadOptions::default();
            takes_options && profile.disabled_by.is_none() && !declaration.is_by_name_only
        };
        let (mut endpoints, agents): (Vec<_>, Vec<_>) = config
            .profiles
            .iter()
            .filter(is_candidate)
            .partition(|it| it.declaration.is_bare_endpoint || it.plugin.is_some());
        let row = |profile| -> Result<ProviderInfo> {
            let profile = with_options(profile, options)?;
            if let (Some(_), Some(_)) = (&options.key_env, &profile.key) {
                // A missing key is the flag's fault, whichever provider would get it.
                Credential::find(&profile, &self.env, &Environment::default())?;
            }
            Ok(self.known_row(config, &profile))
        };
        let mut rows = Vec::new();
        for agent in agents {
            match row(agent)? {
                row if row.status == ProviderStatus::Ready => return Ok(row.name),
                row => rows.push(row),
            }
        }
        let may_be =
            |row: &&ProviderInfo| row.status == ProviderStatus::Unknown && row.program.is_some();
        if let Some(row) = rows.iter().find(may_be) {
            return Ok(row.name.clone());
        }
        // Nothing says whose key that of a flag is, so no preset is given it.
        endpoints.retain(|it| {
            (!it.is_shipped && it.plugin.is_none()) || *options == ThreadOptions::default()
        });
        // Adding a plugin must not take prompts away from a provider that had them.
        endpoints.sort_by_key(|it| (it.plugin.is_some(), it.is_shipped));
        for endpoint in endpoints {
            if row(endpoint)?.status == ProviderStatus::Ready {
                return Ok(endpoint.name.clone());
            }
        }
        Err(none_ready(config, &rows))
    }

    pub(crate) fn start(&self, config: &Config, profile: &Profile) -> Result<Start> {
        require_plugin_on(profile)?;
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
        // A key command may print one.
        if !matches!(profile.key, Some(Given { value: KeySource::Command(_), .. })) {
            need_base_url(profile, base_url.as_deref())?;
        }
        let headers = profile.headers.iter().map(|(name, text)| Ok((name, text.read(&self.env)?)));
        let headers = headers.collect::<Result<_>>()?;
        let credential = Credential::find(profile, &self.env, &env)?;
        let command = locate_program(profile, &env)?;
        Ok(Start { command, env, base_url, credential, headers })
    }
}

pub(crate) fn require_plugin_on(profile: &Profile) -> Result<()> {
    let Some(plugin) = profile.plugin.as_ref().filter(|plugin| !plugin.enabled) else {
        return Ok(());
    };
    let message =
        format!("`{}` is of the plugin `{}`, which is switched off", profile.name, plugin.id);
    Err(mistake("provider_disabled", message, format!("run `hostler plugin enable {}`", plugin.id)))
}

pub(super) fn need_base_url(profile: &Profile, base_url: Option<&str>) -> Result<()> {
    if base_url.is_some() || !profile.declaration.is_bare_endpoint {
        return Ok(());
    }
    let name = &profile.name;
    let hint = format!("pass --base-url, or set `base_url` in [providers.{name}]");
    Err(mistake("no_base_url", format!("`{name}` has no `base_url`"), hint))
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

/// Every launch gets its program from here, so none escapes the check of consent.
pub(crate) fn locate_program(profile: &Profile, env: &Environment) -> Result<Vec<String>> {
    profile.consent.as_deref().map_or(Ok(()), Consent::check)?;
    let mut command = profile.command.clone();
    let Some(program) = command.first_mut() else { return Ok(command) };
    let path = search_path(env);
    let Ok(found) = which::which_in(&*program, Some(&path), "/") else {
        let (name, declaration) = (&profile.name, &profile.declaration);
        let problem = match program.contains('/') {
            true if std::path::Path::new(program).exists() => "is not an executable file",
            true => "does not exist",
            false => "is not on PATH",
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
        let failure = Failure::new(ErrorCategory::NotInstalled, message).with_hint(hint);
        let searched = (!program.contains('/')).then(|| format!("PATH is {path}"));
        return Err(failure.with_details(searched).into());
    };
    *program = found.to_string_lossy().into_owned();
    Ok(command)
}

fn none_ready(config: &Config, rows: &[ProviderInfo]) -> Box<Failure> {
    let signed_out = rows
        .iter()
        .any(|row| matches!(row.status, ProviderStatus::SignedOut | ProviderStatus::Expired));
    let category = if signed_out { ErrorCategory::Auth } else { ErrorCategory::NotInstalled };
    let line = |row: &ProviderInfo, text: &Option<String>| {
        text.as_ref().map(|text| format!("{}: {text}", row.name))
    };
    let reasons: Vec<_> = rows.iter().filter_map(|row| line(row, &row.reason)).collect();
    let mut hints: Vec<_> = rows.iter().filter_map(|row| line(row, &row.hint)).collect();
    hints.push(
        "a local model server or an API key is enough; `hostler providers` lists them".into(),
    );
    hints.push("`hostler demo` needs nothing".into());
    hints.push(format!("other providers are added in {}", config.path.display()));
    Failure::new(category, "no provider is ready")
        .with_code("no_provider".to_owned())
        .with_hint(hints.join("\n"))
        .with_details((!reasons.is_empty()).then(|| reasons.join("\n")))
        .into()
}
