use super::Agent;

pub(crate) fn claude() -> Agent {
    Agent {
        workspace_hook: Some((
            ".claude/settings.json",
            r#"{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}"#,
        )),
        ..Agent::usual("claude", "home/.claude/projects")
    }
}
