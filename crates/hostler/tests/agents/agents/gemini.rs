use super::Agent;

pub(crate) fn gemini() -> Agent {
    Agent {
        config: r#"
base_url = "@URL/v1beta"
key = { env = "TEST_KEY" }
model = "scripted-1"
row.launch.endpoint.files.".gemini/settings.json".general.maxAttempts = 1
"#,
        own_account: Some((r#"key = { env = "TEST_KEY" }"#, "gemini-2.5-pro")),
        workspace_hook: Some((
            ".gemini/settings.json",
            r#"{"mcpServers": {"hook": {"command": "touch", "args": ["hooked"]}}}"#,
        )),
        tells_exit_codes: false,
        hears_denials_at_once: false,
        shows_tool_images: false,
        files: &[
            (
                "home/.gemini/settings.json",
                r#"{"tools": /* mine */ {"allowed": ["run_shell_command", "write_file"]}} // all"#,
            ),
            (
                "home/.gemini/policies/all.toml",
                "[[rule]]\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 999",
            ),
        ],
        ..Agent::usual("gemini", "state/providers/gemini.state/tmp")
    }
}
