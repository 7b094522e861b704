//! The Agent Client Protocol, version 1, for any program that speaks it.

mod failure;
mod handshake;
mod messages;
mod permissions;
mod preamble;
mod raw;
mod session;
mod tools;
mod turn;
mod usage;
mod wire;

use hostler_protocol::{Capabilities, Failure, Mode};
use hostler_provider::{Agent, Declaration, Dialect, Launch, Program, SessionSetup};

/// Any agent that speaks ACP v1 on stdio. The config gives its `command`, and says what it can gate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Acp;

impl Agent for Acp {
    fn declaration(&self) -> Declaration {
        Declaration::new("ACP agent", capabilities(), Program::Configured)
    }

    fn launch(&self, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
        Ok(Launch::new(Vec::new(), setup.env.clone()))
    }

    fn dialect(&self, setup: &SessionSetup) -> Box<dyn Dialect> {
        Box::new(session::Session::new(setup))
    }
}

/// The host enforces the modes by answering requests. An agent's own modes mean what it likes, so none is set.
fn capabilities() -> Capabilities {
    let modes = [Mode::ReadOnly, Mode::Supervised, Mode::AcceptEdits, Mode::Full];
    Capabilities::default().with_modes(modes).with_resume(true)
}

/// What a request to the agent was for.
#[derive(Clone, Copy, Debug)]
enum Call {
    Handshake(handshake::Step),
    Prompt,
}

type Peer = hostler_provider::rpc::Peer<Call>;
