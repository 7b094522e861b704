//! The host's end of the wire.

use hostler_protocol::{Capabilities, Control, ErrorCategory, Failure, Notice, NoticeCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::from_bridge::{Fault, Limits, METHODS, Models, Notification};
use super::handshake::{self, Abilities, Handshake, Initialize};
use super::to_bridge::{Setup, ToBridge};
use super::{Envelope, VERSION};
use crate::rpc::{self, Message, Payload, Peer};
use crate::{Command, Dialect, NotUnderstood, Output, Query, Reply, Report, SessionSetup, TurnEnd};

const INITIALIZE: &str = "initialize";

/// The dialect of a bridge. `provider` tells a program with several which one is meant.
pub fn dialect(
    provider: Option<String>,
    declared: Capabilities,
    setup: &SessionSetup,
) -> Box<dyn Dialect> {
    let (setup, peer, stage) = (setup.clone(), Peer::default(), Stage::Greeting(Vec::new()));
    Box::new(Host { provider, declared, setup, peer, stage })
}

struct Host {
    provider: Option<String>,
    declared: Capabilities,
    setup: SessionSetup,
    /// Each open request is known by its method.
    peer: Peer<&'static str>,
    stage: Stage,
}

enum Stage {
    /// With the commands that wait for the handshake.
    Greeting(Vec<Command>),
    /// With what the handshake claimed.
    Open(Capabilities),
    /// The host has been told why it cannot go on.
    Over,
}

#[derive(Deserialize)]
struct Keyed {
    key: String,
}

impl Dialect for Host {
    fn start(&mut self, out: &mut Output) {
        let (provider, declared) = (self.provider.take(), Abilities::of(&self.declared));
        let params = Initialize { version: VERSION, provider, declared };
        self.peer.call(INITIALIZE, INITIALIZE, params, out);
    }

    fn handle_command(&mut self, command: Command, out: &mut Output) {
        let can = match &mut self.stage {
            // A turn that is rejoined is at work elsewhere, so its cancel must get there.
            Stage::Greeting(held)
                if command == Command::Cancel
                    && matches!(held.first(), Some(Command::Prompt(_) | Command::Compact(_))) =>
            {
                held.clear();
                return out.report(TurnEnd::Cancelled);
            }
            Stage::Greeting(held) => return held.push(command),
            Stage::Open(can) => can,
            Stage::Over => return,
        };
        let lacking = match &command {
            Command::Steer(_) if !can.has(&Control::Steer) => return,
            Command::Steer(it) if !it.images.is_empty() && !can.has(&Control::Images) => return,
            Command::Prompt(it) if !it.images.is_empty() => Some(Control::Images),
            Command::Compact(_) => Some(Control::Compact),
            _ => None,
        };
        if let Some(control) = lacking.filter(|control| !can.has(control)) {
            out.report(TurnEnd::Failed(handshake::taken_back(&format!("the control `{control}`"))));
        } else if let Some(message) = ToBridge::of(command) {
            out.send(&Envelope::new(None, message));
        }
    }

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        if !frame.starts_with('[') {
            return self.handle_message(frame, out);
        }
        for message in serde_json::from_str::<Vec<&RawValue>>(frame)? {
            if self.handle_message(message.get(), out).is_err() {
                out.report(Report::Unhandled(message.get().to_owned()));
            }
        }
        Ok(())
    }
}

impl Host {
    fn handle_message(&mut self, text: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        match self.peer.receive(text)? {
            Message::Request(id, method, _) => {
                rpc::refuse_method(&id, &method, out);
                return Err(NotUnderstood);
            }
            Message::Response(INITIALIZE, result) => {
                if let Err(failure) = self.handle_handshake(result, out) {
                    self.stage = Stage::Over;
                    out.report(match self.setup.query {
                        Some(_) => Report::QueryFailed(failure),
                        None => TurnEnd::Failed(failure).into(),
                    });
                }
            }
            Message::Response(method, result) => {
                let answer = match self.setup.query {
                    Some(Query::Health) => read(method, result).map(Report::Health),
                    Some(Query::Models) => {
                        read(method, result).map(|Models { models }| Report::Models(models))
                    }
                    Some(Query::Limits) => {
                        read(method, result).map(|Limits { windows }| Report::Limits(windows))
                    }
                    _ => read(method, result).map(Report::ActionDone),
                };
                out.report(answer.unwrap_or_else(Report::QueryFailed));
            }
            Message::Notification(method, params) => {
                let Stage::Open(can) = &self.stage else { return Err(NotUnderstood) };
                match serde_json::from_str::<Notification>(text).map(Report::from) {
                    Ok(Report::Opened(info)) => {
                        out.report(
                            info.with_capabilities((*can != self.declared).then(|| can.clone())),
                        );
                    }
                    Ok(Report::Holds(_)) if !can.resume => {}
                    Ok(Report::Underway(_)) if !can.rejoin => {}
                    Ok(report) => out.report(report),
                    Err(_) if !METHODS.contains(&&*method) => return Err(NotUnderstood),
                    Err(error) => handle_unreadable(text, &method, params, &error, out),
                }
            }
        }
        Ok(())
    }

    fn handle_handshake(
        &mut self,
        result: Result<Payload<'_>, rpc::Error>,
        out: &mut Output,
    ) -> Result<(), Box<Failure>> {
        let claimed = read::<Handshake>(INITIALIZE, result)?.accept(&self.declared)?;
        let can = handshake::common(&self.declared, &claimed);
        let params = Box::<Setup>::from(&self.setup);
        if let Some(query) = self.setup.query {
            let method = method_of(query, &can)?;
            self.peer.call(method, method, params, out);
            self.stage = Stage::Open(claimed);
            return Ok(());
        }
        self.tell_differences(&claimed, out);
        handshake::check_setup(&self.setup, &self.declared, &can)?;
        let drops = |control| self.declared.has(&control) && !can.has(&control);
        let cannot_copy = self.setup.fork && (drops(Control::Fork) || drops(Control::Rewind));
        if self.setup.resume.is_some() && (!can.resume || cannot_copy) {
            self.stage = Stage::Over;
            out.report(Report::Lost("the bridge took that back in its handshake".to_owned()));
            return Ok(());
        }
        out.send(&Envelope::new(None, ToBridge::Open(params)));
        if let Stage::Greeting(held) = std::mem::replace(&mut self.stage, Stage::Open(claimed)) {
            held.into_iter().for_each(|command| self.handle_command(command, out));
        }
        Ok(())
    }

    fn tell_differences(&self, claimed: &Capabilities, out: &mut Output) {
        let added = handshake::beyond(claimed, &self.declared).join(", ");
        if !added.is_empty() {
            let message =
                format!("ignored {added} in the bridge's handshake: it can add nothing to its row");
            out.report(Notice::new(NoticeCode::Unsupported, message));
        }
        for gate in self.declared.gates.iter().filter(|gate| !claimed.gates.contains(gate)) {
            let message = format!("the bridge might not ask about all {gate} in this session");
            out.report(Notice::new(NoticeCode::Unenforced, message));
        }
    }
}

fn method_of(query: Query, can: &Capabilities) -> Result<&'static str, Box<Failure>> {
    match query {
        Query::Health => Ok("health"),
        Query::Action => Ok("action"),
        Query::Models if can.has(&Control::Models) => Ok("models"),
        Query::Limits if can.has(&Control::Limits) => Ok("limits"),
        _ => Err(Failure::new(ErrorCategory::Config, "the bridge cannot answer that").into()),
    }
}

/// The bridge's author is told why, and neither side is left waiting.
fn handle_unreadable(
    text: &str,
    method: &str,
    params: Payload<'_>,
    error: &serde_json::Error,
    out: &mut Output,
) {
    let message = format!("could not read the bridge's `{method}`: {error}");
    out.report(Report::Unhandled(text.to_owned()));
    if method == "turn_ended" {
        return out.report(TurnEnd::from(Failure::new(ErrorCategory::Protocol, message)));
    }
    if let ("ask", Ok(Keyed { key })) = (method, params.parse()) {
        let decision = Reply::Unanswered(message.clone()).into();
        out.send(&Envelope::new(None, ToBridge::Reply { key, decision }));
    }
    out.report(Notice::new(NoticeCode::Unsupported, message));
}

fn read<T: DeserializeOwned>(
    method: &str,
    result: Result<Payload<'_>, rpc::Error>,
) -> Result<T, Box<Failure>> {
    let broken = |message| Box::new(Failure::new(ErrorCategory::Protocol, message));
    match result {
        Ok(payload) => serde_json::from_value(payload.parse::<Value>().unwrap_or_default())
            .map_err(|error| {
                broken(format!("could not read the bridge's answer to `{method}`: {error}"))
            }),
        Err(rpc::Error { message, data, .. }) => {
            let fault = data.and_then(|data| serde_json::from_value::<Box<Fault>>(data).ok());
            Err(fault.map_or_else(
                || broken(format!("the bridge refused `{method}`: {message}")),
                Into::into,
            ))
        }
    }
}
