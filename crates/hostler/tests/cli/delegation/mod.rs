//! Child threads. `a` is the parent's provider, and each model call is 100 tokens in and 10 out.

mod endings;
mod limits;
mod outside;
mod requests;

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::support::{Events, delegate};

fn lab(top: &str) -> Lab {
    Lab::new(top, &[("a", "", ""), ("b", "", "")])
}

fn to_b(task: &str) -> String {
    delegate(&json!({"provider": "b", "task": task}))
}

/// What the parent's model was told by its last call, which `[[result]]` repeats.
#[track_caller]
fn report(events: &Events) -> Value {
    let text = events.text().trim_start_matches("RESULT ");
    serde_json::from_str(text).unwrap_or_else(|_| panic!("no report in {events:?}"))
}

fn tools(call: &Value) -> Vec<&str> {
    let names = call["tools"].as_array().unwrap().iter().map(|it| it["function"]["name"].as_str());
    names.filter_map(|name| name?.strip_prefix("hostler__")).collect()
}

#[test]
fn a_child_works_in_its_parents_folder_and_counts_toward_it_once() {
    let lab = lab("");
    let prompt = to_b("[[write made.txt hello]] [[say it is made]]");
    let events = lab.run(&["--delegation", "--mode", "accept-edits", &prompt]).exits(0).events();
    let (item, report) = (events.item("delegation"), report(&events));
    assert_eq!([&report["status"], &report["answer"]], ["completed", "it is made"]);
    assert_eq!([&item["status"], &item["output"]], ["completed", "it is made"]);
    assert_eq!(item["thread"], report["thread"]);
    assert_eq!(events.item("file_change")["parent"], item["id"]);
    assert_eq!(events.end()["files"], report["files"]);
    assert_eq!(lab.read("work/made.txt"), "hello");

    let child = lab.json(&["show", "--json", item["thread"].as_str().unwrap()]);
    assert_eq!([&child["provider"], &child["mode"]], ["b", "accept-edits"]);
    assert_eq!(child["delegated_by"], json!({"thread": events.thread(), "depth": 1}));

    let usage = &events.end()["usage"];
    assert_eq!([&usage["input_tokens"], &usage["delegated"]["input_tokens"]], [200, 200]);
    let totals = lab.json(&["usage", "--json", "--by", "provider"]);
    let inputs = totals.as_array().unwrap().iter().map(|it| &it["usage"]["input_tokens"]);
    assert_eq!(inputs.collect::<Vec<_>>(), [200, 200]);

    assert_eq!(lab.json(&["threads", "--json"]).as_array().unwrap().len(), 2);
    assert_eq!(lab.json(&["show", "--json", "last"])["id"], events.thread());
    assert_eq!(lab.run(&["-c", "[[say hi]]"]).exits(0).events().thread(), events.thread());
}

#[test]
fn delegation_is_off_until_it_is_turned_on_and_then_stays_with_the_thread() {
    let lab = lab("");
    let offered = |args: &[&str]| {
        lab.run(&[args, &["hi"]].concat()).exits(0);
        tools(&lab.calls("a").pop().unwrap()).join(" ")
    };
    let all = "start_delegate follow_delegate cancel_delegate";
    assert_eq!(offered(&[]), "");
    assert_eq!(offered(&["-c", "--delegation"]), all);
    assert_eq!(offered(&["-c"]), all);
    lab.configure("[delegation]\nenabled = true", &[("a", "", "")]);
    assert_eq!(offered(&[]), all);
    assert_eq!(offered(&["-c", "--no-delegation"]), "");
    assert_eq!(offered(&["-c"]), "");
}

#[test]
fn a_child_gets_its_key_which_the_parents_agent_never_has() {
    const KEY: &str = "made-up-key-0123456789";
    let key = "key = { command = ['sh', '-c', 'cat ../key'] }";
    let lab = Lab::new("", &[("a", "", ""), ("b", "", key)]);
    lab.write("key", KEY);
    let events = lab.run(&["--delegation", &to_b("[[say hi]]")]).exits(0).events();
    assert_eq!(report(&events)["answer"], "hi");
    let requests = lab.read("requests");
    let has_key = |model: &str| {
        let mut calls =
            requests.lines().filter(|call| call.contains(&format!(r#""model":"{model}""#)));
        calls.any(|call| call.contains(&hostler_mock::fingerprint(KEY)))
    };
    assert_eq!([has_key("a-1"), has_key("b-1")], [false, true]);
    lab.assert_nowhere(KEY);
}

#[test]
fn a_child_uses_its_parents_slot() {
    let lab = lab("[background]\nmax_concurrent = 1");
    let thread = lab.detach(&["--delegation", &to_b("[[say hi]]")]);
    let events = lab.hostler(&["attach", "--json", &thread]).exits(0).events();
    assert_eq!(report(&events)["answer"], "hi");
}

#[test]
fn a_persona_turns_delegation_on_and_serves_as_a_delegate_without_widening_it() {
    let lab = lab("[personas.lead]\ndelegation = true\ndeny = ['read(hidden)']
        [personas.bold]\nmode = 'full'
        [personas.helper]\ndescription = 'MARK-helps'\nprovider = 'b'\ndelegation = false
        instructions = 'MARK-help'\nallow = ['command(touch *)']");
    let as_lead = |persona: &str, task: &str| {
        lab.run(&["--as", "lead", &delegate(&json!({"persona": persona, "task": task}))])
    };
    let events =
        as_lead("helper", "[[read hidden]] [[shell touch made]] [[recall]]").exits(5).events();
    assert_eq!([&report(&events)["provider"], &report(&events)["answer"]], ["b", "MARK-help"]);
    assert!(lab.calls("a")[0]["tools"].to_string().contains("helper: MARK-helps"));
    let last_call = lab.calls("b").pop().unwrap();
    assert!(
        last_call.to_string().contains("deny rule read(hidden)") && tools(&last_call).is_empty()
    );
    assert!(!lab.path("work/made").exists());
    assert!(as_lead("bold", "hi").exits(0).events().text().contains("wider than `supervised`"));
}

#[test]
fn a_child_gains_no_server_and_no_mode_that_a_persona_withholds() {
    let server = |name: &str, words: &str| {
        format!("[mcp_servers.{name}]\ncommand = [{:?}, {words}]", crate::support::HOSTLER)
    };
    let personas = "[personas.lead]\ndelegation = true\nmcp_servers = []\n[personas.reader]\nprovider = 'b'\nmode = 'read-only'";
    let lab =
        lab(&[server("prod", "'mock', 'mcp'"), server("own", "'mcp'"), personas.to_owned()]
            .join("\n"));
    let task = json!({"persona": "reader", "mode": "full", "task": "[[shell touch made]]"});
    lab.run(&["--as", "lead", "--mode", "full", &delegate(&task)]).exits(0);
    assert!(
        !lab.path("work/made").exists() && !lab.calls("b")[0]["tools"].to_string().contains("ping")
    );

    lab.run(&["-p", "b", "--no-delegation", "hi"]).exits(0);
    let offered = lab.calls("b").pop().unwrap()["tools"].to_string();
    assert!(offered.contains("ping") && !offered.contains("start_delegate"), "{offered}");
}
