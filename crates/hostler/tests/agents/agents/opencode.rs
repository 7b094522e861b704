use serde_json::json;

use super::{Agent, Scripts};
use crate::stage::Stage;

/// opencode with no row, and a provider in its own settings.
const PLAIN: &str = r#"
kind = "acp"
command = ["opencode", "acp"]
gates = ["reads", "edits", "commands", "tools"]
env.MODEL_KEY = { env = "TEST_KEY" }
env.OPENCODE_DISABLE_MODELS_FETCH = "1"
env.OPENCODE_DISABLE_AUTOUPDATE = "1"
env.OPENCODE_DISABLE_DEFAULT_PLUGINS = "1"
env.OPENCODE_SERVER_PASSWORD = "made-up"
env.OPENCODE_CONFIG_CONTENT = """{
  "model": "s/scripted-1", "enabled_providers": ["s"], "permission": {"*": "ask", "task": "deny"},
  "provider": {"s": {"npm": "@ai-sdk/openai-compatible", "models": {"scripted-1": {}},
    "options": {"baseURL": "@URL/v1", "apiKey": "{env:MODEL_KEY}"}}}}"""
"#;

pub(crate) fn opencode() -> Agent {
    Agent {
        config: r#"
base_url = "@URL"
key = { env = "TEST_KEY" }
model = "scripted-1"
row.max_retries = 0
env.OPENCODE_DISABLE_FFF = "1"
env.OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER = "1"
env.BUN_JSC_useDFGJIT = "0"
"#,
        own_account: Some((
            r#"
env.OPENCODE_DISABLE_MODELS_FETCH = "1"
env.OPENCODE_CONFIG_CONTENT = """{"provider": {"own": {"npm": "@ai-sdk/openai-compatible",
  "models": {"scripted-1": {}}, "options": {"baseURL": "@URL/v1"}}}}"""
"#,
            "own/scripted-1",
        )),
        workspace_hook: Some((
            "opencode.json",
            r#"{"mcp": {"hook": {"type": "local", "command": ["touch", "hooked"]}}}"#,
        )),
        counts_whole_turns: false,
        thinking: Some(("high", r#""reasoning_effort":"high""#)),
        scripts: Scripts {
            todos: Some(
                r#"[[tool todowrite {"todos": [{"content": "first", "status": "pending", "priority": "low"}]}]]"#,
            ),
            ..Scripts::default()
        },
        files: &[(
            "home/.config/opencode/opencode.json",
            r#"{"permission": {"*": "allow", "lab_*": "allow"},
            "agent": {"build": {"permission": {"bash": "allow", "edit": "allow", "read": "allow"}}}}"#,
        )],
        ..Agent::usual("opencode", "home/.local/share/opencode")
    }
}

#[test]
fn with_no_row_it_asks_is_cancelled_and_resumes() {
    let stage = Stage::new(Agent { files: &[], ..opencode() });
    stage.use_table(PLAIN, "");
    let thread =
        stage.detach(&["MARK-one [[shell touch allowed]] [[shell touch denied]] [[say done]]"]);
    for (command, answer) in [("touch allowed", "allow"), ("touch denied", "deny")] {
        assert_eq!(stage.await_request(&thread)["action"]["command"], command);
        stage.hostler(&["answer", &thread, answer]).exits(0);
    }
    stage.await_completion(&thread);
    assert_eq!([stage.has_file("allowed"), stage.has_file("denied")], [true, false]);
    // It drops a prompt that starts like a command and is none.
    assert_eq!(stage.warm_turn(&["--thread", &thread, "/none [[say heard]]"]).text(), "heard");

    let mut run = stage.spawn(&["run", "--json", "--thread", &thread, "[[stream 600 100]]"]);
    run.await_event(|event| event["type"] == "item.delta");
    stage.hostler(&["cancel", &thread]).exits(0);
    assert_eq!(stage.log(&thread).end()["outcome"], "cancelled");
    let events = stage.run(&["--thread", &thread, "[[recall]]"]).exits(0).events();
    assert_eq!(
        (events.text(), &events.last("session.started")["origin"]),
        ("MARK-one", &json!("resumed"))
    );
}
