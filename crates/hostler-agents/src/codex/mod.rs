//! Codex, through `codex app-server`. The quirks named here are those of 0.177.3.

mod asks;
mod endpoint;
mod failure;
mod items;
mod launch;
mod open;
mod policy;
mod project;
mod rows;
mod session;
mod settings;
mod skills;
mod stop;
mod threads;
mod turn;
mod usage;
mod wire;

use hostler_protocol::{Capabilities, Failure, Gate, Mode};
use hostler_provider::{
    Agent, Declaration, Dialect, Environment, Launch, Program, SessionSetup, SignIn,
};

const HOME_VARIABLE: &str = "CODEX_HOME";
const ACCESS_TOKEN_VARIABLE: &str = "CODEX_ACCESS_TOKEN";
const KEY_VARIABLES: [&str; 2] = ["CODEX_API_KEY", "OPENAI_API_KEY"];

/// OpenAI's Codex CLI.
#[derive(Clone, Copy, Debug, Default)]
pub struct Codex;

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
            .with_folder_trust(true);
        // Not `CODEX_*`, which would also pass the marks of a Codex that hostler was started from.
        let variables = [
            HOME_VARIABLE,
            ACCESS_TOKEN_VARIABLE,
            "CODEX_SQLITE_HOME",
            "CODEX_CA_CERTIFICATE",
            "OPENAI_ORGANIZATION",
            "OPENAI_PROJECT",
        ];
        Declaration::new("Codex", capabilities, Program::Named("codex".to_owned()))
            .with_install_command("npm install -g @openai/codex".to_owned())
            .with_sign_in_hint("run `codex login`, or set OPENAI_API_KEY".to_owned())
            .with_variables(owned(&variables))
            .with_key_variables(owned(&KEY_VARIABLES))
            .with_home_variable(HOME_VARIABLE.to_owned())
            .with_credential_paths(owned(&[".codex/auth.json", ".codex/.credentials.json"]))
            .with_workspace_settings(owned(&[".codex"]))
    }

    fn sign_in(&self, env: &Environment) -> SignIn {
        if settings::is_signed_in(env) { SignIn::SignedIn } else { SignIn::SignedOut }
    }

    fn launch(&self, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
        launch::prepare(setup)
    }

    fn dialect(&self, setup: &SessionSetup) -> Box<dyn Dialect> {
        Box::new(session::Session::new(setup))
    }
}
