//! No child outlives the attempt that started it.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{lab, report, to_b};
use crate::lab::Lab;
use crate::support::{delegate, eventually, is_alive, signal};

const LONG_TASK: &str = "[[shell echo $$ > new; mv new pid; exec sleep 300]]";
const UNTIL_AT_WORK: &str = "[[shell until test -e pid; do sleep 0.05; done]]";

fn start_long_task() -> String {
    delegate(&json!({"provider": "b", "task": LONG_TASK, "wait_seconds": 0}))
}

fn command_pid(lab: &Lab) -> u32 {
    eventually("the child's command runs", || lab.path("work/pid").exists());
    lab.read("work/pid").trim().parse().unwrap()
}

fn first_child(lab: &Lab, parent: &str) -> String {
    let started = lab.await_event(parent, |event| event["item"]["kind"] == "delegation");
    started["item"]["thread"].as_str().unwrap().to_owned()
}

#[test]
fn a_cancel_has_reached_every_level_when_it_returns() {
    let lab = lab("");
    let parent = lab.detach(&["--delegation", "--mode", "full", &to_b(&to_b(LONG_TASK))]);
    let pid = command_pid(&lab);
    lab.hostler(&["cancel", &parent]).exits(0);
    assert!(!is_alive(pid));
    let ends: Vec<_> =
        lab.thread_ids().iter().map(|id| lab.log(id).end()["outcome"].clone()).collect();
    assert_eq!(ends, ["cancelled"; 3]);
    assert_eq!(lab.log(&parent).item("delegation")["status"], "cancelled");
}

#[test]
fn a_child_is_followed_again_and_stops_before_its_parents_turn_ends() {
    let lab = lab("");
    let follow = r#"[[tool follow_delegate {"wait_seconds": 0}]]"#;
    let prompt = format!("{} {UNTIL_AT_WORK} {follow}", start_long_task());
    let events = lab.run(&["--delegation", "--mode", "full", &prompt]).exits(0).events();
    assert!(!is_alive(command_pid(&lab)));
    assert_eq!(report(&events)["status"], "running");
    assert_eq!(events.item("delegation")["status"], "cancelled");
    assert_eq!(events.end()["usage"]["delegated"]["input_tokens"], 100);
}

#[test]
fn a_child_stops_before_a_fallback_begins() {
    let lab = Lab::new("", &[("a", "/fail-late/429", ""), ("b", "", ""), ("c", "/fail/400", "")]);
    let args = ["--delegation", "--mode", "full", "--fallback", "c", &start_long_task()];
    let events = lab.run(&args).exits(1).events();
    let child = lab.log(&first_child(&lab, events.thread()));
    let time = |event: &Value| event["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert_eq!(child.end()["outcome"], "cancelled");
    assert_eq!(events.last("attempt.started")["provider"], "c");
    assert!(time(child.end()) <= time(events.last("attempt.started")));
}

#[test]
fn the_death_of_either_runner_leaves_nothing_at_work() {
    let lab = lab("");
    for kills_parent in [true, false] {
        let parent = lab.detach(&["--delegation", "--mode", "full", &to_b(LONG_TASK)]);
        let (pid, child) = (command_pid(&lab), first_child(&lab, &parent));
        signal(lab.runner(if kills_parent { &parent } else { &child }).unwrap(), Signal::KILL);
        eventually("the child's command ends", || !is_alive(pid));
        let outcome = |id| lab.await_event(id, |it| it["type"] == "turn.ended")["outcome"].take();
        let expected =
            if kills_parent { ["interrupted", "cancelled"] } else { ["completed", "interrupted"] };
        assert_eq!([outcome(&parent), outcome(&child)], expected);
        std::fs::remove_file(lab.path("work/pid")).unwrap();
    }
}
