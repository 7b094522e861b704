//! The runner's handle on a provider's session, which runs as a task and is swept when it ends.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, SessionOrigin, ThreadNote};
use hostler_provider::{Command, Link, Report, SessionFuture, SessionInfo, SessionSetup};
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use crate::consent::Consent;
use crate::error::{Doing, Result};
use crate::extensions::Names;
use crate::home::create_private_dir;
use crate::plan::{Plan, Recipe};
use crate::plugin::Plugin;
use crate::process::{Family, MARKER_VARIABLE};
use crate::store::HeldSession;

/// Time for an idle agent to save its session and end its servers.
pub(super) const CLOSE_CALMLY: Duration = Duration::from_secs(4);
/// With the grace of a cancel before it and the sweep after it, this stays under 5 s.
pub(super) const CLOSE_QUICKLY: Duration = Duration::from_millis(1400);
const CLOSE_MARGIN: Duration = Duration::from_millis(100);
const MAX_UNREAD_COMMANDS: usize = 4096;
const MAX_UNREAD_BATCHES: usize = 4;

pub(super) enum SessionEvent {
    Reports(Vec<Report>),
    /// Its processes are gone. Carries why, unless it was asked to end.
    Ended(Option<Box<Failure>>),
}

pub(super) struct Session {
    pub(super) provider: String,
    /// As planned, so that it can be compared with the next turn's.
    setup: SessionSetup,
    pub(super) recipe: Recipe,
    /// Its files stay while the session lives.
    _plugin: Option<Arc<Plugin>>,
    pub(super) began: Instant,
    pub(super) origin: SessionOrigin,
    /// Why it replaces an earlier session.
    pub(super) reason: Option<String>,
    /// Set once it has opened.
    pub(super) info: Option<SessionInfo>,
    /// It knows every turn that started at or before this `seq`.
    pub(super) holds_through: u64,
    /// It stopped work on the last of those turns at this `seq`.
    pub(super) left_at: Option<u64>,
    /// It no longer is what its setup says, so it takes no further turn.
    pub(super) is_spent: bool,
    unsent: Vec<Command>,
    commands: mpsc::Sender<Command>,
    reports: mpsc::Receiver<Vec<Report>>,
    /// Taken when it is told to close.
    close: Option<oneshot::Sender<Duration>>,
    task: JoinHandle<Option<Failure>>,
}

impl Session {
    pub(super) fn start(
        plan: &Plan,
        held: Option<&HeldSession>,
        family: &Family,
        notes: &[ThreadNote],
        unarchive: bool,
    ) -> Result<Self> {
        for folder in [&plan.setup.private_dir, &plan.setup.state_dir] {
            create_private_dir(folder).doing("make a folder for the agent's files")?;
        }
        let origin = match held {
            Some(HeldSession { branch: Some(_), .. }) => SessionOrigin::Forked,
            Some(_) => SessionOrigin::Resumed,
            None => SessionOrigin::New,
        };
        let mut setup = plan.setup.clone().with_resume(held.map(|held| held.resume.clone()));
        (setup.fork, setup.unarchive) = (origin == SessionOrigin::Forked, unarchive);
        let is_own = |note: &&ThreadNote| Names(plan.plugin.as_deref()).own(&note.kind).is_some();
        setup.thread_state = notes.iter().filter(is_own).cloned().collect();
        setup.env.set(MARKER_VARIABLE, &family.marker);
        let ((commands, inbox), (outbox, reports)) =
            (mpsc::channel(MAX_UNREAD_COMMANDS), mpsc::channel(MAX_UNREAD_BATCHES));
        let (close, closing) = oneshot::channel();
        // The plan of a fallback or of a restart may be hours old.
        let session = match plan.consent.as_deref().map_or(Ok(()), Consent::check) {
            Ok(()) => plan.provider.run(setup, Link::new(inbox, outbox, family.awaited.clone())),
            refused => Box::pin(std::future::ready(refused)),
        };
        Ok(Self {
            provider: plan.settings.provider.clone(),
            setup: plan.setup.clone(),
            recipe: plan.recipe.clone(),
            _plugin: plan.plugin.clone(),
            began: Instant::now(),
            origin,
            reason: None,
            info: None,
            holds_through: held.map_or(0, |held| held.holds_through),
            left_at: held.and_then(|held| held.left_at),
            is_spent: false,
            unsent: Vec::new(),
            commands,
            reports,
            close: Some(close),
            task: tokio::spawn(supervise(
                session,
                closing,
                family.clone(),
                plan.setup.private_dir.clone(),
            )),
        })
    }

    pub(super) fn can_serve(&self, plan: &Plan) -> bool {
        !self.is_spent
            && self.provider == plan.settings.provider
            && self.setup == plan.setup
            && self.recipe == plan.recipe
    }

    /// It goes on from a stored session, or from a copy of one.
    pub(super) fn has_history(&self) -> bool {
        matches!(self.origin, SessionOrigin::Resumed | SessionOrigin::Forked)
    }

    pub(super) fn is_closing(&self) -> bool {
        self.close.is_none()
    }

    /// Holds a command back until the log has what led to it.
    pub(super) fn tell(&mut self, command: Command) {
        self.unsent.push(command);
    }

    /// Sends `replies`, and then what was held back.
    pub(super) fn send(&mut self, replies: impl Iterator<Item = Command>) {
        let is_full =
            |command| matches!(self.commands.try_send(command), Err(TrySendError::Full(_)));
        if replies.chain(self.unsent.drain(..)).any(is_full) {
            // It has stopped taking commands. `supervise` ends it.
            self.close = None;
        }
    }

    pub(super) fn close(&mut self, within: Duration) {
        if let Some(close) = self.close.take() {
            self.unsent.push(Command::Close(within));
            close.send(within).ok();
        }
    }

    /// Cancel safe. Not to be called after `Ended`.
    pub(super) async fn next(&mut self) -> SessionEvent {
        match self.reports.recv().await {
            Some(reports) => SessionEvent::Reports(reports),
            None => SessionEvent::Ended((&mut self.task).await.ok().flatten().map(Box::new)),
        }
    }

    pub(super) async fn finish(mut self) {
        self.close(CLOSE_CALMLY);
        self.send(std::iter::empty());
        while let SessionEvent::Reports(_) = self.next().await {}
    }
}

/// Runs the session, ends it by force if it overstays a close, and leaves nothing of it behind.
async fn supervise(
    session: SessionFuture,
    closing: oneshot::Receiver<Duration>,
    family: Family,
    private_dir: PathBuf,
) -> Option<Failure> {
    let mut session = tokio::spawn(session);
    let overstayed = async { sleep(closing.await.unwrap_or_default() + CLOSE_MARGIN).await };
    let failure = tokio::select! {
        ended = &mut session => match ended {
            Ok(result) => result.err().map(|failure| *failure),
            Err(_) => Some(Failure::new(ErrorCategory::Crashed, "the provider panicked")),
        },
        () = overstayed => {
            session.abort();
            session.await.ok();
            None
        }
    };
    let clean_up = move || {
        family.sweep(0);
        std::fs::remove_dir_all(private_dir).ok();
    };
    tokio::task::spawn_blocking(clean_up).await.ok();
    failure
}
