//! Sessions that were begun in an agent's own interface.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use hostler_protocol::{Control, PastSession, Thread};
use hostler_provider::{Query, Report, Resume, SessionSetup};

use super::Client;
use crate::config::values::split_provider;
use crate::error::{Result, blocking, mistake};
use crate::options::TurnOptions;
use crate::plan::{Plan, profile};
use crate::sanitize::Sanitizer;
use crate::store::{Journal, own_sessions};
use crate::transcript::Transcript;
use crate::{controls, trust};

const MAX_TITLE_BYTES: usize = 200;

/// A provider that can import, in a folder.
struct Source {
    options: TurnOptions,
    /// What a turn of it would run with, and so redact.
    plan: Plan,
    sanitizer: Sanitizer,
}

impl Client {
    /// The provider's sessions in this folder that hostler did not start, latest first.
    pub async fn past_sessions(&self, provider: &str, folder: &Path) -> Result<Vec<PastSession>> {
        let source = self.source(provider, folder).await?;
        let pick = |report| if let Report::Sessions(all) = report { Some(all) } else { None };
        let mut sessions = self.ask(&source, Query::Sessions, None, pick).await?;
        let own = own_sessions::all(&self.context.home);
        sessions.retain(|session| !own.contains(&session.id));
        sessions.sort_by_key(|session| Reverse(session.updated_at));
        sessions.iter_mut().for_each(|session| session.title = source.title(session));
        Ok(sessions)
    }

    /// Makes a thread with the turns of a session, in that session's folder, and calls no model. The session is
    /// never written to. Some providers find only those of `folder`.
    pub async fn import(&self, provider: &str, folder: &Path, session: &str) -> Result<Thread> {
        let (source, mut transcript) =
            (self.source(provider, folder).await?, Transcript::default());
        let (wanted, take) = (Some(Resume::new(session)), |report| transcript.take(report));
        let hint = format!("`hostler import {provider}` lists the sessions of a folder");
        let found = self.ask(&source, Query::Transcript, wanted, take).await;
        let found = found.map_err(|mut failure| {
            failure.hint.get_or_insert(hint.clone());
            failure
        })??;
        if transcript.is_empty() {
            return Err(mistake("no_turn", format!("session `{session}` has no turn"), hint));
        }
        let folder = trust::existing_folder(&folder.join(&found.cwd)).map_err(|failure| {
            failure.with_hint("the session works there: bring that folder back".to_owned())
        })?;
        let settings = self.settings(&folder, None, &source.options)?;
        let (settings, files) = (settings.with_title(source.title(&found)), self.new_files());
        let id = files.id.clone();
        let written = blocking(move || {
            let mut journal = Journal::begin_new(&files, settings)?;
            journal.add_secrets(&source.plan.secrets)?;
            transcript.write(journal, &source.plan)
        });
        if let Err(failure) = written.await {
            self.remove(&id, true).await.ok();
            return Err(failure);
        }
        self.thread(&id).await
    }

    async fn source(&self, provider: &str, folder: &Path) -> Result<Source> {
        let context = &self.context;
        let (name, config) = (split_provider(provider).0, context.config()?);
        let can = &profile(&config, name)?.declaration.capabilities;
        controls::require(name, can, &Control::Import)?;
        let options = TurnOptions::default().with_provider(provider.to_owned());
        let settings = self.settings(folder, None, &options)?;
        let keys = context.fetch_keys(None, &settings, &options).await?;
        let plan = context.plan(&settings, &options, Path::new(""), &keys)?;
        let mut sanitizer = Sanitizer::new(PathBuf::new());
        sanitizer.add_secrets(&plan.secrets)?;
        Ok(Source { options, plan, sanitizer })
    }

    /// The agent gets no endpoint, key or trust, none of which reading needs.
    async fn ask<T>(
        &self,
        source: &Source,
        query: Query,
        session: Option<Resume>,
        pick: impl FnMut(Report) -> Option<T>,
    ) -> Result<T> {
        let (config, settings) = (self.context.config()?, &source.plan.settings);
        let profile = profile(&config, &settings.provider)?;
        let start = self.context.start(&config, profile)?;
        let complete = |setup: SessionSetup| {
            setup.with_cwd(&settings.cwd).with_query(query).with_resume(session)
        };
        self.context.run_errand(&config, (profile, &start), None, complete, pick).await
    }
}

impl Source {
    /// One short line, redacted before it is cut.
    fn title(&self, session: &PastSession) -> Option<String> {
        let whole = self.sanitizer.text(session.title.as_deref()?);
        let line = whole.trim().lines().next()?;
        Some(line[..line.floor_char_boundary(MAX_TITLE_BYTES)].to_owned())
    }
}
