//! Conversations that outgrow their window. The scripted model always says that it holds about 110 tokens.

use serde_json::json;

use crate::lab::{Lab, attempts};
use crate::{fake, fake_with};

#[test]
fn two_hundred_turns_on_a_small_window_keep_the_first_request_in_view() {
    let lab = Lab::new("", &[("a", "", "context_window = 120")]);
    let thread = lab.detach(&["MARK-first"]);
    for number in 1..200 {
        lab.detach(&["--thread", &thread, &format!("MARK-{number}")]);
        if number % 50 == 0 {
            lab.run(&["--thread", &thread, "catch up"]).exits(0);
        }
    }
    let last = lab.run(&["--thread", &thread, "[[recall]]"]).exits(0).events();
    assert_eq!(attempts(&last), ["a compaction completed", "a work completed"]);
    assert!(
        last.text().contains("MARK-first") && !last.text().contains("MARK-100"),
        "{}",
        last.text()
    );
    assert!(lab.calls("a").pop().unwrap()["messages"].as_array().unwrap().len() < 20);
}

#[test]
fn a_session_under_its_threshold_or_with_rotation_off_is_left_alone() {
    for keys in [
        "context_window = 200",
        "context_window = 120\nrotation.enabled = false",
        "context_window = 120\nrotation.metric = \"cache_read\"",
    ] {
        let lab = Lab::new("", &[("a", "", keys)]);
        lab.run(&["one"]).exits(0);
        assert_eq!(
            attempts(&lab.run(&["-c", "two"]).exits(0).events()),
            ["a work completed"],
            "{keys}"
        );
    }
}

#[test]
fn an_overflow_rotates_once_and_tries_again() {
    let overflow = "[[error -32603 prompt is too long]]";
    let world = fake();
    assert_eq!(attempts(&world.run(&[overflow]).exits(1).events()), ["fake work failed"]);
    let again = world.run(&["-c", overflow]).exits(1).events();
    assert_eq!(
        attempts(&again),
        ["fake work failed", "fake summary completed", "fake work failed"]
    );
    assert_eq!(again.end()["error"]["category"], "context_overflow");
}

#[test]
fn another_provider_sums_up_with_no_tool_and_the_plain_record_serves_if_it_fails() {
    let agent = format!(
        "[providers.fake]\nkind = \"acp\"\ncommand = [{:?}, \"mock\", \"agent\"]\nrotation = {{ summarizer = \"a\", keep = 2 }}",
        crate::support::HOSTLER
    );
    for (path, outcome, recalled) in
        [("", "completed", "MARK-1 MARK-3"), ("/fail/400", "failed", "MARK-1 MARK-2 MARK-3")]
    {
        let lab = Lab::new(&agent, &[("a", path, "")]);
        lab.run(&["-p", "fake", "MARK-1"]).exits(0);
        ["MARK-2", "MARK-3"].iter().for_each(|prompt| drop(lab.run(&["-c", prompt]).exits(0)));
        let compacted = lab.hostler(&["compact", "--json", "last"]).exits(0).events();
        assert_eq!(attempts(&compacted), [format!("a summary {outcome}")]);
        assert!(lab.last_prompt("a").contains("MARK-2") && lab.calls("a")[0]["tools"].is_null());
        assert!(compacted.of("session.started").is_empty() && compacted.text().is_empty());
        assert_eq!(lab.run(&["-c", "[[recall]]"]).exits(0).events().text(), recalled);
    }
}

#[test]
fn a_metric_that_is_not_reported_gives_way_with_one_notice() {
    let world = fake_with("", "context_window = 1000");
    world.run(&["[[usage 700]]"]).exits(0);
    let second = world.run(&["-c", "[[usage 800]]"]).exits(0).events();
    assert!(second.has_notice("metric_missing") && !second.has_notice("rotation"));
    let third = world.run(&["-c", "hi"]).exits(0).events();
    assert!(!third.has_notice("metric_missing") && third.has_notice("rotation"));
    assert_eq!(third.last("session.started")["origin"], json!("handoff"));
}
