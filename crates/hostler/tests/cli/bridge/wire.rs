//! The handshake, and what becomes of a bridge's mistakes.

use serde_json::{Value, json};

use super::{ALL_GATES, Puppet, assert_has, says};

fn handshake(result: Value) -> Value {
    json!({"initialize": {"result": result}})
}

#[test]
fn one_program_serves_several_providers_and_resumes() {
    let other = "[providers.other]\nextends = \"puppet\"\nrow.provider = \"two\"";
    let script = json!({"turns": [[says("a"), says("語")]]});
    let puppet = Puppet::with_config(other, "", "provider = \"one\"\nresume = true", &script);
    assert_eq!(puppet.run(&["hi"]).exits(0).events().text(), "a語");
    let second = puppet.run(&["-c", "again"]).exits(0).events();
    assert_eq!(second.last("session.started")["origin"], "resumed");
    puppet.run(&["-p", "other", "hi"]).exits(0);
    let named: Vec<_> =
        puppet.heard("initialize").iter().map(|it| it["provider"].clone()).collect();
    assert_eq!(named, ["one", "one", "two"]);
    assert_eq!(puppet.heard("open")[1]["resume"]["native_id"], "s1");
}

#[test]
fn a_handshake_takes_away_and_adds_nothing() {
    let row = format!("{ALL_GATES}\nresume = true\ncontrols = [\"steer\", \"forms\"]");
    let claim = json!({"version": 1, "modes": ["supervised", "auto"], "gates": ["edits"],
        "controls": ["forms", "images"], "resume": false});
    let puppet = Puppet::new(&row, &handshake(claim));
    let events = puppet.run(&["hi"]).exits(0).events();
    let can = &events.last("session.started")["capabilities"];
    assert_eq!([&can["modes"], &can["gates"]], [&json!(["supervised"]), &json!(["edits"])]);
    let controls = ["steer", "forms", "images"].map(|name| can["controls"][name].as_str());
    assert_eq!(controls, [None, Some("native"), None]);
    assert_has(&events.of("notice")[0]["message"], "ignored `auto`, `images`");
    assert!(events.has_notice("unenforced"));
    let second = puppet.run(&["-c", "again"]).exits(0).events();
    assert_eq!(second.last("session.started")["origin"], "handoff");
}

#[test]
fn a_turn_that_needs_what_was_taken_back_is_never_sent() {
    let row = format!(
        "{ALL_GATES}\nmodes = [\"read-only\", \"supervised\", \"full\"]\ncontrols = [\"images\"]"
    );
    let claim =
        json!({"version": 1, "modes": ["read-only", "supervised"], "gates": [], "controls": []});
    let puppet = Puppet::new(&row, &handshake(claim));
    std::fs::write(puppet.path("work/red.png"), crate::support::PNG).unwrap();
    for (flags, needed) in [
        (["--mode", "full"], "the mode `full`"),
        (["--mode", "read-only"], "the gate `edits`"),
        (["--deny", "read(.env)"], "the gate `reads`"),
        (["--file", "red.png"], "the control `images`"),
    ] {
        let events = puppet.run(&[flags[0], flags[1], "hi"]).exits(2).events();
        assert_has(&events.end()["error"]["message"], needed);
    }
    assert!(puppet.heard("prompt").is_empty());
}

#[test]
fn a_failed_handshake_fails_the_turn_with_its_cause() {
    let signed_out =
        json!({"code": 1, "message": "x", "data": {"category": "auth", "message": "who?"}});
    for (script, exit, cause) in [
        (handshake(json!({"version": 2})), 1, "speaks version 2"),
        (handshake(json!({})), 1, "missing field `version`"),
        (json!({"initialize": {"error": {"code": 1, "message": "not today"}}}), 1, "not today"),
        (json!({"initialize": {"error": signed_out}}), 3, "who?"),
    ] {
        let puppet = Puppet::new("", &script);
        assert_has(&puppet.run(&["hi"]).exits(exit).events().end()["error"]["message"], cause);
        assert!(puppet.heard("open").is_empty());
    }
}

#[test]
fn what_cannot_be_read_is_recorded_and_leaves_nobody_waiting() {
    let turn = json!([
        "Update available!",
        ["from_the_future", {}],
        ["text", {"text": "no key"}],
        ["ask", {"key": "k", "kind": "approval"}],
        r#"[{"method": "text", "params": {"key": "answer", "text": "fine"}}, 7]"#,
        ["turn_ended", {"outcome": "splendid"}],
    ]);
    let puppet = Puppet::new(ALL_GATES, &json!({"turns": [turn]}));
    let events = puppet.run(&["hi"]).exits(1).events();
    assert_eq!(events.of("provider.unhandled").len(), 6, "{events:?}");
    let notices = events.of("notice");
    assert_eq!(notices.len(), 2);
    assert_has(&notices[0]["message"], "`text`: missing field `key`");
    assert_eq!(puppet.heard("reply")[0]["decision"], "unanswered");
    assert_eq!((events.text(), &events.end()["error"]["category"]), ("fine", &json!("protocol")));
}

#[test]
fn a_question_needs_only_its_id_and_text() {
    let ask = json!(["ask", {"key": "k", "kind": "question", "questions": [{"id": "1", "text": "Name?"}]}]);
    let puppet = Puppet::new("", &json!({"turns": [[ask]]}));
    let thread = puppet.detach(&["hi"]);
    puppet.await_event(&thread, |event| event["type"] == "request.opened");
    puppet.hostler(&["answer", &thread, "submit", "1=anything"]).exits(0);
    puppet.hostler(&["wait", &thread]).exits(0);
    assert_eq!(puppet.heard("reply")[0]["answers"], json!({"1": ["anything"]}));
}

#[test]
fn a_key_goes_only_to_a_declared_host() {
    let row = "endpoint = true\nhosts = [\"LocalHost\"]";
    let puppet = Puppet::new(row, &json!({}));
    let refused = puppet.run(&["--base-url", "http://127.0.0.1:1", "hi"]).exits(2).events();
    assert_eq!(refused.end()["error"]["code"], "undeclared_host");
    assert!(puppet.heard("initialize").is_empty());
    puppet.run(&["--base-url", "http://localhost:1/v1", "hi"]).exits(0);
}

#[test]
fn a_bad_row_is_refused_with_its_key() {
    for (row, problem) in [
        ("resumes = true", "unknown field `resumes`"),
        ("controls = [\"import\"]", "a bridge has no `import`"),
        ("hosts = [\"https://localhost\"]", "is no host"),
        ("lacks = [\"patience\"]", "`patience`"),
        ("rejoin = true", "`resume`"),
        (
            "actions = [{ id = \"a\", label = \"A\" }, { id = \"a\", label = \"B\" }]",
            "an id of its own",
        ),
    ] {
        let stderr = Puppet::new(row, &json!({})).hostler(&["providers"]).exits(2).stderr;
        assert!(stderr.contains(problem), "{stderr}");
    }
}
