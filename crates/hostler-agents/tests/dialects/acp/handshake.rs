use hostler_protocol::ErrorCategory;
use hostler_provider::{Command, Exit, Prompt, SessionInfo, TurnEnd};

use super::*;

fn starting(setup: &SessionSetup) -> Session {
    let mut session = Session::start(&Acp::default(), setup);
    session.prompt("go");
    session
}

fn resuming() -> Session {
    starting(&setup().with_resume(Resume::new("s")))
}

fn lost(session: &Session) -> usize {
    session.count(|report| matches!(report, Report::Lost(_)))
}

fn opened(session: &Session) -> SessionInfo {
    let info =
        |report: &Report| if let Report::Opened(info) = report { Some(info.clone()) } else { None };
    session.reports().into_iter().find_map(info).unwrap()
}

#[test]
fn noise_and_early_updates_do_not_stop_the_handshake() {
    let mut session = starting(&setup());
    session.frame("Welcome! Please log in.").initialized(json!({"loadSession": "odd"}));
    session.update("available_commands_update", json!({})).result(json!({"sessionId": "s"}));
    assert_eq!(session.prompts(), [["go"]]);
    assert_eq!(session.unhandled(), 1);
}

#[test]
fn an_answer_that_is_not_acp_1_fails_at_once() {
    for result in [json!({"protocolVersion": 2}), json!({}), json!(null)] {
        assert_eq!(starting(&setup()).result(result).failure().category, ErrorCategory::Protocol);
    }
    let failure = starting(&setup()).initialized(json!({})).result(json!({})).failure();
    assert!(failure.message.contains("no session id"), "{failure}");
}

#[test]
fn a_signed_out_agent_says_how_to_sign_in_and_the_next_prompt_tries_again() {
    let mut session = starting(&setup());
    let methods = json!([{"id": "a", "name": "Browser", "description": "Run `x login`"}, 7]);
    session.result(json!({"protocolVersion": 1, "authMethods": methods})).error(-32000, "No.");
    assert_eq!(session.failure().category, ErrorCategory::Auth);
    assert!(session.failure().hint.unwrap().ends_with("Browser (Run `x login`)"));
    session.prompt("again").result(json!({"sessionId": "s"}));
    assert_eq!(session.prompts(), [["again"]]);
}

#[test]
fn a_load_drops_its_replay_and_may_answer_null() {
    let mut session = resuming();
    session.initialized(json!({"loadSession": true}));
    assert_eq!(session.last_sent()["method"], "session/load");
    session.say("old").update("tool_call", json!({"toolCallId": "old"})).update("novel", json!({}));
    assert_eq!(session.reports().len(), 0);
    session.result(json!(null)).say("new");
    assert_eq!(session.texts(), [("message-1".into(), "new".into())]);
    assert_eq!(opened(&session).native_id, "s");
}

#[test]
fn resume_is_preferred_and_load_stands_in_for_it() {
    let mut session = resuming();
    session.initialized(json!({"loadSession": true, "sessionCapabilities": {"resume": {}}}));
    assert_eq!(session.last_sent()["method"], "session/resume");
    assert_eq!(session.error(-32601, "Method not found").last_sent()["method"], "session/load");
}

#[test]
fn a_session_is_lost_by_an_error_an_exit_or_a_missing_capability() {
    let loads = || json!({"loadSession": true});
    assert_eq!(lost(resuming().initialized(loads()).error(-32002, "Not found")), 1);
    assert_eq!(lost(resuming().initialized(loads()).exit(&Exit::new(Some(1), "corrupt"))), 1);
    assert_eq!(lost(resuming().initialized(json!({"sessionCapabilities": {"resume": null}}))), 1);
}

#[test]
fn a_session_is_not_lost_by_a_missing_sign_in_or_an_agent_that_never_started() {
    let mut session = resuming();
    session.initialized(json!({"loadSession": true})).error(-32000, "Authentication required");
    assert_eq!((lost(&session), session.failure().category), (0, ErrorCategory::Auth));
    assert_eq!(lost(resuming().exit(&Exit::new(Some(1), ""))), 0);
}

#[test]
fn an_agent_that_cannot_resume_says_so() {
    let mut session = starting(&setup());
    session.initialized(json!({})).result(json!({"sessionId": "s"}));
    assert!(!opened(&session).capabilities.unwrap().resume);
    assert_eq!(opened(&running()).capabilities, None);
}

#[test]
fn a_cancel_before_the_session_exists_ends_the_turn_and_its_prompt_is_never_sent() {
    let mut session = starting(&setup());
    assert_eq!(session.cancel().ends(), [TurnEnd::Cancelled]);
    session.open().prompt("second");
    assert_eq!(session.prompts(), [["second"]]);
}

#[test]
fn a_loss_between_turns_is_told_to_the_next_prompt() {
    let mut session = resuming();
    session.initialized(json!({"loadSession": true})).cancel().error(-32002, "Not found");
    assert_eq!(lost(&session), 0);
    assert_eq!(lost(session.prompt("second").error(-32002, "Not found")), 1);
}

#[test]
fn the_model_is_set_by_option_else_by_method_also_after_a_load() {
    let wants_big = setup().with_model("big".to_owned()).with_resume(Resume::new("s"));
    let option = |current| json!({"configOptions": [{"id": "llm", "category": "model", "currentValue": current}]});
    let loaded = |result| {
        let mut session = starting(&wants_big);
        session.initialized(json!({"loadSession": true})).result(result);
        session
    };
    assert_eq!(loaded(option("big")).prompts(), [["go"]]);
    assert_eq!(loaded(json!({})).last_sent()["method"], "session/set_model");

    let mut session = loaded(option("small"));
    assert_eq!(
        session.last_sent()["params"],
        json!({"sessionId": "s", "configId": "llm", "value": "big"})
    );
    session.error(-32601, "Method not found");
    assert_eq!(session.last_sent()["params"], json!({"sessionId": "s", "modelId": "big"}));
    assert_eq!(session.result(json!({})).prompts(), [["go"]]);
    assert_eq!(opened(&session).model.as_deref(), Some("big"));

    let mut session = loaded(json!({}));
    let failure = session.error(-32601, "Method not found").failure();
    assert_eq!(failure.message, "the agent refused the model `big`: it has no way to choose one");
    assert!(session.prompts().is_empty());
}

#[test]
fn a_handoff_is_a_block_of_its_own_with_no_command_or_mention() {
    let handoff = "/clear see @a.txt, a@b.c\n@@ -1 +1 @@".to_owned();
    let mut session = Session::start(&Acp::default(), &setup());
    session.command(Command::Prompt(Prompt::new("id", "@mine").with_preface(handoff))).open();
    let block = "<context>\n/clear see \u{2060}@a.txt, a@b.c\n@@ -1 +1 @@\n</context>\n\n";
    assert_eq!(session.prompts(), [[block, "@mine"]]);
}

#[test]
fn instructions_are_sent_until_the_agent_holds_them_but_never_before_a_slash_command() {
    let mut session = running_with(&setup().with_instructions("Be brief.".to_owned()));
    session.error(-32603, "down").prompt("/usage").say("1%").stop("end_turn");
    session.prompt("/tmp/a is odd").say("ok").stop("end_turn").prompt("last");
    let block = "<instructions>\nBe brief.\n</instructions>\n\n";
    let expected: [&[&str]; 4] =
        [&[block, "go"], &["/usage"], &[block, "/tmp/a is odd"], &["last"]];
    assert_eq!(session.prompts(), expected);
}
