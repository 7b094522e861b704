//! Recovery hints.

use serde_json::{Value, json};

use super::{Puppet, assert_has, says};
use crate::lab::attempts;

const ROW: &str = "resume = true\nsign_in_hint = \"run puppet login\"";

fn fails(recovery: &str) -> Value {
    let error = json!({"category": "unknown", "message": "it broke", "recovery": recovery,
        "resets_at": jiff::Timestamp::now() + std::time::Duration::from_secs(7200)});
    json!(["turn_ended", {"outcome": "failed", "error": error}])
}

#[test]
fn the_turn_goes_on_as_the_hint_says() {
    for (hint, origin, resumes, unarchives) in [
        ("restart", "resumed", true, false),
        ("unarchive", "resumed", true, true),
        ("session_lost", "handoff", false, false),
    ] {
        let turns = json!([[says("the first answer")], [fails(hint)], [says("mended")]]);
        let puppet = Puppet::new(ROW, &json!({"turns": turns}));
        puppet.run(&["one"]).exits(0);
        let events = puppet.run(&["-c", "two"]).exits(0).events();
        assert_eq!(events.text(), "mended");
        assert_eq!(attempts(&events), ["puppet work failed", "puppet work completed"]);
        assert!(events.has_notice("recovery"));
        assert_eq!(events.last("session.started")["origin"], origin);
        let (open, prompt) = (&puppet.heard("open")[2], &puppet.heard("prompt")[2]);
        assert_eq!((open["resume"].is_object(), &open["unarchive"]), (resumes, &json!(unarchives)));
        assert_eq!(prompt["text"], "two");
        assert_eq!(prompt["preface"].to_string().contains("the first answer"), !resumes);
    }
}

#[test]
fn the_host_acts_once_a_turn() {
    let turns = json!([[fails("restart")], [fails("session_lost")], [fails("restart")]]);
    let puppet = Puppet::new(ROW, &json!({"turns": turns}));
    let events = puppet.run(&["one"]).exits(1).events();
    assert_eq!(attempts(&events), ["puppet work failed"; 2]);
    assert_eq!(events.end()["error"]["recovery"], "session_lost");
    assert_eq!(attempts(&puppet.run(&["-c", "two"]).exits(0).events()).len(), 2);
}

#[test]
fn a_hint_that_is_not_known_is_only_passed_on() {
    let puppet = Puppet::new(ROW, &json!({"turns": [[fails("pray")]]}));
    let events = puppet.run(&["one"]).exits(1).events();
    assert_eq!((attempts(&events).len(), &events.end()["error"]["recovery"]), (1, &json!("pray")));
}

#[test]
fn after_sign_in_the_next_turn_has_a_new_process() {
    let puppet = Puppet::new(ROW, &json!({"turns": [[fails("sign_in")]]}));
    let thread = puppet.detach(&["one"]);
    puppet.hostler(&["wait", &thread]).exits(3);
    assert_eq!(puppet.log(&thread).end()["error"]["hint"], "run puppet login");
    puppet.detach(&["--thread", &thread, "two"]);
    puppet.hostler(&["wait", &thread]).exits(0);
    assert_eq!(puppet.heard("open").len(), 2);
}

#[test]
fn a_provider_rests_until_its_time_while_a_fallback_works() {
    let script = json!({"turns": [[fails("rest_until")]]});
    let spare = "[providers.spare]\nextends = \"puppet\"";
    let puppet = Puppet::with_config(spare, "fallback = [\"spare\"]", ROW, &script);
    let first = puppet.run(&["one"]).exits(0).events();
    assert_eq!(attempts(&first), ["puppet work failed", "spare work completed"]);
    let second = puppet.run(&["two"]).exits(0).events();
    assert_eq!(attempts(&second), ["spare work completed"]);
    let until =
        script["turns"][0][0][1]["error"]["resets_at"].as_str().unwrap()[..19].replace('T', " ");
    assert_has(&second.of("notice")[0]["message"], &format!("rests until {until}"));
}
