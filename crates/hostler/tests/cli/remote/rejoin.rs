//! A far turn outlives its link, its runner and its client.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::Signal;
use serde_json::json;

use super::local;
use crate::fake;
use crate::far::{Far, TOKEN, only_log};
use crate::support::{World, eventually, is_alive, signal};

fn end_runner(world: &World, thread: &str, how: Signal) {
    let runner = world.runner(thread).unwrap();
    signal(runner, how);
    eventually("the runner is gone", || !is_alive(runner));
}

/// A detached turn whose agent has said something, and waits for an approval.
fn waiting_turn(near: &World, rest: &str) -> String {
    let thread = near.detach(&[&format!("[[say before ]] [[ask make]] {rest}")]);
    near.await_event(&thread, |event| event["type"] == "request.opened");
    thread
}

#[test]
fn a_link_that_keeps_breaking_loses_and_repeats_nothing() {
    let there = fake();
    let far = Far::serve(&there);
    let cuts = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&cuts);
    far.cut_when(move |sent| {
        let is_first_receipt = sent.contains("202 Accepted") && count.load(Ordering::Relaxed) == 0;
        let is_cut = is_first_receipt || sent.len() > 4000;
        count.fetch_add(is_cut.into(), Ordering::Relaxed);
        is_cut
    });
    let near = far.near("", "");
    let script = ["[[think hm]] [[stream 20 1]] [[ask make]] "; 4].concat();
    let here = near.run(&["--allow", "command(make)", &script]).exits(0).events();
    let log = only_log(&there);
    assert_eq!((log.of("turn.started").len(), log.of("turn.queued").len()), (1, 0));
    assert_eq!(here.streamed("message"), log.streamed("message"));
    for kind in ["item.started", "item.ended", "request.opened"] {
        assert_eq!(here.of(kind).len(), log.of(kind).len(), "{kind}");
    }
    assert!(here.has_notice("reconnecting") && cuts.load(Ordering::Relaxed) > 3);
}

#[test]
fn an_answer_waits_for_the_link_and_one_given_there_closes_the_request_here() {
    let there = fake();
    let far = Far::serve(&there);
    let near = far.near("", "");
    let thread = waiting_turn(&near, "[[ask cc]]");
    far.cut();
    near.hostler(&["answer", &thread, "allow"]).exits(0);
    far.mend();
    near.await_event(&thread, |event| event["request"]["action"]["command"] == "cc");
    there.hostler(&["answer", "last", "deny"]).exits(0);
    near.hostler(&["wait", &thread]).exits(0);
    let log = near.log(&thread);
    assert_eq!(log.streamed("message"), "before permission: allowpermission: reject");
    assert_eq!(log.last("request.closed")["outcome"], "cancelled");
}

#[test]
fn a_request_outlives_the_runner_and_any_command_rejoins_the_turn() {
    for how in [Signal::KILL, Signal::TERM] {
        let there = fake();
        let far = Far::serve(&there);
        let near = far.near("", "");
        let thread = waiting_turn(&near, "[[stream 3 1]]");
        near.detach(&["--thread", &thread, "queued"]);
        end_runner(&near, &thread, how);
        assert_eq!(near.json(&["show", "--json", &thread])["status"], "needs_input");
        near.hostler(&["rename", &thread, "named"]).exits(0);
        assert_eq!(near.log(&thread).end()["outcome"], "interrupted");

        near.detach(&["--thread", &thread, "[[say next]]"]);
        end_runner(&near, &thread, how);
        near.hostler(&["answer", &thread, "allow"]).exits(0);
        near.await_event(&thread, |event| event["outcome"] == "completed");
        let (here, log) = (near.log(&thread), only_log(&there));
        assert_eq!((here.text(), here.streamed("message")), (log.text(), log.streamed("message")));
        assert!(here.text().contains("permission: allow"));
        for kind in ["turn.started", "item.started", "request.opened"] {
            assert_eq!(here.of(kind).len(), log.of(kind).len(), "{kind}");
        }
        near.assert_nowhere(TOKEN);
    }
}

#[test]
fn a_turn_is_found_whose_acceptance_never_came_back() {
    let there = fake();
    let far = Far::serve(&there);
    far.cut_when(|sent| sent.contains("202 Accepted"));
    let near = far.near("", "");
    let thread = near.detach(&["MARK-a [[say done]]"]);
    near.await_event(&thread, |event| event["code"] == "reconnecting");
    end_runner(&near, &thread, Signal::KILL);
    assert_eq!(near.await_event(&thread, |event| event["type"] == "turn.ended")["text"], "done");
    assert_eq!(only_log(&there).of("turn.started").len(), 1);
    far.cut_when(|_| false);
    assert_eq!(near.run(&["-c", "[[recall]]"]).exits(0).events().text(), "MARK-a");
    assert_eq!(there.thread_ids().len(), 1);
}

#[test]
fn a_foreground_run_rejoins_in_mid_stream_and_keeps_its_flags() {
    let there = fake();
    let far = Far::serve(&there);
    let near = far.near("", "");
    let gate = format!("until [ -e {} ]; do sleep 0.05; done", near.path("go").display());
    near.write("gate.sh", &gate);
    let script =
        format!("[[stream 100 3]] [[shell sh {}]] [[ask make]]", near.path("gate.sh").display());
    let mut run = near.spawn(&["run", "--json", "--allow", "command(*)", &script]);
    let delta = run.await_event(|event| event["type"] == "item.delta");
    end_runner(&near, delta["thread"].as_str().unwrap(), Signal::KILL);
    near.write("go", "");
    let (here, log) = (run.finish().exits(0).events(), only_log(&there));
    assert_eq!(here.streamed("message"), log.streamed("message"));
    assert_eq!(here.of("item.started").len(), log.of("item.started").len());
    assert_eq!(here.text(), "permission: allow");
}

#[test]
fn only_a_cancel_stops_the_far_work() {
    for stop in [&["cancel", "last"][..], &["rm", "--force", "last"]] {
        let there = fake();
        let far = Far::serve(&there);
        let near = far.near("", "");
        let mut run =
            near.spawn(&["run", "--json", "--on-request", "wait", "[[ask make]] [[ask cc]]"]);
        let asked = run.await_event(|event| event["type"] == "request.opened");
        let thread = asked["thread"].as_str().unwrap();
        drop(run);
        near.hostler(&["answer", thread, "allow"]).exits(0);
        near.await_event(thread, |event| event["request"]["action"]["command"] == "cc");
        end_runner(&near, thread, Signal::TERM);
        assert_eq!(there.json(&["show", "--json", "last"])["status"], "needs_input");
        near.hostler(stop).exits(0);
        let end = there.await_event("last", |event| event["type"] == "turn.ended");
        assert_eq!(end["outcome"], "cancelled");
    }
}

#[test]
fn a_cancel_that_cannot_be_delivered_says_so() {
    let there = fake();
    let far = Far::serve(&there);
    let near = far.near("", "");
    let thread = waiting_turn(&near, "");
    far.cut();
    near.hostler(&["cancel", &thread]).exits(0);
    let log = near.log(&thread);
    assert_eq!(log.end()["outcome"], "cancelled");
    let advice = format!("hostler cancel {}", only_log(&there).thread());
    assert!(log.last("notice")["message"].as_str().unwrap().contains(&advice), "{log:?}");
}

#[test]
fn a_turn_that_cannot_be_rejoined_fails_and_nobody_gets_its_prompt_again() {
    for cause in ["network", "auth", "config"] {
        let there = fake();
        let far = Far::serve(&there);
        let provider = format!("reconnect_for = \"200ms\"\nfallback = [\"local\"]\n{}", local());
        let mut near = far.near("", &provider);
        let thread = waiting_turn(&near, "");
        if cause == "network" {
            far.cut();
        } else {
            end_runner(&near, &thread, Signal::KILL);
        }
        match cause {
            "auth" => near.set("FAR_TOKEN", ""),
            "config" => drop(there.hostler(&["rm", "--force", "last"]).exits(0)),
            _ => {}
        }
        let end = near.await_event(&thread, |event| event["type"] == "turn.ended");
        assert_eq!((&end["outcome"], &end["error"]["category"]), (&json!("failed"), &json!(cause)));
        assert!(end["error"]["message"].as_str().unwrap().starts_with("could not rejoin"));
        assert_eq!(end["attempts"].as_array().unwrap().len(), 1);
    }
}
