//! Whether each provider could take a turn: its checks, and the status that they add up to.

use hostler_protocol::{
    Check, CheckOutcome, CheckSubject, ErrorCategory, Failure, ProviderInfo, ProviderStatus,
    ThreadOptions,
};
use hostler_provider::{Declaration, Health, Program, SignIn};

use super::probe::{Probed, is_older, update_hint};
use super::{Lookup, side_by_side};
use crate::config::values::split_provider;
use crate::config::{Config, Profile};
use crate::error::Result;
use crate::extensions::Names;
use crate::plan::{Context, Credential, locate_program};

/// A provider's row, and the checks behind its status.
pub(super) struct Standing {
    pub row: ProviderInfo,
    pub checks: Vec<Check>,
}

impl Standing {
    pub(super) fn pass(&mut self, subject: CheckSubject, message: impl Into<String>) {
        self.checks.push(Check::new(subject, CheckOutcome::Passed, message));
    }

    /// The first fault gives the status, and any fault outranks a doubt.
    fn note(
        &mut self,
        subject: CheckSubject,
        status: ProviderStatus,
        message: &str,
        hint: Option<String>,
    ) {
        let is_doubt = status == ProviderStatus::Unknown;
        let outcome = if is_doubt { CheckOutcome::Unknown } else { CheckOutcome::Failed };
        self.checks.push(Check::new(subject, outcome, message).with_hint(hint.clone()));
        let row = &mut self.row;
        if row.status == ProviderStatus::Ready
            || (row.status == ProviderStatus::Unknown && !is_doubt)
        {
            (row.status, row.reason, row.hint) = (status, Some(message.to_owned()), hint);
        }
    }

    pub(super) fn fail(&mut self, failure: &Failure) {
        let (subject, status) = match failure.category {
            ErrorCategory::NotInstalled => (CheckSubject::Install, ProviderStatus::NotInstalled),
            ErrorCategory::NotAuthorized => (CheckSubject::Install, ProviderStatus::Inactive),
            ErrorCategory::Auth => (CheckSubject::SignIn, ProviderStatus::Inactive),
            _ => (CheckSubject::Settings, ProviderStatus::Inactive),
        };
        self.note(subject, status, &failure.message, failure.hint.clone());
    }

    fn check_identity(&mut self, profile: &Profile, probed: &Probed) {
        let (declaration, subject) = (&profile.declaration, CheckSubject::Identity);
        match probed {
            Probed::Identified { .. } => self.pass(subject, &declaration.label),
            Probed::Failed(why) => self.note(subject, ProviderStatus::Unknown, why, None),
            Probed::Namesake(said) => {
                let message = format!("the program is not {}: {said}", declaration.label);
                let install =
                    declaration.install_command.iter().map(|it| format!("run `{it}`, or "));
                let hint = format!(
                    "{}set `command` in [providers.{}]",
                    String::from_iter(install),
                    profile.name
                );
                self.note(subject, ProviderStatus::NotInstalled, &message, Some(hint));
            }
        }
    }

    fn check_version(&mut self, profile: &Profile, version: &str) {
        let Some(identity) = &profile.declaration.identity else { return };
        let lacking: Vec<_> =
            identity.minimum_for.iter().filter(|(_, it)| is_older(version, it)).collect();
        self.row.version = Some(version.to_owned());
        self.row.needs_update = lacking.iter().map(|(control, _)| control.clone()).collect();
        if let Some(minimum) = identity.minimum.as_ref().filter(|it| is_older(version, it)) {
            let message = format!("version {version} is older than {minimum}");
            return self.note(
                CheckSubject::Version,
                ProviderStatus::TooOld,
                &message,
                Some(update_hint(profile)),
            );
        }
        let needs =
            lacking.iter().map(|(control, minimum)| format!("; `{control}` needs {minimum}"));
        let check = Check::new(
            CheckSubject::Version,
            CheckOutcome::Passed,
            format!("{version}{}", String::from_iter(needs)),
        );
        self.checks.push(check.with_hint(lacking.first().map(|_| update_hint(profile))));
    }

    fn check_health(&mut self, health: Health) {
        self.row.version = health.version.or(self.row.version.take());
        let usual = || format!("it says that it is {}", health.status.as_str().replace('_', " "));
        let message = health.message.unwrap_or_else(usual);
        let status = match health.status {
            ProviderStatus::Ready => return self.pass(CheckSubject::Health, message),
            ProviderStatus::Other(_) => ProviderStatus::Unknown,
            status => status,
        };
        self.note(CheckSubject::Health, status, &message, health.hint);
    }

    fn check_sign_in(&mut self, profile: &Profile, credential: &Credential, is_a_guess: bool) {
        let subject = CheckSubject::SignIn;
        let (status, message) = match credential {
            Credential::Placeholder if is_a_guess => {
                let hint = format!("if you run that server, use it with `-p {}`", profile.name);
                return self.note(
                    CheckSubject::Settings,
                    ProviderStatus::Unknown,
                    "its server was not found running",
                    Some(hint),
                );
            }
            Credential::Placeholder => return self.pass(subject, "another endpoint, with no key"),
            Credential::Named(_) => return self.pass(subject, "its `key` is there"),
            Credential::Command(_) => return self.pass(subject, "its `key` comes from a command"),
            Credential::Usual { variable, .. } => {
                return self.pass(subject, format!("not signed in, so it uses {variable}"));
            }
            Credential::Own(SignIn::SignedIn)
                if profile.declaration.program == Program::Configured =>
            {
                return self.pass(subject, "left to the agent");
            }
            Credential::Own(SignIn::SignedIn) if profile.declaration.program == Program::None => {
                return self.pass(subject, "it needs no key");
            }
            Credential::Own(SignIn::SignedIn) => return self.pass(subject, "signed in"),
            Credential::Own(SignIn::SignedOut) => {
                (ProviderStatus::SignedOut, "it is not signed in")
            }
            Credential::Own(SignIn::Expired) => {
                (ProviderStatus::Expired, "its sign-in has expired")
            }
            Credential::Own(_) => {
                (ProviderStatus::Unknown, "hostler cannot see whether it is signed in")
            }
        };
        let takes_key = status == ProviderStatus::SignedOut;
        self.note(subject, status, message, sign_in_hint(profile, takes_key));
    }
}

impl Context {
    /// Starts no process.
    pub(crate) fn providers(&self) -> Result<Vec<ProviderInfo>> {
        let config = self.config()?;
        let mut rows: Vec<_> =
            config.profiles.iter().map(|it| self.known_row(&config, it)).collect();
        self.mark_default(&config, &mut rows);
        Ok(rows)
    }

    pub(crate) async fn probe_providers(&self, lookup: &Lookup) -> Result<Vec<ProviderInfo>> {
        let standings = self.standings(&self.config()?, lookup).await?;
        Ok(standings.into_iter().map(|standing| standing.row).collect())
    }

    pub(super) async fn standings(
        &self,
        config: &Config,
        lookup: &Lookup,
    ) -> Result<Vec<Standing>> {
        let profiles = lookup.profiles(config)?;
        let probed = self.probe_all(config, &profiles, lookup.refresh).await;
        side_by_side(profiles.iter().map(|it| self.probe_key(config, it)).collect()).await;
        let mut standings: Vec<_> = profiles
            .iter()
            .zip(probed)
            .map(|(profile, probed)| self.standing(config, profile, probed))
            .collect();
        let asked = profiles.iter().map(|profile| self.health(config, profile, lookup.refresh));
        for (standing, health) in
            standings.iter_mut().zip(side_by_side(Vec::from_iter(asked)).await)
        {
            health.into_iter().for_each(|health| standing.check_health(health));
        }
        self.mark_default(config, standings.iter_mut().map(|standing| &mut standing.row));
        Ok(standings)
    }

    /// With what earlier probes found. Starts no process.
    pub(crate) fn known_row(&self, config: &Config, profile: &Profile) -> ProviderInfo {
        let remembered = self.probe(config, profile).and_then(|probe| probe.remembered());
        let mut standing = self.standing(config, profile, remembered);
        self.known_health(config, profile).into_iter().for_each(|it| standing.check_health(it));
        standing.row
    }

    fn mark_default<'a>(
        &self,
        config: &Config,
        rows: impl IntoIterator<Item = &'a mut ProviderInfo>,
    ) {
        let first_ready = || self.first_ready(config, &ThreadOptions::default()).ok();
        let Some(choice) = config.default_provider.clone().or_else(first_ready) else { return };
        let (name, model) = split_provider(&choice);
        if let Some(row) = rows.into_iter().find(|row| row.name == name) {
            row.default = true;
            row.model = model.map(str::to_owned).or(row.model.take());
        }
    }

    fn standing(&self, config: &Config, profile: &Profile, probed: Option<Probed>) -> Standing {
        let Declaration { label, capabilities, .. } = &*profile.declaration;
        let row = ProviderInfo::new(
            &profile.name,
            label,
            &profile.kind.name,
            ProviderStatus::Ready,
            capabilities.clone(),
        );
        let names = Names(profile.plugin.as_deref());
        let mut actions = profile.declaration.actions.clone();
        actions
            .iter_mut()
            .for_each(|action| action.icon = names.declared_icon(action.icon.as_ref()));
        let row = row
            .with_icon(names.declared_icon(profile.declaration.icon.as_ref()))
            .with_enabled(profile.disabled_by.is_none())
            .with_hosts(profile.declaration.hosts.clone())
            .with_actions(actions);
        let mut standing =
            Standing { row: row.with_model(profile.model.clone()), checks: Vec::new() };
        let start = self.start(config, profile);
        let command = match &start {
            Ok(start) => Ok(start.command.clone()),
            Err(failure) => {
                standing.fail(failure);
                self.agent_environment(config, profile)
                    .and_then(|env| locate_program(profile, &env))
            }
        };
        if let Some(program) = command.into_iter().flatten().next() {
            standing.pass(CheckSubject::Install, &program);
            standing.row.program = Some(program);
        }
        if let Some(probed) = &probed {
            standing.check_identity(profile, probed);
            probed.version().inspect(|version| standing.check_version(profile, version));
        }
        if let Ok(start) = start {
            match self.key_failure(profile, &start) {
                Some(failure) => standing.fail(&failure),
                None => {
                    standing.check_sign_in(profile, &start.credential, self.is_a_guess(profile))
                }
            }
            standing.row.base_url = start.base_url;
        }
        standing
    }
}

/// The agent's own words would sign in its usual account, not one in another `home`.
pub(super) fn sign_in_hint(profile: &Profile, takes_key: bool) -> Option<String> {
    let declaration = &profile.declaration;
    let through_hostler = declaration
        .login_args
        .as_ref()
        .map(|_| format!("run `hostler providers login {}`", profile.name));
    let hint = match profile.home {
        Some(_) => through_hostler.or(declaration.sign_in_hint.clone()),
        None => declaration.sign_in_hint.clone().or(through_hostler),
    };
    match (hint, declaration.key_variables.first().filter(|_| takes_key)) {
        (Some(hint), Some(name))
            if !declaration.key_variables.iter().any(|it| hint.contains(it)) =>
        {
            Some(format!("{hint}, or set {name}"))
        }
        (None, Some(name)) => Some(format!("set {name}")),
        (hint, _) => hint,
    }
}
