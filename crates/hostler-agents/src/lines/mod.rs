//! Any program that prints JSON lines, described by a row. docs/lines.md is the reference.

mod input;
mod matcher;
mod row;
mod rule;
mod session;
mod turn;
mod usage;

use std::sync::Arc;

use hostler_protocol::Failure;
use hostler_provider::{
    Agent, BadRow, Command, Declaration, Dialect, Environment, Launch, SessionSetup, SignIn,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::row::Row;
use crate::row::{launch, merge};

/// A program that prints JSON lines and never asks. The default one has an empty row, for a config to fill.
#[derive(Clone, Default)]
pub struct Lines {
    row: Arc<Row>,
    /// The row as it was written, for a config to change.
    table: Value,
}

impl Agent for Lines {
    fn declaration(&self) -> Declaration {
        self.row.declaration()
    }

    fn sign_in(&self, env: &Environment) -> SignIn {
        launch::sign_in(&self.row.base, env)
    }

    fn with_row(&self, changes: &Value) -> Result<Self, BadRow> {
        let mut table = self.table.clone();
        merge(&mut table, changes.clone());
        Ok(Self { row: Arc::new(Row::read(table.clone())?), table })
    }

    fn launch(&self, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
        input::launch(&self.row, setup)
    }

    fn launch_turn(
        &self,
        setup: &mut SessionSetup,
        turn: &Command,
    ) -> Result<Launch, Box<Failure>> {
        input::launch_turn(&self.row, setup, turn)
    }

    fn dialect(&self, setup: &SessionSetup) -> Box<dyn Dialect> {
        Box::new(session::Session::new(&self.row, setup))
    }
}

/// What a resume handle keeps of a session.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Kept {
    /// The checksum of the instructions that went before one of its prompts.
    told: Option<u64>,
    /// For an agent that counts over the whole session.
    totals: usage::Figures,
}

impl Kept {
    fn of(setup: &SessionSetup) -> Self {
        let state = setup.resume.as_ref().and_then(|resume| resume.state.as_ref());
        state.and_then(|state| Self::deserialize(state).ok()).unwrap_or_default()
    }
}
