//! Reading sessions that were begun elsewhere. `claude-session.jsonl` is a real one, without its injected text.

use hostler_agents::{Acp, Claude, Codex};
use hostler_provider::{Agent, Environment, Query, Report, Resume, SessionSetup, TurnEnd};
use serde_json::{Value, json};

use crate::harness::{Session, setup};

const ID: &str = "11111111-1111-4111-8111-111111111111";
const CLAUDE: &str = include_str!("claude-session.jsonl");

fn transcript() -> SessionSetup {
    setup().with_query(Query::Transcript).with_resume(Resume::new(ID))
}

fn of_claude(file: &str) -> Vec<Report> {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("projects/-workspace");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(format!("{ID}.jsonl")), file).unwrap();
    let env = Environment::from_iter([("CLAUDE_CONFIG_DIR", home.path().to_str().unwrap())]);
    Claude.answer_from_files(&transcript().with_env(env)).unwrap()
}

/// The first word of each text, and how each turn ended.
fn outline<'a>(reports: impl IntoIterator<Item = &'a Report>) -> String {
    let words = reports.into_iter().filter_map(|report| match report {
        Report::Item(item) => {
            Some(format!("{}:{}", item.kind, item.fields.text.as_ref()?.split(' ').next()?))
        }
        Report::Text(text) => Some(format!("{}:{}", text.kind, text.text)),
        Report::TurnEnded(TurnEnd::Failed(failure)) => Some(format!("{}.", failure.category)),
        Report::TurnEnded(end) => Some(format!("{end:?}.")),
        Report::QueryFailed(failure) => Some(format!("failed:{}", failure.category)),
        _ => None,
    });
    words.collect::<Vec<_>>().join(" ")
}

fn answer(session: &mut Session, result: &Value) {
    let id = session.sent().into_iter().rfind(|line| line["id"].is_number()).unwrap()["id"].clone();
    session.frame(json!({"id": id, "result": result}));
}

#[test]
fn claude_gives_the_live_branch_and_only_the_users_words() {
    let expected = "prompt:one reasoning:hm message:done compaction:This Completed. \
        prompt:/greet message:greeted Completed. prompt:two prompt:steered message:heard Completed. \
        prompt:three Cancelled. prompt:four rate_limit.";
    assert_eq!(outline(&of_claude(CLAUDE)), expected);
    let still_open = format!("\u{feff}{}{{\"type\":\"us", CLAUDE.replace('\n', "\r\n"));
    assert_eq!(outline(&of_claude(&still_open)), expected);
}

#[test]
fn a_damaged_line_of_claudes_costs_only_itself() {
    let reports = of_claude(&CLAUDE.replace(r#""text":"greeted""#, "\0"));
    assert!(outline(&reports).starts_with("prompt:one") && outline(&reports).contains("four"));
    assert!(
        reports.iter().any(|it| matches!(it, Report::Notice(it) if it.message.ends_with(": 1")))
    );
    assert_eq!(outline(&of_claude("\0\0\n")), "failed:protocol");
}

#[test]
fn codex_is_read_page_by_page_and_never_loaded() {
    let asides = json!({"b": {"summary": "Summary"}});
    let setup = transcript().with_resume(Resume::new(ID).with_state(asides));
    let mut session = Session::start(&Codex::default(), &setup);
    answer(&mut session, &json!({}));
    answer(&mut session, &json!({"thread": {"id": ID, "cwd": "/workspace"}}));
    let text = "# Context from my IDE setup:\nopen tabs\n## My request for Codex:\none";
    let prompt =
        json!({"type": "userMessage", "id": "u", "content": [{"type": "text", "text": text}]});
    let error = json!({"message": "no", "codexErrorInfo": "usageLimitExceeded"});
    let turn =
        json!({"id": "a", "status": "failed", "error": error, "items": [prompt, {"type": "new"}]});
    answer(&mut session, &json!({"data": [turn], "nextCursor": "more"}));
    let items = json!([{"type": "contextCompaction", "id": "c"}]);
    answer(&mut session, &json!({"data": [{"id": "b", "status": "completed", "items": items}]}));
    assert_eq!(outline(session.reports()), "prompt:one quota. compaction:Summary Completed.");
    assert!(matches!(session.reports().last(), Some(Report::Transcript(_))));
    let methods: Vec<_> = session.sent().iter().map(|line| &line["method"]).collect();
    assert_eq!(methods[2..], ["thread/read", "thread/turns/list", "thread/turns/list"]);
}

#[test]
fn an_acp_replay_is_cut_into_turns_and_forked_only_while_unchanged() {
    let list = |time: &str| json!({"sessions": [{"sessionId": ID, "cwd": "/workspace", "updatedAt": time}]});
    let (then, later) = ("2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z");
    let greeting =
        json!({"protocolVersion": 1, "agentCapabilities": {"sessionCapabilities": {"fork": {}}}});
    let mut session = Session::start(&Acp::default(), &transcript());
    answer(&mut session, &greeting);
    answer(&mut session, &list(then));
    for (role, text, audience) in [
        ("user", "injected", "assistant"),
        ("user", "one", "user"),
        ("agent", "ok", "user"),
        ("user", "two", "user"),
    ] {
        let content =
            json!({"type": "text", "text": text, "annotations": {"audience": [audience]}});
        let update = json!({"sessionUpdate": format!("{role}_message_chunk"), "content": content});
        session.frame(
            json!({"method": "session/update", "params": {"sessionId": ID, "update": update}}),
        );
    }
    answer(&mut session, &json!({}));
    assert_eq!(
        outline(session.reports()),
        "prompt:one message:ok Completed. prompt:two Completed."
    );

    let held =
        |report: &Report| if let Report::Holds(it) = report { Some(it.clone()) } else { None };
    let fork = setup().with_fork(true).with_resume(session.reports().into_iter().find_map(held));
    for (time, method) in [(then, "session/fork"), (later, "session/list")] {
        let mut session = Session::start(&Acp::default(), &fork);
        answer(session.prompt("hello"), &greeting);
        answer(&mut session, &list(time));
        assert_eq!(session.sent().last().unwrap()["method"], method);
        assert_eq!(matches!(session.reports()[..], [Report::Lost(_)]), time == later);
    }
}

#[test]
fn an_acp_session_is_looked_for_on_every_page_before_its_fork() {
    let time = "2026-01-01T00:00:00Z";
    let handle = Resume::new(ID).with_state(json!({"imported_as_of": time}));
    let mut session = Session::start(&Acp::default(), &setup().with_fork(true).with_resume(handle));
    let can = json!({"sessionCapabilities": {"fork": {}}});
    answer(session.prompt("hello"), &json!({"protocolVersion": 1, "agentCapabilities": can}));
    answer(&mut session, &json!({"sessions": [], "nextCursor": "more"}));
    assert_eq!(session.sent().last().unwrap()["params"]["cursor"], "more");
    let listed = json!({"sessionId": ID, "cwd": "/workspace", "updatedAt": time});
    answer(&mut session, &json!({"sessions": [listed]}));
    assert_eq!(session.sent().last().unwrap()["method"], "session/fork");
}

#[test]
fn odd_acp_sessions_and_a_prompt_without_words_cost_no_turn() {
    let mut session = Session::start(&Acp::default(), &transcript());
    answer(&mut session, &json!({"protocolVersion": 1}));
    let listed = json!({"sessionId": ID, "cwd": "/workspace", "updatedAt": "2026-01-01 00:00"});
    answer(&mut session, &json!({"sessions": [{"sessionId": "no-folder"}, listed]}));
    let text = |text: &str| json!({"type": "text", "text": text});
    let image = json!({"type": "image", "mimeType": "image/png", "data": ""});
    for (role, content) in
        [("user", text("one")), ("agent", text("ok")), ("user", image), ("agent", text("cat"))]
    {
        let update = json!({"sessionUpdate": format!("{role}_message_chunk"), "content": content});
        session.frame(
            json!({"method": "session/update", "params": {"sessionId": ID, "update": update}}),
        );
    }
    answer(&mut session, &json!({}));
    let expected = "prompt:one message:ok Completed. prompt:[attachment] message:cat Completed.";
    assert_eq!(outline(session.reports()), expected);
}

#[test]
fn a_codex_turn_that_failed_without_a_reason_is_no_cancel() {
    let mut session = Session::start(&Codex::default(), &transcript());
    answer(&mut session, &json!({}));
    answer(&mut session, &json!({"thread": {"id": ID, "cwd": "/workspace"}}));
    answer(&mut session, &json!({"data": [{"id": "a", "status": "failed", "items": []}]}));
    assert_eq!(outline(session.reports()), "unknown.");
}

#[test]
fn claudes_background_commands_do_not_crowd_out_later_calls() {
    let turn = |n: usize| {
        let id = format!("call-{n}");
        let call = json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": "x"}});
        let result = json!({"type": "tool_result", "tool_use_id": id});
        [("user", json!("go")), ("assistant", json!([call])), ("user", json!([result]))]
    };
    let line = |(at, (role, content)): (usize, (&str, Value))| {
        let entry = json!({
            "type": role, "uuid": at.to_string(), "parentUuid": at.checked_sub(1).map(|it| it.to_string()),
            "cwd": "/workspace", "message": {"content": content}, "toolUseResult": {"backgroundTaskId": "t"},
        });
        format!("{entry}\n")
    };
    let reports = of_claude(&(0..1100).flat_map(turn).enumerate().map(line).collect::<String>());
    let is_call = |it: &&Report| matches!(it, Report::Item(it) if it.fields.command.is_some());
    assert_eq!(reports.iter().filter(is_call).count(), 1100);
}
