//! One prompt: its directives, performed in order.

use std::io;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::directive::{self, Directive};
use super::peer::{Peer, RpcError, code};
use super::session::{Cancel, Session, Text, Update};
use super::{crash, processes, tool, write_stderr};
use crate::script::Deltas;

/// Deltas in one write when there is no pause between them.
const BATCH: usize = 256;
const HANG: Duration = Duration::from_secs(300);

pub(super) struct Turn<'a> {
    pub(super) peer: &'a Peer,
    pub(super) session: &'a Session,
    pub(super) cancel: Cancel,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text { text: String },
}

impl Turn<'_> {
    pub(super) fn run(self, request: &Value, prompt: &[Value]) {
        let script = self.read_prompt(prompt);
        let exits = script.iter().flatten().any(|directive| matches!(directive, Directive::Exit));
        let usage = script.iter().flatten().find_map(|directive| match directive {
            Directive::Usage(input) => {
                Some(json!({"inputTokens": input, "outputTokens": 0, "totalTokens": input}))
            }
            _ => None,
        });
        let outcome = script.and_then(|script| {
            let mut wanted = script.into_iter().take_while(|_| !self.cancel.is_set());
            wanted.try_for_each(|directive| self.perform(directive))
        });
        let reason = if self.cancel.is_set() { "cancelled" } else { "end_turn" };
        // First, because the client may send its next prompt as soon as it has the response.
        self.session.end_turn();
        // If the client is gone, the end of stdin follows.
        let mut response = json!({"stopReason": reason});
        usage.into_iter().for_each(|usage| response["usage"] = usage);
        let _ = self.peer.respond(request, outcome.map(|()| response));
        if exits {
            std::process::exit(0);
        }
    }

    /// Only the last text block is the script: earlier ones may quote old prompts in a handoff.
    fn read_prompt(&self, prompt: &[Value]) -> Result<Vec<Directive>, RpcError> {
        for content in prompt {
            self.session.store(&self.session.encode(Update::UserMessageChunk { content })?)?;
        }
        let last = prompt.iter().rev().find_map(|block| Block::deserialize(block).ok());
        let text = last.map(|Block::Text { text }| text).unwrap_or_default();
        directive::parse(&text).map_err(|error| RpcError::new(code::BAD_PARAMS, error))
    }

    fn perform(&self, directive: Directive) -> Result<(), RpcError> {
        match directive {
            Directive::Say(deltas) => self.stream(&deltas)?,
            Directive::Think(text) => {
                self.send(Update::AgentThoughtChunk { content: Text { text: &text } })?;
            }
            Directive::Recall => self.say(&self.session.recall()?)?,
            Directive::Env(name) => {
                self.say(&std::env::var_os(name).unwrap_or("unset".into()).to_string_lossy())?;
            }
            Directive::Pid => self.say(&std::process::id().to_string())?,
            Directive::Sleep(pause) => _ = self.cancel.within(pause),
            Directive::Ask(command) => tool::ask(self, &command)?,
            Directive::Shell(command) => tool::shell(self, &command)?,
            Directive::Read(path) => tool::read(self, &path)?,
            Directive::Write { path, text } => tool::write(self, &path, &text)?,
            Directive::Tool(pause) => tool::wait(self, pause)?,
            Directive::Big(bytes) => tool::big(self, bytes)?,
            Directive::Snapshots(count) => tool::snapshots(self, count)?,
            Directive::Raw(line) => self.peer.write(format!("{line}\n").as_bytes())?,
            Directive::Request(method) => {
                let answer = self.peer.request(&method, &json!({"sessionId": self.session.id}))?;
                self.say(&answer.map_or_else(|error| error.code.to_string(), |_| "result".into()))?;
            }
            Directive::Stderr(bytes) => write_stderr(bytes)?,
            Directive::Error(error) => return Err(error),
            Directive::Crash => {
                self.say("about to crash")?;
                crash("scripted crash");
            }
            Directive::Hang => hang(),
            Directive::Child => {
                self.say(&format!("child {}\n", processes::start_child()?))?;
                hang();
            }
            Directive::Orphan => self.say(&format!("orphan {}\n", processes::start_orphan()?))?,
            // These take effect with the response.
            Directive::Exit | Directive::Usage(_) => {}
        }
        Ok(())
    }

    fn stream(&self, deltas: &Deltas) -> io::Result<()> {
        let batch = if deltas.can_batch() { BATCH } else { 1 };
        for first in (0..deltas.len()).step_by(batch) {
            if first > 0 && self.cancel.within(deltas.pause) {
                break;
            }
            let mut lines = Vec::new();
            for index in first..deltas.len().min(first + batch) {
                let content = Text { text: &deltas.text(index) };
                lines.append(&mut self.session.encode(Update::AgentMessageChunk { content })?);
            }
            self.send_lines(&lines)?;
        }
        Ok(())
    }

    pub(super) fn say(&self, text: &str) -> io::Result<()> {
        self.send(Update::AgentMessageChunk { content: Text { text } })
    }

    pub(super) fn send(&self, update: Update) -> io::Result<()> {
        self.send_lines(&self.session.encode(update)?)
    }

    fn send_lines(&self, lines: &[u8]) -> io::Result<()> {
        self.session.store(lines)?;
        self.peer.write(lines)
    }
}

fn hang() -> ! {
    std::thread::sleep(HANG);
    crash("nothing ended the scripted hang")
}
