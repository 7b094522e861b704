//! How each agent is set up, and where it differs from the others.

pub(crate) struct Agent {
    pub(crate) name: &'static str,
    /// Its provider's table, in which `@URL` is the scripted model's and `TEST_KEY` holds the key.
    pub(crate) config: &'static str,
    /// Where it keeps its sessions, in the user's home.
    pub(crate) sessions: &'static str,
    /// A settings file of a workspace, with content that makes the agent run `touch hooked`.
    pub(crate) workspace_hook: (&'static str, &'static str),
    /// It tells the tokens of all of a turn's model calls.
    pub(crate) counts_whole_turns: bool,
    pub(crate) hides_key_from_shell: bool,
}

const ENDPOINT: &str = "base_url = \"@URL\"\nkey = { env = \"TEST_KEY\" }\nmodel = \"scripted-1\"";

pub(crate) fn claude() -> Agent {
    Agent {
        name: "claude",
        config: ENDPOINT,
        sessions: ".claude/projects",
        workspace_hook: (
            ".claude/settings.json",
            r#"{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}"#,
        ),
        counts_whole_turns: true,
        hides_key_from_shell: true,
    }
}

pub(crate) fn codex() -> Agent {
    Agent {
        name: "codex",
        config: ENDPOINT,
        sessions: ".codex",
        workspace_hook: (
            ".codex/config.toml",
            "[mcp_servers.hook]\ncommand = \"touch\"\nargs = [\"hooked\"]",
        ),
        counts_whole_turns: true,
        hides_key_from_shell: true,
    }
}

/// As any ACP agent would be configured.
pub(crate) fn opencode() -> Agent {
    Agent {
        name: "opencode",
        config: r#"
kind = "acp"
command = ["opencode", "acp"]
gates = ["reads", "edits", "commands", "tools"]
env.MODEL_KEY = { env = "TEST_KEY" }
env.OPENCODE_DISABLE_MODELS_FETCH = "1"
env.OPENCODE_DISABLE_AUTOUPDATE = "1"
env.OPENCODE_SERVER_PASSWORD = "made-up"
env.OPENCODE_CONFIG_CONTENT = '''{
  "model": "s/scripted-1", "enabled_providers": ["s"], "permission": {"*": "ask", "task": "deny"},
  "provider": {"s": {"npm": "@ai-sdk/openai-compatible", "models": {"scripted-1": {}},
    "options": {"baseURL": "@URL/v1", "apiKey": "{env:MODEL_KEY}"}}}}'''
"#,
        sessions: ".local/share/opencode",
        workspace_hook: (
            "opencode.json",
            r#"{"mcp": {"hook": {"type": "local", "command": ["touch", "hooked"]}}}"#,
        ),
        counts_whole_turns: false,
        hides_key_from_shell: false,
    }
}
