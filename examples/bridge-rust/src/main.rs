//! A dialect that becomes a bridge in one call. Its agent is `cat`, which answers each JSON line with the same line.

use std::process::ExitCode;

use hostler_protocol::{Capabilities, Failure, Gate, ItemKind, Mode, TextField};
use hostler_provider::{
    Agent, Command, Declaration, Dialect, Engine, Launch, NotUnderstood, Output, Program, Prompt,
    SessionInfo, SessionSetup, TurnEnd, bridge,
};

fn main() -> ExitCode {
    bridge::serve(Engine::new(Parrot))
}

struct Parrot;

impl Agent for Parrot {
    fn declaration(&self) -> Declaration {
        let can = Capabilities::default().with_modes([Mode::Supervised, Mode::Full]).with_gates([
            Gate::Reads,
            Gate::Edits,
            Gate::Commands,
            Gate::Tools,
        ]);
        Declaration::new("Parrot", can, Program::Named("cat".to_owned()))
    }

    fn launch(&self, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
        Ok(Launch::new(Vec::new(), setup.env.clone()))
    }

    fn dialect(&self, _setup: &SessionSetup) -> Box<dyn Dialect> {
        Box::new(Conversation::default())
    }
}

#[derive(Default)]
struct Conversation {
    is_open: bool,
    /// The id of the prompt whose turn is running.
    awaited: Option<String>,
}

impl Dialect for Conversation {
    fn start(&mut self, _out: &mut Output) {}

    fn handle_command(&mut self, command: Command, out: &mut Output) {
        match command {
            Command::Prompt(prompt) => {
                if !std::mem::replace(&mut self.is_open, true) {
                    // `cat` has no sessions, so the first prompt's id stands for one.
                    out.report(SessionInfo::new(&prompt.id));
                }
                out.send(&prompt);
                self.awaited = Some(prompt.id);
            }
            Command::Cancel if self.awaited.take().is_some() => out.report(TurnEnd::Cancelled),
            _ => {}
        }
    }

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        let answer: Prompt = serde_json::from_str(frame)?;
        // The answer to a cancelled prompt must not pass for the next one's.
        if self.awaited.take_if(|id| *id == answer.id).is_some() {
            out.text("answer", ItemKind::Message, TextField::Text, &answer.text);
            out.report(TurnEnd::Completed);
        }
        Ok(())
    }
}
