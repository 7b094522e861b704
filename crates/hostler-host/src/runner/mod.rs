//! The runner owns a live thread: it holds the lock, serves the socket, drives one session and writes the log.
//!
//! It is one loop. Each pass takes one thing that happened, decides all that follows from it, and commits: the
//! events are written first, and only then does anyone hear of them.

mod answers;
mod attempt;
mod deadlines;
mod delegates;
mod fallback;
mod hints;
mod intake;
mod launch;
mod memory;
mod notes;
mod rejoin;
mod reports;
mod requests;
mod rotation;
mod server;
mod session;
mod slot;
mod spans;
mod spending;
mod steer;
mod thread;
mod tools;
mod turns;

use std::collections::VecDeque;
use std::future::pending;
use std::time::Duration;

use hostler_protocol::{Outcome, RequestId, TurnId};
use hostler_provider::Command;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until};

use self::delegates::Delegates;
use self::intake::Arrival;
pub(crate) use self::launch::Launcher;
pub use self::launch::{LOG_VARIABLE, RUNNER_ARGUMENT, runner_main};
use self::server::{Incoming, Message, Server};
use self::session::{Session, SessionEvent};
use self::slot::Slot;
use self::spans::Spans;
use self::tools::Asked;
use self::turns::{Terms, Turn};
use crate::assembler::Assembler;
use crate::error::{Doing, Result, blocking, stranded};
use crate::kinds::Kinds;
use crate::process::Family;
use crate::recovery;
use crate::store::{Journal, Lock, Receipt, ThreadFiles};
use crate::wire::{Order, Response};

/// How long a new runner waits for the command that it was started for.
const FIRST_COMMAND_WAIT: Duration = Duration::from_secs(10);
/// Clients hold the lock for a moment to see whether a runner is there. If it stays taken, they start another.
const LOCK_WAIT: Duration = Duration::from_millis(200);

type Responder = oneshot::Sender<Response>;

struct Runner {
    kinds: Kinds,
    journal: Journal,
    assembler: Assembler,
    spans: Spans,
    server: Server,
    family: Family,
    queue: VecDeque<(TurnId, Arrival)>,
    /// That of the running turn, or of the first in the queue.
    slot: Option<Slot>,
    turn: Option<Turn>,
    /// Those of the latest prompt to start. They also govern what the agent does after that turn.
    terms: Option<Terms>,
    session: Option<Session>,
    delegates: Delegates,
    questions: Vec<Asked>,
    /// Why the last session ended, for the next one to tell.
    restart_reason: Option<String>,
    /// When each request that waits for a person runs out of time.
    expiries: Vec<(RequestId, Instant)>,
    /// Cancels that are answered once their turns have ended.
    cancels: Vec<(Vec<TurnId>, Responder)>,
    /// Sent at the next commit.
    responses: Vec<(Responder, Response)>,
    began: Instant,
    last_activity: Instant,
    has_had_command: bool,
    is_leaving: bool,
}

impl Runner {
    /// Takes the thread and listens on its socket. `None` if another has it.
    async fn start(files: ThreadFiles, kinds: Kinds, is_own_process: bool) -> Result<Option<Self>> {
        let began = Instant::now();
        let lock = loop {
            match Lock::try_take(&files)? {
                Some(lock) => break lock,
                None if began.elapsed() > LOCK_WAIT => return Ok(None),
                None => sleep(Duration::from_millis(2)).await,
            }
        };
        let mut journal = blocking(|| recovery::open(lock)).await?;
        let spans = Spans::new(files.id.clone(), journal.thread()?.settings);
        let family = Family {
            marker: uuid::Uuid::new_v4().to_string(),
            is_own_process,
            ..Family::default()
        };
        let server = Server::bind(&files, family.clone()).doing("open the thread's socket")?;
        journal.begin(&family.marker)?;
        journal.flush()?;
        Ok(Some(Self {
            assembler: Assembler::new(journal.state().work.clone(), journal.state().next_seq),
            kinds,
            journal,
            spans,
            server,
            delegates: Delegates::new(&family),
            questions: Vec::new(),
            family,
            queue: VecDeque::new(),
            slot: None,
            turn: None,
            terms: None,
            session: None,
            restart_reason: None,
            expiries: Vec::new(),
            cancels: Vec::new(),
            responses: Vec::new(),
            began,
            last_activity: began,
            has_had_command: false,
            is_leaving: false,
        }))
    }

    /// Serves until there is nothing to stay for, or `stop` is ready.
    async fn run(mut self, stop: impl Future<Output = ()>) -> Result<()> {
        let thread = self.journal.files().id.clone();
        tracing::debug!(%thread, "runner started");
        let served = self.serve(stop).await;
        match &served {
            Ok(()) => tracing::debug!(%thread, "runner leaves"),
            Err(failure) => tracing::error!(%thread, cause = failure.message, "runner failed"),
        }
        self.server.stop_listening();
        if let Some(session) = self.session.take() {
            session.finish().await;
        }
        // After a failed write the log is left unclosed, for the next holder of the lock to recover.
        served?;
        if !self.is_stranded() {
            self.assembler.end_session(&Outcome::Interrupted);
        }
        self.commit()?;
        let Self { mut journal, server, .. } = self;
        let closed = blocking(move || journal.end().and_then(|()| journal.close())).await;
        server.finish().await;
        closed
    }

    async fn serve(&mut self, stop: impl Future<Output = ()>) -> Result<()> {
        let mut stop = std::pin::pin!(stop);
        loop {
            let leave_at = self.leave_at();
            if leave_at.is_some_and(|at| at <= Instant::now()) {
                return Ok(());
            }
            let expiries = self.expiries.iter().map(|(_, at)| *at);
            let timeouts = self.queue.iter().filter_map(|(_, arrival)| arrival.deadline());
            let turn_deadline = self.turn_deadline().map(|(at, _)| at);
            let own = [leave_at, turn_deadline, self.slot_check()].into_iter().flatten();
            let wake_at = expiries.chain(timeouts).chain(own).min();
            tokio::select! {
                message = self.server.next() => self.handle_message(message)?,
                event = or_never(self.session.as_mut().map(Session::next)) => match event {
                    SessionEvent::Reports(reports) => self.handle_reports(reports)?,
                    SessionEvent::Ended(failure) => self.handle_session_end(failure.map(|it| *it))?,
                },
                Some(news) = self.delegates.news.recv() => self.handle_news(news),
                () = or_never(wake_at.map(sleep_until)) => {
                    self.expire_requests();
                    self.expire_queued_turns();
                    self.check_turn_deadline();
                }
                () = &mut stop, if !self.is_leaving => self.leave(Outcome::Interrupted),
            }
            self.advance().await?;
            self.commit()?;
        }
    }

    fn handle_message(&mut self, message: Message) -> Result<()> {
        let incoming = match message {
            Message::Order(incoming) => incoming,
            Message::ClientLeft(turn) => {
                // Only a child thread's turn is of no use without its client.
                let is_child = self.terms.as_ref().is_some_and(|it| it.options().has_parent);
                let underway = self.journal.state().underway.as_ref();
                if is_child || underway.is_none_or(|underway| underway.turn != turn) {
                    self.cancel(&turn);
                }
                return Ok(());
            }
        };
        self.has_had_command = true;
        let Incoming { order, caller } = *incoming;
        let response = match order {
            Order::Cancel(_) | Order::Prompt(_) | Order::Answer(..) | Order::Steer { .. }
                if self.is_stranded() =>
            {
                Err(stranded())
            }
            Order::Cancel(turns) => {
                turns.iter().for_each(|turn| self.cancel(turn));
                self.cancels.push((turns, caller.responder));
                return Ok(());
            }
            Order::CallTool(call) => {
                self.call_tool(call, caller);
                return Ok(());
            }
            Order::ListTools => self.list_tools(&caller).map(|offer| Some(Receipt::Offer(offer))),
            _ if let Some(response) = self.receipt(&caller) => response,
            // Its client sends it again, to the next runner.
            Order::Prompt(_) | Order::Rejoin(_) if self.is_leaving => return Ok(()),
            Order::Rejoin(brought) => self.rejoin(brought, &caller),
            Order::Prompt(submission) => self.receive_prompt(*submission, &caller)?,
            Order::Answer(request, answer) => self.answer(request, answer, &caller)?,
            Order::Steer { text, files } => self.steer(text, files, &caller)?,
            Order::Rename(title) => self.update_thread(|it| it.title = Some(title))?,
            Order::SetArchived(archived) => self.update_thread(|it| it.archived = archived)?,
            Order::ResetProvider => self.update_thread(|it| crate::plan::set_provider(it, ""))?,
            Order::Change { change, chosen } => self.change_thread(*change, chosen, &caller)?,
            Order::LeaveIfIdle => self.leave_if_idle(),
            Order::Rewind(rewind) => self.rewind(rewind, &caller)?,
            Order::Leave => {
                self.leave(Outcome::Cancelled);
                Ok(None)
            }
        };
        self.responses.push((caller.responder, response));
        Ok(())
    }

    /// `None` while there is work.
    fn leave_at(&self) -> Option<Instant> {
        let work = self.assembler.work();
        if !work.turns.is_empty() && !self.is_stranded() {
            return None;
        }
        match self.terms.as_ref().filter(|terms| terms.options().detach && self.session.is_some()) {
            _ if self.is_leaving => Some(self.began),
            _ if !self.has_had_command => Some(self.began + FIRST_COMMAND_WAIT),
            Some(_) if !work.items.is_empty() || !work.requests.is_empty() => None,
            Some(terms) => Some(self.last_activity + terms.plan.timeouts.idle),
            None => Some(self.began),
        }
    }

    /// Numbers the assembler's events, so that the journal's state is current.
    fn log(&mut self) -> Result<()> {
        let drafts = self.assembler.take_drafts();
        self.spans.observe(&drafts);
        self.journal.append(drafts)
    }

    fn commit(&mut self) -> Result<()> {
        self.log()?;
        if self.journal.flush()? {
            self.server.wake_followers();
        }
        let replies = self
            .assembler
            .take_replies()
            .into_iter()
            .map(|(key, reply)| Command::Reply(key, reply));
        if let Some(session) = &mut self.session {
            session.send(replies);
        }
        let work = self.assembler.work();
        self.expiries.retain(|(request, _)| work.request(request).is_some());
        let is_done = |turns: &[TurnId]| !work.turns.iter().any(|open| turns.contains(&open.id));
        let done = self.cancels.extract_if(.., |(turns, _)| is_done(turns));
        self.responses.extend(done.map(|(_, responder)| (responder, Ok(None))));

        let responses = std::mem::take(&mut self.responses);
        let respond = move |synced: Result<()>| {
            responses.into_iter().for_each(|(responder, response)| {
                drop(responder.send(synced.clone().and(response)))
            });
        };
        match self.journal.take_sync() {
            Some(sync) => drop(tokio::task::spawn_blocking(move || respond(sync()))),
            None => respond(Ok(())),
        }
        Ok(())
    }
}

async fn or_never<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}
