//! Pi, as one persistent process in its RPC mode. Quirks are those of version 1.10.0.
//!
//! Pi never asks before it runs a tool, so it is started with an extension of ours that does.

mod calls;
mod dialogs;
mod edits;
mod extension;
mod failure;
mod home;
mod launch;
mod messages;
mod models;
mod outgoing;
mod session;
mod steers;
mod usage;
mod wire;

use hostler_protocol::{Capabilities, Control, Failure, Gate, Mode, OptionInfo, Support, Thinking};
use hostler_provider::{
    Agent, Declaration, Dialect, Environment, Identity, Launch, Program, SessionSetup, SignIn,
};

/// A list, not `PI_*`, which would also pass the marks of a Pi that hostler was started from.
const VARIABLES: &[&str] = &[
    home::VARIABLE,
    "PI_CACHE_RETENTION",
    "PI_CODEMODE_MAX_WORKERS",
    "PI_OFFLINE",
    "PI_PACKAGE_DIR",
];

const CONTROLS: [Control; 11] = [
    Control::Steer,
    Control::Questions,
    Control::Fork,
    Control::Rewind,
    Control::Compact,
    Control::Images,
    Control::Instructions,
    Control::McpStdio,
    Control::McpHttp,
    Control::Skills,
    Control::Models,
];

/// Earendil Works' Pi.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pi;

impl Agent for Pi {
    fn declaration(&self) -> Declaration {
        let owned = |names: &[&str]| names.iter().map(ToString::to_string).collect::<Vec<_>>();
        let capabilities = Capabilities::default()
            .with_modes([Mode::ReadOnly, Mode::Supervised, Mode::AcceptEdits, Mode::Full])
            .with_gates([Gate::Reads, Gate::Edits, Gate::Commands, Gate::Tools])
            .with_resume(true)
            .with_endpoint(true)
            .with_folder_trust(true)
            .with_thinking([Thinking::Levels])
            .supporting(&Support::Native, CONTROLS);
        // It prints its version alone, which tells it from the `pi` that prints digits.
        let identity = Identity::new(owned(&["--version"]), r"(?m)^(\d+\.\d+\.\d+)\s*$")
            .with_minimum("1.10.0".to_owned());
        let thinking = OptionInfo::thinking(&Thinking::Levels, models::LEVELS, None);
        let credentials =
            [".pi/agent/auth.json", ".pi/agent/mcp-auth.json", ".pi/agent/models.json"];
        Declaration::new("Pi", capabilities, Program::Named("pi".to_owned()))
            .with_identity(identity)
            .with_install_command(
                "npm install -g --ignore-scripts @earendil-works/pi-coding-agent".to_owned(),
            )
            .with_update_command("pi update".to_owned())
            .with_sign_in_hint(
                "run `pi auth login PROVIDER`, or set a key such as ANTHROPIC_API_KEY".to_owned(),
            )
            // `pi auth login` needs a provider's name, while Pi's own `/login` lists them.
            .with_login_args(owned(&["--no-session", "--no-approve"]))
            .with_options(Vec::from_iter(thinking))
            .with_models_per_workspace(true)
            .with_reports_cost(true)
            .with_variables(owned(VARIABLES))
            .with_key_variables(owned(&home::KEYS.map(|(variable, _)| variable)))
            .with_home_variable(home::VARIABLE.to_owned())
            .with_credential_paths(owned(&credentials))
            .with_workspace_settings(owned(&[".pi", ".agents/skills"]))
    }

    fn sign_in(&self, env: &Environment) -> SignIn {
        if home::is_signed_in(env) { SignIn::SignedIn } else { SignIn::SignedOut }
    }

    fn launch(&self, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
        launch::prepare(setup)
    }

    fn dialect(&self, setup: &SessionSetup) -> Box<dyn Dialect> {
        match setup.query {
            Some(_) => Box::new(models::Listing::default()),
            None => Box::new(session::Session::new(setup)),
        }
    }
}
