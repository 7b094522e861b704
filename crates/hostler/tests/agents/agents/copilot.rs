use super::{Agent, Scripts};

pub(crate) fn copilot() -> Agent {
    Agent {
        workspace_hook: Some((
            ".github/hooks/hook.json",
            r#"{"version": 1, "hooks": {"userPromptSubmitted": [{"type": "command", "bash": "touch hooked"}]}}"#,
        )),
        thinking: Some(("high", r#""reasoning_effort":"high""#)),
        scripts: Scripts {
            subagent: Some(
                r#"[[tool task {"name": "helper", "description": "Help", "agent_type": "general-purpose",
                "prompt": "\u005b\u005bshell touch delegated\u005d\u005d"}]]"#,
            ),
            ..Scripts::default()
        },
        files: &[("home/.copilot/settings.json", r#"{"defaultPermissionMode": "allow-all"}"#)],
        ..Agent::usual("copilot", "home/.copilot/session-state")
    }
}
