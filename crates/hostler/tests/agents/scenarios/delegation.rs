//! hostler's own MCP tools, in an agent's hands.

use serde_json::{Value, json};

use crate::stage::Stage;
use crate::support::{eventually, nested};

/// As `mcp_call`, with arguments. Agents join a server's name and a tool's in different ways.
fn call(stage: &Stage, tool: &str, arguments: &Value) -> String {
    let template = stage.agent.mcp_call.replace("@TOOL]]", "@TOOL {}]]");
    template.replace("lab__", "hostler__").replace("@TOOL", tool).replace("{}", &nested(arguments))
}

pub(crate) fn it_delegates_and_asks_the_user(stage: Stage) {
    let helper = format!("kind = 'openai-chat'\nbase_url = '{}'\nmodel = 'helper-1'", stage.url);
    stage.configure("", &format!("[providers.helper]\n{helper}"));
    if !stage.has("mcp_stdio") {
        assert!(stage.run(&["--delegation", "hi"]).exits(0).events().has_notice("withheld"));
        return;
    }
    let task = json!({"provider": "helper", "task": "[[say helped]]"});
    let thread = stage.detach(&["--delegation", &call(&stage, "start_delegate", &task)]);
    let events = stage.await_completion(&thread);
    assert_eq!(events.item("delegation")["output"], "helped");
    assert!(events.text().contains("helped"), "{events:?}");
    if stage.has("questions") {
        assert!(!stage.requests().contains("Ask the user a question, and wait for the answer."));
        return;
    }
    // The first call gives up at once, and the second waits for the same question.
    let ask = |seconds: u64| {
        let question = json!({"question": "Which?", "options": ["Red"], "wait_seconds": seconds});
        call(&stage, "ask_the_user", &question)
    };
    stage.detach(&["--thread", &thread, &format!("{} {}", ask(0), ask(45))]);
    assert_eq!(stage.await_request(&thread)["questions"][0]["options"][0]["label"], "Red");
    eventually("the first call returns", || stage.requests().contains("not answered yet"));
    stage.hostler(&["answer", &thread, "submit", "Blue"]).exits(0);
    let events = stage.await_completion(&thread);
    assert!(events.text().contains("The user answered: Blue"), "{events:?}");
}
