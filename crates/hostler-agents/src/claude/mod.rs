//! Claude Code, as one persistent process that speaks `stream-json`. Quirks are those of version 2.1.358.

mod approvals;
mod calls;
mod edits;
mod failure;
mod home;
mod instructions;
mod launch;
mod messages;
mod outgoing;
mod session;
mod tool;
mod usage;
mod wire;

use hostler_protocol::{Capabilities, Failure, Gate, Mode};
use hostler_provider::{
    Agent, Declaration, Dialect, Environment, Launch, Program, SessionSetup, SignIn,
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
            .with_folder_trust(true);
        Declaration::new("Claude Code", capabilities, Program::Named("claude".to_owned()))
            .with_install_command("npm install -g @anthropic-ai/claude-code".to_owned())
            .with_sign_in_hint("run `claude auth login`, or set ANTHROPIC_API_KEY".to_owned())
            .with_variables(owned(VARIABLES))
            .with_key_variables(owned(&["ANTHROPIC_API_KEY"]))
            .with_home_variable(home::VARIABLE.to_owned())
            .with_credential_paths(owned(&[".claude/.credentials.json", ".claude.json"]))
            .with_workspace_settings(owned(WORKSPACE_SETTINGS))
    }

    fn sign_in(&self, env: &Environment) -> SignIn {
        if home::is_signed_in(env) { SignIn::SignedIn } else { SignIn::SignedOut }
    }

    fn launch(&self, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
        launch::prepare(setup)
    }

    fn dialect(&self, setup: &SessionSetup) -> Box<dyn Dialect> {
        Box::new(session::Session::new(setup))
    }
}
