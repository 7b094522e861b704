//! Claude Code, as one persistent process that speaks `stream-json`. Quirks are those of version 2.1.358.

mod approvals;
mod calls;
mod control;
mod edits;
mod failure;
mod handle;
mod home;
mod import;
mod instructions;
mod launch;
mod messages;
mod models;
mod outgoing;
mod query;
mod questions;
mod schema;
mod session;
mod skills;
mod tool;
mod turn;
mod usage;
mod wire;

use hostler_protocol::{Capabilities, Control, Failure, Gate, Mode, Support, Thinking};
use hostler_provider::{
    Agent, Declaration, Dialect, Environment, Identity, Launch, Program, Report, SessionSetup,
    SignIn,
};

/// A list, not `CLAUDE_*`: a Claude Code that hostler runs under leaves many markers with that prefix. A token
/// or URL for another endpoint is left out too, so that it cannot displace or receive the user's sign-in.
const VARIABLES: &[&str] = &[
    "ANTHROPIC_BEDROCK_*",
    "ANTHROPIC_DEFAULT_*",
    "ANTHROPIC_FOUNDRY_*",
    "ANTHROPIC_MODEL",
    "ANTHROPIC_VERTEX_*",
    "BASH_*_TIMEOUT_MS",
    "CLAUDE_CODE_CLIENT_*",
    "CLAUDE_CODE_DISABLE_*",
    "CLAUDE_CODE_ENABLE_*",
    "CLAUDE_CODE_MAX_*",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_SKIP_*_AUTH",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    "CLAUDE_CODE_USE_*",
    "CLAUDE_CONFIG_DIR",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
    "MCP_*TIMEOUT",
];

const WORKSPACE_SETTINGS: &[&str] = &[
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/agents",
    ".claude/commands",
    ".claude/hooks",
    ".claude/skills",
    ".claude/workflows",
    ".mcp.json",
];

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

/// The first with `--system-prompt-snapshot=off`, by its changelog.
const MINIMUM_VERSION: &str = "2.1.267";

/// Anthropic's Claude Code.
#[derive(Clone, Copy, Debug, Default)]
pub struct Claude;

impl Agent for Claude {
    fn declaration(&self) -> Declaration {
        let owned = |names: &[&str]| names.iter().map(ToString::to_string).collect::<Vec<_>>();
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
            .with_thinking([Thinking::Levels, Thinking::Budget, Thinking::Switch])
            // No subscription's windows were ever seen.
            .with_unverified([Control::Limits.to_string()])
            .supporting(&Support::Native, CONTROLS);
        let identity = Identity::new(owned(&["--version"]), r"(\d+\.\d+\.\d+)\S* \(Claude Code\)");
        Declaration::new("Claude Code", capabilities, Program::Named("claude".to_owned()))
            .with_install_command("npm install -g @anthropic-ai/claude-code".to_owned())
            .with_update_command("claude update".to_owned())
            .with_identity(identity.with_minimum(MINIMUM_VERSION.to_owned()))
            .with_login_args(owned(&["auth", "login"]))
            .with_logout_args(owned(&["auth", "logout"]))
            .with_catalog(models::catalog())
            .with_options(models::options_of_unknown())
            .with_sign_in_hint("run `claude auth login`, or set ANTHROPIC_API_KEY".to_owned())
            .with_subscription(true)
            .with_reports_cost(true)
            .with_variables(owned(VARIABLES))
            .with_key_variables(owned(&["ANTHROPIC_API_KEY"]))
            .with_home_variable(home::VARIABLE.to_owned())
            .with_credential_paths(owned(&[".claude/.credentials.json", ".claude.json"]))
            .with_workspace_settings(owned(WORKSPACE_SETTINGS))
    }

    fn sign_in(&self, env: &Environment) -> SignIn {
        home::sign_in(env)
    }

    fn answer_from_files(&self, setup: &SessionSetup) -> Option<Vec<Report>> {
        import::answer(setup)
    }

    fn launch(&self, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
        launch::prepare(setup)
    }

    fn dialect(&self, setup: &SessionSetup) -> Box<dyn Dialect> {
        match setup.query {
            Some(query) => Box::new(query::Inquiry(query)),
            None => Box::new(session::Session::new(setup)),
        }
    }
}
