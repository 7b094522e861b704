//! Runs an agent's program, and moves bytes between its pipes and its dialect.

mod pipes;
mod start;

use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure};
use tokio::time::{Instant, sleep_until, timeout_at};

use self::pipes::{Activity, Pipes};
use crate::{
    Agent, Child, Command, Declaration, Driver, Environment, Exit, Link, Provider, Report,
};
use crate::{BadRow, SessionFuture, SessionSetup, SignIn};

/// How long output is read after an exit, when a grandchild holds the pipes open.
const DRAIN: Duration = Duration::from_millis(200);
/// How long a program gets to end when the host did not ask for it, such as after closing its stdout.
const UNASKED_STOP: Duration = Duration::from_secs(2);

/// The provider that runs an [`Agent`] as one process for each session.
pub struct Engine<A>(Arc<A>);

impl<A: Agent> Engine<A> {
    /// Starts nothing until a session runs.
    pub fn new(agent: A) -> Self {
        Self(Arc::new(agent))
    }
}

impl<A: Agent> Provider for Engine<A> {
    fn declaration(&self) -> Declaration {
        self.0.declaration()
    }

    fn sign_in(&self, env: &Environment) -> SignIn {
        self.0.sign_in(env)
    }

    fn with_row(&self, row: &serde_json::Value) -> Result<Box<dyn Provider>, BadRow> {
        Ok(Box::new(Self::new(self.0.with_row(row)?)))
    }

    fn dialect(&self, setup: &SessionSetup) -> Option<Box<dyn crate::Dialect>> {
        Some(self.0.dialect(setup))
    }

    fn run(&self, mut setup: SessionSetup, mut link: Link) -> SessionFuture {
        let agent = Arc::clone(&self.0);
        Box::pin(async move {
            if let Some(answer) = answer_from_files(&agent, &setup).await? {
                link.reports.send(answer).await.ok();
                return Ok(());
            }
            let is_per_turn = setup.query.is_none() && agent.declaration().is_per_turn;
            let turn = if is_per_turn { next_turn(&mut link).await } else { None };
            let launch = match &turn {
                Some(turn) => agent.launch_turn(&mut setup, turn)?,
                None if is_per_turn => return Ok(()),
                None => agent.launch(&mut setup)?,
            };
            let mut child = start::spawn(&setup, &launch, &link.children)?;
            let notices = launch.notices.into_iter().map(Report::Notice);
            link.reports
                .send([Report::Spawned(child.pid())].into_iter().chain(notices).collect())
                .await
                .ok();
            let mut pipes = Pipes::of(&mut child);
            let mut driver = Driver::start(agent.dialect(&setup)).tapped(link.tap.clone(), &setup);
            if let Some(input) = launch.input {
                pipes.write_last(input.into_bytes());
            }
            if let Some(turn) = turn {
                driver.handle_command(Duration::ZERO, turn);
            }
            Session { child, pipes, driver, link, is_per_turn, began: Instant::now() }
                .run(&setup)
                .await
        })
    }
}

/// `None` if the session is closed first.
async fn next_turn(link: &mut Link) -> Option<Command> {
    loop {
        match link.commands.recv().await? {
            turn @ (Command::Prompt(_) | Command::Compact(_)) => return Some(turn),
            Command::Close(_) => return None,
            _ => {}
        }
    }
}

async fn answer_from_files(
    agent: &Arc<impl Agent>,
    setup: &SessionSetup,
) -> Result<Option<Vec<Report>>, Box<Failure>> {
    if setup.query.is_none() {
        return Ok(None);
    }
    let (agent, setup) = (Arc::clone(agent), setup.clone());
    let answer = tokio::task::spawn_blocking(move || agent.answer_from_files(&setup)).await;
    answer.map_err(|_| Failure::new(ErrorCategory::Crashed, "the provider panicked").into())
}

struct Session {
    child: Child,
    pipes: Pipes,
    driver: Driver,
    link: Link,
    is_per_turn: bool,
    began: Instant,
}

/// Why the conversation with the program is over.
enum End {
    Asked(Duration),
    Exited(Option<ExitStatus>),
    StdoutClosed,
    NotReading,
}

impl Session {
    async fn run(mut self, setup: &SessionSetup) -> Result<(), Box<Failure>> {
        let status = match self.converse().await {
            End::Asked(within) => {
                self.stop(within).await;
                return Ok(());
            }
            End::NotReading => {
                self.stop(UNASKED_STOP).await;
                return Err(Failure::new(
                    ErrorCategory::Stalled,
                    "the agent has stopped reading its input",
                )
                .into());
            }
            End::StdoutClosed => self.stop(UNASKED_STOP).await,
            End::Exited(status) => status,
        };
        // What the program wrote before it ended may hold the end of the turn.
        let deadline = Instant::now() + DRAIN;
        while self.pipes.is_readable()
            && let Ok(activity) = timeout_at(deadline, self.pipes.next()).await
        {
            self.absorb(activity).await;
        }
        let exit = Exit::new(status.and_then(|status| status.code()), self.pipes.stderr_tail());
        self.driver.handle_exit(self.began.elapsed(), &exit);
        self.forward().await;
        Err(start::explain_exit(setup, status, exit.stderr).into())
    }

    async fn converse(&mut self) -> End {
        // A dialect may answer a query as it starts.
        self.forward().await;
        loop {
            if !self.pipes.queue(self.driver.take_bytes()) {
                return End::NotReading;
            }
            let timer = self.driver.timer().and_then(|at| self.began.checked_add(at));
            tokio::select! {
                command = self.link.commands.recv() => match command {
                    Some(Command::Close(within)) => return End::Asked(within),
                    None => return End::Asked(UNASKED_STOP),
                    Some(command) => {
                        if self.is_per_turn && command == Command::Cancel {
                            self.child.terminate();
                        }
                        self.driver.handle_command(self.began.elapsed(), command);
                        self.forward().await;
                    }
                },
                activity = self.pipes.next() => match activity {
                    Activity::StdoutClosed => return End::StdoutClosed,
                    activity => self.absorb(activity).await,
                },
                status = self.child.wait() => return End::Exited(status.ok()),
                () = sleep_until(timer.unwrap_or(self.began)), if timer.is_some() => {
                    self.driver.handle_time(self.began.elapsed());
                    self.forward().await;
                }
            }
        }
    }

    async fn absorb(&mut self, activity: Activity) {
        if let Activity::Read(length) = activity {
            self.driver.handle_bytes(self.began.elapsed(), self.pipes.read(length));
            self.link.reports.send(self.driver.take_reports()).await.ok();
            // A flood must not keep the host, on the same thread, from logging it or hearing a cancel.
            tokio::task::yield_now().await;
        }
    }

    /// Sends no empty batch, which would count as a sign of life.
    async fn forward(&mut self) {
        let reports = self.driver.take_reports();
        if !reports.is_empty() {
            self.link.reports.send(reports).await.ok();
        }
    }

    /// Closes stdin, then sends TERM, then KILL. Agents end their commands on the first two, but not on the last.
    async fn stop(&mut self, within: Duration) -> Option<ExitStatus> {
        self.pipes.close_stdin();
        if let Some(status) = self.wait(within.mul_f32(0.4)).await {
            return Some(status);
        }
        self.child.terminate();
        if let Some(status) = self.wait(within.mul_f32(0.4)).await {
            return Some(status);
        }
        self.child.kill();
        self.wait(within.mul_f32(0.2)).await
    }

    /// Keeps reading, so that a full pipe cannot hold the exit up.
    async fn wait(&mut self, limit: Duration) -> Option<ExitStatus> {
        let deadline = Instant::now() + limit;
        loop {
            tokio::select! {
                status = self.child.wait() => return status.ok(),
                () = sleep_until(deadline) => return None,
                _ = self.pipes.next() => {}
            }
        }
    }
}
