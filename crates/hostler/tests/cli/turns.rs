//! Ordinary use: turns, threads and the commands that report on them.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{HOSTLER, Running, World, eventually};
use crate::{fake, fake_with};

#[test]
fn piped_output_is_the_answer_alone() {
    let output = fake().hostler(&["run", "[[think hm]] [[say **hi** there]]"]).exits(0);
    assert_eq!(output.stdout, "**hi** there\n");
}

#[test]
fn a_turn_is_these_events() {
    let world = fake();
    let events = world.run(&["[[say hi]]"]).exits(0).events();
    let types: Vec<_> = events.0.iter().map(|event| event["type"].as_str().unwrap()).collect();
    let expected = "thread.created thread.updated turn.started item.started item.ended session.started \
                    item.started item.delta item.ended turn.ended";
    assert_eq!(types.join(" "), expected);
    assert_eq!((events.text(), &events.end()["attempts"][0]["provider"]), ("hi", &json!("fake")));
    assert_eq!(events.end()["usage"]["input_tokens"], Value::Null);
    assert_eq!(world.log(events.thread()).0, events.0);
}

#[test]
fn stdin_is_the_prompt_or_is_added_to_it() {
    let world = fake();
    for (args, marks) in [
        (&["run", "--json"][..], "MARK-piped"),
        (&["run", "--json", "MARK-arg"], "MARK-arg MARK-piped"),
    ] {
        let mut run = Running::start(world.command(args).stdin(Stdio::piped()));
        let long = format!("MARK-piped [[recall]] {}", "line\n".repeat(60_000));
        run.child.stdin.take().unwrap().write_all(long.as_bytes()).unwrap();
        assert_eq!(run.finish().exits(0).events().text(), marks);
    }
}

#[test]
fn a_later_process_resumes_the_session() {
    let world = fake();
    let first = world.run(&["MARK-one [[say old]]"]).exits(0).events();
    for named in [&["--thread", &first.thread()[..6]][..], &["--thread", "last"], &["--continue"]] {
        let later = world.run(&[named, &["[[recall]]"]].concat()).exits(0).events();
        assert_eq!(
            (later.thread(), later.streamed("message").as_str()),
            (first.thread(), "MARK-one")
        );
        assert_eq!(later.last("session.started")["origin"], "resumed");
    }
}

#[test]
fn a_lost_session_is_replaced_aloud_through_a_handoff() {
    let world = fake();
    let first = world
        .run(&["--mode", "full", "MARK-one [[shell echo MARK-$((1+1)); touch ran]]"])
        .exits(0)
        .events();
    std::fs::remove_dir_all(world.path("home/.hostler-mock")).unwrap();
    std::fs::remove_file(world.path("work/ran")).unwrap();
    let second = world.run(&["-c", "[[recall]]"]).exits(0).events();
    let session = second.last("session.started");
    assert_eq!((&session["origin"], &session["context_lost"]), (&json!("handoff"), &json!(true)));
    assert!(session["reason"].as_str().unwrap().contains("could not be resumed"));
    assert_ne!(session["native_id"], first.last("session.started")["native_id"]);
    assert_eq!(second.text(), "MARK-2 MARK-one");
    assert!(!world.path("work/ran").exists());
    assert_eq!(
        world.run(&["-c", "hi"]).exits(0).events().last("session.started")["origin"],
        "resumed"
    );
}

#[test]
fn each_provider_of_a_thread_is_told_what_it_missed() {
    let world = fake_with("", "[providers.other]\nextends = \"fake\"");
    world.run(&["MARK-a"]).exits(0);
    assert_eq!(
        world.run(&["-c", "-p", "other", "MARK-b [[recall]]"]).exits(0).events().text(),
        "MARK-a MARK-b"
    );
    let back = world.run(&["-c", "-p", "fake", "[[recall]]"]).exits(0).events();
    assert_eq!(
        (back.text(), &back.last("session.started")["origin"]),
        ("MARK-a MARK-b", &json!("resumed"))
    );
}

#[test]
fn a_warm_session_serves_until_its_launch_would_differ() {
    let mut world = fake_with("pass_env = [\"FLAVOUR\"]", "");
    let thread = world.detach(&["[[pid]]"]);
    let answer = |world: &World| world.hostler(&["attach", &thread]).exits(0).stdout;
    let first = answer(&world);
    world.detach(&["--thread", &thread, "[[pid]]"]);
    assert_eq!(answer(&world), first);
    world.set("FLAVOUR", "mint");
    world.detach(&["--thread", &thread, "[[env FLAVOUR]]"]);
    assert_eq!(answer(&world), "mint\n");
    let log = world.log(&thread);
    assert_eq!(
        (log.of("session.started").len(), &log.last("session.started")["origin"]),
        (2, &json!("resumed"))
    );
}

#[test]
fn a_runner_leaves_after_a_foreground_turn_or_its_idle_timeout() {
    let world = fake_with("idle_timeout = \"300ms\"", "");
    let foreground = world.run(&["hi"]).exits(0).events().thread().to_owned();
    for thread in [foreground, world.detach(&["hi"])] {
        eventually("the runner leaves", || world.runner(&thread).is_none());
        assert_eq!(world.log(&thread).end()["outcome"], "completed");
    }
}

#[test]
fn a_burst_arrives_whole_and_a_follower_can_start_anywhere() {
    let world = fake();
    let events = world.run(&["[[stream 100000 0]]"]).exits(0).events();
    let expected: String = (0..100_000).map(|number| format!("w{number} ")).collect();
    assert!(events.streamed("message") == expected && events.text() == expected);
    for skipped in [1, events.0.len() / 3, events.0.len() / 2, events.0.len() - 1] {
        let after = events.0[skipped - 1]["seq"].to_string();
        let rest =
            world.hostler(&["log", "--json", "--after", &after, events.thread()]).exits(0).events();
        assert!(rest.0 == events.0[skipped..]);
    }
}

#[test]
fn threads_are_listed_shown_and_removed() {
    let world = fake();
    let done =
        world.run(&["First line\nsecond [[say the answer]]"]).exits(0).events().thread().to_owned();
    let busy = world.detach(&["[[sleep 60000]]"]);
    let listed = world.json(&["threads", "--json"]);
    let summary =
        |at: usize| ["id", "status", "last_outcome", "title"].map(|key| listed[at][key].clone());
    assert_eq!(summary(0), [json!(busy), json!("running"), Value::Null, json!("[[sleep 60000]]")]);
    assert_eq!(summary(1), [json!(done), json!("idle"), json!("completed"), json!("First line…")]);
    assert!(world.hostler(&["show", &done]).exits(0).stdout.contains("the answer"));

    assert!(world.hostler(&["rm", &busy]).exits(2).stderr.contains("--force"));
    world.hostler(&["rm", "--force", &busy, &done]).exits(0);
    assert_eq!((world.json(&["threads", "--json"]), world.thread_ids()), (json!([]), vec![]));
    assert!(world.hostler(&["show", &done]).exits(2).stderr.contains("no thread"));
}

#[test]
fn a_missing_agent_says_how_to_install_it_and_leaves_no_thread() {
    let mut world = fake();
    world.set("PATH", world.path("home").to_str().unwrap());
    let error = world.run(&["-p", "claude", "hi"]).exits(3).events().last("error")["error"].clone();
    assert_eq!(error["category"], "not_installed");
    assert!(error["hint"].as_str().unwrap().contains("@anthropic-ai/claude-code"), "{error}");
    assert_eq!(world.thread_ids(), [""; 0]);
    let providers = world.json(&["providers", "--json"]);
    let status = |name: &str| {
        providers.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["status"]
            .clone()
    };
    assert_eq!(
        [status("claude"), status("codex"), status("fake")],
        ["not_installed", "not_installed", "ready"]
    );
}

#[test]
fn a_config_error_names_file_line_and_key() {
    let stderr = fake_with("", "modle = \"x\"").hostler(&["run", "hi"]).exits(2).stderr;
    assert!(
        ["config.toml:7", "modle", "model"].iter().all(|part| stderr.contains(part)),
        "{stderr}"
    );
}

#[test]
fn a_home_too_long_for_a_socket_works() {
    let mut world = World::with_config("");
    let home = format!("{}/hostler", "long".repeat(40));
    let config =
        format!("[providers.fake]\nkind = \"acp\"\ncommand = [{HOSTLER:?}, \"mock\", \"agent\"]");
    world.write(&format!("{home}/config.toml"), &config);
    world.set("HOSTLER_HOME", world.path(&home).to_str().unwrap());
    let events = world.run(&["-p", "fake", "[[say hi]]"]).exits(0).events();
    assert!(events.text() == "hi" && events.has_notice("unenforced"));
    world.hostler(&["rm", "last"]).exits(0);
}
