//! One hostler drives a real agent through a second.

use rustix::process::Signal;
use serde_json::json;

use crate::agents;
use crate::far::{Far, TOKEN, only_log};
use crate::stage::{KEY, Stage};
use crate::support::{eventually, signal};

#[test]
fn codex_works_through_a_second_hostler_across_a_cut_connection() {
    let stage = Stage::new(agents::codex());
    let far = Far::serve(&stage);
    let near = far.near("", &format!("model = \"codex\"\ncwd = {:?}", stage.path("work")));
    stage.write("work/wait.sh", "echo ran >> runs; until [ -e go ]; do sleep 0.1; done; echo out");
    let mut is_first = true;
    far.cut_when(move |sent| sent.contains("202 Accepted") && std::mem::take(&mut is_first));

    let thread = near.detach(&["MARK-one [[shell sh wait.sh]] [[recall]]"]);
    let asked = near.await_event(&thread, |event| event["type"] == "request.opened");
    assert_eq!(asked["request"]["action"]["command"], "sh wait.sh");
    far.cut();
    near.await_event(&thread, |event| event["code"] == "reconnecting");
    near.hostler(&["answer", &thread, "allow"]).exits(0);
    far.mend();
    eventually("the command runs", || stage.has_file("runs"));
    near.hostler(&["steer", &thread, "MARK-steer [[recall]]"]).exits(0);
    eventually("the steer is there", || only_log(&stage).of("item.started").len() == 3);

    // The turn ends while the link is down and nothing here runs.
    far.cut();
    signal(near.runner(&thread).unwrap(), Signal::KILL);
    stage.write("work/go", "");
    let there = stage.await_completion("last");
    far.mend();
    near.hostler(&["wait", &thread]).exits(0);
    let here = near.log(&thread);
    assert_eq!(here.text(), "MARK-one MARK-steer");
    assert_eq!(here.streamed("message"), there.streamed("message"));
    assert_eq!(here.end()["usage"]["input_tokens"], there.end()["usage"]["input_tokens"]);
    let command = here.item("command");
    assert_eq!((&command["output"], &command["exit_code"]), (&json!("out\n"), &json!(0)));
    assert_eq!((here.of("request.opened").len(), stage.read("work/runs").as_str()), (1, "ran\n"));

    let script = format!("[[write {} hello]] [[recall]]", stage.file("new.txt"));
    let next = near.run(&["-c", "--allow", "edit(new.txt)", &script]).exits(0).events();
    assert_eq!(next.text(), "MARK-one MARK-steer");
    assert_eq!(next.last("request.closed")["by"]["rule"], "edit(new.txt)");
    assert_eq!([stage.read("work/new.txt"), near.read("work/new.txt")], ["hello\n", ""]);
    assert_eq!(only_log(&stage).of("turn.started").len(), 2);
    [TOKEN, KEY].into_iter().for_each(|secret| near.assert_nowhere(secret));
}
