//! Dead runners and damaged files.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::fake;
use crate::faults::said_pid;
use crate::support::{World, eventually, is_alive, signal};

fn kill_runner(world: &World, thread: &str) {
    let runner = world.runner(thread).unwrap();
    signal(runner, Signal::KILL);
    eventually("the runner is dead", || !is_alive(runner));
}

/// A thread with one turn, whose runner has left. Gives its id and the name of its log.
fn rested_thread(world: &World) -> (String, String) {
    let thread = world.run(&["MARK-first"]).exits(0).events().thread().to_owned();
    eventually("the runner leaves", || world.runner(&thread).is_none());
    let log = format!("state/threads/{thread}/log.jsonl");
    (thread, log)
}

#[test]
fn any_touch_cleans_up_after_a_killed_runner() {
    for touch in [
        &["threads"][..],
        &["show", "last"],
        &["log", "last"],
        &["cancel", "last"],
        &["run", "-c", "hi"],
    ] {
        let world = fake();
        let thread = world.detach(&["[[say agent ]][[pid]] [[sleep 50]] [[say  ]] [[child]]"]);
        let mut follower = world.spawn(&["log", "--json", "--follow", &thread]);
        let mut pids = Vec::new();
        follower.await_event(|event| {
            pids.extend(said_pid(event));
            pids.len() == 2
        });
        signal(follower.child.id(), Signal::KILL);
        let shown = follower.finish().events();
        kill_runner(&world, &thread);
        assert!(pids.iter().all(|pid| is_alive(*pid)));

        world.hostler(touch).exits(0);
        assert!(!pids.iter().any(|pid| is_alive(*pid)), "after {touch:?}");
        let log = world.log(&thread);
        assert_eq!(log.0[..shown.0.len()], shown.0);
        let end = log.of("turn.ended")[0];
        assert_eq!(
            (&end["outcome"], &end["text"]),
            (&json!("interrupted"), &json!(shown.streamed("message")))
        );
    }
}

#[test]
fn a_client_sees_its_turn_interrupted_and_the_session_is_kept() {
    let world = fake();
    let mut run = world.spawn(&["run", "--json", "--on-request", "wait", "MARK-kept [[ask make]]"]);
    let thread = run.await_event(|event| event["type"] == "request.opened")["thread"]
        .as_str()
        .unwrap()
        .to_owned();
    world.detach(&["--thread", &thread, "queued"]);
    kill_runner(&world, &thread);
    let events = run.finish().exits(1).events();
    assert_eq!(
        [&events.last("request.closed")["outcome"], &events.end()["outcome"]],
        ["cancelled", "interrupted"]
    );
    let next = world.run(&["-c", "[[recall]]"]).exits(0).events();
    assert_eq!(
        (next.text(), &next.last("session.started")["origin"]),
        ("MARK-kept", &json!("resumed"))
    );
}

#[test]
fn a_torn_last_line_is_dropped_and_its_number_is_not_used_again() {
    let world = fake();
    let thread = world.detach(&["[[say a]] [[sleep 60000]]"]);
    let last =
        world.await_event(&thread, |event| event["type"] == "item.delta")["seq"].as_u64().unwrap();
    kill_runner(&world, &thread);
    let name = format!("state/threads/{thread}/log.jsonl");
    world.write(&name, &format!("{}{{\"seq\":{},\"torn", world.read(&name), last + 1));
    let log = world.log(&thread);
    assert!(log.last("item.ended")["seq"].as_u64().unwrap() > last + 1000);
    assert!(world.read(&name).lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
}

#[test]
fn opening_a_thread_reads_from_its_last_whole_checkpoint() {
    let world = fake();
    let (thread, name) = rested_thread(&world);
    let whole = world.read(&name);
    let show = || world.hostler(&["threads", "--json"]).exits(0).stdout;
    let before = show();
    let checkpoint = whole.find(r#"{"private":"checkpoint""#).unwrap();
    for damaged in
        [format!("lost\n{}", &whole[checkpoint..]), whole.replace(r#""state":{"#, "damaged")]
    {
        world.write(&name, &damaged);
        std::fs::remove_file(world.path("state/index.sqlite")).unwrap();
        assert_eq!(show(), before);
    }
    assert_eq!(
        world.run(&["--thread", &thread, "[[recall]]"]).exits(0).events().text(),
        "MARK-first"
    );
}

#[test]
fn a_damaged_index_is_rebuilt() {
    let world = fake();
    let (thread, _) = rested_thread(&world);
    world.write("state/index.sqlite", &"not a database ".repeat(1000));
    assert!(world.hostler(&["threads"]).exits(0).stdout.contains(&thread));
}

#[test]
fn a_log_of_a_newer_format_is_never_written() {
    let world = fake();
    let (thread, name) = rested_thread(&world);
    let newer = world.read(&name) + "{\"private\":\"opened\",\"format\":2,\"what\":[]}\n";
    world.write(&name, &newer);
    assert!(world.hostler(&["run", "--thread", &thread, "hi"]).exits(2).stderr.contains("upgrade"));
    assert_eq!(world.read(&name), newer);
    world.hostler(&["rm", &thread]).exits(0);
}

#[test]
fn a_command_that_is_sent_again_gives_its_first_result_even_to_the_next_runner() {
    let world = fake();
    let thread = world.detach(&["hi"]);
    let send = |version: u32| {
        let env = json!({"HOME": world.path("home"), "PATH": "/usr/bin:/bin"});
        let prompt = json!({"text": "once", "options": {"detach": true}, "env": env, "keys": {}});
        let mut socket = UnixStream::connect(world.path(&format!("state/run/{thread}"))).unwrap();
        writeln!(
            socket,
            "{}",
            json!({"version": version, "id": "same", "command": {"prompt": prompt}})
        )
        .unwrap();
        serde_json::from_str::<Value>(&BufReader::new(socket).lines().next().unwrap().unwrap())
            .unwrap()
    };
    let first = send(1);
    assert_eq!(send(1), first);
    kill_runner(&world, &thread);
    world.detach(&["--thread", &thread, "hi"]);
    assert_eq!(send(1), first);
    let log = world.log(&thread);
    let mut turns: Vec<_> = log
        .0
        .iter()
        .filter(|event| event["command_id"] == "same")
        .map(|event| &event["turn"])
        .collect();
    turns.dedup();
    assert_eq!(turns, [&first["Ok"]["accepted"]["turn"]]);
    assert_eq!(send(2)["Err"]["code"], "other_version");
}

#[test]
fn following_starts_no_runner_and_sees_the_next_one() {
    let world = fake();
    let (thread, _) = rested_thread(&world);
    let mut follower = world.spawn(&["log", "--json", "--follow", &thread]);
    follower.await_event(|event| event["type"] == "turn.ended");
    for word in ["second", "third"] {
        eventually("the runner leaves", || world.runner(&thread).is_none());
        world.run(&["-c", &format!("[[say {word}]]")]).exits(0);
        assert_eq!(follower.await_event(|event| event["type"] == "turn.ended")["text"], word);
    }
    world.hostler(&["rm", &thread]).exits(0);
    follower.finish().exits(2);
}

#[test]
fn a_runner_whose_socket_was_deleted_can_still_be_cancelled() {
    let world = fake();
    let thread = world.detach(&["[[sleep 60000]]"]);
    std::fs::remove_dir_all(world.path("state/run")).unwrap();
    world.hostler(&["cancel", &thread]).exits(0);
    assert_eq!(world.log(&thread).end()["outcome"], "cancelled");
}

#[test]
fn a_thread_can_be_read_and_removed_when_the_index_cannot_be_written() {
    let world = fake();
    let (thread, _) = rested_thread(&world);
    std::fs::remove_file(world.path("state/index.sqlite")).unwrap();
    std::fs::create_dir(world.path("state/index.sqlite")).unwrap();
    world.write(&format!("state/live/{thread}"), "");
    assert_eq!(world.log(&thread).end()["outcome"], "completed");
    world.hostler(&["rm", &thread]).exits(0);
    assert_eq!(world.thread_ids(), [""; 0]);
}

#[test]
fn a_thread_whose_folder_is_gone_says_so() {
    let world = fake();
    world.write("gone/file", "");
    world.run(&["-C", "../gone", "hi"]).exits(0);
    std::fs::remove_dir_all(world.path("gone")).unwrap();
    let stderr = world.hostler(&["run", "--thread", "last", "hi"]).exits(2).stderr;
    assert!(stderr.contains("bring that back"), "{stderr}");
}

#[test]
fn the_threads_of_a_deleted_folder_can_still_be_listed() {
    let world = World::with_config("");
    world.write("work/gone/file", "");
    world.hostler(&["run", "-p", "scripted", "-C", "gone", "hi"]).exits(0);
    std::fs::remove_dir_all(world.path("work/gone")).unwrap();
    assert!(
        world.hostler(&["threads", "-C", "../work/gone/"]).exits(0).stdout.contains("scripted")
    );
    world.hostler(&["threads", "-C", "mistyped"]).exits(2);
}
