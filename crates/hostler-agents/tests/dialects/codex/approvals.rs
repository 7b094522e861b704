use hostler_protocol::Action;
use hostler_provider::Reply;

use super::*;

const COMMAND: &str = "item/commandExecution/requestApproval";

fn request(id: usize, method: &str, mut params: Value) -> Value {
    params["itemId"] = "c".into();
    let mut frame = event(ROOT, method, params);
    frame["id"] = id.into();
    frame
}

fn ask(id: usize) -> Value {
    request(id, COMMAND, json!({"command": "/bin/sh -c make"}))
}

fn results(session: &Session) -> Vec<&Value> {
    session.sent().into_iter().filter_map(|line| line.get("result")).collect()
}

#[test]
fn policy_sees_all_that_is_asked_for() {
    let script = |text: &str| Action::command(text, None::<String>);
    let host = json!({"host": "example.test"});
    for (params, action) in [
        (
            json!({"command": "/bin/sh -c 'ls; rm a'", "commandActions": [{"command": "ls"}]}),
            script("ls; rm a"),
        ),
        (json!({"command": "./sh -c ls"}), script("./sh -c ls")),
        (json!({"command": "ls", "networkApprovalContext": host}), Action::tool("network")),
        (json!({"command": "ls", "kind": "novel"}), Action::tool("novel")),
    ] {
        let mut session = in_turn();
        session.frame(request(0, COMMAND, params));
        let [Report::Ask(ask)] = session.reports()[..] else { panic!("{}", session.transcript()) };
        assert_eq!(ask.action, Some(action));
    }
}

#[test]
fn an_allow_holds_once() {
    let mut session = in_turn();
    session.frame(ask(0)).reply("0", Reply::Allow).reply("0", Reply::Allow);
    assert_eq!(results(&session), [&json!({"decision": "accept"})]);
}

#[test]
fn a_denial_follows_its_reason_even_if_that_is_refused() {
    let mut session = in_turn();
    session.frame(ask(0)).reply("0", Reply::Deny("not that".to_owned()));
    assert!(calls(&session, "thread/inject_items")[0].to_string().contains("not that"));
    assert!(results(&session).is_empty());
    answer(&mut session, "thread/inject_items", "error", json!({"code": -32600}));
    assert_eq!(results(&session), [&json!({"decision": "decline"})]);
}

#[test]
fn a_request_that_codex_resolves_itself_is_withdrawn() {
    let mut session = in_turn();
    session.frame(ask(0)).clear();
    session.frame(event(ROOT, "serverRequest/resolved", json!({"requestId": 0})));
    assert_eq!(session.reports(), [&Report::AskWithdrawn("0".to_owned())]);
    assert!(session.reply("0", Reply::Allow).sent().is_empty());
}

#[test]
fn a_request_that_crosses_a_cancel_is_not_put_to_the_host() {
    let mut session = in_turn();
    session.cancel().frame(ask(0));
    assert_eq!(results(&session), [&json!({"decision": "cancel"})]);
    assert!(session.reports().is_empty());
}

#[test]
fn a_flood_of_requests_is_declined() {
    let mut session = in_turn();
    (0..=256).for_each(|id| _ = session.frame(ask(id)));
    assert_eq!(results(&session), [&json!({"decision": "decline"})]);
}

#[test]
fn every_request_is_answered_and_none_grants_anything() {
    for (method, pointer, value) in [
        ("novel/request", "/error/code", json!(-32601)),
        ("mcpServer/elicitation/request", "/error/code", json!(-32602)),
        ("item/permissions/requestApproval", "/result", json!({"permissions": {}})),
    ] {
        let mut session = in_turn();
        session.frame(request(9, method, json!({})));
        assert_eq!(session.sent()[0]["id"], 9);
        assert_eq!(session.sent()[0].pointer(pointer), Some(&value));
    }
}
