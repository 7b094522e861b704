//! Cursor's row, on frames written from its documentation.

use hostler_agents::Acp;
use hostler_protocol::{ErrorCategory, ItemKind, Mode, RequestKind, TodoStatus};
use hostler_provider::{Reply, SessionSetup, TurnEnd};
use serde_json::{Value, json};

use super::Script;
use crate::harness::{Session, setup};

fn greeted(setup: &SessionSetup, method: &str) -> Session {
    let mut session = Session::start(&Acp::built_in("cursor").unwrap(), setup);
    let methods = json!([{"id": method, "name": "Cursor Login"}]);
    session.prompt("go").result(json!({"protocolVersion": 1, "authMethods": methods}));
    session
}

fn running() -> Session {
    let mut session = greeted(&setup(), "cursor_login");
    session.result(json!({"sessionId": "s", "modes": {"currentModeId": "agent"}}));
    session
}

fn methods(session: &Session) -> Vec<&str> {
    session.sent().into_iter().filter_map(|line| line["method"].as_str()).collect()
}

fn answer(request: Value, reply: Reply) -> (Session, Value) {
    let mut session = running();
    session.frame(request).reply("7", reply);
    let sent = session.sent().into_iter().find(|line| line["id"] == 7).unwrap();
    let outcome = sent["result"]["outcome"].clone();
    (session, outcome)
}

#[test]
fn it_is_signed_in_once_and_only_when_it_asks() {
    assert_eq!(methods(&running()), ["initialize", "session/new", "session/prompt"]);

    let mut session = greeted(&setup(), "cursor_login");
    session.error(-32000, "Authentication required");
    assert_eq!(session.last_sent()["params"], json!({"methodId": "cursor_login"}));
    session.result(json!({})).error(-32000, "Authentication required");
    assert_eq!(methods(&session), ["initialize", "session/new", "authenticate", "session/new"]);
    assert_eq!(session.failure().category, ErrorCategory::Auth);
    assert!(session.failure().hint.unwrap().contains("cursor-agent login"));

    let behind_endpoint = setup().with_base_url("http://h".to_owned());
    for (setup, method) in [(setup(), "another"), (behind_endpoint, "cursor_login")] {
        let mut session = greeted(&setup, method);
        session.error(-32000, "Authentication required");
        assert_eq!(methods(&session), ["initialize", "session/new"]);
    }
}

#[test]
fn plan_mode_is_its_own() {
    let mut session = greeted(&setup().with_mode(Mode::Plan), "cursor_login");
    session.result(json!({"sessionId": "s", "modes": {"currentModeId": "agent"}}));
    assert_eq!(session.last_sent()["params"], json!({"sessionId": "s", "modeId": "plan"}));
}

#[test]
fn questions_are_answered_by_the_ids_of_their_options() {
    let options = json!([{"id": "r", "label": "Red"}, {"id": "b", "label": "Blue"}]);
    let question =
        json!({"id": "q", "prompt": "Which?", "options": options, "allowMultiple": true});
    let params = json!({"toolCallId": "t", "questions": [question]});
    let request = json!({"id": 7, "method": "cursor/ask_question", "params": params});
    let chosen = Reply::Answers([("1".to_owned(), vec!["Blue".to_owned()])].into());
    let answers = json!([{"questionId": "q", "selectedOptionIds": ["b"]}]);
    for (reply, expected) in [
        (chosen, json!({"outcome": "answered", "answers": answers})),
        (Reply::Unanswered("away".into()), json!({"outcome": "skipped", "reason": "away"})),
        (Reply::Cancelled, json!({"outcome": "cancelled"})),
    ] {
        let (session, outcome) = answer(request.clone(), reply);
        let asked = &session.asks()[0].questions[0];
        assert_eq!((asked.text.as_str(), asked.multiple, asked.free_text), ("Which?", true, false));
        assert_eq!(outcome, expected);
    }
}

#[test]
fn a_plan_is_accepted_rejected_or_left() {
    let params = json!({"toolCallId": "t", "name": "Tidy", "plan": "# Steps", "todos": []});
    let request = json!({"id": 7, "method": "cursor/create_plan", "params": params});
    let (session, outcome) = answer(request.clone(), Reply::Allow);
    assert_eq!(outcome, json!({"outcome": "accepted"}));
    assert_eq!(session.asks()[0].kind, RequestKind::Plan);
    assert_eq!(session.items()[0].fields.text.as_deref(), Some("# Steps"));

    let (_, outcome) = answer(request.clone(), Reply::Deny("shorter".into()));
    assert_eq!(outcome, json!({"outcome": "rejected", "reason": "shorter"}));

    let (mut session, outcome) = answer(request, Reply::Unanswered("away".into()));
    assert_eq!(outcome, json!({"outcome": "cancelled"}));
    assert_eq!(session.last_sent()["method"], "session/cancel");
    assert_eq!(session.stop("cancelled").ends(), [TurnEnd::Completed]);
}

#[test]
fn todos_are_merged_and_each_note_with_an_id_is_answered() {
    let todo = |id, status| json!({"id": id, "content": id, "status": status});
    let mut session = running();
    let all = json!({"todos": [todo("a", "pending"), todo("b", "pending")], "merge": false});
    session.frame(json!({"method": "cursor/update_todos", "params": all}));
    let one = json!({"todos": [todo("b", "completed")], "merge": true});
    session.frame(json!({"id": 7, "method": "cursor/update_todos", "params": one}));
    assert_eq!(session.last_sent()["result"]["outcome"]["outcome"], "accepted");
    let item = session.items().pop().unwrap();
    let states: Vec<_> = item.fields.todos.unwrap().into_iter().map(|it| it.status).collect();
    assert_eq!(
        (item.kind, states),
        (ItemKind::Todos, vec![TodoStatus::Pending, TodoStatus::Completed])
    );

    session.frame(json!({"method": "cursor/task", "params": {}}));
    session.frame(json!({"id": 8, "method": "cursor/generate_image", "params": {}}));
    assert_eq!((&session.last_sent()["id"], session.unhandled()), (&json!(8), 0));
}
