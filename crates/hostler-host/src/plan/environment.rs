//! The agent's environment, and the secrets to keep out of the log.

use std::collections::BTreeSet;

use hostler_provider::{Environment, Secret};

use super::Context;
use crate::config::values::{looks_secret, url_password};
use crate::config::{Config, KeySource, Profile, Text};
use crate::error::Result;
use crate::secrets::Secrets;
use crate::wildcard::Wildcard;

/// What every agent gets. Variables of one terminal are left out, since any change restarts the session.
const ALLOWLIST: &str = "\
    HOME USER LOGNAME PATH SHELL TMPDIR TMP TEMP TZ XDG_*_HOME XDG_*_DIRS XDG_RUNTIME_DIR \
    DBUS_SESSION_BUS_ADDRESS LD_LIBRARY_PATH \
    LANG LANGUAGE LC_* LOCALE_ARCHIVE \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE NODE_EXTRA_CA_CERTS *_CA_BUNDLE GIT_SSL_CAINFO \
    GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL GIT_CONFIG_GLOBAL \
    CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS \
    GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOFLAGS GOPROXY GOPRIVATE \
    JAVA_HOME GRADLE_USER_HOME MAVEN_HOME ANDROID_HOME DOTNET_ROOT \
    NODE_PATH NVM_DIR PNPM_HOME VOLTA_HOME BUN_INSTALL DENO_DIR \
    VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION PYTHONPATH GEM_HOME GEM_PATH RBENV_ROOT \
    ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR HOMEBREW_PREFIX NIX_PATH \
    CC CXX CFLAGS CXXFLAGS LDFLAGS PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR";

/// What no glob passes: a shell's or terminal's own state, and the marks of a hostler above this one.
const BY_NAME_ONLY: &str = "_ PWD OLDPWD SHLVL LC_TERMINAL* HOSTLER_*";

const FALLBACK_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The folders of `PATH`. A relative one would find a workspace's files, so it is left out.
pub(crate) fn search_path(env: &Environment) -> String {
    let folders = env.get("PATH").unwrap_or_default().split(':');
    let absolute: Vec<_> = folders.filter(|folder| folder.starts_with('/')).collect();
    if absolute.is_empty() { FALLBACK_PATH.to_owned() } else { absolute.join(":") }
}

/// Whether this one of an agent's own variables holds its credentials.
fn is_sign_in(variable: &str) -> bool {
    !variable.contains('*') && looks_secret(variable)
}

/// The values that its `env` has from the store of secrets.
fn stored_secrets<'a>(profile: &'a Profile, env: &'a Environment) -> impl Iterator<Item = &'a str> {
    let stored = profile.env.iter().filter(|(_, text)| matches!(text.value, Text::Secret(_)));
    stored.filter_map(|(name, _)| env.get(name))
}

impl Context {
    pub(crate) fn agent_environment(
        &self,
        config: &Config,
        profile: &Profile,
    ) -> Result<Environment> {
        let declaration = &profile.declaration;
        // A second account must not get the token of the first.
        let own =
            declaration.variables.iter().filter(|it| profile.home.is_none() || !is_sign_in(it));
        let named = config.pass_env.iter().chain(&profile.pass_env).chain(own);
        let named = named.chain(&declaration.home_variable).map(String::as_str);
        let patterns: Vec<_> = ALLOWLIST.split(' ').chain(named).map(Wildcard::new).collect();
        let by_name_only: Vec<_> = BY_NAME_ONLY.split(' ').map(Wildcard::new).collect();
        let keys = self.key_variables(config, profile);
        let passes = |name: &str| {
            let needs_name = keys.contains(name) || by_name_only.iter().any(|it| it.matches(name));
            !declaration.key_variables.iter().any(|key| key == name)
                && patterns.iter().any(|it| it.matches(name) && (it.is_exact() || !needs_name))
        };
        let mut env: Environment = self.env.iter().filter(|(name, _)| passes(name)).collect();
        // The client's own value may be relative to the client's folder.
        if let (Some(_), Some(home)) =
            (self.env.get("HOSTLER_HOME"), self.home.config_file().parent())
        {
            env.set("HOSTLER_HOME", home.to_string_lossy());
        }
        if let (Some(name), Some(home)) = (&declaration.home_variable, &profile.home) {
            env.set(name, home.to_string_lossy());
        }
        for (name, text) in &profile.env {
            env.set(name, text.read(&self.env)?);
        }
        env.set("PATH", search_path(&env));
        Ok(env)
    }

    /// The variables that hold some provider's key.
    pub(crate) fn key_variables<'a>(
        &'a self,
        config: &'a Config,
        profile: &'a Profile,
    ) -> BTreeSet<&'a str> {
        let usual = config.declarations().flat_map(|declared| &declared.key_variables);
        let sources = config.profiles.iter().chain([profile]).filter_map(|it| it.key.as_ref());
        let named = sources.filter_map(|key| match &key.value {
            KeySource::Variable(name) => Some(name),
            _ => None,
        });
        let sign_ins =
            config.declarations().flat_map(|it| &it.variables).filter(|it| is_sign_in(it));
        usual.chain(sign_ins).chain(named).map(String::as_str).collect()
    }

    /// Fewer than the log hides, since a model may write back what it reads.
    pub(super) fn hidden_from_model(
        &self,
        config: &Config,
        profile: &Profile,
        agent_env: &Environment,
    ) -> Vec<Secret> {
        if !profile.declaration.is_bare_endpoint {
            return Vec::new();
        }
        let in_file = Secrets::of(&self.home).values_in_file();
        let keys =
            self.key_variables(config, profile).into_iter().filter_map(|name| self.env.get(name));
        let passed =
            agent_env.iter().filter(|(name, _)| looks_secret(name)).map(|(_, value)| value);
        let all = keys.chain(passed).chain(stored_secrets(profile, agent_env));
        let all = all.chain(in_file.iter().map(String::as_str));
        all.map(|value| Secret::new(value.trim())).collect()
    }

    pub(crate) fn secrets(
        &self,
        config: &Config,
        profile: &Profile,
        agent_env: &Environment,
        key: Option<&Secret>,
    ) -> Vec<Secret> {
        let mut variables = self.key_variables(config, profile);
        variables.extend(profile.env.values().filter_map(|text| match &text.value {
            Text::Variable(name) => Some(name.as_str()),
            Text::Literal(_) | Text::Secret(_) => None,
        }));
        let mut values: Vec<_> = variables.iter().filter_map(|name| self.env.get(name)).collect();
        values
            .extend(key.map(Secret::expose).into_iter().chain(stored_secrets(profile, agent_env)));
        let headers: Vec<_> = profile.headers.values().flat_map(|it| it.read(&self.env)).collect();
        // The last word counts too, as the token after `Bearer` does.
        values.extend(headers.iter().flat_map(|value| value.rsplit(' ').take(1).chain([&**value])));
        let in_file = Secrets::of(&self.home).values_in_file();
        values.extend(in_file.iter().map(String::as_str));
        let mut passwords = Vec::new();
        for (name, value) in agent_env.iter() {
            values.extend(looks_secret(name).then_some(value));
            if let Some(password) = url_password(value) {
                values.push(password);
                passwords.push(percent_encoding::percent_decode_str(password).decode_utf8_lossy());
            }
        }
        values.extend(passwords.iter().map(|password| &**password));
        let distinct: BTreeSet<_> = values.into_iter().map(str::trim).collect();
        distinct.into_iter().filter(|value| !value.is_empty()).map(Secret::new).collect()
    }
}
