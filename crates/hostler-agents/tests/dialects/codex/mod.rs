//! What the real Codex cannot be made to say on demand, and how it is started.

mod approvals;
mod controls;
mod failures;
mod launch;
mod turns;

use hostler_agents::Codex;
use hostler_provider::{ItemReport, Report, SessionSetup};
use serde_json::{Value, json};

use crate::harness::{Session, setup};

const ROOT: &str = "root";

/// A notification about the turn `t` of a thread.
fn event(thread: &str, method: &str, mut params: Value) -> Value {
    params["threadId"] = thread.into();
    params["turnId"] = "t".into();
    json!({"method": method, "params": params})
}

fn started(thread: &str) -> Value {
    event(thread, "turn/started", json!({"turn": {"id": "t"}}))
}

fn ended(thread: &str, status: &str) -> Value {
    event(thread, "turn/completed", json!({"turn": {"id": "t", "status": status}}))
}

fn item(moment: &str, item: Value) -> Value {
    event(ROOT, &format!("item/{moment}"), json!({"item": item}))
}

fn command(status: &str) -> Value {
    json!({"type": "commandExecution", "id": "c", "command": "/bin/sh -c make", "status": status})
}

fn calls<'a>(session: &'a Session, method: &str) -> Vec<&'a Value> {
    session.sent().into_iter().filter(|line| line["method"] == method).collect()
}

/// Answers the last call of `method` with `outcome`, which is `result` or `error`.
#[track_caller]
fn answer(session: &mut Session, method: &str, outcome: &str, body: Value) {
    let id = calls(session, method).last().expect(method)["id"].clone();
    session.frame(json!({"id": id, outcome: body}));
}

/// A session with a prompt, which has asked for its thread.
fn opening(setup: &SessionSetup) -> Session {
    opening_with(Codex::default(), setup)
}

fn opening_with(codex: Codex, setup: &SessionSetup) -> Session {
    let mut session = Session::start(&codex, setup);
    answer(session.prompt("hello"), "initialize", "result", json!({}));
    if setup.base_url.is_none() {
        answer(&mut session, "account/read", "result", json!({"requiresOpenaiAuth": false}));
    }
    session
}

/// A session that has asked for its turn.
fn opened(setup: &SessionSetup) -> Session {
    let mut session = opening(setup);
    let method = if setup.resume.is_some() { "thread/resume" } else { "thread/start" };
    answer(&mut session, method, "result", json!({"thread": {"id": ROOT}, "model": "m"}));
    session
}

fn in_turn() -> Session {
    let mut session = opened(&setup());
    session.frame(started(ROOT)).clear();
    session
}

fn last<T>(session: &Session, pick: impl Fn(&Report) -> Option<T>) -> Option<T> {
    session.reports().into_iter().rev().find_map(pick)
}

fn last_item(session: &Session) -> ItemReport {
    last(session, |report| if let Report::Item(item) = report { Some(item.clone()) } else { None })
        .unwrap()
}
