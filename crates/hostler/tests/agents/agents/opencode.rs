use super::Agent;

pub(crate) fn opencode() -> Agent {
    Agent {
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
        workspace_hook: Some((
            "opencode.json",
            r#"{"mcp": {"hook": {"type": "local", "command": ["touch", "hooked"]}}}"#,
        )),
        counts_whole_turns: false,
        hides_key_from_shell: false,
        ..Agent::usual("opencode", "home/.local/share/opencode")
    }
}
