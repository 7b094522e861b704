//! A real agent hands work to another, or to its caller.

use hostler::TurnOptions;
use hostler::protocol::ToolSpec;
use serde_json::json;

use crate::agents::{claude, codex};
use crate::stage::Stage;
use crate::support::delegate;

#[test]
fn claude_code_delegates_to_codex() {
    let stage = Stage::new(claude());
    stage.configure(
        "",
        &format!("[providers.codex]\n{}", codex().config.replace("@URL", &stage.url)),
    );
    let task = "[[shell touch made && echo MARK-$((1+1))]] [[recall]]";
    let start = delegate(&json!({"provider": "codex", "task": task, "wait_seconds": 0}));
    let thread = stage.detach(&["--delegation", &format!("{start} [[tool follow_delegate]]")]);
    let request = stage.await_request(&thread);
    assert!(!stage.has_file("made"));
    stage.hostler(&["answer", &thread, "allow"]).exits(0);

    let events = stage.await_completion(&thread);
    let item = events.item("delegation");
    assert_eq!([&item["thread"], &item["output"]], [&request["thread"], &json!("MARK-2")]);
    assert!(events.text().contains("MARK-2") && stage.has_file("made"), "{events:?}");
    let child = stage.log(item["thread"].as_str().unwrap());
    assert_eq!([&events.end()["provider"], &child.end()["provider"]], ["claude", "codex"]);
    assert_eq!(
        events.end()["usage"]["delegated"]["input_tokens"],
        child.end()["usage"]["input_tokens"]
    );
}

#[tokio::test]
async fn claude_code_calls_a_tool_of_the_callers() {
    let stage = Stage::new(claude());
    let tool = json!({"name": "weather", "description": "Looks outside"});
    let tool: ToolSpec = serde_json::from_value(tool).unwrap();
    let options = TurnOptions::default().with_tools(vec![tool]).with_detach(true);
    let client = stage.client();
    let settings = client.settings(&stage.path("work"), None, &options).unwrap();
    let prompt = r#"[[tool weather {"city": "Oslo"}]]"#;
    let thread = client.start(settings, prompt, &options).await.unwrap().thread.to_string();
    assert_eq!(stage.await_request(&thread)["input"], json!({"city": "Oslo"}));
    stage.hostler(&["answer", &thread, "submit", "--result", r#""sleet""#]).exits(0);
    assert!(stage.await_completion(&thread).text().contains("sleet"));
}
