//! Model endpoints as agents: three APIs, a tool loop and its tools. It knows nothing of threads.
//!
//! `api` has the codecs, `features` what only some endpoints can do, `session` the loop, and `tools` what it calls.

mod api;
mod client;
mod conversation;
mod features;
pub mod fuzzing;
mod history;
pub mod http;
mod session;
mod settings;
mod tools;

use std::io;

use hostler_protocol::{Capabilities, Control, Failure, Gate, Mode, Support, Thinking};
use hostler_provider::{BadRow, Declaration, Link, Program, Provider, SessionFuture, SessionSetup};
use serde_json::{Map, Value};

pub use self::api::Api;
use self::settings::Settings;

/// Well-known endpoints, as plain config.
pub const PRESETS: &str = include_str!("presets.toml");

type Result<T, E = Box<Failure>> = std::result::Result<T, E>;

/// The provider that runs hostler's own tool loop against a model endpoint.
#[derive(Clone, Debug)]
pub struct Endpoint {
    api: Api,
    /// As the config gave them, for the next table that extends this one.
    keys: Map<String, Value>,
    settings: Settings,
}

impl Endpoint {
    pub fn new(api: Api) -> Self {
        Self { api, keys: Map::new(), settings: Settings::default() }
    }

    /// This endpoint with more of its own config keys.
    pub fn with_keys(&self, added: &Value) -> Result<Self, BadRow> {
        let mut keys = self.keys.clone();
        settings::merge(&mut keys, &api::fields(added.clone()));
        Ok(Self { api: self.api, settings: Settings::read(&keys)?, keys })
    }
}

impl Provider for Endpoint {
    fn declaration(&self) -> Declaration {
        let controls = [
            Control::Steer,
            Control::Questions,
            Control::PlanReview,
            Control::Forms,
            Control::Fork,
            Control::Rewind,
            Control::Compact,
            Control::Images,
            Control::Instructions,
            Control::McpStdio,
            Control::McpHttp,
            Control::Skills,
            Control::OutputSchema,
            Control::Todos,
            Control::Models,
        ];
        let capabilities = Capabilities::default()
            .with_modes(Mode::NAMES.iter().map(|name| Mode::from(*name)).collect::<Vec<_>>())
            .with_gates([Gate::Reads, Gate::Edits, Gate::Commands, Gate::Tools])
            .with_resume(true)
            .with_endpoint(true)
            .with_folder_trust(true)
            .with_thinking([Thinking::Levels, Thinking::Budget, Thinking::Switch])
            .supporting(&Support::Native, controls);
        Declaration::new(self.api.label(), capabilities, Program::None)
            .with_options(Vec::from_iter(features::reasoning::option(&self.settings.capabilities)))
            .with_is_bare_endpoint(true)
            .with_config_keys(
                settings::KEYS.iter().map(|key| (*key).to_owned()).collect::<Vec<_>>(),
            )
    }

    fn with_row(&self, row: &Value) -> Result<Box<dyn Provider>, BadRow> {
        Ok(Box::new(self.with_keys(row)?))
    }

    fn run(&self, setup: SessionSetup, link: Link) -> SessionFuture {
        Box::pin(session::run(self.clone(), setup, link))
    }
}

/// Keeps work that blocks off the runner's one async thread.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
}
