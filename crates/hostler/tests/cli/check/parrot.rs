//! A dialect for `cat`, which sends each prompt back, with faults of the kind that only a replay shows.

use std::sync::atomic::{AtomicU64, Ordering};

use hostler::protocol::{Capabilities, Failure, Mode};
use hostler::provider::{
    Agent, Command, Declaration, Dialect, Launch, NotUnderstood, Output, Program, SessionInfo,
    SessionSetup, TurnEnd,
};
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parrot {
    Sound,
    /// It takes any object for the answer.
    Credulous,
    /// It panics at a line that is not JSON.
    Brittle,
    /// It counts sessions in a global.
    Stateful,
}

impl Agent for Parrot {
    fn declaration(&self) -> Declaration {
        let can = Capabilities::default().with_modes([Mode::Supervised]);
        Declaration::new("Parrot", can, Program::Named("cat".into()))
    }

    fn launch(&self, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
        Ok(Launch::new(Vec::new(), setup.env.clone()))
    }

    fn dialect(&self, _: &SessionSetup) -> Box<dyn Dialect> {
        Box::new(*self)
    }
}

impl Dialect for Parrot {
    fn start(&mut self, out: &mut Output) {
        static SESSIONS: AtomicU64 = AtomicU64::new(1);
        let id = if *self == Self::Stateful { SESSIONS.fetch_add(1, Ordering::Relaxed) } else { 0 };
        out.report(SessionInfo::new(id.to_string()));
    }

    fn handle_command(&mut self, _: Command, out: &mut Output) {
        out.send(&json!({"type": "answer"}));
    }

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        let parsed = serde_json::from_str::<Value>(frame);
        assert!(parsed.is_ok() || *self != Self::Brittle);
        if parsed?["type"] != "answer" && *self != Self::Credulous {
            return Err(NotUnderstood);
        }
        out.report(TurnEnd::Completed);
        Ok(())
    }
}
