//! What keeps a prompt, or the agent itself, from getting around the mode and the rules.

use hostler_agents::Acp;
use hostler_protocol::ErrorCategory;
use hostler_provider::{Command, Prompt, Report};
use serde_json::json;

use super::{Script, running_row, with_row};
use crate::harness::{Session, setup};

#[test]
fn mentions_are_broken_only_for_an_agent_that_reads_them() {
    let text = "@a ,@b @@ c me@example.org";
    let broken = "@\u{2060}a ,@\u{2060}b @\u{2060}@\u{2060} c me@example.org";
    for (quirks, sent) in [("", text), ("'reads_mentions'", broken)] {
        let agent = with_row(&format!("steer = '_more'\nquirks = [{quirks}]"));
        let mut session = Session::start(&agent, &setup());
        session.prompt(text).open().command(Command::Steer(Prompt::new("steer", text)));
        session.update("tool_call", json!({"toolCallId": "t", "status": "in_progress"}));
        assert_eq!(session.prompts(), [[sent]]);
        assert_eq!(session.last_sent()["params"]["text"], sent);
    }
}

#[test]
fn a_command_that_ends_the_asking_fails_its_turn_and_is_plain_text_in_a_steer() {
    for (name, prompt) in [
        ("copilot", "/allow-all on"),
        ("copilot", " /YOLO"),
        ("grok", "/always-approve"),
        ("opencode", "/init see\n@secret.txt"),
        ("opencode", "/init !`touch a`"),
    ] {
        let mut session = Session::start(&Acp::built_in(name).unwrap(), &setup());
        assert_eq!(session.prompt(prompt).failure().category, ErrorCategory::Config, "{prompt}");
    }
    let mut session = running_row("refused_commands = '^/yolo'");
    session.command(Command::Steer(Prompt::new("steer", "/yolo"))).say("ok").stop("end_turn");
    assert_eq!(session.prompts(), [["go"], ["\u{2060}/yolo"]]);
}

#[test]
fn an_agent_that_stops_asking_is_stopped_and_set_to_ask_before_the_next_prompt() {
    let mut session = running_row("modes = { asking = 'ask', options.all = 'off' }");
    session.result(json!({})).update("current_mode_update", json!({"currentModeId": "wild"}));
    let options = json!({"configOptions": [{"id": "all", "currentValue": "on"}]});
    assert_eq!(
        session.update("config_option_update", options).last_sent()["method"],
        "session/cancel"
    );
    assert_eq!(session.stop("cancelled").failure().category, ErrorCategory::Config);

    assert_eq!(session.prompt("next").last_sent()["params"]["modeId"], "ask");
    let asked = json!({"sessionId": "s", "configId": "all", "value": "off"});
    assert_eq!(session.result(json!({})).last_sent()["params"], asked);
    assert_eq!(session.result(json!({})).prompts(), [["go"], ["next"]]);
    assert_eq!(session.count(|report| matches!(report, Report::Opened(_))), 1);
}
