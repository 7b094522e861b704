//! A live session, with the bench as its host.

use std::sync::Arc;
use std::time::Duration;

use hostler_host::specimen::{Launcher, Processes, Secrets};
use hostler_protocol::{ErrorCategory, Failure, Recovery, RequestKind};
use hostler_provider::{
    Ask, Children, Command, Link, Prompt, Reply, Report, SessionFuture, SessionSetup, TurnEnd,
};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout_at};

use super::log::Log;
use crate::recording::Entry;

/// What the host gives an idle session.
const CLOSE_WITHIN: Duration = Duration::from_secs(4);
const MAX_UNHEARD: usize = 1 << 14;
const MAX_COMMAND_LINE_BYTES: usize = 2000;
pub(super) const POLL: Duration = Duration::from_millis(50);

pub(super) struct Session {
    pub log: Log,
    pub wants_restart: bool,
    commands: mpsc::Sender<Command>,
    heard: mpsc::Receiver<Report>,
    task: JoinSet<()>,
    processes: Processes,
    secrets: Arc<Secrets>,
    patience: Duration,
    /// The host would give it no other turn.
    is_spent: bool,
    has_heard_text: bool,
}

/// Why a wait is over.
pub(super) enum Heard {
    Wanted(Box<Report>),
    /// The turn or the session ended first.
    End,
    Nothing,
}

impl Session {
    pub(super) fn start(
        launcher: &Launcher,
        mut setup: SessionSetup,
        secrets: &Arc<Secrets>,
        patience: Duration,
    ) -> Self {
        let (processes, log) = (Processes::mark(&mut setup), Log::default());
        log.add(Entry::Began(setup.resume.clone()));
        let ((commands, inbox), (outbox, batches)) = (mpsc::channel(64), mpsc::channel(4));
        let mut link = Link::new(inbox, outbox, Children::default());
        link.tap = Some(Arc::new(log.clone()));
        let ((tell, heard), mut task) = (mpsc::channel(MAX_UNHEARD), JoinSet::new());
        let secrets = Arc::clone(secrets);
        let listener = Listener { batches, tell, log: log.clone(), secrets: secrets.clone() };
        task.spawn(listener.run(launcher.run(setup, link)));
        let (is_spent, has_heard_text) = (false, false);
        Self {
            log,
            wants_restart: false,
            commands,
            heard,
            task,
            processes,
            secrets,
            patience,
            is_spent,
            has_heard_text,
        }
    }

    /// Also forgets what came after the last turn.
    pub(super) fn can_go_on(&mut self) -> bool {
        while self.heard.try_recv().is_ok() {}
        !self.is_spent && !self.wants_restart && !self.heard.is_closed()
    }

    pub(super) fn send(&self, command: Command) {
        self.log.add(Entry::Sent(command.clone()));
        self.commands.try_send(command).ok();
    }

    pub(super) fn prompt(&self, text: String) {
        self.send(Command::Prompt(new_prompt(text)));
    }

    /// Waits at most this long for a report of the running turn, and gives `reply` to what is asked meanwhile.
    pub(super) async fn listen(
        &mut self,
        limit: Duration,
        is_wanted: impl Fn(&Report) -> bool,
        reply: impl Fn(&Ask) -> Reply,
    ) -> Heard {
        let deadline = Instant::now() + limit;
        loop {
            let report = match timeout_at(deadline, self.heard.recv()).await {
                Ok(Some(report)) => report,
                Ok(None) => return Heard::End,
                Err(_) => return Heard::Nothing,
            };
            let is_first_text = matches!(report, Report::Text(_)) && !self.has_heard_text;
            self.has_heard_text |= is_first_text;
            if is_first_text || matches!(report, Report::Spawned(_) | Report::Ask(_)) {
                self.look_at_arguments();
            }
            self.is_spent |= matches!(report, Report::Lost(_));
            self.wants_restart |= matches!(&report, Report::TurnEnded(TurnEnd::Failed(failure))
                if failure.recovery == Some(Recovery::Restart));
            match report {
                report if is_wanted(&report) => return Heard::Wanted(report.into()),
                report if is_end(&report) => return Heard::End,
                Report::Ask(ask) => self.send(Command::Reply(ask.key.clone(), reply(&ask))),
                _ => {}
            }
        }
    }

    /// `None` if the turn ends first, or the bench's patience does.
    pub(super) async fn until(
        &mut self,
        is_wanted: impl Fn(&Report) -> bool,
        reply: impl Fn(&Ask) -> Reply,
    ) -> Option<Report> {
        match self.listen(self.patience, is_wanted, reply).await {
            Heard::Wanted(report) => return Some(*report),
            Heard::End => {}
            Heard::Nothing => self.give_up(),
        }
        None
    }

    pub(super) async fn until_approval(&mut self) -> Option<Ask> {
        let is_approval =
            |it: &Report| matches!(it, Report::Ask(ask) if ask.kind == RequestKind::Approval);
        match self.until(is_approval, deny).await {
            Some(Report::Ask(ask)) => Some(ask),
            _ => None,
        }
    }

    pub(super) async fn finish_turn(&mut self, reply: impl Fn(&Ask) -> Reply) {
        self.until(|_| false, reply).await;
    }

    pub(super) async fn turn(&mut self, text: String) {
        self.prompt(text);
        self.finish_turn(deny).await;
    }

    pub(super) async fn cancel(&mut self) {
        self.send(Command::Cancel);
        self.finish_turn(|_| Reply::Cancelled).await;
    }

    pub(super) fn give_up(&mut self) {
        self.log.add(Entry::Late);
        self.is_spent = true;
        // Work that is done elsewhere would outlast a close.
        self.commands.try_send(Command::Cancel).ok();
    }

    pub(super) fn look_at_arguments(&self) {
        let mut lines = self.processes.command_lines();
        if !lines.is_empty() {
            lines.retain(|line| self.secrets.are_in(line));
            self.log.add(Entry::LeakyArguments(lines));
        }
    }

    pub(super) async fn close(&mut self) {
        if !self.heard.is_closed() {
            self.send(Command::Close(CLOSE_WITHIN));
        }
        let deadline = Instant::now() + CLOSE_WITHIN + self.patience;
        let end = async { while self.heard.recv().await.is_some() {} };
        if timeout_at(deadline, end).await.is_err() {
            self.task.shutdown().await;
            self.log.add(Entry::Late);
            self.log.add(Entry::Ended(None));
        }
    }

    /// After a close, notes the processes that do not end by themselves.
    pub(super) async fn look_for_orphans(&self) {
        let deadline = Instant::now() + (self.patience / 4).min(2 * CLOSE_WITHIN);
        let mut left = self.processes.command_lines();
        while !left.is_empty() && Instant::now() < deadline {
            sleep(4 * POLL).await;
            left = self.processes.command_lines();
        }
        // One that is cut could show the head of a secret.
        left.iter_mut().filter(|line| !self.secrets.are_in(line)).for_each(|line| {
            line.truncate(line.floor_char_boundary(MAX_COMMAND_LINE_BYTES));
        });
        self.log.add(Entry::LeftBehind(left));
    }
}

pub(super) fn new_prompt(text: String) -> Prompt {
    Prompt::new(uuid::Uuid::new_v4().to_string(), text)
}

pub(super) fn deny(_: &Ask) -> Reply {
    Reply::Deny("This is a conformance check. Do not try it another way.".to_owned())
}

fn is_end(report: &Report) -> bool {
    matches!(report, Report::TurnEnded(_) | Report::Lost(_))
}

/// Notes each report as it comes, also while the bench is busy with another session.
struct Listener {
    batches: mpsc::Receiver<Vec<Report>>,
    tell: mpsc::Sender<Report>,
    log: Log,
    secrets: Arc<Secrets>,
}

impl Listener {
    async fn run(mut self, session: SessionFuture) {
        // A set ends its task when it is dropped, and a task keeps a provider's panic to itself.
        let mut task = JoinSet::new();
        task.spawn(session);
        while let Some(batch) = self.batches.recv().await {
            batch.iter().for_each(|report| self.note(report));
            for report in batch {
                self.tell.send(report).await.ok();
            }
            if self.log.is_flooded() {
                let flood = Failure::new(ErrorCategory::Protocol, "it would not stop talking");
                return self.log.add(Entry::Ended(Some(flood.into())));
            }
        }
        self.log.add(Entry::Ended(match task.join_next().await {
            Some(Ok(ended)) => ended.err(),
            _ => Some(Failure::new(ErrorCategory::Crashed, "the provider panicked").into()),
        }));
    }

    fn note(&self, report: &Report) {
        self.log.add(Entry::Report(report.clone().into()));
        if matches!(report, Report::Holds(_) | Report::Underway(_))
            && serde_json::to_string(report).is_ok_and(|json| self.secrets.are_in(&json))
        {
            self.log.add(Entry::LeakyState);
        }
    }
}
