//! The program's end of the wire, for a provider that is written in Rust.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, ProviderStatus};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::from_bridge::{Answer, Limits, Models, Notification, Refusal, Response};
use super::handshake::{self, Abilities, Handshake, Initialize};
use super::to_bridge::ToBridge;
use super::{Envelope, VERSION};
use crate::framing::{Frame, Framer};
use crate::rpc::{Id, METHOD_NOT_FOUND};
use crate::{
    Children, Command, Environment, Health, Link, MAX_FRAME_BYTES, Program, Provider, Query,
    Report, SessionSetup, SignIn, TurnEnd,
};

/// Less than the host leaves between closing stdin and TERM, when it is in a hurry.
const CLOSE_WITHIN: Duration = Duration::from_millis(500);
const MAX_UNREAD_COMMANDS: usize = 4096;
const READ_BYTES: usize = 64 << 10;
/// JSON-RPC leaves this code to the server.
const FAILED: i64 = -32000;

/// Makes this program a bridge to `provider`, until its stdin ends. Call it from `main`, outside any runtime.
///
/// The program's own arguments, if it has any, are the command of the provider's agent.
pub fn serve(provider: impl Provider) -> ExitCode {
    serve_one_of(|_| Some(Box::new(provider)))
}

/// As [`serve`], for a program with several providers. `pick` gets the `provider` of the row in the user's config.
pub fn serve_one_of(pick: impl FnOnce(Option<&str>) -> Option<Box<dyn Provider>>) -> ExitCode {
    let command = std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()).collect();
    let served =
        tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
            let served =
                runtime.block_on(converse(pick, command, tokio::io::stdin(), tokio::io::stdout()));
            // A read of stdin cannot be called off.
            runtime.shutdown_background();
            served
        });
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            writeln!(io::stderr(), "{error}").ok();
            ExitCode::FAILURE
        }
    }
}

pub(super) async fn converse(
    pick: impl FnOnce(Option<&str>) -> Option<Box<dyn Provider>>,
    command: Vec<String>,
    mut input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut server =
        Server { pick: Some(pick), command, provider: None, session: None, unwritten: Vec::new() };
    let (mut framer, mut bytes) = (Framer::new(MAX_FRAME_BYTES), vec![0; READ_BYTES]);
    loop {
        let mut ended = None;
        tokio::select! {
            read = input.read(&mut bytes) => match read? {
                0 => break,
                length => framer.feed(&bytes[..length], |frame| server.handle_frame(frame)),
            },
            reports = next_reports(&mut server.session) => match reports {
                Some(reports) => server.handle_reports(reports),
                None => ended = server.handle_end().await,
            },
        }
        output.write_all(&std::mem::take(&mut server.unwritten)).await?;
        output.flush().await?;
        if let Some(failure) = ended {
            return Err(io::Error::other(failure));
        }
    }
    if let Some(Session { commands, reports, task, .. }) = server.session {
        drop(reports);
        commands.try_send(Command::Close(CLOSE_WITHIN)).ok();
        tokio::time::timeout(2 * CLOSE_WITHIN, task).await.ok();
    }
    Ok(())
}

async fn next_reports(session: &mut Option<Session>) -> Option<Vec<Report>> {
    match session {
        Some(session) => session.reports.recv().await,
        None => std::future::pending().await,
    }
}

struct Server<Pick> {
    pick: Option<Pick>,
    command: Vec<String>,
    provider: Option<Box<dyn Provider>>,
    session: Option<Session>,
    unwritten: Vec<u8>,
}

struct Session {
    commands: mpsc::Sender<Command>,
    reports: mpsc::Receiver<Vec<Report>>,
    task: JoinHandle<Result<(), Box<Failure>>>,
    /// The request that it was started for, until that is answered.
    query: Option<Id>,
    is_in_turn: bool,
}

#[derive(Deserialize)]
struct Request {
    id: Id,
}

impl<Pick: FnOnce(Option<&str>) -> Option<Box<dyn Provider>>> Server<Pick> {
    fn handle_frame(&mut self, frame: Frame<'_>) {
        let Frame::Line(line) = frame else { return };
        let id = serde_json::from_str::<Request>(line).ok().map(|request| request.id);
        match (serde_json::from_str(line), id) {
            (Ok(ToBridge::Initialize(params)), Some(id)) => {
                let answer = self.initialize(params);
                self.respond(&id, answer);
            }
            (Ok(ToBridge::Open(setup)), None) => self.start(setup.into(), None),
            (Ok(ToBridge::Health(setup)), Some(id)) => match self.provider.as_deref() {
                Some(provider) if !provider.declaration().tells_health => {
                    self.respond(&id, Ok(Answer::Health(health_by_sign_in(provider))));
                }
                _ => self.start(setup.into(), Some((id, Query::Health))),
            },
            (Ok(ToBridge::Models(it)), Some(id)) => {
                self.start(it.into(), Some((id, Query::Models)))
            }
            (Ok(ToBridge::Limits(it)), Some(id)) => {
                self.start(it.into(), Some((id, Query::Limits)))
            }
            (Ok(ToBridge::Action(it)), Some(id)) => {
                self.start(it.into(), Some((id, Query::Action)))
            }
            (Ok(other), None) => other.into_command().into_iter().for_each(|it| self.tell(it)),
            (_, Some(id)) => self.refuse(&id),
            (Err(_), None) => {}
        }
    }

    fn initialize(&mut self, params: Initialize) -> Result<Answer, Box<Failure>> {
        let name = params.provider.as_deref();
        let Some(provider) = self.pick.take().and_then(|pick| pick(name)) else {
            let message = format!("the bridge has no provider {:?}", name.unwrap_or_default());
            let hint = "correct `provider` in its row".to_owned();
            return Err(Failure::new(ErrorCategory::Config, message).with_hint(hint).into());
        };
        let own = self.provider.insert(provider).declaration().capabilities;
        let abilities = Abilities::of(&handshake::common(&params.declared.over(&own), &own));
        Ok(Answer::Initialize(Handshake { version: VERSION, abilities }))
    }

    fn start(&mut self, mut setup: SessionSetup, query: Option<(Id, Query)>) {
        let (id, query) = query.unzip();
        let (Some(provider), None) = (&self.provider, &self.session) else {
            return id.iter().for_each(|id| self.refuse(id));
        };
        let declaration = provider.declaration();
        if query == Some(Query::Action) && declaration.actions.is_empty() {
            return id.iter().for_each(|id| self.refuse(id));
        }
        setup.command = match declaration.program {
            Program::Named(name) if self.command.is_empty() => vec![name],
            _ => self.command.clone(),
        };
        let setup = setup.with_env(Environment::current()).with_query(query);
        let ((commands, inbox), (outbox, reports)) =
            (mpsc::channel(MAX_UNREAD_COMMANDS), mpsc::channel(4));
        let task = tokio::spawn(provider.run(setup, Link::new(inbox, outbox, Children::default())));
        self.session = Some(Session { commands, reports, task, query: id, is_in_turn: false });
    }

    fn tell(&mut self, command: Command) {
        let Some(session) = &mut self.session else { return };
        session.is_in_turn |=
            matches!(command, Command::Prompt(_) | Command::Compact(_) | Command::Rejoin(_));
        if let Err(mpsc::error::TrySendError::Full(_)) = session.commands.try_send(command) {
            session.task.abort();
        }
    }

    fn handle_reports(&mut self, reports: Vec<Report>) {
        let Some(session) = &mut self.session else { return };
        if session.query.is_some() {
            if let Some(answer) = reports.into_iter().find_map(answer_in)
                && let Some(id) = session.query.take()
            {
                self.respond(&id, answer);
            }
            return;
        }
        for report in &reports {
            match report {
                Report::AgentTurn => session.is_in_turn = true,
                Report::TurnEnded(_) => session.is_in_turn = false,
                _ => {}
            }
        }
        let batch =
            reports.into_iter().filter_map(Notification::of).map(|it| Envelope::new(None, it));
        match batch.collect::<Vec<_>>().as_slice() {
            [only] => self.write(only),
            // Even an empty one shows that the agent is alive.
            batch => self.write(&batch),
        }
    }

    /// Gives the failure that the program should exit with.
    async fn handle_end(&mut self) -> Option<Box<Failure>> {
        let Session { task, query, is_in_turn, .. } = self.session.take()?;
        let failure = match task.await {
            Ok(Err(failure)) => failure,
            Ok(Ok(())) if query.is_none() && !is_in_turn => return None,
            _ => Failure::new(ErrorCategory::Crashed, "the provider's session ended").into(),
        };
        if let Some(id) = query {
            self.respond(&id, Err(failure.clone()));
        } else if let Some(end) = Notification::of(TurnEnd::Failed(failure.clone()).into())
            && is_in_turn
        {
            self.write(&Envelope::new(None, end));
        }
        Some(failure)
    }

    fn respond(&mut self, id: &Id, answer: Result<Answer, Box<Failure>>) {
        let response = match answer {
            Ok(result) => Response::Result { result },
            Err(failure) => {
                let message = failure.message.clone();
                Response::Error {
                    error: Refusal { code: FAILED, message, data: Some(failure.into()) },
                }
            }
        };
        self.write(&Envelope::new(Some(id), response));
    }

    fn refuse(&mut self, id: &Id) {
        let message = "the bridge does not take this request".to_owned();
        let error = Refusal { code: METHOD_NOT_FOUND, message, data: None };
        self.write(&Envelope::new(Some(id), Response::Error { error }));
    }

    fn write(&mut self, message: &impl Serialize) {
        if let Ok(line) = serde_json::to_vec(message) {
            self.unwritten.extend(line.into_iter().chain([b'\n']));
        }
    }
}

fn answer_in(report: Report) -> Option<Result<Answer, Box<Failure>>> {
    Some(Ok(match report {
        Report::Health(health) => Answer::Health(health),
        Report::Models(models) => Answer::Models(Models { models }),
        Report::Limits(windows) => Answer::Limits(Limits { windows }),
        Report::ActionDone(result) => Answer::Action(result),
        Report::QueryFailed(failure) => return Some(Err(failure)),
        _ => return None,
    }))
}

fn health_by_sign_in(provider: &dyn Provider) -> Health {
    let status = match provider.sign_in(&Environment::current()) {
        SignIn::SignedIn => return Health::new(ProviderStatus::Ready),
        SignIn::SignedOut => ProviderStatus::SignedOut,
        SignIn::Expired => ProviderStatus::Expired,
        SignIn::Unknown => ProviderStatus::Unknown,
    };
    Health::new(status).with_hint(provider.declaration().sign_in_hint)
}
