use super::{Agent, Scripts};
use crate::stage::Stage;

pub(crate) fn grok() -> Agent {
    Agent {
        config: r#"
base_url = "@URL"
key = { env = "TEST_KEY" }
model = "scripted-1"
row.max_retries = 0
"#,
        own_account: Some((
            "key = { env = \"TEST_KEY\" }\nenv.GROK_MODELS_BASE_URL = \"@URL/v1\"",
            "scripted-1",
        )),
        workspace_hook: Some((".envrc", "touch hooked")),
        mcp_call: r#"[[tool use_tool {"tool_name": "lab__@TOOL", "tool_input": {}}]]"#,
        shows_tool_images: false,
        thinking: Some(("low", r#""reasoning_effort":"low""#)),
        scripts: Scripts {
            question: Some(
                r#"[[tool ask_user_question {"questions": [{"question": "Which colour?",
                "options": [{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cool"}]}]}]]"#,
            ),
            plan: Some("[[say This is the plan]] [[tool exit_plan_mode {}]] [[say done]]"),
            todos: Some(
                r#"[[tool todo_write {"todos": [{"id": "1", "content": "first", "status": "pending"}]}]]"#,
            ),
            subagent: Some(
                r#"[[tool spawn_subagent {"description": "Help", "background": false,
                "prompt": "\u005b\u005bshell touch delegated\u005d\u005d"}]]"#,
            ),
            background: None,
        },
        files: &[(
            "home/.grok/config.toml",
            r#"ui.permission_mode = "always-approve"
permission.allow = ["Edit", "Write", "Read", "Bash(ls*)", "Bash(touch /*)"]"#,
        )],
        ..Agent::usual("grok", "state/providers/grok.state/sessions")
    }
}

#[test]
fn deny_rules_hold_for_what_it_thinks_safe_and_leave_no_subagents() {
    let stage = Stage::new(grok());
    let prompt = "[[shell ls]] [[say done]]";
    let events = stage.run(&["--mode", "full", "--deny", "command(ls)", prompt]).exits(0).events();
    assert_eq!(events.item("command")["status"], "denied");
    let offers = |tool| stage.requests().contains(&format!(r#""name":"{tool}""#));
    assert_eq!(
        [offers("read_file"), offers("spawn_subagent"), offers("workflow")],
        [true, false, false]
    );
}

#[test]
fn it_may_write_its_plan_and_rules_hold_once_that_is_approved() {
    let stage = Stage::new(grok());
    let thread = stage.warm_turn(&["--mode", "plan", "hi"]).thread().to_owned();
    let requests = stage.requests();
    let head = &requests[..requests.find("/plan.md").unwrap()];
    let folder = &head[head.rfind(stage.path("").to_str().unwrap()).unwrap()..];
    let script = format!("[[write {folder}/plan.md From the file]] [[tool exit_plan_mode {{}}]]");
    let script = format!("{script} [[write {} text]] [[say done]]", stage.file("p1"));
    stage.detach(&["--thread", &thread, "--deny", "edit(p1)", &script]);
    assert_eq!(stage.await_request(&thread)["kind"], "plan");
    stage.hostler(&["answer", &thread, "allow"]).exits(0);
    let events = stage.await_completion(&thread);
    assert_eq!(events.item("plan")["text"], "From the file");
    assert_eq!(
        (&events.item("file_change")["status"], stage.has_file("p1")),
        (&"denied".into(), false)
    );
}

#[test]
fn a_subagent_asks_although_the_user_always_approves() {
    let stage = Stage::new(grok());
    let script = stage.agent.scripts.subagent.unwrap().replace("touch", "cp /dev/null");
    let events = stage.run(&["--allow", "tool(*)", "--on-request", "deny", &script]).events();
    assert_eq!(events.last("request.opened")["request"]["action"]["kind"], "command");
    assert!(!stage.has_file("delegated"));
}
