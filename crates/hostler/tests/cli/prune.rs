//! `hostler prune`.

use serde_json::{Value, json};

use crate::fake;
use crate::support::{World, eventually};

fn turn_at_rest(world: &World, args: &[&str]) -> String {
    let thread = world.run(args).exits(0).events().thread().to_owned();
    eventually("the runner leaves", || world.runner(&thread).is_none());
    thread
}

#[test]
fn only_deltas_go_and_the_thread_goes_on_for_those_who_follow_it() {
    let world = fake();
    let thread = turn_at_rest(&world, &["MARK-first [[stream 2000 0]]"]);
    turn_at_rest(&world, &["-c", r#"[[say "type":"item.delta"]]"#]);
    let size = || world.read(&format!("state/threads/{thread}/log.jsonl")).len() as u64;
    let shown = || (world.json(&["show", "--json", &thread]), world.json(&["usage", "--json"]));
    let (mut events, size_before, shown_before) = (world.log(&thread).0, size(), shown());
    let mut follower = world.spawn(&["log", "--json", "--follow", &thread]);
    follower.await_event(|event| Some(event) == events.last());

    let planned = world.json(&["prune", "--json", "--dry-run"]);
    assert_eq!(size(), size_before);
    assert_eq!(world.json(&["prune", "--json"]), planned);
    assert_eq!(planned["freed_bytes"], size_before - size());
    assert!(size() < size_before);
    events.retain(|event| event["type"] != "item.delta");
    assert_eq!((world.log(&thread).0, shown()), (events.clone(), shown_before));
    assert_eq!(world.json(&["prune", "--json"])["slimmed"], json!([]));

    turn_at_rest(&world, &["-c", "[[recall]]"]);
    let mut followed = Vec::new();
    let end = follower.await_event(|event| {
        followed.push(event.clone());
        event["type"] == "turn.ended"
    });
    assert_eq!(end["text"], "MARK-first");
    assert!(world.log(&thread).0[events.len()..].starts_with(&followed));
    world.hostler(&["rewind", &thread, "1"]).exits(0);
}

#[test]
fn old_threads_go_unless_they_are_busy_or_hold_unsaved_work() {
    let world = fake();
    world.make_repository();
    let old = turn_at_rest(&world, &["hi"]);
    let unsaved = turn_at_rest(&world, &["--worktree", "hi"]);
    world.write(&format!("state/worktrees/{unsaved}/new"), "work");
    let busy = world.detach(&["[[sleep 60000]]"]);
    assert_eq!(world.json(&["prune", "--json", "--older-than", "1d"])["removed"], json!([]));

    for flags in [&["--dry-run"][..], &[]] {
        assert_eq!(world.thread_ids().len(), 3);
        let pruned = world.json(&[&["prune", "--json", "--older-than", "1ms"], flags].concat());
        let why = |thread: &str| -> Value {
            let mut skipped = pruned["skipped"].as_array().unwrap().iter();
            skipped.find(|it| it["thread"] == thread).unwrap()["error"]["code"].clone()
        };
        assert_eq!(pruned["removed"], json!([old]));
        assert_eq!([why(&unsaved), why(&busy)], ["unsaved_work", "thread_busy"]);
    }
    assert_eq!(world.thread_ids().len(), 2);
}
