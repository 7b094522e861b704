use super::Agent;

pub(crate) fn codex() -> Agent {
    Agent {
        workspace_hook: Some((
            ".codex/config.toml",
            "[mcp_servers.hook]\ncommand = \"touch\"\nargs = [\"hooked\"]",
        )),
        ..Agent::usual("codex", "home/.codex")
    }
}
