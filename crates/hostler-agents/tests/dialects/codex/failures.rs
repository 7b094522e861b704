use hostler_protocol::{ErrorCategory, Timestamp};
use hostler_provider::{Agent, Exit, Resume, Secret, TurnEnd};

use super::*;

fn retry(status: Option<u16>) -> Value {
    let info = json!({"responseStreamDisconnected": {"httpStatusCode": status}});
    let error = json!({"message": "Reconnecting... 1/5", "codexErrorInfo": info});
    event(ROOT, "error", json!({"error": error, "willRetry": true}))
}

fn failed(info: Value) -> Value {
    let error = json!({"message": "why", "codexErrorInfo": info});
    event(ROOT, "turn/completed", json!({"turn": {"id": "t", "status": "failed", "error": error}}))
}

fn message() -> Value {
    item("started", json!({"type": "agentMessage", "id": "m", "text": ""}))
}

fn gave_up(session: &Session) -> bool {
    !calls(session, "turn/interrupt").is_empty()
}

fn at_endpoint(url: &str) -> SessionSetup {
    setup().with_base_url(url.to_owned()).with_key(Secret::new("key"))
}

#[test]
fn errors_are_classified_by_status_or_name() {
    for (info, category) in [
        (json!("unauthorized"), ErrorCategory::Auth),
        (json!("usageLimitExceeded"), ErrorCategory::Quota),
        (json!("contextWindowExceeded"), ErrorCategory::ContextOverflow),
        (json!("serverOverloaded"), ErrorCategory::Overloaded),
        (json!({"httpConnectionFailed": {"httpStatusCode": 503}}), ErrorCategory::Overloaded),
        (json!({"novel": {"httpStatusCode": 429}}), ErrorCategory::RateLimit),
        (json!({"novel": 1}), ErrorCategory::Unknown),
    ] {
        assert_eq!(in_turn().frame(failed(info)).failure().category, category);
    }
}

#[test]
fn a_used_up_limit_says_when_it_resets() {
    let window = |percent: u8, at: i64| json!({"usedPercent": percent, "resetsAt": at});
    let limits = json!({"primary": window(100, 2000), "secondary": window(40, 9000)});
    let mut session = in_turn();
    session.frame(event(ROOT, "account/rateLimits/updated", json!({"rateLimits": limits})));
    let failure = session.frame(failed(json!("usageLimitExceeded"))).failure();
    assert_eq!(failure.resets_at, Timestamp::from_unix_millis(2_000_000));
}

#[test]
fn retries_that_the_model_answers_between_never_add_up() {
    for status in [None, Some(429)] {
        let mut session = in_turn();
        for _ in 0..3 {
            session.frame(retry(status)).wait(5000).frame(message()).wait(60_000);
        }
        assert!(!gave_up(&session));
        assert_eq!(session.frame(ended(ROOT, "completed")).ends(), [TurnEnd::Completed]);
    }
}

#[test]
fn a_slow_answer_after_a_retry_is_no_dead_endpoint() {
    let mut session = in_turn();
    assert!(!gave_up(session.frame(retry(None)).wait(60_000)));
    assert!(gave_up(session.frame(retry(None))));
    let failure = session.frame(ended(ROOT, "interrupted")).failure();
    assert_eq!(failure.category, ErrorCategory::Network);
}

#[test]
fn with_a_fallback_retries_end_within_seconds() {
    let own = setup().with_has_fallback(true);
    assert!(gave_up(opened(&own).frame(retry(Some(429))).wait(4000)));
    for status in [None, Some(503)] {
        let mut session = opened(&own);
        assert!(!gave_up(session.frame(retry(status)).wait(4000)));
        assert!(gave_up(session.frame(retry(status))));
    }
    let session = opening(&at_endpoint("https://a.test").with_has_fallback(true));
    let config = &calls(&session, "thread/start")[0]["params"]["config"];
    assert_eq!(config["model_providers.hostler"]["stream_max_retries"], 2);
}

#[test]
fn a_refusal_is_final_only_where_no_retry_can_help() {
    let endpoint = at_endpoint("https://a.test");
    for (setup, status, is_final) in [
        (&endpoint, 401, true),
        (&endpoint, 404, true),
        (&endpoint, 503, false),
        (&setup(), 401, false),
        (&setup(), 404, false),
    ] {
        assert_eq!(gave_up(opened(setup).frame(retry(Some(status)))), is_final, "{status}");
    }
}

#[test]
fn a_failure_stands_if_codex_will_not_stop_or_exits() {
    let limited = || {
        let mut session = in_turn();
        assert_eq!(session.frame(retry(Some(429))).wait(12_000).ends(), []);
        session
    };
    assert_eq!(limited().wait(2000).failure().category, ErrorCategory::RateLimit);
    assert_eq!(limited().exit(&Exit::new(None, "")).failure().category, ErrorCategory::RateLimit);
}

#[test]
fn a_final_error_and_its_failed_turn_make_one_failure() {
    let mut session = in_turn();
    session.frame(event(ROOT, "error", json!({"error": {"message": "why"}, "willRetry": false})));
    assert_eq!(session.frame(ended(ROOT, "failed")).failure().message, "why");
}

#[test]
fn a_session_is_lost_unless_a_new_one_would_fail_too() {
    let refused = |message: &str| {
        let mut session = opening(&setup().with_resume(Resume::new(ROOT)));
        answer(&mut session, "thread/resume", "error", json!({"code": -32600, "message": message}));
        session
    };
    for message in [
        "session root is archived",
        "thread root already has an active writer",
        "failed to load configuration: Cannot change this thread's model provider",
    ] {
        assert_eq!(refused(message).reports(), [&Report::Lost(message.to_owned())]);
    }
    let failure = refused("failed to load configuration: bad TOML").failure();
    assert_eq!(failure.category, ErrorCategory::Config);
}

#[test]
fn a_session_is_not_resumed_at_another_host() {
    let mut first = opened(&at_endpoint("https://a.test"));
    first.frame(item("completed", json!({"type": "userMessage", "id": "u"})));
    let handle =
        last(&first, |it| if let Report::Holds(it) = it { Some(it.clone()) } else { None });
    let resumed = |url| opening(&at_endpoint(url).with_resume(handle.clone()));
    assert_eq!(calls(&resumed("https://a.test/other"), "thread/resume").len(), 1);
    assert!(matches!(resumed("https://b.test").reports()[..], [Report::Lost(_)]));
}

#[test]
fn a_row_sets_the_retries() {
    let with_row = |row: Value| Codex::default().with_row(&row);
    let retries = |codex| {
        let session = opening_with(codex, &at_endpoint("https://a.test"));
        let config = &calls(&session, "thread/start")[0]["params"]["config"];
        config["model_providers.hostler"]["stream_max_retries"].clone()
    };
    let impatient = with_row(json!({"retries": 0})).unwrap();
    let heir = impatient.with_row(&json!({})).unwrap();
    assert_eq!([Codex::default(), impatient, heir].map(retries), [6, 0, 0]);
    assert_eq!(with_row(json!({"retries": -1})).unwrap_err().path, ["retries"]);
    assert_eq!(with_row(json!({"tries": 1})).unwrap_err().path, ["tries"]);
}
