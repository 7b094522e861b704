use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{each, first_request};
use crate::fake;
use crate::support::server::{Reply, Served};
use crate::support::{Events, eventually, signal};

fn resume(api: &Served, thread: &str, seen: &[Value]) -> Reply {
    let last = seen.last().unwrap()["seq"].to_string();
    // A browser repeats its first URL.
    api.open(&format!("GET {thread}/events?after=0"), &[("Last-Event-ID", &last)], b"")
}

fn words(count: usize) -> String {
    (0..count).map(|at| format!("w{at} ")).collect()
}

#[test]
fn a_server_killed_in_mid_stream_and_with_an_approval_open_loses_nothing() {
    let world = fake();
    let api = Served::start(&world, &[]);
    let thread = api.thread(&json!({}));
    let mut events = api.stream(&format!("{thread}/events"));
    let turn = api.begin(&thread, &json!({"input": "[[stream 300 3]] [[ask make]] [[say done]]"}));
    let mut seen = events.until(|it| it["type"] == "item.delta");
    signal(api.pid, Signal::KILL);
    seen.extend(events.take(3));

    let api = Served::start(&world, &[]);
    if seen.iter().all(|it| it["type"] != "request.opened") {
        seen.extend(resume(&api, &thread, &seen).until(|it| it["type"] == "request.opened"));
    }
    signal(api.pid, Signal::KILL);

    let api = Served::start(&world, &[]);
    let mut events = resume(&api, &thread, &seen);
    assert_eq!(api.get("/v1/requests")["data"].as_array().unwrap().len(), 1);
    api.post(&first_request(&api, &turn), &json!({"decision": "allow"})).json(200);
    seen.extend(events.until(|it| it["type"] == "turn.ended"));

    assert_eq!(seen, world.log("last").0);
    let seen = Events(seen);
    assert_eq!(seen.end()["outcome"], "completed");
    assert_eq!(seen.streamed("message"), words(300) + "permission: allowdone");
}

fn resident_mib(pid: u32) -> u64 {
    let table = Command::new("ps").args(["-o", "rss=", "-p", &pid.to_string()]).output().unwrap();
    String::from_utf8(table.stdout).unwrap().trim().parse::<u64>().unwrap() >> 10
}

#[test]
fn readers_that_stall_through_200_000_deltas_get_them_all_and_hold_nobody_up() {
    let world = fake();
    let api = Served::start(&world, &[]);
    let thread = api.thread(&json!({}));
    let open = |query: &str| api.stream(&format!("{thread}/events{query}"));
    let (mut stalled, mut keen) =
        (Vec::from_iter((0..8).map(|_| open(""))), open("?types=turn.ended"));
    api.settled(&api.begin(&thread, &json!({"input": "[[think warm]]"})));
    let before = resident_mib(api.pid);

    // The outputs are more than the sockets' buffers take, so the server itself must wait.
    let prompt = "[[big 250000]] ".repeat(48) + "[[stream 200000 0]]";
    api.begin(&thread, &json!({"input": prompt}));
    assert_eq!(keen.nth(1).unwrap()["outcome"], "completed");
    let grown = resident_mib(api.pid).saturating_sub(before);
    assert!(grown < 32, "eight readers that are 12 MB behind cost {grown} MiB");

    let mut ends = 0;
    let seen = Events(stalled[0].until(|it| {
        ends += usize::from(it["type"] == "turn.ended");
        ends == 2
    }));
    assert!(seen.streamed("message") == words(200_000));
}

#[test]
fn a_thread_begun_from_the_cli_is_seen_as_it_happens() {
    let world = fake();
    let api = Served::start(&world, &[]);
    let old = world.run(&["hi"]).exits(0).events().thread().to_owned();
    let mut statuses = api.stream("/v1/events");
    let snapshot = statuses.next().unwrap();
    assert_eq!(
        (&snapshot["type"], each(&snapshot["threads"], "id")),
        (&json!("snapshot"), json!([old]))
    );

    let id = world.detach(&["[[ask make]]"]);
    let mut until = |field: &str, value: &str| {
        let is_it = |it: &Value| it["thread"]["id"] == id && it["thread"][field] == value;
        statuses.until(is_it).pop().unwrap()["thread"].take()
    };
    assert_eq!(until("status", "needs_input")["requests"][0]["kind"], "approval");
    let late = api.stream("/v1/events?follow=false").collect::<Vec<_>>();
    assert_eq!(each(&late[0]["threads"], "status"), json!(["needs_input", "idle"]));

    world.hostler(&["answer", &id, "allow"]).exits(0);
    assert_eq!(until("last_outcome", "completed")["status"], "idle");
    world.hostler(&["run", "--detach", "--thread", &id, "[[sleep 99000]]"]).exits(0);
    until("status", "running");
    signal(world.runner(&id).unwrap(), Signal::KILL);
    assert_eq!(until("last_outcome", "interrupted")["status"], "idle");
    world.hostler(&["rename", &id, "Renamed"]).exits(0);
    until("title", "Renamed");

    let events = api.stream(&format!("/v1/threads/{id}/events?types=thread.created,turn.*"));
    world.hostler(&["rm", &id]).exits(0);
    statuses.until(|it| *it == json!({"type": "thread.removed", "id": id}));
    let types = ["thread.created", "turn.started", "turn.ended", "turn.started", "turn.ended"];
    assert_eq!(each(&events.collect(), "type"), json!(types));
}

#[test]
fn a_thread_is_removed_whole_while_others_reach_for_it() {
    let world = fake();
    let api = Served::start(&world, &[]);
    for _ in 0..60 {
        let thread = api.thread(&json!({}));
        // Many files keep the removal busy for long enough.
        let id = thread.rsplit('/').next().unwrap();
        (0..300).for_each(|name| world.write(&format!("state/threads/{id}/{name}"), ""));
        let _followers = [(); 4].map(|()| api.stream(&format!("{thread}/events")));
        std::thread::scope(|scope| {
            let again = scope.spawn(|| api.call(&format!("DELETE {thread}")).status);
            let mut statuses =
                [api.call(&format!("DELETE {thread}")).status, again.join().unwrap()];
            statuses.sort();
            assert!(matches!(statuses, [204, 204 | 404]), "{statuses:?}");
        });
        assert_eq!(world.thread_ids(), [""; 0]);
    }
}

#[test]
fn streams_and_waits_have_a_limit_and_give_their_place_back() {
    let world = fake();
    let api = Served::start(&world, &["--max-streams", "40"]);
    let thread = api.thread(&json!({}));
    let mut open = Vec::from_iter((0..40).map(|_| api.stream(&format!("{thread}/events"))));
    let refusal = api.call("GET /v1/events");
    assert_eq!(refusal.header("retry-after"), "1");
    refusal.refused(429, "too_many_streams");
    api.call(&format!("GET {thread}/turns/t1?wait=1s")).refused(429, "too_many_streams");
    if cfg!(target_os = "linux") {
        let is_watch = |fd: &std::fs::DirEntry| {
            fd.path().read_link().is_ok_and(|it| it.to_string_lossy().contains("inotify"))
        };
        let descriptors = || std::fs::read_dir(format!("/proc/{}/fd", api.pid)).unwrap().flatten();
        eventually("all share one watch", || descriptors().filter(is_watch).count() == 1);
    }
    open.pop();
    eventually("a place is free", || api.call("GET /v1/events").status == 200);
}

#[test]
fn many_streams_leave_a_runner_room_for_an_answer_and_share_their_descriptors() {
    let world = fake();
    let api = Served::start(&world, &["--max-streams", "600"]);
    let thread = api.thread(&json!({}));
    let request = first_request(&api, &api.begin(&thread, &json!({"input": "[[ask make]]"})));
    let mut statuses = Vec::from_iter((0..40).map(|_| api.stream("/v1/events")));
    let ends = format!("{thread}/events?types=turn.ended");
    // More than the 512 clients that a runner takes.
    let count = if cfg!(target_os = "linux") { 520 } else { 100 };
    let mut streams = Vec::from_iter((0..count).map(|_| api.stream(&ends)));
    if cfg!(target_os = "linux") {
        let descriptors = std::fs::read_dir(format!("/proc/{}/fd", api.pid)).unwrap().count();
        assert!(descriptors < 2 * count + 40 + 30, "{descriptors}");
    }
    api.post(&request, &json!({"decision": "allow"})).json(200);
    assert!(streams.iter_mut().all(|it| it.next().unwrap()["outcome"] == "completed"));
    for stream in &mut statuses {
        stream.until(|it| it["thread"]["last_outcome"] == "completed");
    }
}

#[test]
fn a_long_turn_is_read_from_a_checkpoint_in_its_middle() {
    let world = fake();
    let api = Served::start(&world, &[]);
    let thread = api.thread(&json!({}));
    let turn = api.begin(&thread, &json!({"input": "[[stream 150000 0]] [[sleep 99000]]"}));
    let said = || {
        let mut entries = api.get(&format!("{thread}/timeline"))["turns"][0]["entries"].take();
        entries.as_array_mut().unwrap().pop().unwrap()["item"]["text"].take()
    };
    api.stream(&format!("{thread}/events"))
        .until(|it| it["text"].as_str().is_some_and(|text| text.contains("w149999")));
    let id = &world.thread_ids()[0];
    let log = world.read(&format!("state/threads/{id}/log.jsonl"));
    assert_eq!(log.matches(r#"{"private":"checkpoint""#).count(), 1);
    assert!(said() == words(150_000));
    signal(world.runner(id).unwrap(), Signal::KILL);
    let ended = api.settled(&turn);
    assert!(ended["outcome"] == "interrupted" && ended["text"] == words(150_000));
}

#[test]
fn private_and_damaged_lines_are_not_served() {
    let world = fake();
    let id = world.run(&["hi"]).exits(0).events().thread().to_owned();
    eventually("the runner leaves", || world.runner(&id).is_none());
    let file = format!("state/threads/{id}/log.jsonl");
    let damage = "\n{\"seq\":2,\"type\":\"notice\",\"cut\n{\"seq\":2,\rid: 9\"type\":\"x\"}\n";
    world.write(&file, &world.read(&file).replacen('\n', damage, 1));
    let api = Served::start(&world, &[]);
    let served = api.stream(&format!("/v1/threads/{id}/events?follow=false"));
    assert_eq!(served.collect::<Vec<_>>(), world.log(&id).0);
}
