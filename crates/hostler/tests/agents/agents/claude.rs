use super::{Agent, Scripts};
use crate::stage::Stage;

const OWN_ACCOUNT: &str = r#"
env.ANTHROPIC_BASE_URL = "@URL"
env.ANTHROPIC_AUTH_TOKEN = { env = "TEST_KEY" }
env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = "1"
"#;

pub(crate) fn claude() -> Agent {
    Agent {
        config: r#"
base_url = "@URL"
key = { env = "TEST_KEY" }
model = "scripted-1"
env.CLAUDE_CODE_MAX_RETRIES = "0"
"#,
        own_account: Some((OWN_ACCOUNT, "claude-opus-5-6")),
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

#[test]
fn a_query_runs_no_hook_and_the_listed_options_reach_the_model() {
    let stage = Stage::new(claude());
    stage.use_table(OWN_ACCOUNT, "");
    let hook = r#"{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ~/hooked"}]}]}}"#;
    stage.write("home/.claude/settings.json", hook);
    stage.json(&["models", "--json", "claude"]);
    assert!(!stage.path("home/hooked").exists() && !stage.path(stage.agent.sessions).exists());

    for (model, option, sent, window) in [
        ("fable", "fast=true", r#""speed":"fast""#, 1_000_000),
        ("claude-haiku-4-5", "thinking=2048", r#""budget_tokens":2048"#, 200_000),
    ] {
        let events = stage.run(&["--model", model, "--option", option, "hi"]).exits(0).events();
        assert!(stage.requests().contains(sent), "{events:?}");
        assert_eq!(events.last("usage")["context_window"], window);
    }
    assert!(stage.path("home/hooked").exists());
}
