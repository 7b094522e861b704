//! A child's requests are its parent's.

use serde_json::{Value, json};

use super::{lab, report, to_b};
use crate::lab::Lab;
use crate::support::{Events, HOSTLER, delegate, eventually};

fn await_request(lab: &Lab, thread: &str) -> Value {
    let mut request = Value::Null;
    eventually("a request waits", || {
        request = lab.json(&["show", "--json", thread])["requests"][0].clone();
        !request.is_null()
    });
    request
}

fn attach(lab: &Lab, thread: &str) -> Events {
    lab.hostler(&["attach", "--json", thread]).exits(0).events()
}

#[test]
fn the_first_threads_user_answers_at_any_depth_and_a_grant_holds() {
    let lab = lab("");
    let twice = "[[shell echo x >> ran]] [[shell echo x >> ran]]";
    let parent = lab.detach(&["--delegation", &format!("{} {}", to_b(&to_b(twice)), to_b(twice))]);
    let request = await_request(&lab, &parent);
    assert_eq!(request["action"]["command"], "echo x >> ran");
    let asker = request["thread"].as_str().unwrap();
    assert_eq!(lab.json(&["show", "--json", asker])["delegated_by"]["depth"], 2);
    assert!(lab.hostler(&["show", &parent]).stdout.contains(&format!("Delegate {asker} asks")));
    lab.hostler(&["answer", &parent, "allow", "--scope", "thread"]).exits(0);
    attach(&lab, &parent);
    assert_eq!(lab.read("work/ran"), "x\n".repeat(4));
}

#[test]
fn a_childs_question_and_plan_are_put_to_the_user() {
    let lab = lab("");
    let task = r#"[[tool ask_user {"question": "Which?"}]] [[tool propose_plan {"plan": "MARK-plan"}]] [[say ok]]"#;
    let prompt = delegate(&json!({"provider": "b", "mode": "plan", "task": task}));
    let parent = lab.detach(&["--delegation", "--mode", "full", &prompt]);
    assert_eq!(await_request(&lab, &parent)["kind"], "question");
    lab.hostler(&["answer", &parent, "submit", "MARK-blue"]).exits(0);
    assert_eq!(await_request(&lab, &parent)["kind"], "plan");
    assert!(lab.hostler(&["show", &parent]).stdout.contains("┃ MARK-plan"));
    lab.hostler(&["answer", &parent, "allow"]).exits(0);
    assert_eq!(report(&attach(&lab, &parent))["status"], "completed");
    assert!(lab.calls("b").pop().unwrap().to_string().contains("MARK-blue"));
    assert_eq!(lab.json(&["show", "--json", &parent])["mode"], "full");
}

#[test]
fn with_nobody_there_a_childs_request_is_unanswered() {
    let lab = lab("");
    let events = lab.run(&["--delegation", &to_b("[[shell touch made]]")]).exits(5).events();
    assert_eq!(events.last("request.closed")["outcome"], "unanswered");
    assert_eq!(events.item("command")["status"], "denied");
    assert!(!lab.path("work/made").exists());
}

#[test]
fn the_parents_agent_can_answer_in_neither_thread() {
    let lab = lab("");
    let task = json!({"task": "[[shell touch made]]", "mode": "supervised", "wait_seconds": 0});
    let script = format!(
        "until test -e ids; do sleep 0.05; done
        for id in $(cat ids); do {HOSTLER} answer --json $id allow; done > new; mv new refusals"
    );
    lab.write("work/answer.sh", &script);
    let prompt = format!("{} [[shell sh answer.sh]] [[tool follow_delegate]]", delegate(&task));
    let parent = lab.detach(&["--delegation", "--mode", "full", &prompt]);
    let child = await_request(&lab, &parent)["thread"].as_str().unwrap().to_owned();
    lab.write("ids", &format!("{parent} {child}"));
    std::fs::rename(lab.path("ids"), lab.path("work/ids")).unwrap();
    eventually("the agent has tried", || lab.path("work/refusals").exists());
    let code = |line| serde_json::from_str::<Value>(line).unwrap()["error"]["code"].take();
    let refusals = lab.read("work/refusals");
    assert_eq!(
        refusals.lines().map(code).collect::<Vec<_>>(),
        ["own_descendant", "answer_in_parent"]
    );
    lab.hostler(&["answer", &parent, "deny", "MARK-no"]).exits(0);
    assert!(attach(&lab, &parent).text().contains("MARK-no"));
    assert!(!lab.path("work/made").exists());
}

#[test]
fn a_childs_agent_can_neither_answer_for_its_parent_nor_use_its_tools() {
    let lab = lab("");
    let call = json!({"id": 1, "method": "tools/list"});
    let script = format!(
        "parent=$({HOSTLER} show --json last | grep -o '\"id\":\"[^\"]*' | head -n 1 | cut -c 7-)
        {HOSTLER} answer --json $parent r1 allow
        echo '{call}' | {HOSTLER} mcp --relay $HOSTLER_HOME/run/$parent"
    );
    lab.write("work/try.sh", &script);
    let events = lab.run(&["--delegation", "--mode", "full", &to_b("[[shell sh try.sh]]")]);
    let events = events.exits(0).events();
    let output = events.item("command")["output"].as_str().unwrap();
    assert!(
        output.contains("own_descendant") && output.contains("these tools are for"),
        "{output}"
    );
}
