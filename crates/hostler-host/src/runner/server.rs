//! The runner's socket. Each connection has a task, so that no client can hold the runner up.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, TurnId};
use serde_json::value::RawValue;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{Responder, or_never};
use crate::error::mistake;
use crate::process::Family;
use crate::store::{Receipt, ThreadFiles};
use crate::wire::{self, Envelope, Order, Response};

const MAX_CONNECTIONS: usize = 512;
const READ_LIMIT: Duration = Duration::from_secs(30);
const FINISH_LIMIT: Duration = Duration::from_secs(1);
/// Cleaners of temporary folders delete sockets, which would put a runner out of reach.
const SOCKET_CHECK_INTERVAL: Duration = Duration::from_secs(3);

pub(super) enum Message {
    Order(Box<Incoming>),
    /// The client of this turn has gone, and it was not detached.
    ClientLeft(TurnId),
}

pub(super) struct Incoming {
    pub(super) order: Order,
    pub(super) caller: Caller,
}

pub(super) struct Caller {
    pub(super) command_id: String,
    /// It is the thread's own agent, or something that the agent started.
    pub(super) is_descendant: bool,
    pub(super) pid: Option<u32>,
    /// Dropping this closes the connection, and the client sends its command to the next runner.
    pub(super) responder: Responder,
}

pub(super) struct Server {
    listener: Option<UnixListener>,
    files: ThreadFiles,
    path: PathBuf,
    next_check: Instant,
    connections: JoinSet<()>,
    inbox: mpsc::Receiver<Message>,
    growth: watch::Sender<()>,
    template: Connection,
}

#[derive(Clone)]
struct Connection {
    inbox: mpsc::Sender<Message>,
    growth: watch::Receiver<()>,
    family: Family,
}

impl Server {
    /// The caller holds the thread's lock, so any socket that is there is a dead runner's.
    pub(super) fn bind(files: &ThreadFiles, family: Family) -> io::Result<Self> {
        let path = files.home.socket(&files.id)?;
        std::fs::remove_file(&path).ok();
        let listener = Some(UnixListener::bind(&path)?);
        let ((sender, inbox), (growth, watcher)) =
            (mpsc::channel(MAX_CONNECTIONS), watch::channel(()));
        let template = Connection { inbox: sender, growth: watcher, family };
        let (files, next_check) = (files.clone(), Instant::now() + SOCKET_CHECK_INTERVAL);
        Ok(Self {
            listener,
            files,
            path,
            next_check,
            connections: JoinSet::new(),
            inbox,
            growth,
            template,
        })
    }

    /// Cancel safe.
    pub(super) async fn next(&mut self) -> Message {
        loop {
            tokio::select! {
                Some(message) = self.inbox.recv() => return message,
                Some(_) = self.connections.join_next() => {}
                () = sleep_until(self.next_check) => self.restore_socket(),
                accepted = or_never(self.listener.as_ref().map(UnixListener::accept)) => match accepted {
                    Ok((stream, _)) if self.connections.len() < MAX_CONNECTIONS => {
                        self.connections.spawn(self.template.clone().serve(stream));
                    }
                    Ok((stream, _)) => drop(tokio::spawn(timeout(FINISH_LIMIT, turn_away(stream)))),
                    // Out of descriptors, which only time can mend.
                    Err(_) => sleep(Duration::from_millis(50)).await,
                },
            }
        }
    }

    fn restore_socket(&mut self) {
        self.next_check = Instant::now() + SOCKET_CHECK_INTERVAL;
        if !self.path.exists()
            && let Ok(listener) =
                self.files.home.socket(&self.files.id).and_then(UnixListener::bind)
        {
            self.listener = Some(listener);
        }
    }

    pub(super) fn wake_followers(&self) {
        self.growth.send_replace(());
    }

    /// Commands that were not yet taken go to the next runner. Followers stay.
    pub(super) fn stop_listening(&mut self) {
        std::fs::remove_file(&self.path).ok();
        self.listener = None;
        self.inbox.close();
        while self.inbox.try_recv().is_ok() {}
    }

    /// Lets the last responses out.
    pub(super) async fn finish(self) {
        let Self { connections, growth, .. } = self;
        drop(growth);
        timeout(FINISH_LIMIT, connections.join_all()).await.ok();
    }
}

impl Connection {
    async fn serve(mut self, mut stream: UnixStream) {
        let Ok(Ok(line)) = timeout(READ_LIMIT, wire::read_line(&mut stream)).await else { return };
        let Ok(Envelope { version, id, command }) =
            serde_json::from_slice::<Envelope<&RawValue>>(&line)
        else {
            return;
        };
        let Some(command) = command else { return self.follow(stream).await };
        let Some(order) =
            serde_json::from_str(command.get()).ok().filter(|_| version == wire::VERSION)
        else {
            let hint =
                "use that hostler, or wait until the thread has been idle for `idle_timeout`";
            let refusal =
                mistake("other_version", "another version of hostler is running this thread", hint);
            return drop(wire::write_line(&mut stream, &Response::Err(refusal)).await);
        };
        drop(line);
        let is_leased = matches!(&order, Order::Prompt(submission) if !submission.options.detach);
        let is_tool_call = matches!(&order, Order::CallTool(_));
        let pid = stream.peer_cred().ok().and_then(|peer| peer.pid()).map(i32::cast_unsigned);
        let is_descendant = pid.is_some_and(|pid| self.family.includes(pid));
        let (responder, response) = oneshot::channel();
        let caller = Caller { command_id: id, is_descendant, pid, responder };
        self.inbox.send(Message::Order(Incoming { order, caller }.into())).await.ok();
        let response = tokio::select! {
            response = response => response,
            // So that an answer is kept for the agent's next call.
            _ = stream.read_u8(), if is_tool_call => return,
        };
        let Ok(response) = response else { return };
        wire::write_line(&mut stream, &response).await.ok();
        if let (true, Ok(Some(Receipt::Accepted { turn, .. }))) = (is_leased, response) {
            tokio::select! {
                _ = stream.read_u8() => drop(self.inbox.send(Message::ClientLeft(turn)).await),
                () = self.inbox.closed() => {}
            }
        }
    }

    /// Growth that comes while a slow follower is being told of the last is told as one.
    async fn follow(&mut self, mut stream: UnixStream) {
        while stream.write_u8(b'\n').await.is_ok() {
            tokio::select! {
                grown = self.growth.changed() => if grown.is_err() { return },
                _ = stream.read_u8() => return,
            }
        }
    }
}

async fn turn_away(mut stream: UnixStream) {
    let message = format!("the thread has {MAX_CONNECTIONS} clients already");
    let refusal =
        Failure::new(ErrorCategory::Overloaded, message).with_code("too_many_clients".to_owned());
    wire::read_line(&mut stream).await.ok();
    wire::write_line(&mut stream, &Response::Err(refusal.into())).await.ok();
}
