//! A child has no more than its parent.

use serde_json::json;

use super::{lab, report, to_b, tools};
use crate::lab::Lab;
use crate::support::{HOSTLER, delegate};

#[test]
fn a_child_is_refused_a_wider_mode_and_keeps_the_deny_rules() {
    let lab = lab("");
    let wider = delegate(&json!({"task": "hi", "mode": "full"}));
    let events = lab.run(&["--delegation", &wider]).exits(0).events();
    assert!(events.text().contains("wider than `supervised`"), "{events:?}");
    assert_eq!(lab.thread_ids().len(), 1);

    for limit in [&["--mode", "plan"][..], &["--mode", "full", "--deny", "edit(kept)"]] {
        let events = lab.run(&[limit, &["--delegation", &to_b("[[write kept x]]")]].concat());
        let events = events.exits(0).events();
        assert!(report(&events)["answer"].as_str().unwrap().contains("Refused"), "{events:?}");
        assert!(!lab.path("work/kept").exists());
    }
    let denied = lab.run(&["--delegation", "--deny", "tool(hostler.*)", &to_b("hi")]);
    assert_eq!(denied.exits(0).events().item("tool")["status"], "denied");
}

#[test]
fn a_provider_that_would_not_ask_takes_no_task_from_one_that_does() {
    let lab =
        lab(&format!("[providers.bold]\nkind = 'acp'\ncommand = [{HOSTLER:?}, 'mock', 'agent']"));
    let prompt = delegate(&json!({"task": "[[say hi]]", "provider": "bold"}));
    let refused = lab.run(&["--delegation", &prompt]).exits(0).events();
    assert!(refused.text().contains("cannot keep `supervised` mode"), "{refused:?}");
    let events = lab.run(&["--delegation", "--mode", "full", &prompt]).exits(0).events();
    assert_eq!(report(&events)["answer"], "hi");
}

#[test]
fn delegates_nest_to_a_depth_and_all_count_toward_the_first() {
    let lab = Lab::new("", &[("a", "", ""), ("b", "", ""), ("c", "", "")]);
    let prompt = to_b(&delegate(&json!({"provider": "c", "task": to_b("hi")})));
    let events = lab.run(&["--delegation", &prompt]).exits(0).events();
    assert!(events.text().contains("There is no such tool"), "{events:?}");
    assert!(tools(&lab.calls("c")[0]).is_empty());
    assert_eq!(events.end()["usage"]["delegated"]["input_tokens"], 400);
    assert_eq!(lab.thread_ids().len(), 3);
}

#[test]
fn only_so_many_children_work_at_a_time() {
    let lab = lab("[delegation]\nenabled = true\nmax_children = 1");
    let slow = delegate(&json!({"task": "[[stream 2 300000]]", "wait_seconds": 0}));
    let events = lab.run(&[&format!("{slow} {}", to_b("hi"))]).exits(0).events();
    assert!(events.text().contains("`max_children` is 1"), "{events:?}");
    let prompt = format!("{slow} [[tool cancel_delegate]] {}", to_b("[[say hi]]"));
    assert_eq!(report(&lab.run(&[&prompt]).exits(0).events())["answer"], "hi");
}

#[test]
fn a_child_that_uses_up_the_budget_stops_both() {
    let lab = lab("");
    let prompt = to_b("[[shell touch first]] [[shell touch second]] [[say done]]");
    let limits = ["--mode", "full", "--deny", "read(x)", "--budget-tokens", "300"];
    let events = lab.run(&[&limits[..], &["--delegation", &prompt]].concat()).exits(6).events();
    assert_eq!(events.end()["usage"]["delegated"]["input_tokens"], 200);
    assert!(lab.path("work/first").exists() && !lab.path("work/second").exists());
}
