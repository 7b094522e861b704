//! Prompts that wait behind a running turn.

use crate::{fake, fake_with};

#[test]
fn prompts_wait_their_turn_and_a_cancel_drops_them() {
    let world = fake();
    let thread = world.detach(&["[[sleep 60000]]"]);
    world.detach(&["--thread", &thread, "[[say never]]"]);
    world.hostler(&["cancel", &thread]).exits(0);
    let log = world.log(&thread);
    assert_eq!(log.last("turn.queued")["input"], "[[say never]]");
    assert_eq!(
        log.of("turn.ended").iter().map(|end| &end["outcome"]).collect::<Vec<_>>(),
        ["cancelled", "cancelled"]
    );
    world.hostler(&["cancel", &thread]).exits(0);
    assert_eq!(world.run(&["-c", "[[say next]]"]).exits(0).events().text(), "next");
}

#[test]
fn a_waiting_prompt_changes_the_thread_only_if_it_runs() {
    let world = fake();
    let thread = world.detach(&["[[ask touch a]]"]);
    let late =
        world.run(&["-c", "--mode", "full", "--timeout", "200ms", "never"]).exits(124).events();
    assert!(late.of("turn.started").is_empty());
    assert_eq!(world.json(&["show", "--json", &thread])["mode"], "supervised");

    world.detach(&["-c", "--mode", "read-only", "second"]);
    let mut third = world.spawn(&["run", "--json", "-c", "[[ask touch b]]"]);
    third.await_event(|event| event["type"] == "turn.queued");
    world.await_event(&thread, |event| event["type"] == "request.opened");
    world.hostler(&["answer", &thread, "allow"]).exits(0);
    assert_eq!(third.finish().exits(0).events().last("request.closed")["by"]["rule"], "read-only");
}

#[test]
fn a_waiting_prompt_that_can_no_longer_run_fails_alone() {
    let world = fake_with("", "[providers.other]\nextends = \"fake\"\nenv.A = { env = \"HOME\" }");
    let config = world.read("state/config.toml");
    let thread = world.detach(&["[[ask touch a]]"]);
    world.detach(&["-c", "-p", "other", "second"]);
    world.detach(&["-c", "[[say third]]"]);
    world.write("state/config.toml", &format!("{config}\nenabled = false"));
    world.await_event(&thread, |event| event["type"] == "request.opened");
    world.hostler(&["answer", &thread, "allow"]).exits(0);
    world.await_event(&thread, |event| event["type"] == "turn.ended" && event["text"] == "third");
    assert_eq!(world.log(&thread).of("turn.ended")[1]["error"]["code"], "provider_disabled");
}

#[test]
fn detached_turns_past_the_limit_wait_in_order_and_a_dead_one_frees_its_slot() {
    let world = fake_with("[background]\nmax_concurrent = 1", "");
    let [first, second, dropped, last] = [0; 4].map(|_| world.detach(&["[[sleep 60000]]"]));
    let statuses =
        || [&second, &last].map(|id| world.json(&["show", "--json", id])["status"].take());
    assert_eq!(statuses(), ["queued", "queued"]);
    world.run(&["a foreground turn needs no slot"]).exits(0);
    world.hostler(&["cancel", &dropped]).exits(0);
    crate::support::signal(world.runner(&first).unwrap(), rustix::process::Signal::KILL);
    world.await_event(&second, |event| event["type"] == "turn.started");
    assert_eq!(statuses(), ["running", "queued"]);
    world.hostler(&["cancel", &second]).exits(0);
    world.await_event(&last, |event| event["type"] == "turn.started");
}

#[test]
fn wait_tells_of_the_latest_prompt_although_that_never_ran() {
    let world = fake();
    let thread = world.detach(&["[[ask touch a]]"]);
    world.run(&["-c", "--timeout", "100ms", "never"]).exits(124);
    world.await_event(&thread, |event| event["type"] == "request.opened");
    world.hostler(&["answer", &thread, "allow"]).exits(0);
    world.hostler(&["wait", &thread]).exits(124);
}
