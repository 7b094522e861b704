//! Steering, branching and compacting.

use serde_json::json;

use crate::stage::Stage;
use crate::support::eventually;

pub(crate) fn a_steer_joins_the_running_turn(stage: Stage) {
    stage.write("work/wait.sh", "touch waiting; until [ -e go ]; do sleep 0.1; done");
    let thread = stage.detach(&["--mode", "full", "MARK-one [[shell sh wait.sh]] [[recall]]"]);
    eventually("the command runs", || stage.has_file("waiting"));
    let steered = stage.hostler(&["steer", &thread, "MARK-steer [[recall]]"]);
    stage.write("work/go", "");
    let events = stage.await_completion(&thread);
    if stage.has("steer") {
        steered.exits(0);
        assert_eq!(
            (events.text(), &events.item("prompt")["status"]),
            ("MARK-one MARK-steer", &json!("completed"))
        );
    } else {
        assert!(steered.exits(2).stderr.contains("`steer`"));
        assert_eq!(events.text(), "MARK-one");
    }
    stage.hostler(&["steer", &thread, "too late"]).exits(2);
    assert_eq!(stage.log(&thread).of("turn.started").len(), 1);
}

pub(crate) fn forks_and_rewinds_keep_only_their_turns(stage: Stage) {
    let thread = stage.warm_turn(&["MARK-one"]).thread().to_owned();
    stage.warm_turn(&["--thread", &thread, "MARK-two"]);
    let controls = &stage.capabilities()["controls"];
    let recall = |thread: &str, prompt: &str, control: &str| {
        let events = stage.run(&["--thread", thread, prompt]).exits(0).events();
        let origin = if controls[control] == "native" { "forked" } else { "handoff" };
        assert_eq!(events.last("session.started")["origin"], origin, "{control}");
        events.text().to_owned()
    };
    let fork = stage.hostler(&["fork", &thread]).exits(0).stdout;
    assert_eq!(recall(fork.trim(), "MARK-fork [[recall]]", "fork"), "MARK-fork MARK-one MARK-two");
    assert_eq!(stage.warm_turn(&["--thread", &thread, "[[recall]]"]).text(), "MARK-one MARK-two");
    stage.hostler(&["rewind", &thread, "1"]).exits(0);
    assert_eq!(recall(&thread, "[[recall]]", "rewind"), "MARK-one");
}

pub(crate) fn a_compacted_thread_goes_on(stage: Stage) {
    // The scripted summary is whatever this script gives.
    let thread = stage.warm_turn(&["MARK-one [[say MARK-one]]"]).thread().to_owned();
    let events = stage.hostler(&["compact", "--json", &thread]).exits(0).events();
    assert_eq!(events.item("compaction")["status"], "completed");
    assert_eq!(stage.warm_turn(&["--thread", &thread, "[[recall]]"]).text(), "MARK-one");
}
