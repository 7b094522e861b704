//! Asks a program who it is, and holds its version against what is needed.

use std::collections::HashMap;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use hostler_protocol::{Control, ErrorCategory, Failure};
use hostler_provider::{Environment, Identity, Program};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::cache::{self, Slot};
use super::query::{Errand, patience};
use super::side_by_side;
use crate::config::{Config, Profile, Text};
use crate::error::{Result, mistake};
use crate::plan::{Context, locate_program};

const FRESH_FOR: Duration = Duration::from_secs(60);
const TIME_LIMIT: Duration = Duration::from_secs(20);
/// For a program that is not the user's own choice.
const CONSENTED_TIME_LIMIT: Duration = Duration::from_secs(5);
/// How long output is read after an exit, when a grandchild holds the pipes open.
const DRAIN: Duration = Duration::from_millis(200);
const MAX_OUTPUT_BYTES: u64 = 64 << 10;
const MAX_QUOTED_BYTES: usize = 120;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Probed {
    Identified {
        version: Option<String>,
    },
    /// It is another program, which printed this.
    Namesake(String),
    /// It could not tell, for this reason.
    Failed(String),
}

impl Probed {
    pub(super) fn version(&self) -> Option<&str> {
        match self {
            Self::Identified { version } => version.as_deref(),
            _ => None,
        }
    }
}

pub(super) struct Probe<'a> {
    profile: &'a Profile,
    identity: &'a Identity,
    command: Vec<String>,
    env: Environment,
    slot: Slot,
}

impl Probe<'_> {
    /// What this very program file said, however long ago.
    pub(super) fn remembered(&self) -> Option<Probed> {
        self.slot.read().map(|entry| entry.value).filter(|it| !matches!(it, Probed::Failed(_)))
    }
}

impl Context {
    /// `None` if there is no program to ask, or no way to ask it.
    pub(super) fn probe<'a>(&self, config: &Config, profile: &'a Profile) -> Option<Probe<'a>> {
        let identity =
            profile.declaration.identity.as_ref().filter(|_| profile.disabled_by.is_none())?;
        let env = self.agent_environment(config, profile).ok()?;
        let command = with_arguments(profile, locate_program(profile, &env).ok()?, &identity.args);
        let slot = Slot::of_program(&self.home, &command, &identity.pattern);
        Some(Probe { profile, identity, command, env, slot })
    }

    /// One answer for each profile. A program that several of them share runs once.
    pub(super) async fn probe_all(
        &self,
        config: &Config,
        profiles: &[&Profile],
        refresh: bool,
    ) -> Vec<Option<Probed>> {
        let probes: Vec<_> = profiles.iter().map(|profile| self.probe(config, profile)).collect();
        let distinct: HashMap<_, _> =
            probes.iter().flatten().rev().map(|it| (&it.slot, it)).collect();
        let tasks: Vec<_> =
            distinct.values().map(|probe| self.ask(config, probe, refresh)).collect();
        let answers: HashMap<_, _> = distinct.keys().zip(side_by_side(tasks).await).collect();
        probes.iter().map(|probe| answers.get(&&probe.as_ref()?.slot).cloned()).collect()
    }

    /// Refuses controls that the program is too old for. It is started only if one of them names a version, and is
    /// not known to have it.
    pub(crate) async fn require_version(
        &self,
        config: &Config,
        profile: &Profile,
        controls: &[Control],
    ) -> Result<()> {
        let minimums = profile.declaration.identity.iter().flat_map(|it| &it.minimum_for);
        for (control, minimum) in minimums.filter(|(control, _)| controls.contains(control)) {
            let Some(probe) = self.probe(config, profile) else { break };
            let remembered = probe.remembered();
            if remembered
                .as_ref()
                .and_then(Probed::version)
                .is_some_and(|it| !is_older(it, minimum))
            {
                continue;
            }
            let probed = self.ask(config, &probe, false).await;
            if let Some(version) = probed.version().filter(|version| is_older(version, minimum)) {
                let name = &profile.name;
                let message =
                    format!("`{control}` needs `{name}` {minimum} or newer, and this is {version}");
                return Err(mistake("version_too_old", message, update_hint(profile)));
            }
        }
        Ok(())
    }

    /// Tells a program that was just allowed from its namesake. It gets none of the provider's secrets for that.
    pub(crate) async fn require_identity(&self, config: &Config, profile: &Profile) -> Result<()> {
        let mut profile = Profile { disabled_by: None, ..profile.clone() };
        profile.env.retain(|_, text| matches!(text.value, Text::Literal(_)));
        locate_program(&profile, &self.env)?;
        let Some(probe) = self.probe(config, &profile) else { return Ok(()) };
        let (Probed::Namesake(why) | Probed::Failed(why)) = self.ask(config, &probe, true).await
        else {
            return Ok(());
        };
        let failure = Failure::new(
            ErrorCategory::NotInstalled,
            format!("the program of `{}` failed its identity check: {why}", profile.name),
        );
        Err(failure
            .with_code("wrong_program".to_owned())
            .with_hint("put the right one first on PATH".to_owned())
            .into())
    }

    async fn ask(&self, config: &Config, probe: &Probe<'_>, refresh: bool) -> Probed {
        if let Some(entry) =
            probe.slot.read().filter(|it| !refresh && it.is_younger_than(FRESH_FOR))
        {
            return entry.value;
        }
        let at = cache::now();
        let probed = match Errand::new(self, config, probe.profile, &probe.env, None) {
            Ok(errand) => {
                let probed = identify(probe, &errand).await;
                errand.finish().await;
                probed
            }
            Err(failure) => Probed::Failed(failure.message),
        };
        probe.slot.keep(at, probed).value
    }
}

async fn identify(probe: &Probe<'_>, errand: &Errand) -> Probed {
    let limit = patience(
        probe.profile,
        if probe.profile.plugin.is_some() && probe.profile.consent.is_some() {
            CONSENTED_TIME_LIMIT
        } else {
            TIME_LIMIT
        },
    );
    let asked = format!("`{}`", errand.redact(&probe.command.join(" ")));
    let (succeeded, output) = match tokio::time::timeout(limit, run(probe, errand)).await {
        Ok(Ok(ended)) => ended,
        Ok(Err(error)) => return Probed::Failed(format!("{asked} did not start: {error}")),
        Err(_) => {
            return Probed::Failed(format!(
                "{asked} did not end in {}",
                humantime::format_duration(limit)
            ));
        }
    };
    let Ok(pattern) = regex::Regex::new(&probe.identity.pattern) else {
        return Probed::Failed("its identity's pattern is no regular expression".to_owned());
    };
    let output = errand.redact(output.trim());
    if let Some(found) = pattern.captures(&output).filter(|_| succeeded) {
        return Probed::Identified { version: found.get(1).map(|it| it.as_str().to_owned()) };
    }
    let line = output.lines().next().unwrap_or_default();
    let line = &line[..line.floor_char_boundary(MAX_QUOTED_BYTES)];
    match (succeeded, line) {
        (true, "") => Probed::Failed(format!("{asked} printed nothing")),
        (true, line) => Probed::Namesake(format!("{asked} printed {line:?}")),
        (false, "") => Probed::Failed(format!("{asked} failed")),
        (false, line) => Probed::Failed(format!("{asked} failed: {line}")),
    }
}

/// Whether it succeeded, and its stdout and stderr.
async fn run(probe: &Probe<'_>, errand: &Errand) -> std::io::Result<(bool, String)> {
    let (program, args) = probe.command.split_first().ok_or(std::io::ErrorKind::NotFound)?;
    let mut command = tokio::process::Command::new(program);
    command.args(args).env_clear().envs(errand.env.iter()).current_dir(&errand.folder);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = errand.children().spawn(&mut command)?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let status = {
        let mut reading =
            std::pin::pin!(async { tokio::join!(read(stdout, &mut out), read(stderr, &mut err)) });
        tokio::select! {
            _ = &mut reading => child.wait().await,
            status = child.wait() => {
                tokio::time::timeout(DRAIN, reading).await.ok();
                status
            }
        }
    };
    Ok((status?.success(), String::from_utf8_lossy(&[out, err].join(&b'\n')).into_owned()))
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>) {
    if let Some(pipe) = pipe {
        pipe.take(MAX_OUTPUT_BYTES).read_to_end(bytes).await.ok();
    }
}

/// The agent's program with `args`. A `command` that reaches it through another, such as `npx`, is kept whole.
pub(super) fn with_arguments(
    profile: &Profile,
    mut command: Vec<String>,
    args: &[String],
) -> Vec<String> {
    let is_wrapped = match (&profile.declaration.program, command.first()) {
        (Program::Named(usual), Some(program)) => !Path::new(program).ends_with(usual),
        _ => false,
    };
    if !is_wrapped {
        command.truncate(1);
    }
    [&command, args].concat()
}

pub(super) fn update_command(profile: &Profile) -> Option<&String> {
    let declaration = &profile.declaration;
    declaration.update_command.as_ref().or(declaration.install_command.as_ref())
}

pub(super) fn update_hint(profile: &Profile) -> String {
    update_command(profile).map_or("update it".to_owned(), |command| format!("run `{command}`"))
}

/// Compares numbers and dots. A missing part is 0.
pub(super) fn is_older(version: &str, than: &str) -> bool {
    let numbers = |text: &str| {
        let mut numbers: Vec<u64> = text.split('.').map(|part| part.parse().unwrap_or(0)).collect();
        while numbers.pop_if(|last| *last == 0).is_some() {}
        numbers
    };
    numbers(version) < numbers(than)
}

#[cfg(test)]
#[test]
fn versions_compare_by_number() {
    for (older, newer) in
        [("1.9", "1.10"), ("0.177.3", "1"), ("2", "2.0.1"), ("2025.09.2", "2025.10.1")]
    {
        assert!(is_older(older, newer) && !is_older(newer, older), "{older} {newer}");
    }
    assert!(!is_older("2.1", "2.1.0") && !is_older("2.1.0", "2.1"));
}
