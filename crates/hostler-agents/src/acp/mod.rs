//! The Agent Client Protocol, version 1, for any program that speaks it. What is particular to an agent is in its row.

mod asks;
mod failure;
mod handshake;
mod import;
mod mapped;
mod mcp;
mod messages;
mod preamble;
mod raw;
mod requests;
mod row;
mod session;
mod settings;
mod stamp;
mod tool;
mod tools;
mod turn;
mod usage;
mod wire;

use std::sync::Arc;

use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::{
    Agent, BadRow, Declaration, Dialect, Environment, Launch, Prompt, Query, SessionSetup, SignIn,
};
use serde_json::Value;

use self::row::Row;
use crate::row::{launch, merge};

/// build.rs makes these from `rows/`.
const BUILT_IN: [(&str, &str); 6] = [
    ("gemini", include_str!(concat!(env!("OUT_DIR"), "/gemini.json"))),
    ("copilot", include_str!(concat!(env!("OUT_DIR"), "/copilot.json"))),
    ("opencode", include_str!(concat!(env!("OUT_DIR"), "/opencode.json"))),
    ("hermes", include_str!(concat!(env!("OUT_DIR"), "/hermes.json"))),
    ("grok", include_str!(concat!(env!("OUT_DIR"), "/grok.json"))),
    ("cursor", include_str!(concat!(env!("OUT_DIR"), "/cursor.json"))),
];

/// An agent that speaks ACP v1 on stdio. The default one has an empty row, so the config must give its `command`.
#[derive(Clone, Default)]
pub struct Acp {
    row: Arc<Row>,
    /// The row as it ships, which costs a process no memory until a config changes it.
    shipped: Option<&'static str>,
    changes: Vec<Value>,
}

impl Acp {
    /// The agent whose row ships under this name.
    pub fn built_in(name: &str) -> Result<Self, Box<Failure>> {
        let refuse = |problem: &str| {
            Failure::new(ErrorCategory::Config, format!("the built-in row `{name}`: {problem}"))
        };
        let found = BUILT_IN.iter().find(|(known, _)| *known == name);
        let (_, text) = found.ok_or_else(|| refuse("there is none"))?;
        // Every start of hostler comes here, so a test checks these rows' patterns instead.
        Self::read(Some(text), Vec::new()).map_err(|bad| refuse(&bad.problem).into())
    }

    fn read(shipped: Option<&'static str>, changes: Vec<Value>) -> Result<Self, BadRow> {
        let mut table = serde_json::from_str(shipped.unwrap_or("{}"))
            .map_err(|error| BadRow::new(Vec::new(), error.to_string()))?;
        changes.iter().for_each(|change| merge(&mut table, change.clone()));
        Ok(Self { row: Arc::new(Row::read(table)?), shipped, changes })
    }
}

impl Agent for Acp {
    fn declaration(&self) -> Declaration {
        self.row.base.declaration("ACP agent", self.row.capabilities())
    }

    fn sign_in(&self, env: &Environment) -> SignIn {
        launch::sign_in(&self.row.base, env)
    }

    fn with_row(&self, changes: &Value) -> Result<Self, BadRow> {
        let changed =
            Self::read(self.shipped, self.changes.iter().chain([changes]).cloned().collect())?;
        changed.row.check()?;
        Ok(changed)
    }

    fn launch(&self, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
        launch::prepare(&self.row.base, setup)
    }

    fn dialect(&self, setup: &SessionSetup) -> Box<dyn Dialect> {
        match setup.query {
            Some(Query::Sessions | Query::Transcript) => {
                Box::new(import::Reader::new(&self.row, setup))
            }
            _ => Box::new(session::Session::new(&self.row, setup)),
        }
    }
}

/// What a request to the agent was for.
#[derive(Debug)]
enum Call {
    Handshake(handshake::Step),
    Prompt,
    Steer(Prompt),
}

type Peer = hostler_provider::rpc::Peer<Call>;
