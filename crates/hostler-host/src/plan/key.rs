//! Finds a provider's key. No error shows what a variable, file or command held.

use std::fmt::Display;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::{Environment, Secret, SignIn};
use tokio::io::AsyncReadExt;

use super::environment::search_path;
use crate::config::values::{mention, read_text};
use crate::config::{Given, KeySource, Origin, Profile};
use crate::error::Result;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_KEY_BYTES: usize = 64 * 1024;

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
                let unset = || missing(origin, format!("{place} is not set"), &hint);
                clean(env.get(name).ok_or_else(unset)?, &place, origin).map(Self::Named)
            }
            KeySource::File(path) => {
                let text = read_text(path).map_err(|error| {
                    let problem = format!("cannot read {}: {error}", path.display());
                    missing(origin, problem, "save the key in that file")
                })?;
                clean(&text, path.display(), origin).map(Self::Named)
            }
            KeySource::Command(words) => {
                Ok(Self::Command(Given { value: words.clone(), origin: origin.clone() }))
            }
        }
    }

    /// Runs the key command, if there is one, in `folder`.
    pub(crate) async fn fetch(&self, env: &Environment, folder: &Path) -> Result<Option<Secret>> {
        match self {
            Self::Command(command) => run_command(command, env, folder).await.map(Some),
            _ => self.key(None),
        }
    }

    /// `printed` is what the key command gave, if there is one.
    pub(super) fn key(&self, printed: Option<&str>) -> Result<Option<Secret>> {
        match (self, printed) {
            (Self::Own(_), _) => Ok(None),
            (Self::Placeholder, _) => Ok(Some(Secret::new(PLACEHOLDER))),
            (Self::Named(key) | Self::Usual { key, .. }, _) => Ok(Some(key.clone())),
            (Self::Command(_), Some(key)) => Ok(Some(Secret::new(key))),
            (Self::Command(Given { origin, .. }), None) => {
                let problem = "the thread's provider changed after the prompt was sent, so its key command has not run";
                Err(missing(origin, problem.to_owned(), "send the prompt again"))
            }
        }
    }
}

/// Runs in the client, where it can ask on the terminal and leave a helper such as gpg-agent running.
async fn run_command(
    Given { value, origin }: &Given<Vec<String>>,
    env: &Environment,
    folder: &Path,
) -> Result<Secret> {
    let run = tokio::time::timeout(COMMAND_TIMEOUT, run(value, env, folder));
    let late = |_| Err(format!("did not end in {} s", COMMAND_TIMEOUT.as_secs()));
    let output = run.await.unwrap_or_else(late).map_err(|problem| {
        let hint = "run it yourself to see why; hostler never shows its output";
        missing(origin, format!("the key command {problem}"), hint)
    })?;
    clean(&output, "the key command's output", origin)
}

/// The error completes "the key command …".
async fn run(words: &[String], env: &Environment, folder: &Path) -> Result<String, String> {
    let (program, args) = words.split_first().ok_or("is empty")?;
    let mut command = tokio::process::Command::new(program);
    command.args(args).env_clear().envs(env.iter()).env("PATH", search_path(env));
    command.current_dir(folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child =
        command.kill_on_drop(true).spawn().map_err(|why| format!("did not start: {why}"))?;
    let mut stdout = child.stdout.take().ok_or("has no output")?;
    let mut output = Vec::new();
    // Its exit ends the reading too: an agent that it leaves running may hold the pipe open.
    let status = loop {
        tokio::select! {
            biased;
            read = stdout.read_buf(&mut output) => match read {
                Ok(_) if output.len() > MAX_KEY_BYTES => return Err("printed over 64 KiB".into()),
                Ok(0) => break child.wait().await,
                Ok(_) => {}
                Err(error) => break Err(error),
            },
            status = async {
                let status = child.wait().await;
                tokio::time::sleep(Duration::from_millis(100)).await;
                status
            } => break status,
        }
    };
    match status {
        Ok(status) if status.success() => Ok(encoding_rs::UTF_8.decode(&output).0.into_owned()),
        Ok(status) => Err(format!("failed ({status})")),
        Err(error) => Err(format!("failed: {error}")),
    }
}

fn clean(text: &str, place: impl Display, origin: &Origin) -> Result<Secret> {
    let problem = match text.trim() {
        "" => "is empty",
        key if key.len() > MAX_KEY_BYTES => "is too long for a key",
        key if key.contains(char::is_control) => "is not one line of text",
        key => return Ok(Secret::new(key)),
    };
    Err(missing(origin, format!("{place} {problem}"), "it must hold the key and nothing else"))
}

fn missing(origin: &Origin, problem: String, hint: &str) -> Box<Failure> {
    let mut failure = origin.error(problem, hint);
    failure.category = ErrorCategory::Auth;
    failure.code = Some("missing_key".to_owned());
    failure
}
