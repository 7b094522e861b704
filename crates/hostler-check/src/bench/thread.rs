//! A folder and the sessions that follow each other in it, as in a real thread.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hostler_host::specimen::{Launcher, Secrets};
use hostler_protocol::Capabilities;
use hostler_provider::{Report, Resume, SessionSetup};

use super::log::Log;
use super::session::Session;
use crate::recording::Entry;
use crate::step::Step;

/// What all threads of a check share.
pub(super) struct Yard {
    pub launcher: Launcher,
    pub setup: SessionSetup,
    pub secrets: Arc<Secrets>,
    pub patience: Duration,
    pub declared: Capabilities,
    /// Each session takes one turn.
    pub is_per_turn: bool,
}

pub(super) struct Thread {
    yard: Arc<Yard>,
    setup: SessionSetup,
    live: Option<Session>,
    /// Of all its sessions.
    pub logs: Vec<Log>,
}

impl Thread {
    pub(super) fn new(yard: &Arc<Yard>, root: &Path) -> io::Result<Self> {
        let [work, private, native] = ["work", "private", "native"].map(|name| root.join(name));
        [&work, &private, &native].into_iter().try_for_each(fs_err::create_dir_all)?;
        let setup =
            yard.setup.clone().with_cwd(work).with_private_dir(private).with_thread_dir(native);
        Ok(Self { yard: Arc::clone(yard), setup, live: None, logs: Vec::new() })
    }

    /// A copy of this one as it now stands, in the same folder.
    pub(super) fn fork(&self, root: &Path) -> io::Result<Self> {
        let mut fork = Self::new(&self.yard, root)?;
        if let (Some(from), Some(to)) = (&self.setup.thread_dir, &fork.setup.thread_dir) {
            for entry in fs_err::read_dir(from)?.flatten().filter(|it| it.path().is_file()) {
                fs_err::copy(entry.path(), to.join(entry.file_name()))?;
            }
        }
        fork.setup =
            fork.setup.with_cwd(&self.setup.cwd).with_resume(self.handle()).with_fork(true);
        Ok(fork)
    }

    pub(super) fn with_handle(mut self, handle: Resume) -> Self {
        self.setup.resume = Some(handle);
        self
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.setup.cwd.join(name)
    }

    /// What `pick` takes of the latest report that it takes.
    pub(super) fn latest<T>(&self, pick: impl Fn(&Report) -> Option<T>) -> Option<T> {
        let of = |log: &Log| log.notes().entries.iter().rev().find_map(|it| pick(it.report()?));
        self.logs.iter().rev().find_map(of)
    }

    /// What was declared, less what the latest session dropped.
    pub(super) fn can(&self, test: impl Fn(&Capabilities) -> bool) -> bool {
        let said = self.latest(|report| match report {
            Report::Opened(info) => Some(info.capabilities.as_ref().is_none_or(&test)),
            _ => None,
        });
        test(&self.yard.declared) && said.unwrap_or(true)
    }

    pub(super) fn handle(&self) -> Option<Resume> {
        let handle = self.latest(|report| match report {
            Report::Holds(handle) => Some(Some(handle.clone())),
            Report::Lost(_) => Some(None),
            _ => None,
        });
        handle.flatten().filter(|_| self.can(|can| can.resume))
    }

    /// The session for this step: the live one, else a new one, which resumes if it can.
    pub(super) async fn begin(&mut self, step: Step) -> &mut Session {
        if self.live.as_mut().is_some_and(|it| self.yard.is_per_turn || !it.can_go_on()) {
            self.close().await;
        }
        let session = self.live.take().unwrap_or_else(|| self.start());
        session.log.add(Entry::Step(step));
        self.live.insert(session)
    }

    fn start(&mut self) -> Session {
        let mut setup = self.setup.clone();
        if !self.logs.is_empty() {
            (setup.resume, setup.fork) = (self.handle(), false);
        }
        let Yard { launcher, secrets, patience, .. } = &*self.yard;
        let session = Session::start(launcher, setup, secrets, *patience);
        self.logs.push(session.log.clone());
        session
    }

    /// Closes the live session, and gives it back for a last look. What is left of it ends when it is dropped.
    pub(super) async fn close(&mut self) -> Option<Session> {
        let mut session = self.live.take()?;
        session.close().await;
        Some(session)
    }
}
