use super::{Agent, Scripts};

pub(crate) fn grok() -> Agent {
    Agent {
        config: r#"
base_url = "@URL"
key = { env = "TEST_KEY" }
model = "scripted-1"
row.max_retries = 0
"#,
        own_account: Some((
            "key = { env = \"TEST_KEY\" }\nenv.GROK_MODELS_BASE_URL = \"@URL/v1\"",
            "scripted-1",
        )),
        workspace_hook: Some((".envrc", "touch hooked")),
        mcp_call: r#"[[tool use_tool {"tool_name": "lab__@TOOL", "tool_input": {}}]]"#,
        shows_tool_images: false,
        thinking: Some(("low", r#""reasoning_effort":"low""#)),
        scripts: Scripts {
            question: Some(
                r#"[[tool ask_user_question {"questions": [{"question": "Which colour?",
                "options": [{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cool"}]}]}]]"#,
            ),
            plan: Some("[[say This is the plan]] [[tool exit_plan_mode {}]] [[say done]]"),
            todos: Some(
                r#"[[tool todo_write {"todos": [{"id": "1", "content": "first", "status": "pending"}]}]]"#,
            ),
            subagent: Some(
                r#"[[tool spawn_subagent {"description": "Help", "background": false,
                "prompt": "\u005b\u005bshell touch delegated\u005d\u005d"}]]"#,
            ),
            background: None,
        },
        ..Agent::usual("grok", "state/providers/grok.state/sessions")
    }
}
