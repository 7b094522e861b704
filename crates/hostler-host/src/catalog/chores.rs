//! Installing, updating, and signing in and out, each by the maker's own command.

use std::path::PathBuf;
use std::process::Stdio;

use hostler_protocol::{CheckOutcome, CheckSubject, ErrorCategory, Failure, ProviderInfo};
use hostler_provider::{Environment, Program, SignIn};

use super::probe::{update_command, with_arguments};
use super::status::{Standing, sign_in_hint};
use super::{Lookup, cache};
use crate::config::{Config, Profile};
use crate::error::{Doing, Result, mistake};
use crate::home::create_private_dir;
use crate::plan::{Context, locate_program, profile, search_path};

const SHELL: [&str; 2] = ["/bin/sh", "-c"];

/// What a sign-in needs to draw on the terminal and open a browser, or to see that it cannot.
const DESKTOP_VARIABLES: &str = "TERM COLORTERM NO_COLOR BROWSER DISPLAY WAYLAND_DISPLAY XAUTHORITY \
    XDG_CURRENT_DESKTOP XDG_SESSION_TYPE SSH_CONNECTION SSH_TTY WSL_DISTRO_NAME WSL_INTEROP";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChoreKind {
    Install,
    Update,
    Login,
    Logout,
}

/// A maker's command that has not run yet.
#[derive(Clone, Debug)]
pub struct Chore {
    provider: String,
    kind: ChoreKind,
    words: Vec<String>,
    env: Environment,
    /// No workspace, whose `.npmrc` or agent settings could change what the command does.
    folder: PathBuf,
}

impl Chore {
    /// What to show before asking for consent.
    pub fn command_line(&self) -> String {
        let script = self.words.strip_prefix(&SHELL.map(str::to_owned)).unwrap_or(&self.words);
        script.join(" ")
    }

    /// Adds arguments to a sign-in or sign-out.
    #[must_use]
    pub fn with_arguments(mut self, arguments: &[String]) -> Self {
        if matches!(self.kind, ChoreKind::Login | ChoreKind::Logout) {
            self.words.extend_from_slice(arguments);
        }
        self
    }
}

impl Context {
    pub(crate) fn chore(&self, provider: &str, kind: ChoreKind) -> Result<Chore> {
        let config = self.config()?;
        let profile = profile(&config, provider)?;
        let declaration = &profile.declaration;
        let (words, env) = match kind {
            ChoreKind::Install => {
                self.as_user(&config, profile, declaration.install_command.as_ref(), "installs")?
            }
            ChoreKind::Update => {
                self.as_user(&config, profile, update_command(profile), "updates")?
            }
            ChoreKind::Login => {
                self.as_agent(&config, profile, declaration.login_args.as_deref(), "in")?
            }
            ChoreKind::Logout => {
                self.as_agent(&config, profile, declaration.logout_args.as_deref(), "out")?
            }
        };
        Ok(Chore { provider: provider.to_owned(), kind, words, env, folder: self.empty_folder()? })
    }

    /// An installer needs the user's own settings, such as a registry, and no provider's key.
    fn as_user(
        &self,
        config: &Config,
        profile: &Profile,
        command: Option<&String>,
        verb: &str,
    ) -> Result<(Vec<String>, Environment)> {
        let command = command.ok_or_else(|| {
            let message = format!("hostler knows no command that {verb} `{}`", profile.name);
            mistake("no_such_command", message, "follow its maker's instructions")
        })?;
        let mut env = self.env.clone();
        self.key_variables(config, profile).into_iter().for_each(|name| env.remove(name));
        env.set("PATH", search_path(&env));
        let Some(args) = own_arguments(profile, command) else {
            return Ok((SHELL.into_iter().chain([&**command]).map(str::to_owned).collect(), env));
        };
        let own = locate_program(profile, &self.agent_environment(config, profile)?)?;
        Ok((with_arguments(profile, own, &args), env))
    }

    fn as_agent(
        &self,
        config: &Config,
        profile: &Profile,
        args: Option<&[String]>,
        way: &str,
    ) -> Result<(Vec<String>, Environment)> {
        let name = &profile.name;
        if profile.key.is_some() || profile.base_url.is_some() {
            let message =
                format!("`{name}` has a key or another endpoint, and never uses a sign-in");
            let hint = format!("`hostler providers show {name}` tells where its key is kept");
            return Err(mistake("no_such_command", message, hint));
        }
        let args = args.ok_or_else(|| {
            let hint = sign_in_hint(profile, true).filter(|_| way == "in");
            let message = format!("hostler knows no command that signs `{name}` {way}");
            mistake(
                "no_such_command",
                message,
                hint.unwrap_or("do it in the agent itself".to_owned()),
            )
        })?;
        let mut env = self.agent_environment(config, profile)?;
        let command = with_arguments(profile, locate_program(profile, &env)?, args);
        for name in DESKTOP_VARIABLES.split(' ') {
            if let (None, Some(value)) = (env.get(name), self.env.get(name)) {
                env.set(name, value);
            }
        }
        profile
            .home
            .as_deref()
            .map_or(Ok(()), create_private_dir)
            .doing("create the provider's `home`")?;
        Ok((command, env))
    }

    pub(crate) async fn perform(&self, chore: &Chore, stdout: Stdio) -> Result<ProviderInfo> {
        let Chore { provider, kind, words, env, folder } = chore;
        let what = format!("run `{}`", chore.command_line());
        let (program, args) = words.split_first().ok_or("it is empty").doing(&what)?;
        let mut command = tokio::process::Command::new(program);
        command.args(args).env_clear().envs(env.iter()).current_dir(folder).stdout(stdout);
        let status = command.status().await.doing(&what)?;
        cache::forget(&self.home, provider);
        if !status.success() {
            let message = format!("`{}` failed ({status})", chore.command_line());
            return Err(Failure::new(ErrorCategory::Unknown, message)
                .with_provider(provider.clone())
                .into());
        }
        let config = self.config()?;
        let lookup = Lookup::default().with_provider(provider.clone()).with_refresh(true);
        let standing = self
            .standings(&config, &lookup)
            .await?
            .pop()
            .ok_or("it is gone")
            .doing("check the provider")?;
        let profile = profile(&config, provider)?;
        let own = || profile.kind.provider.sign_in(env);
        let fault = match kind {
            ChoreKind::Install | ChoreKind::Update => install_fault(profile, &standing),
            ChoreKind::Login => matches!(own(), SignIn::SignedOut | SignIn::Expired).then(|| {
                Failure::new(ErrorCategory::Auth, format!("`{provider}` is not signed in"))
            }),
            ChoreKind::Logout => (own() == SignIn::SignedIn).then(|| {
                let failure = Failure::new(
                    ErrorCategory::Unknown,
                    format!("`{provider}` is still signed in"),
                );
                failure.with_hint(
                    "a variable or another of its settings may hold credentials".to_owned(),
                )
            }),
        };
        let Some(mut fault) = fault else { return Ok(standing.row) };
        fault.message = format!("the command succeeded, but {}", fault.message);
        Err(fault.with_provider(provider.clone()).into())
    }
}

/// Of a command like `agent update`, which must reach the provider's own copy and not the first one on PATH.
fn own_arguments(profile: &Profile, command: &str) -> Option<Vec<String>> {
    let Program::Named(usual) = &profile.declaration.program else { return None };
    let args = command.strip_prefix(usual)?.strip_prefix(' ')?;
    let is_plain = args.chars().all(|c| c.is_alphanumeric() || " -".contains(c));
    is_plain.then(|| args.split_whitespace().map(str::to_owned).collect())
}

fn install_fault(profile: &Profile, standing: &Standing) -> Option<Failure> {
    let of_program = [CheckSubject::Install, CheckSubject::Identity, CheckSubject::Version];
    let mut checks = standing.checks.iter().filter(|check| of_program.contains(&check.subject));
    let message = match checks.find(|check| check.outcome != CheckOutcome::Passed) {
        Some(check) => check.message.clone(),
        None if standing.row.program.is_none() => {
            format!("the program of `{}` was not found", profile.name)
        }
        None => return None,
    };
    let hint = "put the folder that it installed to first on PATH, or give the program's path as `command`";
    Some(Failure::new(ErrorCategory::NotInstalled, message).with_hint(hint.to_owned()))
}
