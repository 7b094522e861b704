//! MCP servers, and the agent's own tools that talk to the user.

use serde_json::{Value, json};

use crate::stage::Stage;
use crate::support::{HOSTLER, eventually};

const TOKEN: &str = "made-up-token-0123456789";

/// The script for a control, which the agent must have if there is one, and lack if there is none.
#[track_caller]
fn script_for(stage: &Stage, control: &str, script: Option<&'static str>) -> Option<&'static str> {
    assert_eq!(stage.has(control), script.is_some(), "{control}");
    script
}

pub(crate) fn mcp_servers_serve(stage: Stage) {
    for (control, server) in [
        (
            "mcp_stdio",
            format!("command = [{HOSTLER:?}, \"mock\", \"mcp\"]\nenv.MCP_TOKEN = \"{TOKEN}\""),
        ),
        (
            "mcp_http",
            format!("url = \"{}/mcp\"\nheaders.Authorization = \"Bearer {TOKEN}\"", stage.url),
        ),
    ] {
        stage.point_at("");
        stage.configure("", &format!("[mcp_servers.lab]\n{server}"));
        if !stage.has(control) {
            assert!(stage.run(&["hi"]).exits(0).events().has_notice("withheld"));
            continue;
        }
        let call = |tool: &str| stage.agent.mcp_call.replace("@TOOL", tool);
        let prompt = format!("{} {} [[result]]", call("picture"), call("ping"));
        let thread = stage.detach(&["--allow", "tool(lab.*)", &prompt]);
        let events = stage.await_completion(&thread);
        assert!(events.text().contains(&hostler_mock::fingerprint(TOKEN)), "{control}: {events:?}");
        assert_eq!(
            [&events.item("tool")["tool"], &events.item("tool")["status"]],
            ["lab.ping", "completed"]
        );
        let ended = events.of("item.ended");
        let images = ended.iter().map(|it| &it["item"]).filter(|item| item["kind"] == "image");
        let types: Vec<_> = images.map(|image| &image["blob"]["media_type"]).collect();
        assert_eq!(types, vec!["image/png"; usize::from(stage.agent.shows_tool_images)]);
        assert!(!stage.hostler(&["log", "--json", &thread]).exits(0).stdout.contains(TOKEN));
        stage.assert_in_no_arguments(TOKEN);
        if control == "mcp_stdio" && stage.has("forms") {
            stage.detach(&[
                "--thread",
                &thread,
                "--allow",
                "tool(lab.*)",
                &format!("{} [[result]]", call("form")),
            ]);
            assert_eq!(stage.await_request(&thread)["schema"]["required"], json!(["name"]));
            stage
                .hostler(&["answer", &thread, "submit", "--values", r#"{"name": "MARK-form"}"#])
                .exits(0);
            assert!(stage.await_completion(&thread).text().contains("MARK-form"));
        }
    }
}

pub(crate) fn questions_are_answered_or_not(stage: Stage) {
    let Some(script) = script_for(&stage, "questions", stage.agent.scripts.question) else {
        return;
    };
    let prompt = format!("{script} [[result]]");
    let thread = stage.detach(&[&prompt]);
    assert_eq!(stage.await_request(&thread)["questions"][0]["options"][1]["label"], "Blue");
    stage.hostler(&["answer", &thread, "submit", "Blue"]).exits(0);
    assert!(stage.await_completion(&thread).text().contains("Blue"));

    let events = stage.run(&["--thread", &thread, &prompt]).exits(5).events();
    assert_eq!(
        [&events.last("request.closed")["outcome"], &events.end()["outcome"]],
        ["unanswered", "completed"]
    );
}

pub(crate) fn a_plan_is_rejected_then_approved(stage: Stage) {
    let Some(script) = script_for(&stage, "plan_review", stage.agent.scripts.plan) else { return };
    let thread = stage.detach(&["--mode", "plan", script]);
    assert_eq!(stage.await_request(&thread)["kind"], "plan");
    stage.hostler(&["answer", &thread, "deny", "MARK-remark"]).exits(0);
    eventually("the model hears the remark", || stage.requests().contains("MARK-remark"));
    stage.hostler(&["cancel", &thread]).exits(0);

    stage.detach(&["--thread", &thread, script]);
    assert_eq!(stage.await_request(&thread)["kind"], "plan");
    stage.hostler(&["answer", &thread, "allow"]).exits(0);
    let events = stage.await_completion(&thread);
    assert!(events.item("plan")["text"].as_str().unwrap().contains("the plan"));
    assert_eq!(events.last("thread.updated")["mode"], "supervised");
}

pub(crate) fn todos_subagents_and_background_work_show(stage: Stage) {
    let scripts = &stage.agent.scripts;
    let turn = |script: &str| stage.warm_turn(&["--mode", "full", script]);
    if let Some(script) = script_for(&stage, "todos", scripts.todos) {
        assert_eq!(turn(script).item("todos")["todos"][0]["text"], "first");
    }
    if let Some(script) = script_for(&stage, "subagents", scripts.subagent) {
        let events = turn(script);
        let delegations = events.of("item.started").into_iter().map(|event| &event["item"]);
        let mut delegations = delegations.filter(|item| item["kind"] == "delegation");
        assert!(delegations.any(|it| it["id"] == events.item("command")["parent"]), "{events:?}");
        assert!(stage.has_file("delegated"));
    }
    if let Some(script) = script_for(&stage, "background", scripts.background) {
        stage.write("work/later.sh", "until [ -e go ]; do sleep 0.1; done");
        let events = turn(script);
        stage.write("work/go", "");
        let ended = stage.await_event(events.thread(), |it| {
            it["type"] == "item.ended" && it["item"]["background"] == true
        });
        assert!(ended["seq"].as_u64() > events.end()["seq"].as_u64());
        assert_eq!(
            [&ended["turn"], &ended["item"]["status"]],
            [&events.end()["turn"], &json!("completed")]
        );
        let is_agents = |it: &Value| it["type"] == "turn.started" && it["origin"] == "agent";
        if stage.agent.wakes_after_background {
            stage.await_event(events.thread(), is_agents);
        }
        let next =
            stage.warm_turn(&["--thread", events.thread(), "--mode", "full", "[[say next]]"]);
        let woke = stage.log(events.thread()).0.iter().any(is_agents);
        assert_eq!((next.text(), woke), ("next", stage.agent.wakes_after_background));
    }
}
