//! What the host does for an agent that has no controls of its own.

use serde_json::json;

use crate::fake;
use crate::support::World;

fn thread_of(world: &World, prompts: &[&str]) -> String {
    let thread = world.run(&[prompts[0]]).exits(0).events().thread().to_owned();
    for prompt in &prompts[1..] {
        world.run(&["--thread", &thread, prompt]).exits(0);
    }
    thread
}

fn recall(world: &World, thread: &str) -> String {
    world.run(&["--thread", thread, "[[recall]]"]).exits(0).events().text().to_owned()
}

#[test]
fn a_fork_has_the_turns_up_to_one_and_a_life_of_its_own() {
    let world = fake();
    let thread = thread_of(&world, &["MARK-a", "MARK-b", "MARK-c"]);
    let fork = world.json(&["fork", "--json", &thread, "2"]);
    assert_eq!((&fork["parent"]["thread"], &fork["turns"]), (&json!(thread), &json!(2)));
    let fork = fork["id"].as_str().unwrap();
    world.run(&["--thread", fork, "MARK-d"]).exits(0);
    assert_eq!(recall(&world, &thread), "MARK-a MARK-b MARK-c");
    world.hostler(&["rm", &thread]).exits(0);
    assert_eq!(recall(&world, fork), "MARK-a MARK-b MARK-d");
    for turn in ["0", "9", "t999"] {
        world.hostler(&["fork", fork, turn]).exits(2);
    }
    assert_eq!(world.thread_ids(), [fork]);
}

#[test]
fn a_rewind_takes_back_the_conversation_and_leaves_the_files() {
    let world = fake();
    let thread = thread_of(&world, &["MARK-a"]);
    world.run(&["-c", "--mode", "full", "MARK-b [[shell touch kept]]"]).exits(0);
    assert!(
        world.hostler(&["rewind", &thread, "1"]).exits(0).stdout.contains("Files are as they were")
    );
    assert_eq!(world.log(&thread).last("thread.rewound")["dropped"].as_array().unwrap().len(), 1);
    world.run(&["-c", "MARK-c"]).exits(0);
    assert_eq!(
        (recall(&world, &thread).as_str(), world.path("work/kept").exists()),
        ("MARK-a MARK-c", true)
    );
    let fork = world.hostler(&["fork", &thread]).exits(0).stdout;
    assert_eq!(recall(&world, fork.trim()), "MARK-a MARK-c");

    world.hostler(&["rewind", &thread, "0"]).exits(0);
    assert_eq!(recall(&world, &thread), "nothing");
    world.detach(&["--thread", &thread, "[[sleep 60000]]"]);
    assert!(world.hostler(&["rewind", &thread, "0"]).exits(2).stderr.contains("running a turn"));
}

#[test]
fn compacting_starts_a_new_session_from_a_record() {
    let world = fake();
    let thread = thread_of(&world, &["MARK-a"]);
    assert_eq!(
        world.hostler(&["compact", "--json", &thread]).exits(0).events().item("compaction")["status"],
        "completed"
    );
    let next = world.run(&["-c", "[[recall]]"]).exits(0).events();
    assert_eq!(next.last("session.started")["reason"], "the conversation was compacted");
    assert_eq!(next.text(), "MARK-a");
}

#[test]
fn archiving_twice_is_once_and_an_archived_thread_takes_no_turn() {
    let world = fake();
    let thread = thread_of(&world, &["hi"]);
    let counts = || {
        [&["threads", "--json"][..], &["threads", "--json", "--archived"]]
            .map(|args| world.json(args).as_array().unwrap().len())
    };
    let first = world.json(&["archive", "--json", &thread]);
    assert_eq!((world.json(&["archive", "--json", &thread]), counts()), (first, [0, 1]));
    assert!(
        world.hostler(&["run", "--thread", &thread, "hi"]).exits(2).stderr.contains("unarchive")
    );
    for _ in 0..2 {
        world.hostler(&["unarchive", &thread]).exits(0);
    }
    assert_eq!(counts(), [1, 0]);
    world.run(&["--thread", &thread, "hi"]).exits(0);
}

#[test]
fn a_title_is_given_or_made_and_only_a_prompt_makes_a_thread_last() {
    let world = fake();
    let (older, newer) = (thread_of(&world, &["one"]), thread_of(&world, &["two"]));
    assert_eq!(world.hostler(&["rename", &older, "Mine"]).exits(0).stdout, "Mine\n");
    assert_eq!(world.json(&["show", "--json", "last"])["id"], newer);
    world.run(&["--thread", &older, "again"]).exits(0);
    assert_eq!(world.json(&["show", "--json", "last"])["title"], "Mine");
    assert_eq!(world.hostler(&["rename", &older, "--generate"]).exits(0).stdout, "ok\n");
    assert_eq!(world.thread_ids().len(), 2);
    world.hostler(&["rename", &older, " "]).exits(2);
}

#[test]
fn a_grant_for_always_holds_in_its_folder_until_it_is_removed() {
    let world = fake();
    let thread = world.detach(&["[[ask touch a]]"]);
    world.await_event(&thread, |event| event["type"] == "request.opened");
    world.hostler(&["answer", &thread, "allow", "--scope", "always"]).exits(0);
    assert_eq!(
        world.json(&["grants", "--json"]),
        json!([{"folder": world.path("work"), "rule": "command(touch a)"}])
    );
    assert_eq!(
        world.run(&["[[ask touch a]]"]).exits(0).events().last("request.closed")["by"]["kind"],
        "grant"
    );
    world.write("elsewhere/file", "");
    world.run(&["-C", "../elsewhere", "[[ask touch a]]"]).exits(5);
    world.hostler(&["grants", "--remove", "command(touch a)"]).exits(0);
    world.hostler(&["grants", "--remove", "command(touch a)"]).exits(2);
    world.run(&["[[ask touch a]]"]).exits(5);
}

#[test]
fn a_steer_with_no_running_turn_is_refused_and_not_stored() {
    let world = fake();
    let thread = thread_of(&world, &["hi"]);
    world.hostler(&["steer", &thread, "MARK-late"]).exits(2);
    world.assert_nowhere("MARK-late");
}
