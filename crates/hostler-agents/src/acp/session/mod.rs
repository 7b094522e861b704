//! The dialect itself: routes commands and frames.

mod news;
mod turns;

use std::sync::Arc;

use hostler_provider::rpc::Message;
use hostler_provider::{
    Command, Dialect, Exit, NotUnderstood, Output, Prompt, Reply, Resume, SessionSetup, TurnEnd,
};
use serde::{Deserialize, Serialize};

use super::asks::{Asks, Sequel};
use super::handshake::{Handshake, Setback};
use super::messages::Messages;
use super::preamble::{Denial, Preamble};
use super::row::Row;
use super::tools::Tools;
use super::turn::{Stage, Turn};
use super::usage::Meter;
use super::wire::{self, ChunkFrame};
use super::{Call, Peer};
use crate::row::Name;

/// What a later process needs, kept in [`Resume::state`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Saved {
    total_usd: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    denials: Vec<Denial>,
    /// The checksum of those that the session holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    endpoint: Option<String>,
}

pub(super) struct Session {
    row: Arc<Row>,
    peer: Peer,
    handshake: Handshake,
    turn: Option<Turn>,
    /// Until a prompt is sent, updates can only be a replay of the past, which has no mark of its own.
    prompted: bool,
    /// The agent has refused the row's `steer` method.
    refuses_steers: bool,
    /// Only a new process can take another turn.
    is_stuck: bool,
    /// The names of its slash commands.
    commands: Vec<String>,
    preamble: Preamble,
    messages: Messages,
    tools: Tools,
    asks: Asks,
    meter: Meter,
    /// As last reported.
    handle: Option<Resume>,
}

impl Dialect for Session {
    fn start(&mut self, out: &mut Output) {
        self.advance(out);
    }

    fn handle_command(&mut self, command: Command, out: &mut Output) {
        match command {
            Command::Prompt(prompt) => self.begin(prompt, false, out),
            Command::Compact(id) => {
                let command = self.row.compact.clone().unwrap_or_default();
                self.begin(Prompt::new(id, command), true, out);
            }
            Command::Steer(steer) => {
                self.turn.iter_mut().for_each(|turn| turn.steers.push_back(steer.clone()));
                self.pass_steers(out);
            }
            Command::Reply(key, reply) => self.reply(&key, &reply, out),
            Command::Cancel => match self.stage() {
                Some(Stage::Waiting(_) | Stage::Draining { .. }) => {
                    self.end(TurnEnd::Cancelled, out)
                }
                Some(Stage::Running) => self.send_cancel(out),
                Some(Stage::Cancelling(_)) | None => {}
            },
            _ => {}
        }
    }

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        if let Ok(ChunkFrame { id: None, params, .. }) = serde_json::from_str(frame) {
            return self.handle_chunk(&params, out);
        }
        match self.peer.receive(frame)? {
            Message::Request(id, method, params) => {
                return self.handle_request(id, &method, params, out);
            }
            Message::Notification(method, params) => match &*method {
                "session/update" => self.handle_update(params, out)?,
                "$/cancel_request" => {
                    self.asks.withdraw(&params.parse::<wire::CancelRequest>()?.request_id, out);
                }
                method => self.handle_extension(method, params, frame, out)?,
            },
            Message::Response(Call::Prompt, response) => self.handle_response(response, out),
            Message::Response(Call::Steer(steer), response) => {
                self.handle_steered(steer, response.is_ok(), out);
            }
            Message::Response(Call::Handshake(step), response) => {
                match self.handshake.handle_response(step, response) {
                    Ok(()) => self.advance(out),
                    Err(setback) => self.give_up(setback, out),
                }
            }
        }
        Ok(())
    }

    fn handle_timer(&mut self, out: &mut Output) {
        match self.stage() {
            Some(Stage::Cancelling(_)) => self.send_cancel(out),
            Some(Stage::Draining { end, .. }) => self.go_on_or_end(end.clone(), out),
            _ => {}
        }
    }

    fn handle_exit(&mut self, _exit: &Exit, out: &mut Output) {
        match self.stage() {
            Some(Stage::Draining { end, .. }) => self.end(end.clone(), out),
            Some(Stage::Cancelling(_)) => self.end_cancelled(out),
            // Or a session that kills its agent would fail every later turn.
            _ if self.handshake.is_resuming() => {
                self.give_up(Setback::Lost("the agent exited while loading it".to_owned()), out);
            }
            _ => {}
        }
    }
}

impl Session {
    pub(super) fn new(row: &Arc<Row>, setup: &SessionSetup) -> Self {
        let state = setup.resume.as_ref().and_then(|resume| resume.state.as_ref());
        let saved = state.and_then(|state| Saved::deserialize(state).ok()).unwrap_or_default();
        let instructions =
            setup.instructions.clone().filter(|_| !row.base.takes(Name::Instructions));
        Self {
            row: Arc::clone(row),
            peer: Peer::default(),
            handshake: Handshake::new(row, setup, saved.endpoint.as_deref()),
            turn: None,
            prompted: false,
            refuses_steers: false,
            is_stuck: false,
            commands: Vec::new(),
            preamble: Preamble::new(instructions, saved.instructions, saved.denials),
            messages: Messages::default(),
            tools: Tools::new(row, setup),
            asks: Asks::default(),
            meter: Meter::new(row.usage, setup.resume.is_none(), saved.total_usd),
            handle: None,
        }
    }

    fn stage(&self) -> Option<&Stage> {
        self.turn.as_ref().map(|turn| &turn.stage)
    }

    fn is_running(&self) -> bool {
        matches!(self.stage(), Some(Stage::Running))
    }

    fn reply(&mut self, key: &str, reply: &Reply, out: &mut Output) {
        let (allowed, sequel) = self.asks.reply(key, reply, out);
        if let Some(item) = allowed {
            self.tools.allow(&item);
            self.pass_steers(out);
        }
        let Some(turn) = &mut self.turn else { return };
        match sequel {
            Some(Sequel::Denied(denial)) => {
                (turn.had_denial, turn.stopped_at_denial) = (true, true);
                self.preamble.add(denial);
            }
            Some(Sequel::Remark(text)) => turn.steers.push_back(Prompt::new("", text)),
            Some(Sequel::Stop) => self.stop(TurnEnd::Completed, out),
            None => {}
        }
    }
}
