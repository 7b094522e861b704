//! The controls that a remote provider declares, on a far endpoint that has them.

use serde_json::{Value, json};

use crate::far::{Far, only_log};
use crate::lab::Lab;
use crate::support::{Events, HOSTLER, World, eventually};

/// Starts a turn and gives it this answer, after `meanwhile`.
fn answered(near: &World, args: &[&str], answer: &[&str], meanwhile: impl Fn()) -> (Value, Events) {
    let thread = near.detach(args);
    let mut asked = near.await_event(&thread, |event| event["type"] == "request.opened");
    meanwhile();
    near.hostler(&[&["answer", &thread], answer].concat()).exits(0);
    near.hostler(&["wait", &thread]).exits(0);
    (asked["request"].take(), near.log(&thread))
}

#[test]
fn steers_questions_plans_forms_todos_and_images_cross_the_link() {
    let top = format!("mcp_servers.lab.command = [{HOSTLER:?}, \"mock\", \"mcp\"]");
    let there = Lab::new(&top, &[("a", "", "capabilities.images = true")]);
    let far = Far::serve(&there);
    let near = far.near("", "");

    let (_, log) = answered(&near, &["MARK-a [[shell touch a]]"], &["allow"], || {
        near.hostler(&["steer", "last", "MARK-b [[recall]]"]).exits(0);
        eventually("the steer is there", || only_log(&there).of("item.started").len() == 3);
    });
    assert_eq!((log.text(), &log.item("prompt")["status"]), ("MARK-a MARK-b", &json!("completed")));
    assert!(!log.has_notice("steer_lost"));

    let question = r#"[[tool ask_user {"question": "Which?", "options": ["Red", "Blue"]}]]"#;
    let (asked, log) = answered(&near, &[question], &["submit", "Blue"], || {});
    assert_eq!(asked["questions"][0]["options"][0]["label"], "Red");
    assert!(log.text().contains("Blue"), "{log:?}");
    let (_, log) = answered(&near, &[question], &["dismiss", "MARK-why"], || {});
    assert!(log.text().contains("MARK-why"), "{log:?}");

    let plan = r#"[[tool propose_plan {"plan": "The plan"}]] [[say done]]"#;
    let (asked, log) = answered(&near, &["--mode", "plan", plan], &["allow"], || {});
    assert_eq!((&asked["item_id"], log.text()), (&log.item("plan")["id"], "done"));

    let script = r#"[[tool set_todos {"todos": [{"text": "first", "status": "pending"}]}]]
        [[tool picture {}]] [[tool form {}]]"#;
    let values = ["submit", "--values", r#"{"name": "MARK-form"}"#];
    let (_, log) = answered(&near, &["--mode", "full", script], &values, || {});
    assert!(log.text().contains("MARK-form"), "{log:?}");
    assert_eq!(log.item("todos")["todos"][0]["text"], "first");
    assert_eq!(log.item("image")["blob"]["media_type"], "image/png");
}

#[test]
fn the_far_provider_and_model_change_within_one_far_thread() {
    let there = Lab::new("", &[("a", "", ""), ("b", "", "")]);
    let far = Far::serve(&there);
    let near = far.near("", "");
    near.run(&["hi"]).exits(0);
    for (choice, model) in [("a:other", "other"), ("a", "a-1"), ("b:x:y", "x:y"), ("a", "a-1")] {
        near.run(&["-c", "-m", choice, "hi"]).exits(0);
        let log = only_log(&there);
        assert_eq!([&log.end()["provider"], &log.end()["model"]], [&choice[..1], model]);
    }
}
