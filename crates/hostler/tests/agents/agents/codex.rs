use super::{Agent, Scripts};

pub(crate) fn codex() -> Agent {
    Agent {
        // The sub-agent tools of Codex's own models. Those that an unknown model gets wait for an id, which no
        // script can know.
        config: r#"command = ["codex", "-c", "features.multi_agent_v2=true"]
            base_url = "@URL"
            key = { env = "TEST_KEY" }
            model = "scripted-1"
            row.retries = 0"#,
        own_account: Some((
            r#"command = ["codex", "-c", "openai_base_url=@URL/v1"]
            env.OPENAI_API_KEY = { env = "TEST_KEY" }"#,
            "gpt-6.3-astra",
        )),
        workspace_hook: Some((
            ".codex/config.toml",
            "[mcp_servers.hook]\ncommand = \"touch\"\nargs = [\"hooked\"]",
        )),
        thinking: Some(("high", r#""effort":"high""#)),
        scripts: Scripts {
            question: Some(
                r#"[[tool request_user_input {"questions": [{"id": "c", "header": "Colour", "question": "Which?",
                "options": [{"label": "Red", "description": "r"}, {"label": "Blue", "description": "b"}] }] }]]"#,
            ),
            plan: Some("[[say <proposed_plan>\nThis is the plan.\n</proposed_plan>]]"),
            todos: Some(
                r#"[[tool update_plan {"plan": [{"step": "first", "status": "pending"}] }]]"#,
            ),
            subagent: Some(
                r#"[[tool spawn_agent {"task_name": "touch", "fork_turns": "none",
                "message": "\u005b\u005bshell touch delegated\u005d\u005d"}]] [[tool wait_agent {}]] [[say done]]"#,
            ),
            background: Some(
                r#"[[tool exec_command {"cmd": "sh later.sh", "yield_time_ms": 250}]] [[say started]]"#,
            ),
        },
        ..Agent::usual("codex", "home/.codex")
    }
}
