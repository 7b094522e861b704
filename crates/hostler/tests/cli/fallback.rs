//! A turn that outlives its provider.

use rustix::process::Signal;
use serde_json::json;

use crate::lab::{Lab, attempts};
use crate::support::{PNG, eventually, signal};
use crate::{fake, fake_with};

const WORK: &str = "MARK-task [[shell echo out$((1+1))]] [[say done]]";

#[test]
fn the_next_provider_finishes_the_turn_knowing_what_was_done() {
    let lab = Lab::new("fallback = [\"b\"]", &[("a", "/fail-late/429", ""), ("b", "", "")]);
    let events = lab.run(&["--mode", "full", WORK]).exits(0).events();
    assert_eq!(attempts(&events), ["a work failed", "b work completed"]);
    assert_eq!((events.text(), &events.end()["usage"]["input_tokens"]), ("done", &json!(300)));
    assert_eq!(events.last("notice")["error"]["category"], "quota");
    assert!(lab.last_prompt("b").contains(r"exit code 0): echo out$((1+1))\n  | out2"));
    assert_eq!(lab.json(&["show", "--json", "last"])["provider"], "a");

    let calls = lab.calls("a").len();
    let other = lab.run(&["another thread"]).exits(0).events();
    assert_eq!(
        (attempts(&other), lab.calls("a").len()),
        (vec!["b work completed".to_owned()], calls)
    );
    assert!(other.has_notice("fallback"));
    assert_eq!(attempts(&lab.run(&["-p", "a", "hi"]).exits(0).events()), ["a work completed"]);
    assert_eq!(attempts(&lab.run(&["its rest is over"]).exits(0).events()), ["a work completed"]);
}

#[test]
fn a_provider_that_comes_back_is_told_only_what_it_missed() {
    let lab = Lab::new("fallback = [\"b\"]", &[("a", "/fail-late/429", ""), ("b", "", "")]);
    lab.run(&["MARK-before"]).exits(0);
    lab.run(&["-c", "--mode", "full", WORK]).exits(0);
    lab.run(&["-c", "MARK-between"]).exits(0);
    lab.configure("", &[("a", "", ""), ("b", "", "")]);
    let back = lab.run(&["-c", "[[recall]]"]).exits(0).events();
    assert_eq!(
        (back.text(), &back.last("session.started")["origin"]),
        ("MARK-before MARK-between MARK-task", &json!("resumed"))
    );
    let told = lab.last_prompt("a");
    assert!(told.contains("Assistant: done") && told.contains("MARK-between"), "{told}");
    assert!(!told.contains("MARK-before") && !told.contains("MARK-task"), "{told}");
    assert_eq!(told.matches("Command (").count(), 1, "{told}");
}

#[test]
fn an_outage_falls_back_and_a_bad_request_or_key_does_not() {
    for (path, code, tried) in [("/fail/500", 0, 2), ("/fail/400", 1, 1), ("/fail/401", 3, 1)] {
        let lab = Lab::new("", &[("a", path, "fallback = [\"b\"]\nretries = 1"), ("b", "", "")]);
        assert_eq!(attempts(&lab.run(&["hi"]).exits(code).events()).len(), tried, "{path}");
    }
}

#[test]
fn a_chain_is_flat_and_stays_with_its_thread() {
    let providers =
        [("a", "/fail/429", ""), ("b", "/fail/429", "fallback = [\"c\"]"), ("c", "", "")];
    let lab = Lab::new("", &providers);
    let failed = lab.run(&["--fallback", "b", "hi"]).exits(4).events();
    assert_eq!(attempts(&failed), ["a work failed", "b work failed"]);
    let resting = lab.run(&["-c", "again"]).exits(4).events();
    assert_eq!(
        (attempts(&resting).len(), &resting.end()["error"]["code"]),
        (0, &json!("all_resting"))
    );
    assert_eq!(
        resting.end()["error"]["resets_at"],
        failed.end()["attempts"][0]["error"]["resets_at"]
    );
    assert_eq!(
        attempts(&lab.run(&["-c", "--fallback", "", "alone"]).exits(4).events()),
        ["a work failed"]
    );
    lab.run(&["--fallback", "nobody", "hi"]).exits(2);
}

#[test]
fn a_link_that_cannot_work_is_told_of_before_the_turn() {
    let agent = format!(
        "[providers.blind]\nkind = \"acp\"\ncommand = [{:?}, \"mock\", \"agent\"]\n[providers.ungated]\nextends = \"blind\"\nrow.controls = [\"images\"]",
        crate::support::HOSTLER
    );
    let top = format!(
        "fallback = [\"keyless\", \"ungated\", \"blind\", \"missing\", \"refused\", \"b\"]\n{agent}"
    );
    let sees = "capabilities.images = true";
    let lab = Lab::new(
        &top,
        &[
            ("a", "/fail/429", sees),
            ("keyless", "", "key = { command = \"exit 1\" }"),
            ("missing", "/fail/404", sees),
            ("refused", "/fail/401", sees),
            ("b", "", sees),
        ],
    );
    std::fs::write(lab.path("work/red.png"), PNG).unwrap();
    let events = lab.run(&["--file", "red.png", "hi"]).exits(0).events();
    let notices = events.of("notice").into_iter().filter(|it| it["code"] == "fallback_unusable");
    let codes: Vec<_> = notices.map(|it| &it["error"]["code"]).collect();
    assert_eq!(codes, ["missing_key", "mode_not_kept", "unsupported_control"]);
    assert_eq!(
        attempts(&events),
        ["a work failed", "missing work failed", "refused work failed", "b work completed"]
    );
}

#[test]
fn a_turn_can_wait_for_a_rest_to_end() {
    let world = fake();
    world.run(&["[[error 429 Too many requests]]"]).exits(4);
    let [waiting, cancelled] =
        [0, 1].map(|_| world.detach(&["--wait-for-quota", "[[say at last]]"]));
    assert_eq!(world.json(&["show", "--json", &waiting])["status"], "waiting_for_quota");
    world.hostler(&["cancel", &cancelled]).exits(0);
    world.run(&["--wait-for-quota", "--timeout", "100ms", "hi"]).exits(124);
    world.run(&["it works again"]).exits(0);
    assert_eq!(world.hostler(&["attach", &waiting]).exits(0).stdout, "at last\n");
}

#[test]
fn a_silent_agent_is_ended_at_its_deadline_before_the_next_begins() {
    let more =
        "outage_after = \"300ms\"\nfallback = [\"second\"]\n[providers.second]\nextends = \"fake\"";
    let world = fake_with("", more);
    let thread = world.detach(&["[[child]]"]);
    world.await_event(&thread, |event| event["type"] == "attempt.started");
    let log = world.log(&thread);
    let child = log.item("message")["text"]
        .as_str()
        .unwrap()
        .trim()
        .trim_start_matches("child ")
        .parse()
        .unwrap();
    assert!(!crate::support::is_alive(child));
    assert_eq!(log.last("attempt.ended")["error"]["category"], "stalled");
    world.hostler(&["cancel", &thread]).exits(0);
    assert_eq!(attempts(&world.log(&thread)), ["fake work failed", "second work cancelled"]);
}

#[test]
fn a_runner_killed_at_any_point_of_a_switch_loses_nothing() {
    let providers = [("a", "/fail-late/429", ""), ("b", "", "")];
    let lab = Lab::new("fallback = [\"b\"]", &providers);
    let run =
        ["--mode", "full", "-p", "a", "MARK-task [[shell echo MARK-$((1+1))]] [[stream 2 20]]"];
    let whole = lab.run(&run).exits(0).events();
    let start = whole
        .0
        .iter()
        .position(|it| it["type"] == "item.ended" && it["item"]["kind"] == "command")
        .unwrap();
    for point in start..start + 8 {
        let (thread, mut count) = (lab.detach(&run), 0);
        let runner = lab.runner(&thread).unwrap();
        let shown = lab.await_event(&thread, |event| {
            count += 1;
            count > point || event["type"] == "turn.ended"
        });
        signal(runner, Signal::KILL);
        eventually("the runner is dead", || lab.runner(&thread).is_none());
        assert!(lab.log(&thread).0.contains(&shown));
        let next = lab.run(&["--thread", &thread, "[[recall]]"]).exits(0).events();
        assert_eq!(next.text(), "MARK-2 MARK-task", "{next:?}");
    }
}

#[test]
fn a_link_that_is_broken_is_tried_once_while_the_turn_waits() {
    let lab = Lab::new("fallback = [\"b\"]", &[("a", "/fail/429", ""), ("b", "/fail/401", "")]);
    let events = lab.run(&["--wait-for-quota", "--timeout", "4s", "hi"]).exits(124).events();
    assert_eq!(attempts(&events), ["a work failed", "b work failed"]);
}
