//! Turns that do not complete. After each, the next one works.

use rustix::process::Signal;
use serde_json::json;

use crate::stage::Stage;
use crate::support::{eventually, is_alive, signal};

/// Starts a turn whose command waits with a child in a session of its own. Gives the thread and both pids.
fn start_long_command(stage: &Stage) -> (String, [u32; 2]) {
    stage.write(
        "work/wait.sh",
        "setsid sleep 300 & echo $! $$ > pids.new; mv pids.new pids; sleep 300",
    );
    let thread = stage.detach(&["--mode", "full", "MARK-one [[shell sh wait.sh]]"]);
    stage.await_event(&thread, |event| event["item"]["kind"] == "command");
    eventually("the command runs", || stage.has_file("pids"));
    let pids: Vec<_> =
        stage.read("work/pids").split_whitespace().map(|it| it.parse().unwrap()).collect();
    assert!(pids.iter().all(|pid| is_alive(*pid)));
    (thread, pids.try_into().unwrap())
}

fn assert_thread_goes_on(stage: &Stage, thread: &str) {
    let next = stage.run(&["--thread", thread, "[[recall]]"]).exits(0).events();
    assert_eq!(next.text(), "MARK-one");
}

pub(crate) fn cancel_mid_command(stage: Stage) {
    let (thread, pids) = start_long_command(&stage);
    stage.hostler(&["cancel", &thread]).exits(0);
    assert_eq!(pids.map(is_alive), [false; 2]);
    let log = stage.log(&thread);
    assert_eq!([&log.end()["outcome"], &log.item("command")["status"]], ["cancelled"; 2]);
    assert_thread_goes_on(&stage, &thread);
}

pub(crate) fn a_killed_runner_leaves_nothing(stage: Stage) {
    let (thread, pids) = start_long_command(&stage);
    let (runner, shown) = (stage.runner(&thread).unwrap(), stage.log(&thread));
    signal(runner, Signal::KILL);
    eventually("the runner is dead", || !is_alive(runner));
    let log = stage.log(&thread);
    assert_eq!(log.0[..shown.0.len()], shown.0);
    assert_eq!((&log.end()["outcome"], pids.map(is_alive)), (&json!("interrupted"), [false; 2]));
    assert_thread_goes_on(&stage, &thread);
}

pub(crate) fn a_refused_request_fails_one_turn(stage: Stage) {
    let events = stage.run(&["MARK-one [[status 400]]"]).exits(1).events();
    assert_eq!((&events.end()["outcome"], events.text()), (&json!("failed"), ""));
    assert_thread_goes_on(&stage, events.thread());
}

pub(crate) fn a_refused_key_is_auth(stage: Stage) {
    stage.point_at("/fail/401");
    let events = stage.run(&["MARK-one"]).exits(3).events();
    assert_eq!(events.end()["error"]["category"], "auth");
    stage.point_at("");
    assert_thread_goes_on(&stage, events.thread());
}

pub(crate) fn cancel_at_once_mid_stream_and_at_a_request(stage: Stage) {
    let thread = stage.detach(&["MARK-one [[stream 600 100]]"]);
    let cancel = || {
        stage.hostler(&["cancel", &thread]).exits(0);
        assert_eq!(stage.log(&thread).end()["outcome"], "cancelled");
    };
    cancel();
    stage.detach(&["--thread", &thread, "[[stream 601 100]]"]);
    if stage.agent.streams {
        stage.spawn(&["attach", "--json", &thread]).await_event(|it| it["type"] == "item.delta");
    } else {
        eventually("the model is asked", || stage.requests().contains("[[stream 601"));
    }
    cancel();
    assert_eq!(!stage.log(&thread).streamed("message").is_empty(), stage.agent.streams);
    stage.write("work/kept/file", "");
    stage.detach(&["--thread", &thread, "[[shell rm -rf kept]]"]);
    stage.await_request(&thread);
    cancel();
    assert_eq!(stage.log(&thread).last("request.closed")["outcome"], "cancelled");
    assert_thread_goes_on(&stage, &thread);
    assert!(stage.has_file("kept/file"));
}

/// Gives the error's category.
fn fail(stage: &Stage, prompt: &str) -> String {
    let events = stage.run(&[prompt]).events();
    assert_eq!(events.end()["outcome"], "failed", "{events:?}");
    assert!(events.end()["error"]["hint"].is_string(), "{events:?}");
    stage.point_at("");
    assert_thread_goes_on(stage, events.thread());
    events.end()["error"]["category"].as_str().unwrap().to_owned()
}

pub(crate) fn a_429_is_a_limit(stage: Stage) {
    stage.point_at("/fail/429");
    let category = fail(&stage, "MARK-one");
    assert!(["rate_limit", "quota"].contains(&category.as_str()), "{category}");
}

pub(crate) fn a_500_fails(stage: Stage) {
    stage.point_at("/fail/500");
    assert_eq!(fail(&stage, "MARK-one"), "overloaded");
}

pub(crate) fn a_cut_stream_is_no_answer(stage: Stage) {
    let prompt = "MARK-one [[say half an answer]] [[cut]]";
    if !stage.agent.streams {
        return assert_eq!(fail(&stage, &prompt.replace("[[cut", "[[cut always")), "network");
    }
    if !stage.agent.retries_unstreamed {
        let category = if stage.agent.explains_late_failures { "network" } else { "unknown" };
        return assert_eq!(fail(&stage, prompt), category);
    }
    let events = stage.run(&[prompt]).exits(0).events();
    let ended = events.of("item.ended");
    let cut = ended.iter().map(|it| &it["item"]).find(|item| item["kind"] == "message").unwrap();
    assert_eq!((&cut["status"], events.text()), (&json!("withdrawn"), "half an answer"));
}
