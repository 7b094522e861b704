//! What Pi's recordings cannot show: races, rare errors, and its launch.

mod launch;

use hostler_agents::Pi;
use hostler_protocol::ErrorCategory;
use hostler_provider::{Command, Exit, Prompt, Reply, Report, Resume, SessionSetup, TurnEnd};
use serde_json::{Value, json};

use crate::harness::{Session, setup};

fn news(news: &Value) -> Value {
    let (key, text) = ("hostler-internal", news.to_string());
    json!({"type": "extension_ui_request", "id": "s", "method": "setStatus", "statusKey": key, "statusText": text})
}

fn place(leaf: &str) -> Value {
    news(&json!({"type": "place", "session": "one", "leaf": leaf}))
}

fn response(id: &str, data: &Value) -> Value {
    json!({"type": "response", "id": id, "success": true, "data": data})
}

fn settled() -> Value {
    json!({"type": "agent_settled", "aborted": false})
}

fn greeted(setup: &SessionSetup) -> Session {
    let mut session = Session::start(&Pi, setup);
    session.prompt("hello").frame(place("last")).clear();
    session.frame(response("1", &json!({"messageCount": 2})));
    session
}

fn running() -> Session {
    let mut session = greeted(&setup());
    session.frame(response("2", &json!({"disposition": "started"}))).clear();
    session
}

fn sent_types(session: &Session) -> Vec<&str> {
    session.sent().iter().map(|line| line["type"].as_str().unwrap()).collect()
}

fn is_lost(session: &Session) -> bool {
    matches!(session.reports()[..], [Report::Lost(_)])
}

#[test]
fn nothing_runs_once_the_gate_is_unloaded() {
    let mut session = running();
    session.frame(settled()).frame(news(&json!({"type": "unloaded"}))).clear().prompt("again");
    assert_eq!((session.failure().category, session.sent().len()), (ErrorCategory::Protocol, 0));

    session.clear().frame(json!({"type": "agent_start"}));
    assert_eq!(sent_types(&session), ["clear_queue", "abort"]);
    assert!(session.frame(settled()).failure().message.contains("unasked"));
}

#[test]
fn a_gate_request_that_cannot_be_read_is_refused() {
    let mut session = running();
    let title = "hostler-internal";
    session.frame(json!({"type": "extension_ui_request", "id": "a", "method": "input", "title": title, "placeholder": "{"}));
    assert_eq!(
        session.sent(),
        [&json!({"id": "a", "type": "extension_ui_response", "cancelled": true})]
    );
    assert!(matches!(session.reports()[..], [Report::Unhandled(_)]));
}

#[test]
fn a_steer_that_misses_its_run_is_cleared() {
    let mut session = running();
    session.command(Command::Steer(Prompt::new("late", "more"))).frame(settled());
    session.frame(json!({"type": "queue_update", "steering": ["more"]}));
    session.frame(json!({"type": "queue_update", "steering": []}));
    assert_eq!(sent_types(&session), ["steer", "clear_queue"]);
    assert_eq!(session.reports(), [&Report::TurnEnded(TurnEnd::Completed)]);
}

#[test]
fn the_end_of_an_extensions_run_does_not_end_a_prompt_that_waits() {
    let mut session = greeted(&setup());
    assert_eq!(session.frame(settled()).ends(), []);
    session.frame(response("2", &json!({"disposition": "started"})));
    assert_eq!(session.frame(settled()).ends(), [TurnEnd::Completed]);
}

#[test]
fn a_dialog_is_withdrawn_when_pi_stops_waiting() {
    let mut session = running();
    session.frame(json!({"type": "extension_ui_request", "id": "a", "method": "input", "title": "Name?", "timeout": 500}));
    assert!(session.clear().wait(499).reports().is_empty());
    assert_eq!(session.wait(1).reports(), [&Report::AskWithdrawn("a".to_owned())]);
    assert!(session.reply("a", Reply::Cancelled).sent().is_empty());
}

#[test]
fn a_fork_that_cannot_stop_where_its_turn_did_is_lost() {
    let fork = |state| setup().with_fork(true).with_resume(Resume::new("old").with_state(state));
    assert!(is_lost(&greeted(&fork(None))));

    let fork = fork(Some(json!({"leaf": "wanted"})));
    let mut session = greeted(&fork);
    session.frame(place("another")).frame(response("2", &json!({"disposition": "handled"})));
    assert!(is_lost(&session));

    let mut session = Session::start(&Pi, &fork);
    session.prompt("hello").exit(&Exit::new(Some(1), "No session found matching 'old'"));
    assert!(is_lost(&session));
}

#[test]
fn an_errors_text_gives_its_category() {
    for (text, category) in [
        (r#"429 {"error": {"type": "insufficient_quota", "message": "Pay"}}"#, "quota"),
        (r#"OpenAI API error (429): {"message": "Slow down"}"#, "rate_limit"),
        ("400 prompt is too long: 250000 tokens", "context_overflow"),
        ("400: see request 500", "invalid_request"),
        (r#"{"type": "error", "error": {"type": "overloaded_error"}}"#, "overloaded"),
        ("Connection error.", "network"),
        ("Authentication failed for \"anthropic\".", "auth"),
        ("it took 500 ms to fail", "unknown"),
    ] {
        let message = json!({"role": "assistant", "content": [], "stopReason": "error", "errorMessage": text});
        let mut session = running();
        session.frame(json!({"type": "message_end", "message": message})).frame(settled());
        assert_eq!(session.failure().category.as_str(), category, "{text}");
    }
}

#[test]
fn with_a_fallback_only_one_brief_retry_is_waited_for() {
    for (has_fallback, attempt, asked_ms, is_stopped) in [
        (true, 1, 0, false),
        (true, 2, 0, true),
        (true, 1, 60_000, true),
        (false, 3, 60_000, false),
    ] {
        let mut session = greeted(&setup().with_has_fallback(has_fallback));
        session.frame(response("2", &json!({"disposition": "started"})));
        session.frame(news(&json!({"type": "refused", "status": 429, "wait": asked_ms, "now": 0})));
        let message = json!({"role": "assistant", "content": [], "stopReason": "error", "errorMessage": "no"});
        session.frame(json!({"type": "message_end", "message": message})).clear();
        session.frame(json!({"type": "auto_retry_start", "attempt": attempt, "maxAttempts": 3, "delayMs": 2000, "errorMessage": "no"}));
        let cause = match session.reports().last() {
            Some(Report::Notice(notice)) if !is_stopped => *notice.error.clone().unwrap(),
            _ => session.frame(settled()).failure(),
        };
        assert_eq!(sent_types(&session).contains(&"abort"), is_stopped);
        assert_eq!(cause.category, ErrorCategory::RateLimit);
    }
}

#[test]
fn an_mcp_servers_token_arrived_as_written() {
    let recording = include_str!("../../recordings/pi/mcp.jsonl");
    assert!(recording.contains(&format!("pong {}", hostler_mock::fingerprint("!made-$HOME"))));
}
