//! Codex, through `codex app-server`. The quirks named here are those of 0.177.3.

mod asks;
mod catalog;
mod endpoint;
mod failure;
mod import;
mod items;
mod launch;
mod mcp;
mod open;
mod policy;
mod project;
mod prompt;
mod query;
mod questions;
mod rollout;
mod schema;
mod session;
mod settings;
mod sign_in;
mod skills;
mod steer;
mod stop;
mod threads;
mod translate;
mod turn;
mod usage;
mod wire;

use hostler_protocol::{Capabilities, Control, Failure, Gate, Mode, Support, Thinking};
use hostler_provider::{
    Agent, BadRow, Declaration, Dialect, Environment, Identity, Launch, Program, Query,
    SessionSetup, SignIn,
};
use serde::Deserialize;

const HOME_VARIABLE: &str = "CODEX_HOME";
const ACCESS_TOKEN_VARIABLE: &str = "CODEX_ACCESS_TOKEN";
const KEY_VARIABLES: [&str; 2] = ["CODEX_API_KEY", "OPENAI_API_KEY"];
/// The modes rest on experimental settings, and Codex ignores any that it does not know. So this is the oldest
/// version on which they were seen to hold.
const MINIMUM_VERSION: &str = "0.177.3";

const CONTROLS: [Control; 19] = [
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
    Control::Subagents,
    Control::Background,
    Control::Models,
    Control::Limits,
    Control::Import,
];

/// OpenAI's Codex CLI.
#[derive(Clone, Copy, Debug, Default)]
pub struct Codex {
    row: Row,
}

/// A provider's `row` table.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    /// How often a failed call to a `base_url` is tried again.
    retries: Option<u8>,
}

impl Agent for Codex {
    fn declaration(&self) -> Declaration {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>();
        let capabilities = Capabilities::default()
            .with_modes([
                Mode::ReadOnly,
                Mode::Plan,
                Mode::Supervised,
                Mode::AcceptEdits,
                Mode::Auto,
                Mode::Full,
            ])
            .with_gates([Gate::Reads, Gate::Edits, Gate::Commands, Gate::Tools])
            .with_resume(true)
            .with_endpoint(true)
            .with_folder_trust(true)
            .with_thinking([Thinking::Levels])
            .supporting(&Support::Native, CONTROLS);
        // Not `CODEX_*`, which would also pass the marks of a Codex that hostler was started from.
        let variables = [
            HOME_VARIABLE,
            ACCESS_TOKEN_VARIABLE,
            "CODEX_SQLITE_HOME",
            "CODEX_CA_CERTIFICATE",
            "OPENAI_ORGANIZATION",
            "OPENAI_PROJECT",
        ];
        let identity = Identity::new(owned(&["--version"]), r"codex-cli (\d+(?:\.\d+)+)")
            .with_minimum(MINIMUM_VERSION.to_owned());
        Declaration::new("Codex", capabilities, Program::Named("codex".to_owned()))
            .with_identity(identity)
            .with_install_command("npm install -g @openai/codex".to_owned())
            .with_update_command("codex update".to_owned())
            .with_sign_in_hint("run `codex login`, or set OPENAI_API_KEY".to_owned())
            .with_login_args(owned(&["login"]))
            .with_logout_args(owned(&["logout"]))
            .with_catalog(catalog::shipped())
            .with_options(catalog::options_of_any_model())
            .with_subscription(true)
            .with_variables(owned(&variables))
            .with_key_variables(owned(&KEY_VARIABLES))
            .with_home_variable(HOME_VARIABLE.to_owned())
            .with_credential_paths(owned(&[".codex/auth.json", ".codex/.credentials.json"]))
            .with_workspace_settings(owned(&[".codex"]))
    }

    fn sign_in(&self, env: &Environment) -> SignIn {
        sign_in::judge(env)
    }

    fn with_row(&self, row: &serde_json::Value) -> Result<Self, BadRow> {
        let Row { retries } = serde_path_to_error::deserialize(row).map_err(|error| {
            let path = error.path().iter().map(ToString::to_string).collect();
            BadRow::new(path, error.into_inner().to_string())
        })?;
        Ok(Self { row: Row { retries: retries.or(self.row.retries) } })
    }

    fn launch(&self, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
        launch::prepare(setup)
    }

    fn dialect(&self, setup: &SessionSetup) -> Box<dyn Dialect> {
        match setup.query {
            Some(Query::Sessions | Query::Transcript) => Box::new(import::Reader::new(setup)),
            Some(query) => Box::new(query::Inquiry::new(query, setup)),
            None => Box::new(session::Session::new(setup, self.row)),
        }
    }
}
