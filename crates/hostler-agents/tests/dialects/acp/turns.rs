use hostler_provider::{Exit, TurnEnd};

use super::*;

fn texts(session: &Session) -> Vec<String> {
    session.texts().into_iter().map(|(key, text)| format!("{key} {text}")).collect()
}

fn cancels(session: &Session) -> usize {
    session.sent().iter().filter(|line| line["method"] == "session/cancel").count()
}

#[test]
fn a_call_or_a_new_id_begins_a_message_and_a_thought_does_not() {
    let mut session = running();
    let thought = || json!({"content": {"type": "text", "text": "hm"}});
    session.say("a").update("agent_thought_chunk", thought()).say("\"b\"\n");
    session
        .update("agent_thought_chunk", thought())
        .update("tool_call", json!({"toolCallId": "t"}));
    session.say("c").update("tool_call_update", json!({"toolCallId": "t"})).say("d");
    session.say_in("1", "e").say("f").say_in("2", "").say_in("1", "g").say_in("2", "h");
    let expected = [
        "message-1 a\"b\"\n",
        "reasoning-2 hm",
        "reasoning-3 hm",
        "message-4 cd",
        "message-5 efg",
        "message-6 h",
    ];
    assert_eq!(texts(&session), expected);
}

#[test]
fn a_turn_whose_message_has_no_id_ends_with_its_response() {
    assert_eq!(running().say("ok").stop("end_turn").ends(), [TurnEnd::Completed]);
}

#[test]
fn a_tail_within_the_quiet_window_belongs_to_its_turn() {
    let mut session = running();
    session.say_in("1", "a").stop("end_turn").wait(150).say_in("1", "b").wait(199);
    assert_eq!(session.ends(), []);
    assert_eq!(session.wait(1).ends(), [TurnEnd::Completed]);
    assert_eq!(texts(&session), ["message-1 ab"]);

    let mut silent = running();
    assert_eq!(silent.stop("end_turn").wait(100).say("all").wait(200).ends(), [TurnEnd::Completed]);
    assert_eq!(texts(&silent), ["message-1 all"]);
}

#[test]
fn a_tail_without_end_cannot_hold_the_turn() {
    let mut session = running();
    session.say_in("1", "a").stop("end_turn");
    (0..10).for_each(|_| _ = session.say_in("1", "a").wait(100));
    assert_eq!(session.ends(), [TurnEnd::Completed]);
}

#[test]
fn later_text_is_logged_and_never_given_to_the_next_turn() {
    let mut session = running();
    session.say_in("1", "a").stop("end_turn").wait(200).say_in("1", "late").say("late");
    session
        .prompt("next")
        .say_in("1", "late")
        .say_in("2", "b")
        .say_in("1", "late")
        .say_in("2", "c");
    assert_eq!(texts(&session), ["message-1 a", "message-2 bc"]);
    assert_eq!(session.unhandled(), 4);
}

#[test]
fn an_exit_or_a_cancel_in_the_quiet_window_ends_the_turn_once() {
    let exit = Exit::new(Some(0), "");
    assert_eq!(running().stop("end_turn").exit(&exit).wait(999).ends(), [TurnEnd::Completed]);
    assert_eq!(running().stop("end_turn").cancel().wait(999).ends(), [TurnEnd::Cancelled]);
    assert_eq!(running().say("half").exit(&exit).ends(), []);
}

#[test]
fn a_cancelled_turn_ends_at_its_response_whatever_that_says() {
    let error = json!({"error": {"code": -32603, "message": "Aborted"}});
    for response in [json!({"result": {"stopReason": "end_turn"}}), error] {
        let mut session = running();
        assert_eq!(session.cancel().cancel().ends(), []);
        assert_eq!(session.respond(response).wait(9999).ends(), [TurnEnd::Cancelled]);
        assert_eq!(cancels(&session), 1);
    }
}

#[test]
fn a_cancel_that_is_not_heeded_is_repeated_a_few_times() {
    assert_eq!(cancels(running().cancel().wait(400)), 2);
    assert_eq!(cancels(running().cancel().wait(60_000)), 6);
}

#[test]
fn what_is_unknown_is_logged_and_the_turn_goes_on() {
    let mut session = running();
    session
        .update("novel", json!({}))
        .frame(json!({"method": "novel"}))
        .frame(json!({"id": 99, "result": 1}));
    session.update("agent_message_chunk", json!({"content": {"type": "image", "data": ""}}));
    let update =
        json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "x"}});
    session.frame(
        json!({"method": "session/update", "params": {"sessionId": "child", "update": update}}),
    );
    session.frame(json!({"method": "_vendor/news"})).update("session_info_update", json!({}));
    assert_eq!(session.say("ok").result(json!(null)).ends(), [TurnEnd::Completed]);
    assert_eq!((session.unhandled(), texts(&session)), (5, vec!["message-1 ok".to_owned()]));
}

#[test]
fn every_request_gets_an_answer() {
    let mut session = running();
    let methods = [
        ("fs/write_text_file", -32601),
        ("vendor/ask", -32601),
        ("session/request_permission", -32602),
    ];
    for (method, code) in methods {
        // The id is also that of the open prompt.
        let answer = session.frame(json!({"id": 3, "method": method, "params": {}})).last_sent();
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(3), &json!(code)));
    }
    assert_eq!(session.count(|report| matches!(report, Report::Notice(_))), 1);
    assert_eq!(session.ends(), []);
}

#[test]
fn a_session_is_resumable_once_the_agent_shows_that_it_holds_the_prompt() {
    assert_eq!(running().handle(), None);
    assert_eq!(running().error(-32603, "down").handle(), None);
    assert_eq!(running().stop("refusal").wait(200).handle(), None);
    assert_eq!(running().say("a").handle().unwrap().native_id, "s");
    assert_eq!(running().stop("end_turn").handle().unwrap().native_id, "s");
}
