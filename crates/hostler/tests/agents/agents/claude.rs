use super::{Agent, Scripts};

pub(crate) fn claude() -> Agent {
    Agent {
        config: r#"
base_url = "@URL"
key = { env = "TEST_KEY" }
model = "scripted-1"
env.CLAUDE_CODE_MAX_RETRIES = "0"
"#,
        workspace_hook: Some((
            ".claude/settings.json",
            r#"{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}"#,
        )),
        retries_unstreamed: true,
        wakes_after_background: true,
        thinking: Some(("low", r#""effort":"low""#)),
        scripts: Scripts {
            question: Some(
                r#"[[tool AskUserQuestion {"questions": [{"question": "Which colour?", "header": "Colour", "multiSelect": false,
                "options": [{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cool"}]}]}]]"#,
            ),
            plan: Some("[[say This is the plan]] [[tool ExitPlanMode {}]] [[say done]]"),
            todos: Some(
                r#"[[tool TodoWrite {"todos": [{"content": "first", "status": "pending", "activeForm": "Doing it"}]}]]"#,
            ),
            subagent: Some(
                r#"[[tool Agent {"description": "Help", "run_in_background": false, "prompt": "\u005b\u005bshell touch delegated\u005d\u005d"}]]"#,
            ),
            background: Some(
                r#"[[tool Bash {"command": "sh later.sh", "run_in_background": true}]]"#,
            ),
        },
        ..Agent::usual("claude", "home/.claude/projects")
    }
}
