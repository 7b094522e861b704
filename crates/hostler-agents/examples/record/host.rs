//! Plays the host's part in a scenario, and prints what passes.

use std::collections::VecDeque;
use std::time::Duration;

use hostler_protocol::Failure;
use hostler_provider::{
    Children, Command, Link, Prompt, Provider, Query, Reply, Report, Resume, SessionSetup,
};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use crate::Result;
use crate::scenario::{Moment, Restart, Steer, Step};
use crate::transcript::brief;

const TURN_LIMIT: Duration = Duration::from_secs(120);
const CLOSE_LIMIT: Duration = Duration::from_secs(5);

pub(crate) struct Host<'a> {
    provider: &'a dyn Provider,
    setup: SessionSetup,
    process: Option<Process>,
    handle: Option<Resume>,
    /// The handle as it stood after each prompt.
    past_handles: Vec<Option<Resume>>,
    ids: u32,
    began: Instant,
}

struct Process {
    commands: mpsc::Sender<Command>,
    batches: mpsc::Receiver<Vec<Report>>,
    unread: VecDeque<Report>,
    task: JoinHandle<Result<(), Box<Failure>>>,
}

enum Heard {
    Report(Box<Report>),
    Nothing,
    Exit,
}

impl<'a> Host<'a> {
    pub(crate) fn new(provider: &'a dyn Provider, setup: SessionSetup) -> Self {
        Self {
            provider,
            setup,
            process: None,
            handle: None,
            past_handles: Vec::new(),
            ids: 0,
            began: Instant::now(),
        }
    }

    pub(crate) async fn play(&mut self, steps: Vec<Step>) -> Result<()> {
        for step in steps {
            match step {
                Step::Prompt { prompt, preface, images, replies, cancel, steer } => {
                    let prompt = Prompt::new(self.new_id(), prompt).with_preface(preface);
                    self.open();
                    self.send(Command::Prompt(prompt.with_images(images))).await;
                    self.follow_turn(&replies, cancel, steer).await?;
                    self.past_handles.push(self.handle.clone());
                }
                Step::Compact { .. } => {
                    let id = self.new_id();
                    self.open();
                    self.send(Command::Compact(id)).await;
                    self.follow_turn(&[], None, None).await?;
                }
                Step::Query { query } => self.ask(query).await?,
                Step::AgentTurns { agent_turns, replies } => {
                    for _ in 0..agent_turns {
                        self.follow_turn(&replies, None, None).await?;
                    }
                }
                Step::Wait { wait_ms } => {
                    let until = Instant::now() + Duration::from_millis(wait_ms);
                    while let Heard::Report(_) = self.hear(until).await {}
                }
                Step::Restart { restart, mode, model } => {
                    self.close().await?;
                    match restart {
                        Restart::Resume if self.handle.is_some() => {}
                        Restart::Resume => return Err("no handle was reported to resume".into()),
                        Restart::ForkAfter(nth) => {
                            let past =
                                self.past_handles.get(nth.wrapping_sub(1)).cloned().flatten();
                            self.handle = Some(past.ok_or("that prompt has no handle to fork")?);
                            self.setup.fork = true;
                        }
                        Restart::New => self.handle = None,
                        Restart::ResumeId(id) => self.handle = Some(Resume::new(id)),
                    }
                    self.setup.mode = mode.unwrap_or(self.setup.mode.clone());
                    self.setup.model = model.or(self.setup.model.take());
                }
            }
        }
        Ok(())
    }

    fn new_id(&mut self) -> String {
        self.ids += 1;
        format!("00000000-0000-4000-8000-{:012}", self.ids)
    }

    async fn ask(&mut self, query: Query) -> Result<()> {
        self.close().await?;
        let handle = self.handle.take();
        self.setup.query = Some(query);
        self.open();
        let limit = Instant::now() + TURN_LIMIT;
        while let Heard::Report(report) = self.hear(limit).await
            && !matches!(*report, Report::Models(_) | Report::Limits(_) | Report::QueryFailed(_))
        {
        }
        self.close().await?;
        (self.setup.query, self.handle) = (None, handle);
        Ok(())
    }

    async fn follow_turn(
        &mut self,
        replies: &[Reply],
        mut cancel: Option<Moment>,
        mut steer: Option<Steer>,
    ) -> Result<()> {
        let after = |milliseconds| Some(Instant::now() + Duration::from_millis(milliseconds));
        let limit = Instant::now() + TURN_LIMIT;
        let mut replies = replies.iter().chain(replies.last().into_iter().cycle()).cloned();
        let mut cancelled = false;
        let first_due = |moment| match moment {
            Some(Moment::AtOnce) => after(0),
            Some(Moment::AfterMs(milliseconds)) => after(milliseconds),
            _ => None,
        };
        let steer_moment = steer.as_ref().map(|steer| steer.at);
        let (mut cancel_at, mut steer_at) = (first_due(cancel), first_due(steer_moment));
        loop {
            if steer_at.take_if(|at| *at <= Instant::now()).is_some()
                && let Some(Steer { text, .. }) = steer.take()
            {
                let id = self.new_id();
                self.send(Command::Steer(Prompt::new(id, text))).await;
            }
            if cancel_at.take_if(|at| *at <= Instant::now()).is_some() {
                (cancel, cancelled) = (None, true);
                self.send(Command::Cancel).await;
            }
            let due = cancel_at.into_iter().chain(steer_at).min();
            let report = match self.hear(due.unwrap_or(limit)).await {
                Heard::Report(report) => *report,
                Heard::Nothing if due.is_some() => continue,
                Heard::Nothing => return Err("the turn did not end in time".into()),
                Heard::Exit => return self.close().await,
            };
            steer_at = steer_at.or(match (&report, steer_moment) {
                (Report::Text(_), Some(Moment::AtText)) | (Report::Ask(_), Some(Moment::AtAsk)) => {
                    after(0)
                }
                (Report::Ask(_), Some(Moment::AfterAllowMs(wait))) => after(wait),
                _ => None,
            });
            match (report, cancel) {
                (Report::TurnEnded(_), None) => return Ok(()),
                (Report::TurnEnded(_), _) => return Err("the turn ended before its cancel".into()),
                (Report::Lost(_), _) => {
                    self.handle = None;
                    return self.close().await;
                }
                (Report::Text(_), Some(Moment::AtText))
                | (Report::Notice(_), Some(Moment::AtNotice)) => cancel_at = after(0),
                (Report::Ask(ask), _) if cancelled || cancel == Some(Moment::AtAsk) => {
                    self.send(Command::Reply(ask.key, Reply::Cancelled)).await;
                    cancel_at = cancel.and(after(0));
                }
                (Report::Ask(ask), _) => {
                    let reply = replies.next().unwrap_or(Reply::Allow);
                    if let (Reply::Allow, Some(Moment::AfterAllowMs(wait))) = (&reply, cancel) {
                        cancel_at = cancel_at.or(after(wait));
                    }
                    self.send(Command::Reply(ask.key, reply)).await;
                }
                _ => {}
            }
        }
    }

    fn open(&mut self) {
        if self.process.is_none() {
            let ((commands, to_session), (to_host, batches)) =
                (mpsc::channel(64), mpsc::channel(64));
            let link = Link::new(to_session, to_host, Children::default());
            let setup = self.setup.clone().with_resume(self.handle.clone());
            self.setup.fork = false;
            let task = tokio::spawn(self.provider.run(setup, link));
            self.process = Some(Process { commands, batches, unread: VecDeque::new(), task });
        }
    }

    pub(crate) async fn close(&mut self) -> Result<()> {
        self.send(Command::Close(CLOSE_LIMIT)).await;
        while let Heard::Report(_) = self.hear(Instant::now() + 2 * CLOSE_LIMIT).await {}
        if let Some(process) = self.process.take()
            && let Err(failure) = process.task.await?
        {
            self.print('!', &failure);
        }
        Ok(())
    }

    async fn send(&self, command: Command) {
        if let Some(process) = &self.process {
            self.print('*', &command);
            process.commands.send(command).await.ok();
        }
    }

    async fn hear(&mut self, until: Instant) -> Heard {
        let Some(process) = &mut self.process else { return Heard::Exit };
        let report = loop {
            if let Some(report) = process.unread.pop_front() {
                break report;
            }
            match timeout_at(until, process.batches.recv()).await {
                Ok(Some(batch)) => process.unread.extend(batch),
                Ok(None) => return Heard::Exit,
                Err(_) => return Heard::Nothing,
            }
        };
        self.print('<', &report);
        if let Report::Holds(handle) = &report {
            self.handle = Some(handle.clone());
        }
        Heard::Report(Box::new(report))
    }

    fn print(&self, mark: char, what: &impl serde::Serialize) {
        println!("{:7.2} {mark} {}", self.began.elapsed().as_secs_f32(), brief(what));
    }
}
