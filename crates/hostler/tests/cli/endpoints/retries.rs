//! Calls that fail, and calls that are cancelled.

use super::*;

fn limited(retry_after: &str) -> String {
    http(429, &format!("retry-after: {retry_after}\r\nx-request-id: r1\r\n"), "{}")
}

#[test]
fn a_short_failure_is_retried_and_its_text_withdrawn() {
    let half = json!({"choices": [{"delta": {"content": "half", "tool_calls": [
        {"id": "c0", "function": {"name": "shell", "arguments": r#"{"command": "touch ran"}"#}},
    ]}}]});
    let replies = [http(200, "", &format!("data: {half}\n\n")), limited("0.1"), says("whole")];
    let (world, server) = canned(&replies, "");
    let events = world.run(&["--mode", "full", "hi"]).exits(0).events();
    let notices = events.of("notice");
    assert_has(notices[0], &["retry", "broke off"]);
    assert_has(notices[1], &["retry 2 of 4 in 0.1 s", "429"]);
    let statuses: Vec<_> = ended(&events, "message").iter().map(|it| &it["status"]).collect();
    assert_eq!(
        (statuses, events.text()),
        (vec![&json!("withdrawn"), &json!("completed")], "whole")
    );
    assert_eq!(events.end()["usage"]["partial"], true);
    assert!(!world.path("work/ran").exists() && !server.last_body().to_string().contains("half"));
}

#[test]
fn retries_run_out() {
    let (world, server) = canned(&[limited("0")], "retries = 2");
    let error = failure(world.run(&["hi"]), 4);
    assert_eq!([&error["category"], &error["request_id"]], ["rate_limit", "r1"]);
    assert_eq!(server.requests("post").len(), 3);
}

#[test]
fn a_long_wait_is_a_quota_with_its_reset_time() {
    let in_16_days = jiff::Timestamp::now().as_second() + 1_382_400;
    let date = jiff::fmt::rfc2822::DateTimePrinter::new()
        .timestamp_to_rfc9110_string(&jiff::Timestamp::from_second(in_16_days).unwrap());
    for retry_after in ["1382400", &date.unwrap()] {
        let (world, server) = canned(&[limited(retry_after)], "");
        let error = failure(world.run(&["hi"]), 4);
        let resets_at: jiff::Timestamp = error["resets_at"].as_str().unwrap().parse().unwrap();
        assert!((resets_at.as_second() - in_16_days).abs() < 100, "{error}");
        assert_eq!((&error["category"], server.requests("post").len()), (&json!("quota"), 1));
    }
}

#[test]
fn a_cancel_ends_the_retries_and_closes_the_connection() {
    let (world, server) = canned(&[limited("60"), SILENCE.to_owned(), says("fine")], "");
    let thread = world.detach(&["one"]);
    world.await_event(&thread, |event| event["code"] == "retry");
    world.hostler(&["cancel", &thread]).exits(0);
    world.detach(&["--thread", &thread, "two"]);
    eventually("the model is asked again", || server.requests("post").len() == 2);
    world.hostler(&["cancel", &thread]).exits(0);
    eventually("the connection closes", || server.has_seen_hang_up());
    world.detach(&["--thread", &thread, "three"]);
    assert_eq!(world.hostler(&["attach", &thread]).exits(0).stdout, "fine\n");
    let parts = ["one", "two", "three"].map(|text| json!({"type": "text", "text": text}));
    assert_eq!(server.last_body()["messages"][1], json!({"role": "user", "content": parts}));
    assert_eq!(world.log(&thread).of("session.started").len(), 1);
}

#[test]
fn a_silent_server_stalls_the_turn() {
    let (world, server) = canned(&[SILENCE.to_owned()], "stall_timeout = '2s'");
    assert_eq!(failure(world.run(&["hi"]), 1)["category"], "stalled");
    eventually("the connection closes", || server.has_seen_hang_up());
}

#[test]
fn with_a_fallback_no_long_pause_is_waited_out() {
    let (world, server) = canned(&[limited("0"), limited("30")], "fallback = ['scripted']");
    let events = world.run(&["[[say rescued]]"]).exits(0).events();
    assert_eq!((events.text(), server.requests("post").len()), ("rescued", 2));
    assert_eq!(events.end()["attempts"][0]["error"]["category"], "rate_limit");
}
