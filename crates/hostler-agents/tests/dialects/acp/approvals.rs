use hostler_protocol::{Action, ActionKind};
use hostler_provider::{Reply, TurnEnd};

use super::*;

const TOLD: &str = "<denied>\n`rm a` was not allowed: keep it\n</denied>\n\n";

fn rm() -> Value {
    json!({"toolCallId": "t", "kind": "execute", "rawInput": {"command": "rm a"}})
}

fn deny() -> Reply {
    Reply::Deny("keep it".to_owned())
}

/// The option that was chosen last, or `cancelled`.
fn chosen(session: &Session) -> String {
    let outcome = &session.sent().into_iter().rfind(|line| line["result"].is_object()).unwrap()["result"]
        ["outcome"];
    outcome.get("optionId").unwrap_or(&outcome["outcome"]).as_str().unwrap().to_owned()
}

fn action(call: Value) -> Action {
    running().ask(0, call).asks().remove(0).action.unwrap()
}

#[test]
fn options_are_chosen_by_kind_and_for_once() {
    for (reply, option) in [
        (Reply::Allow, "ALLOW_ONCE"),
        (deny(), "REJECT_ONCE"),
        (Reply::Unanswered("nobody".to_owned()), "REJECT_ONCE"),
        (Reply::Cancelled, "cancelled"),
    ] {
        assert_eq!(chosen(running().ask(0, rm()).reply("0", reply)), option);
    }
    assert_eq!(chosen(running().request(0, rm(), &["allow_once"]).reply("0", deny())), "cancelled");
}

#[test]
fn a_request_that_cannot_be_allowed_just_once_is_refused_with_a_notice() {
    let mut session = running();
    session.request(0, rm(), &["allow_always", "reject_once"]);
    assert_eq!((session.asks().len(), chosen(&session).as_str()), (0, "REJECT_ONCE"));
    assert_eq!(session.count(|report| matches!(report, Report::Notice(_))), 1);
}

#[test]
fn requests_past_the_limit_are_refused() {
    let mut session = running();
    (0..65).for_each(|id| _ = session.ask(id, rm()));
    assert_eq!((session.asks().len(), chosen(&session).as_str()), (64, "REJECT_ONCE"));
}

#[test]
fn a_request_is_merged_with_its_call_and_has_the_last_word() {
    let mut session = running();
    session
        .update("tool_call", rm())
        .ask(0, json!({"toolCallId": "t", "kind": "other", "rawInput": {}}));
    session.ask(1, json!({"toolCallId": "t", "rawInput": {"command": "rm b", "cwd": "/x"}}));
    let asks: Vec<_> =
        session.asks().into_iter().map(|ask| (ask.item.unwrap(), ask.action.unwrap())).collect();
    let expected = [Action::command("rm a", None), Action::command("rm b", Some("/x".to_owned()))];
    assert_eq!(asks, expected.map(|action| ("tool-1".to_owned(), action)));
}

#[test]
fn a_request_that_matches_no_call_borrows_nothing_from_one() {
    let mut session = running();
    session.update("tool_call", rm()).ask(0, json!({"toolCallId": "check-1", "title": "Sure?"}));
    let ask = session.asks().remove(0);
    assert_eq!(
        (ask.item.unwrap().as_str(), ask.action.unwrap()),
        ("tool-2", Action::tool("Sure?"))
    );
}

#[test]
fn a_title_is_shown_but_is_never_taken_for_the_command() {
    let ask = running()
        .ask(0, json!({"toolCallId": "t", "kind": "execute", "title": "ls"}))
        .asks()
        .remove(0);
    let action = ask.action.unwrap();
    assert_eq!(
        (action.kind, action.command, ask.reason.as_deref()),
        (ActionKind::Command, None, Some("ls"))
    );
}

#[test]
fn each_kind_has_its_action() {
    let at_a =
        |kind| json!({"toolCallId": "t", "kind": kind, "title": "x", "locations": [{"path": "a"}]});
    let a = || vec!["a".to_owned()];
    assert_eq!(action(at_a("read")), Action::read(a()));
    assert_eq!(action(at_a("search")), Action::search(a()));
    assert_eq!(action(at_a("delete")), Action::edit(a()));
    // Where it moves to is not said.
    assert_eq!(action(at_a("move")), Action::edit(Vec::new()));
    for kind in ["fetch", "think", "switch_mode", "other", "novel"] {
        assert_eq!(action(at_a(kind)), Action::tool("x"));
    }
    let mut edit = at_a("edit");
    edit["rawInput"] = json!({"file_path": "b"});
    edit["content"] = json!([{"type": "diff", "path": "c", "newText": ""}]);
    assert_eq!(action(edit).paths, ["a", "b", "c"]);
}

#[test]
fn an_agent_that_stops_at_a_denial_is_told_why_within_the_turn() {
    for reason in ["end_turn", "cancelled"] {
        let mut session = running();
        session.say("I will remove it.").ask(0, rm()).reply("0", deny()).stop(reason);
        assert!(session.prompts()[1][0].starts_with(TOLD), "{}", session.transcript());
        assert_eq!(session.ends(), []);
        assert_eq!(session.say("Kept.").stop("end_turn").ends(), [TurnEnd::Completed]);
        assert_eq!(session.prompt("next").prompts()[2], ["next"]);
    }
}

#[test]
fn an_agent_that_keeps_asking_is_not_followed_up_for_ever() {
    let mut session = running();
    (0..4).for_each(|id| {
        _ = session.ask(id, rm()).reply(&id.to_string(), deny()).stop("end_turn").wait(200)
    });
    assert_eq!((session.prompts().len(), session.ends()), (4, vec![TurnEnd::Completed]));
}

#[test]
fn an_agent_that_goes_on_is_told_before_the_next_prompt_in_any_process() {
    let mut session = running();
    session.ask(0, rm()).reply("0", deny()).say("Then not.").stop("end_turn");
    assert_eq!(running_with(&setup().with_resume(session.handle())).prompts(), [[TOLD, "go"]]);
    session.prompt("next").say("ok").stop("end_turn").prompt("last");
    let expected: [&[&str]; 3] = [&["go"], &[TOLD, "next"], &["last"]];
    assert_eq!(session.prompts(), expected);
    assert_eq!(running_with(&setup().with_resume(session.handle())).prompts(), [["go"]]);
}

#[test]
fn that_nobody_answered_is_not_told_to_a_later_turn() {
    let mut session = running();
    session
        .ask(0, rm())
        .reply("0", Reply::Unanswered("nobody".to_owned()))
        .say("Oh.")
        .stop("end_turn");
    assert_eq!(session.prompt("next").prompts(), [["go"], ["next"]]);
}

#[test]
fn a_cancel_after_a_denial_is_not_followed_up() {
    let mut session = running();
    session.ask(0, rm()).reply("0", deny()).cancel().stop("end_turn").wait(999);
    assert_eq!((session.prompts().len(), session.ends()), (1, vec![TurnEnd::Cancelled]));
}

#[test]
fn a_request_that_is_taken_back_or_outlives_its_turn_is_answered_once() {
    let take_back = json!({"method": "$/cancel_request", "params": {"requestId": 0}});
    for frame in [take_back, json!({"id": 3, "result": {"stopReason": "end_turn"}})] {
        let mut session = running();
        session.ask(0, rm()).frame(frame).reply("0", Reply::Allow);
        assert_eq!(chosen(&session), "cancelled");
        assert_eq!(session.count(|report| *report == Report::AskWithdrawn("0".to_owned())), 1);
    }
}

#[test]
fn a_request_after_a_cancel_or_between_turns_is_cancelled_unasked() {
    for session in [running().cancel(), running().say("ok").stop("end_turn")] {
        session.ask(0, rm());
        assert_eq!((session.asks().len(), chosen(session).as_str()), (0, "cancelled"));
    }
}
