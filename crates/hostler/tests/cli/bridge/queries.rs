//! Health, models, limits and actions.

use serde_json::json;

use super::{Puppet, assert_has};
use crate::support::server::Served;

const KEY: &str = "made-up-key-0123456789";
const ACTIONS: &str = r#"endpoint = true
actions = [
  { id = "ping", label = "Ping" },
  { id = "tidy", label = "Tidy up", schema = { required = ["days"], properties = { days.type = "integer", name.type = "string" } } },
]"#;

#[test]
fn health_decides_the_status_and_is_asked_once_a_minute() {
    let told =
        json!({"status": "expired", "message": "it ran out", "hint": "renew it", "version": "1.2"});
    let puppet = Puppet::new("health = true", &json!({"health": {"result": told}}));
    for _ in 0..2 {
        let rows = puppet.json(&["providers", "--json"]);
        let row = rows.as_array().unwrap().iter().find(|row| row["name"] == "puppet").unwrap();
        let facts = ["status", "reason", "hint", "version"].map(|key| &row[key]);
        assert_eq!(facts, ["expired", "it ran out", "renew it", "1.2"]);
    }
    assert_eq!(puppet.heard("health").len(), 1);
    puppet.script(&json!({"health": {"result": {"status": "ready"}}}));
    assert!(
        puppet.hostler(&["doctor", "puppet"]).exits(0).stdout.contains("it says that it is ready")
    );
    puppet.script(&json!({}));
    assert!(puppet.hostler(&["doctor", "puppet"]).exits(3).stdout.contains("refused `health`"));
}

#[test]
fn it_lists_models_and_limits_and_opens_no_session() {
    let script = json!({
        "models": {"result": {"models": [{"id": "big", "context_window": 9000}]}},
        "limits": {"result": {"windows": [{"id": "d", "label": "Day", "used_percent": 40}]}},
    });
    let row = "endpoint = true\ncontrols = [\"models\", \"limits\"]";
    for provider in ["", "base_url = 'http://127.0.0.1:1'\nkey = { file = 'key' }"] {
        let puppet = Puppet::with_config("", provider, row, &script);
        puppet.write("state/key", KEY);
        let list = &puppet.json(&["models", "puppet", "--json"])[0];
        assert_eq!([&list["source"], &list["models"][0]["id"]], ["discovered", "big"]);
        assert_eq!(
            puppet.json(&["limits", "puppet", "--json"])[0]["windows"][0]["used_percent"],
            40.0
        );
        assert!(puppet.heard("open").is_empty());
    }
}

#[test]
fn an_action_gets_its_values_by_their_types_and_its_answer_is_cleaned() {
    let result = json!({"message": format!("used {KEY}\u{1b}[2J"), "url": "http://localhost/a b"});
    let script = json!({"action": {"result": result}});
    let puppet = Puppet::with_config("", "key = { file = \"key\" }", ACTIONS, &script);
    puppet.write("state/key", KEY);
    insta::assert_snapshot!(puppet.hostler(&["action", "puppet"]).exits(0).stdout, @r"
    ACTION  VALUES      DETAILS
    ping                Ping
    tidy    days, name  Tidy up
    ");
    let stdout = puppet.hostler(&["action", "puppet", "tidy", "days=7", "name=7"]).exits(0).stdout;
    assert!(stdout.starts_with("used [redacted]") && !stdout.contains('\u{1b}'), "{stdout}");
    assert!(stdout.ends_with("\nhttp://localhost/a%20b\n"), "{stdout}");
    let heard = &puppet.heard("action")[0];
    assert_eq!(heard["action"], json!({"id": "tidy", "values": {"days": 7, "name": "7"}}));
    assert_eq!(heard["key"], KEY);
}

#[test]
fn an_action_is_refused_unless_it_is_offered_and_its_values_fit() {
    let script = json!({"action": {"result": {"message": "m", "url": "javascript:void(0)"}}});
    let puppet = Puppet::new(ACTIONS, &script);
    let error = |args: &[&str], exit| {
        let output = puppet.hostler(&[&["action", "--json", "puppet"], args].concat()).exits(exit);
        output.events().0.remove(0)["error"].take()
    };
    assert_has(&error(&["tidi"], 2)["hint"], "tidy");
    for args in [&["tidy"][..], &["tidy", "days=soon"], &["ping", "--values", r#"{"a": 1}"#]] {
        assert_eq!(error(args, 2)["code"], "bad_values");
    }
    assert!(puppet.heard("initialize").is_empty());
    assert_has(&error(&["ping"], 1)["message"], "not http or https");
}

#[test]
fn the_api_lists_and_runs_actions() {
    let puppet = Puppet::new(ACTIONS, &json!({"action": {"result": {"message": "done"}}}));
    let served = Served::start(&puppet, &[]);
    assert_eq!(
        served.get("/v1/providers/puppet")["actions"][0],
        json!({"id": "ping", "label": "Ping"})
    );
    let run = |path: &str, body| served.post(&format!("/v1/providers/{path}"), &body);
    assert_eq!(
        run("puppet/actions/tidy", json!({"values": {"days": 1}})).json(200),
        json!({"message": "done"})
    );
    run("puppet/actions/tidy", json!({})).refused(400, "bad_values");
    run("puppet/actions/other", json!({})).refused(404, "action_not_found");
    run("other/actions/ping", json!({})).refused(404, "provider_not_found");
    assert_eq!(puppet.heard("action").len(), 1);
}
