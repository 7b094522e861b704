//! Runs a provider outside any thread, to get one answer.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, Mode};
use hostler_provider::{Children, Command, Environment, Link, Query, Report, Secret, SessionSetup};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::config::{Config, Profile};
use crate::error::{Doing, Result};
use crate::home::create_private_dir;
use crate::plan::{Access, Context, Start};
use crate::process::{Family, MARKER_VARIABLE};
use crate::sanitize::Sanitizer;

pub(super) const TIME_LIMIT: Duration = Duration::from_secs(45);
const CLOSE_WITHIN: Duration = Duration::from_millis(1500);
const MAX_TEXT_BYTES: usize = 2000;

/// A provider's own `stall_timeout` shortens every wait for it.
pub(super) fn patience(profile: &Profile, limit: Duration) -> Duration {
    profile.stall_timeout.map_or(limit, |own| own.min(limit))
}

/// The surroundings of a program that runs outside any thread.
pub(super) struct Errand {
    /// An empty one, so that no workspace's settings load.
    pub folder: PathBuf,
    /// With the mark by which its processes are found.
    pub env: Environment,
    family: Family,
    sanitizer: Sanitizer,
}

impl Errand {
    pub(super) fn new(
        context: &Context,
        config: &Config,
        profile: &Profile,
        env: &Environment,
        key: Option<&Secret>,
    ) -> Result<Self> {
        let folder = context.empty_folder()?;
        let mut sanitizer = Sanitizer::new(PathBuf::new());
        sanitizer.add_secrets(&context.secrets(config, profile, env, key))?;
        let family = Family { marker: uuid::Uuid::new_v4().to_string(), ..Family::default() };
        let mut env = env.clone();
        env.set(MARKER_VARIABLE, &family.marker);
        Ok(Self { folder, env, family, sanitizer })
    }

    pub(super) fn children(&self) -> &Children {
        &self.family.awaited
    }

    pub(super) fn redact(&self, text: &str) -> String {
        self.sanitizer.text(text)
    }

    /// Redacted, and then bounded.
    pub(super) fn clean(&self, mut failure: Box<Failure>) -> Box<Failure> {
        let Failure { message, hint, details, code, endpoint, request_id, .. } = &mut *failure;
        let texts = [hint, details, code, endpoint, request_id].into_iter().flatten();
        texts.chain([message]).for_each(|text| self.clean_text(text));
        failure
    }

    /// For the answers that are a provider's own words.
    fn clean_answer(&self, mut report: Report) -> Report {
        let texts = match &mut report {
            Report::Health(it) => vec![it.message.as_mut(), it.hint.as_mut(), it.version.as_mut()],
            Report::ActionDone(it) => vec![Some(&mut it.message), it.url.as_mut()],
            _ => Vec::new(),
        };
        texts.into_iter().flatten().for_each(|text| self.clean_text(text));
        report
    }

    fn clean_text(&self, text: &mut String) {
        *text = self.redact(text);
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    }

    /// Ends what the program left running.
    pub(super) async fn finish(self) {
        tokio::task::spawn_blocking(move || self.family.sweep(0)).await.ok();
    }
}

impl Context {
    pub(crate) fn empty_folder(&self) -> Result<PathBuf> {
        let folder = self.home.state.join("empty");
        create_private_dir(&folder)
            .and_then(|()| fs_err::canonicalize(&folder))
            .doing("make a folder to run in")
    }

    /// Gives the first report that `pick` takes. `workspace` is a trusted folder.
    pub(super) async fn query<T>(
        &self,
        config: &Config,
        (profile, start): (&Profile, &Start),
        workspace: Option<&Path>,
        query: Query,
        pick: fn(Report) -> Option<T>,
    ) -> Result<T> {
        self.query_by(config, (profile, start), workspace, |it| it.with_query(query), pick).await
    }

    /// `ask` puts the query into the setup.
    pub(super) async fn query_by<T>(
        &self,
        config: &Config,
        (profile, start): (&Profile, &Start),
        workspace: Option<&Path>,
        ask: impl FnOnce(SessionSetup) -> SessionSetup,
        pick: fn(Report) -> Option<T>,
    ) -> Result<T> {
        let Access { key, base_url } = self.probe_access(config, profile, start).await?;
        let complete = |setup: SessionSetup| {
            let cwd = workspace.unwrap_or(&setup.cwd).to_owned();
            ask(setup)
                .with_cwd(cwd)
                .with_base_url(base_url)
                .with_key_variable(start.credential.usual_variable())
                .with_headers(start.headers.clone())
                .with_trusted(workspace.is_some())
        };
        self.run_errand(config, (profile, start), key, complete, pick).await
    }

    /// `complete` adds the query to a setup in an empty folder.
    pub(crate) async fn run_errand<T>(
        &self,
        config: &Config,
        (profile, start): (&Profile, &Start),
        key: Option<Secret>,
        complete: impl FnOnce(SessionSetup) -> SessionSetup,
        mut pick: impl FnMut(Report) -> Option<T>,
    ) -> Result<T> {
        let errand = Errand::new(self, config, profile, &start.env, key.as_ref())?;
        let (state_dir, cache) = (self.home.provider_state(&profile.name), self.home.cache());
        for folder in [&state_dir, &cache].into_iter().chain(&profile.home) {
            create_private_dir(folder).doing("make a folder for the agent's files")?;
        }
        let private_dir =
            tempfile::tempdir_in(cache).doing("make a folder for the agent's files")?;
        let modes = &profile.declaration.capabilities.modes;
        let mode = modes.iter().find(|mode| **mode == Mode::Supervised).or(modes.first());
        let mode = mode.cloned().unwrap_or(Mode::Supervised);
        let setup = SessionSetup::new(&errand.folder, mode, private_dir.path(), state_dir)
            .with_command(start.command.clone())
            .with_env(errand.env.clone())
            .with_plugin(profile.plugin.as_ref().map(|plugin| plugin.id.clone()))
            .with_key(key);
        let pick = |report| pick(errand.clean_answer(report));
        let mut setup = complete(setup);
        profile.add_plugin_settings(&mut setup)?;
        let answer = converse(profile, setup, errand.children(), pick).await;
        let answer = answer.map_err(|failure| errand.clean(failure));
        errand.finish().await;
        answer
    }
}

async fn converse<T>(
    profile: &Profile,
    setup: SessionSetup,
    children: &Children,
    mut pick: impl FnMut(Report) -> Option<T>,
) -> Result<T> {
    let ((commands, inbox), (outbox, mut reports)) = (mpsc::channel(1), mpsc::channel(4));
    // A set ends its task when it is dropped, and a task keeps a provider's panic to itself.
    let mut session = tokio::task::JoinSet::new();
    session.spawn(profile.kind.provider.run(setup, Link::new(inbox, outbox, children.clone())));
    let listen = async {
        while let Some(batch) = reports.recv().await {
            for report in batch {
                if let Report::QueryFailed(failure) = report {
                    return Err(failure);
                }
                if let Some(answer) = pick(report) {
                    return Ok(answer);
                }
            }
        }
        Err(match session.join_next().await {
            Some(Ok(Err(failure))) => failure,
            _ => Failure::new(ErrorCategory::Crashed, "it ended without an answer").into(),
        })
    };
    let limit = patience(profile, TIME_LIMIT);
    let answer = timeout(limit, listen).await.unwrap_or_else(|_| Err(no_answer(limit)));
    drop(reports);
    commands.try_send(Command::Close(CLOSE_WITHIN)).ok();
    timeout(CLOSE_WITHIN, session.join_next()).await.ok();
    session.shutdown().await;
    answer
}

pub(super) fn no_answer(limit: Duration) -> Box<Failure> {
    let message = format!("there was no answer in {}", humantime::format_duration(limit));
    Failure::new(ErrorCategory::Stalled, message).into()
}
