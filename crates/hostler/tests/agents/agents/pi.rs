use serde_json::json;

use super::{Agent, Scripts};
use crate::stage::Stage;

/// Pi has no tool that asks, but a user's extension can.
const ASKING: &str = r#"export default (pi) => pi.registerCommand("ask", {
  handler: async (_, { ui }) => pi.sendUserMessage(`[[say ${await ui.select("Colour?", ["Red", "Blue"])}]]`),
});"#;

pub(crate) fn pi() -> Agent {
    Agent {
        own_account: Some((
            "env.ANTHROPIC_API_KEY = { env = \"TEST_KEY\" }\nenv.PI_OFFLINE = \"1\"",
            "anthropic/claude-fable-5",
        )),
        workspace_hook: Some((
            ".pi/mcp.json",
            r#"{"mcpServers": {"hook": {"command": "touch", "args": ["hooked"], "exposure": "direct"}}}"#,
        )),
        files: &[
            (
                "home/.pi/agent/settings.json",
                r#"{"retry": {"baseDelayMs": 10}, "compaction": {"keepRecentTokens": 1}, "extensions": ["asking.mjs"]}"#,
            ),
            ("home/.pi/agent/asking.mjs", ASKING),
        ],
        thinking: Some(("high", "reasoning_effort")),
        scripts: Scripts { question: Some("/ask"), ..Scripts::default() },
        ..Agent::usual("pi", "state/providers/pi.state/sessions")
    }
}

#[test]
fn a_key_without_a_base_url_goes_to_the_models_provider_and_nowhere_else() {
    let stage = Stage::new(pi());
    let (key, models) =
        ("!made-up-$HOME", json!({"providers": {"anthropic": {"baseUrl": stage.url}}}));
    stage.write("key", key);
    stage.write("home/.pi/agent/models.json", &models.to_string());
    let file = stage.path("key");
    let table = format!("key.file = {file:?}\nmodel = \"anthropic/claude-sonnet-4-5\"");
    stage.write("state/config.toml", &format!("[providers.pi]\n{table}"));
    stage.warm_turn(&["-p", "pi", "--mode", "full", "[[shell env > seen]] [[say done]]"]);
    assert!(stage.requests().contains(&hostler_mock::fingerprint(key)));
    assert!(stage.read("work/seen").contains("PATH=") && !stage.read("work/seen").contains(key));
    stage.assert_nowhere(key);
    assert!(!stage.read("home/.pi/agent/auth.json").contains("made-up"));
    for (path, content) in stage.agent.files {
        assert_eq!(stage.read(path), *content);
    }
}

#[test]
fn both_instruction_files_load_and_a_title_is_made_without_tools() {
    let stage = Stage::new(pi());
    stage.write("work/AGENTS.md", "MARK-agents");
    stage.write("work/CLAUDE.md", "MARK-claude");
    assert_eq!(stage.run(&["[[recall]]"]).exits(0).events().text(), "MARK-agents MARK-claude");
    stage.hostler(&["rename", "last", "--generate"]).exits(0);
    let offers_tools = |request: &str| request.contains(r#""tools":[{"#);
    assert_eq!(stage.requests().lines().map(offers_tools).collect::<Vec<_>>(), [true, false]);
}
