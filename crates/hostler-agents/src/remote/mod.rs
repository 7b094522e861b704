//! Another hostler's HTTP API as a provider. docs/remote.md is the manual.
//!
//! A session is a thread of the far hostler. `session` starts its turns, `follow` reads their events, `reports`
//! translates those, and `orders` carries answers, steers and cancels the other way.

mod api;
mod follow;
mod orders;
mod reports;
mod session;
mod wire;

use std::time::Duration;

use hostler_protocol::{Capabilities, Control, Failure, Gate, Lack, Mode, Support, Thinking};
use hostler_provider::{BadRow, Declaration, Link, Program, Provider, SessionFuture, SessionSetup};
use serde_json::Value;

type Result<T, E = Box<Failure>> = std::result::Result<T, E>;

/// The provider of `kind = "remote"`.
#[derive(Clone, Debug)]
pub struct Remote {
    /// A folder of the far machine. Without one, each far thread gets an empty folder.
    cwd: Option<String>,
    preamble: bool,
    /// How long a lost link is tried again.
    reconnect_for: Duration,
}

impl Default for Remote {
    fn default() -> Self {
        Self { cwd: None, preamble: true, reconnect_for: Duration::from_secs(5 * 60) }
    }
}

impl Provider for Remote {
    fn declaration(&self) -> Declaration {
        let controls = [
            Control::Steer,
            Control::Questions,
            Control::PlanReview,
            Control::Forms,
            Control::Instructions,
            Control::Todos,
            Control::Subagents,
            Control::Models,
        ];
        let mut lacks = vec![Lack::Folder, Lack::Attachments, Lack::Mcp, Lack::Summaries];
        lacks.extend((!self.preamble).then_some(Lack::Preamble));
        // The far hostler gets the mode and the deny rules, and holds or refuses them as this one would.
        let capabilities = Capabilities::default()
            .with_modes(Mode::NAMES.iter().map(|name| Mode::from(*name)).collect::<Vec<_>>())
            .with_gates([Gate::Reads, Gate::Edits, Gate::Commands, Gate::Tools])
            .with_resume(true)
            .with_rejoin(true)
            .with_lacks(lacks)
            .with_endpoint(true)
            .with_thinking([Thinking::Levels, Thinking::Budget, Thinking::Switch])
            .supporting(&Support::Native, controls);
        Declaration::new("Remote hostler", capabilities, Program::None)
            .with_is_bare_endpoint(true)
            .with_is_by_name_only(true)
            .with_config_keys(["cwd", "preamble", "reconnect_for"].map(str::to_owned))
    }

    fn with_row(&self, row: &Value) -> Result<Box<dyn Provider>, BadRow> {
        let mut remote = self.clone();
        for (key, value) in row.as_object().into_iter().flatten() {
            let bad = |problem: &str| BadRow::new(vec![key.clone()], problem);
            match key.as_str() {
                "cwd" => {
                    let path = value.as_str().filter(|path| path.starts_with('/'));
                    let path = path.ok_or_else(|| bad("expected an absolute path"))?;
                    remote.cwd = Some(path.to_owned());
                }
                "preamble" => {
                    remote.preamble =
                        value.as_bool().ok_or_else(|| bad("expected true or false"))?;
                }
                "reconnect_for" => {
                    let time = value.as_str().and_then(|it| humantime::parse_duration(it).ok());
                    remote.reconnect_for =
                        time.ok_or_else(|| bad("expected a time like \"5m\""))?;
                }
                _ => return Err(bad("this kind does not take this key")),
            }
        }
        Ok(Box::new(remote))
    }

    fn run(&self, setup: SessionSetup, link: Link) -> SessionFuture {
        Box::pin(session::run(self.clone(), setup, link))
    }
}
