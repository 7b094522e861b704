//! `hostler wait` and thread keys.

use serde_json::{Value, json};

use crate::fake;
use crate::support::World;

#[track_caller]
fn wait(world: &World, ids: &[&str], code: i32) -> Vec<Value> {
    serde_json::from_str(&world.hostler(&[&["wait", "--json"], ids].concat()).exits(code).stdout)
        .unwrap()
}

#[test]
fn wait_outlasts_every_turn_and_exits_with_the_first_code_that_is_not_0() {
    let world = fake();
    let slow = world.detach(&["--mode", "full", "[[shell until test -e go; do sleep 0.05; done]]"]);
    world.detach(&["--thread", &slow, "[[say queued]]"]);
    let (failed, cancelled) =
        (world.detach(&["[[error -32603 broken]]"]), world.detach(&["[[hang]]"]));
    let waiting = world.spawn(&["wait", &slow, &cancelled, &failed]);
    world.hostler(&["cancel", &cancelled]).exits(0);
    world.write("work/go", "");
    let output = waiting.finish().exits(130);
    let rows: Vec<Vec<_>> =
        output.stdout.lines().map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(rows[0], ["ID", "PROVIDER", "OUTCOME", "TIME", "COST", "BRANCH"]);
    assert_eq!(rows[1][..3], [&slow, "fake", "completed"]);
    assert_eq!([rows[2][2], rows[3][2]], ["cancelled", "failed"]);
    assert!(output.stderr.contains(&format!("{failed}: ")), "{}", output.stderr);

    let rows = wait(&world, &[&slow, &failed, &cancelled], 1);
    assert_eq!([&rows[0]["text"], &rows[0]["exit_code"]], [&json!("queued"), &json!(0)]);
    assert_eq!(rows[0]["duration_ms"], world.log(&slow).end()["duration_ms"]);
    wait(&world, &[&slow], 0);
    world.hostler(&["wait", &slow, "nosuch"]).exits(2);
}

#[test]
fn wait_gives_5_as_soon_as_a_person_is_needed() {
    let world = fake();
    let (busy, asking) =
        (world.detach(&["[[hang]]"]), world.detach(&["[[sleep 200]] [[ask make]]"]));
    let rows = wait(&world, &[&busy, &asking], 5);
    assert_eq!([&rows[0]["status"], &rows[1]["status"]], ["running", "needs_input"]);
    assert_eq!([&rows[0]["exit_code"], &rows[0]["outcome"]], [&Value::Null; 2]);
    assert!(world.hostler(&["wait", &asking]).exits(5).stderr.contains("hostler answer"));
    world.hostler(&["answer", &asking, "allow"]).exits(0);
    wait(&world, &[&asking], 0);

    // What policy decides, or the user has declined beforehand, needs nobody.
    for flags in [["--mode", "full"], ["--on-request", "deny"]] {
        wait(&world, &[&world.detach(&[flags[0], flags[1], "[[sleep 200]] [[ask make]]"])], 0);
    }
    world.run(&["[[ask make]]"]).exits(5);
    wait(&world, &["last"], 5);
}

#[test]
fn clients_that_race_with_one_key_get_one_thread() {
    let world = fake();
    world.make_repository();
    let args = ["run", "--detach", "--worktree", "--thread-key", "slack:C123", "hi"];
    let racing: Vec<_> = (0..6).map(|_| world.spawn(&args)).collect();
    let mut ids: Vec<_> =
        racing.into_iter().map(|it| it.finish().exits(0).stdout.trim().to_owned()).collect();
    ids.dedup();
    assert_eq!(ids, world.thread_ids());
    wait(&world, &[&ids[0]], 0);
    assert_eq!(world.json(&["show", "--json", "last"])["turns"], 6);
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 2);
}

#[test]
fn any_text_is_a_key_that_one_thread_has_until_it_is_removed() {
    let world = fake();
    let run =
        |key: &str| world.run(&["--thread-key", key, "hi"]).exits(0).events().thread().to_owned();
    let listed = |key: &str| world.json(&["threads", "--json", "--thread-key", key]);
    let keys = ["../../config.toml", "a", "A", "-100 ' \" %\n\x1b[2J 語", &"x/".repeat(2000)];
    let ids = keys.map(run);
    assert_eq!(world.thread_ids().len(), keys.len());
    let fork = world.json(&["fork", "--json", &ids[1]]);
    assert_eq!(fork["thread_key"], Value::Null);
    world.hostler(&["rm", fork["id"].as_str().unwrap()]).exits(0);
    for (key, id) in keys.iter().zip(&ids) {
        let found = listed(key);
        assert_eq!(
            [&found[0]["id"], &found[0]["thread_key"], &found[1]],
            [&json!(id), &json!(key), &Value::Null]
        );
    }
    assert_eq!(run("a"), ids[1]);

    world.hostler(&["rm", &ids[1]]).exits(0);
    assert_eq!(listed("a"), json!([]));
    world.run(&["--thread-key", "a", "--worktree", "outside any repository"]).exits(2);
    assert_eq!(std::fs::read_dir(world.path("state/keys")).unwrap().count(), keys.len() - 1);
    assert!(!ids.contains(&run("a")));
    for bad in ["", &"x".repeat(5000)] {
        world.run(&["--thread-key", bad, "hi"]).exits(2);
    }
}
