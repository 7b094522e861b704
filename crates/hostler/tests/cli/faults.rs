//! Agents that misbehave. After each fault, the next turn works.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Events, HOSTLER, World, eventually, is_alive, signal};
use crate::{fake, fake_with};

fn assert_next_turn_works(world: &World) {
    assert_eq!(world.run(&["-c", "[[say fine]]"]).exits(0).events().text(), "fine");
}

fn error(events: &Events) -> &Value {
    &events.end()["error"]
}

/// The pid in a delta such as "child 123".
pub(crate) fn said_pid(event: &Value) -> Option<u32> {
    event["text"]
        .as_str()
        .filter(|_| event["type"] == "item.delta")?
        .split_whitespace()
        .last()?
        .parse()
        .ok()
}

#[test]
fn a_crash_is_reported_with_its_status_and_stderr() {
    let world = fake();
    let events = world.run(&["[[stderr 2000000]] [[crash]]"]).exits(1).events();
    let (message, details) =
        (error(&events)["message"].as_str().unwrap(), error(&events)["details"].as_str().unwrap());
    assert_eq!(error(&events)["category"], "crashed");
    assert!(error(&events)["hint"].as_str().unwrap().contains("hostler doctor"));
    assert!(
        message.contains("status 1") && details.ends_with("crash") && details.len() <= 4096,
        "{events:?}"
    );
    assert_eq!(events.item("message")["status"], "interrupted");
    assert_next_turn_works(&world);
}

#[test]
fn faults_at_the_start_are_told_apart() {
    let mut world = fake_with("pass_env = [\"HOSTLER_MOCK_START\"]", "");
    for (fault, code, category) in [("exit", 1, "crashed"), ("signed-out", 3, "auth")] {
        world.set("HOSTLER_MOCK_START", fault);
        assert_eq!(error(&world.run(&["hi"]).exits(code).events())["category"], category);
        world.set("HOSTLER_MOCK_START", "noise");
        assert_next_turn_works(&world);
    }
    let silent =
        fake_with("stall_timeout = \"300ms\"", "env = { HOSTLER_MOCK_START = \"silent\" }");
    assert_eq!(error(&silent.run(&["hi"]).exits(1).events())["category"], "stalled");
}

#[test]
fn a_missing_interpreter_is_named() {
    let world = fake_with("", "[providers.script]\nkind = \"acp\"\ncommand = [\"../work/agent\"]");
    for interpreter in ["/usr/bin/env no-such-node", "/no/such/node"] {
        world.write("work/agent", &format!("#!{interpreter}\n"));
        std::fs::set_permissions(world.path("work/agent"), std::fs::Permissions::from_mode(0o755))
            .unwrap();
        let stderr = world.hostler(&["run", "-p", "script", "hi"]).exits(3).stderr;
        assert!(stderr.contains(interpreter) && stderr.contains("/usr/bin:/bin"), "{stderr}");
    }
}

#[test]
fn silence_is_a_stall_unless_a_tool_runs_or_a_person_is_asked() {
    let world = fake_with("stall_timeout = \"2s\"", "");
    let (tool, hang) = (
        world.spawn(&["run", "[[tool 3000]]"]),
        world.spawn(&["run", "--json", "[[say a]] [[hang]]"]),
    );
    let asking = world.detach(&["[[ask make]]"]);
    tool.finish().exits(0);
    world.hostler(&["answer", &asking, "allow"]).exits(0);
    world.hostler(&["attach", &asking]).exits(0);
    let stalled = hang.finish().exits(1).events();
    assert_eq!(error(&stalled)["category"], "stalled");
    world.run(&["--thread", stalled.thread(), "hi"]).exits(0);
}

#[test]
fn a_timeout_stops_the_turn() {
    let world = fake();
    assert_eq!(
        error(&world.run(&["--timeout", "500ms", "[[sleep 60000]]"]).exits(124).events())["category"],
        "timeout"
    );
    assert_next_turn_works(&world);
}

#[test]
fn a_large_frame_is_kept_as_a_blob_and_a_larger_one_is_skipped() {
    let world = fake();
    let events = world.run(&["[[big 20000000]] [[say done]]"]).exits(0).events();
    let item = events.item("file_read");
    assert_eq!(
        (item["output"].as_str().unwrap().len(), &item["blob"]["bytes"]),
        (256 << 10, &json!(20_000_000))
    );
    let blob =
        format!("state/threads/{}/blobs/{}", events.thread(), item["blob"]["id"].as_str().unwrap());
    assert_eq!(world.read(&blob).len(), 20_000_000);

    let events = world.run(&["[[big 67200000]] [[say done]]"]).exits(0).events();
    assert!(events.has_notice("frame_too_large") && events.text() == "done");
    assert_next_turn_works(&world);
}

#[test]
fn output_that_is_sent_again_and_again_is_stored_once() {
    let world = fake();
    let events = world.run(&["[[snapshots 1500]]"]).exits(0).events();
    let output = events.item("command")["output"].as_str().unwrap();
    assert!(output.starts_with(&events.streamed("command")) && events.of("item.updated").len() < 3);
}

#[test]
fn what_nobody_understands_is_logged_and_answered() {
    let events = fake()
        .run(&[r#"[[raw not json]] [[raw {"method":"x/y"} ]] [[request x/z]]"#])
        .exits(0)
        .events();
    assert_eq!(
        (&events.of("provider.unhandled")[0]["raw"], events.text()),
        (&json!("not json"), "-32601")
    );
}

#[test]
fn an_agent_that_exits_after_each_turn_loses_none() {
    let world = fake();
    let thread = world.detach(&["[[sleep 500]] [[say a]] [[exit]]"]);
    world.detach(&["--thread", &thread, "[[say b]] [[exit]]"]);
    assert_next_turn_works(&world);
    assert_eq!(
        world.log(&thread).of("turn.ended").iter().map(|end| &end["text"]).collect::<Vec<_>>(),
        ["a", "b", "fine"]
    );
}

#[test]
fn a_cancel_that_is_ignored_ends_the_agent_and_its_children() {
    let world = fake();
    let thread = world.detach(&["[[child]]"]);
    let child = said_pid(&world.await_event(&thread, |event| said_pid(event).is_some())).unwrap();
    let both = [world.spawn(&["cancel", &thread]), world.spawn(&["cancel", &thread])];
    for cancel in both {
        cancel.finish().exits(0);
    }
    assert!(!is_alive(child));
    assert_eq!(world.log(&thread).end()["outcome"], "cancelled");
    assert_next_turn_works(&world);
}

#[test]
fn a_cancel_ends_the_strays_of_its_own_turn_only() {
    let world = fake();
    let thread = world.detach(&["[[orphan]] [[sleep 50]]"]);
    let earlier = said_pid(&world.await_event(&thread, |event| said_pid(event).is_some())).unwrap();
    world.detach(&["--thread", &thread, "[[orphan]] [[sleep 60000]]"]);
    let stray = said_pid(
        &world.await_event(&thread, |event| said_pid(event).is_some_and(|pid| pid != earlier)),
    )
    .unwrap();
    world.hostler(&["cancel", &thread]).exits(0);
    assert!(is_alive(earlier) && !is_alive(stray));
    world.hostler(&["rm", &thread]).exits(0);
    assert!(!is_alive(earlier));
}

#[test]
fn a_sweep_finds_what_dropped_its_marker_and_spares_another_threads_runner() {
    let world = fake();
    let script = format!(
        "env -i setsid sleep 300 >/dev/null 2>&1 & echo $! >hidden; {HOSTLER} run --detach --no-stdin '[[sleep 60000]]' >inner"
    );
    world.write("work/start.sh", &script);
    let outer = world.run(&["--mode", "full", "[[shell sh start.sh]]"]).exits(0).events();
    eventually("the runner leaves", || world.runner(outer.thread()).is_none());
    assert!(!is_alive(world.read("work/hidden").trim().parse().unwrap()));
    assert!(world.log(world.read("work/inner").trim()).of("turn.ended").is_empty());
}

#[test]
fn ctrl_c_cancels_a_run_and_only_leaves_an_attach() {
    let world = fake();
    let mut run = world.spawn(&["run", "--json", "[[say a]] [[sleep 60000]]"]);
    let thread = run.await_event(|event| event["type"] == "item.delta")["thread"]
        .as_str()
        .unwrap()
        .to_owned();
    let mut attach = world.spawn(&["attach", "--json", &thread]);
    attach.await_event(|event| event["type"] == "item.delta");
    signal(attach.child.id(), Signal::INT);
    attach.finish();
    assert!(world.log(&thread).of("turn.ended").is_empty());
    signal(run.child.id(), Signal::INT);
    assert_eq!(run.finish().exits(130).events().end()["outcome"], "cancelled");
}

#[test]
fn the_turn_of_a_run_that_dies_is_cancelled() {
    let world = fake();
    let mut run = world.spawn(&["run", "--json", "[[say a]] [[sleep 60000]]"]);
    let delta = run.await_event(|event| event["type"] == "item.delta");
    drop(run);
    let end =
        world.await_event(delta["thread"].as_str().unwrap(), |event| event["type"] == "turn.ended");
    assert_eq!(end["outcome"], "cancelled");
}

#[test]
fn an_agent_whose_sign_in_was_refused_is_started_anew() {
    let world = fake();
    let thread = world.detach(&["MARK-kept [[pid]] [[error -32000 Authentication required]]"]);
    let refused = world.hostler(&["attach", "--json", &thread]).exits(3).events();
    world.detach(&["--thread", &thread, "[[pid]] [[say  ]] [[recall]]"]);
    let next = world.hostler(&["attach", "--json", &thread]).exits(0).events();
    let said = next.streamed("message");
    let (pid, recalled) = said.split_once(' ').unwrap();
    assert_ne!(pid, refused.streamed("message"));
    assert_eq!(recalled, "MARK-kept");
}
