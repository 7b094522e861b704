//! The example configs of `lines` providers and of an ACP row, on their real agents.

use serde_json::json;

use crate::agents::{self, Agent};
use crate::scenarios::{endings, tools, turns};
use crate::stage::{KEY, Stage};
use crate::support::HOSTLER;

const CODEX: &str = include_str!("../../../../examples/lines/codex-exec.toml");
const PI: &str = include_str!("../../../../examples/lines/pi-json.toml");
const GROK: &str = include_str!("../../../../examples/acp-row/config.toml");

/// The agent's name stands for the example's provider, on the scripted model.
fn stage(agent: Agent, example: &str, provider: &str) -> Stage {
    let config = format!(
        "extends = {provider:?}\nbase_url = \"@URL\"\nkey.env = \"TEST_KEY\"\nmodel = \"scripted-1\"\n{example}"
    );
    Stage::new(Agent { config: config.leak(), ..agent })
}

pub(crate) fn codex_exec() -> Stage {
    stage(agents::codex(), CODEX, "codex-exec")
}

pub(crate) fn pi(provider: &str) -> Stage {
    const SETTINGS: &str =
        r#"{"retry": {"baseDelayMs": 10, "maxRetries": 1}, "compaction": {"keepRecentTokens": 1}}"#;
    let files = &[("home/.pi/agent/settings.json", SETTINGS)];
    stage(Agent { files, ..agents::pi() }, PI, provider)
}

fn pi_json() -> Stage {
    pi("pi-json")
}

pub(crate) fn my_grok() -> Stage {
    stage(agents::grok(), GROK, "my-grok")
}

macro_rules! on_both {
    ($($name:ident = $scenario:path,)+) => {$(
        mod $name {
            use super::*;

            #[test]
            fn on_codex() {
                $scenario(codex_exec());
            }

            #[test]
            fn on_pi() {
                $scenario(pi_json());
            }
        }
    )+};
}

on_both! {
    work = a_turn_shows_its_work_and_the_next_resumes_read_only,
    lost = turns::a_lost_session_gets_a_handoff,
    cancel = endings::cancel_mid_command,
    limit = endings::a_429_is_a_limit,
    retry = a_refused_call_is_retried_then_fails,
    mcp = mcp_servers_serve,
}

fn a_turn_shows_its_work_and_the_next_resumes_read_only(stage: Stage) {
    let (new, command) = (stage.file("new.txt"), "env > seen; echo out$((1+1)); exit 3");
    let script =
        format!("[[think Hm]] [[write {new} fresh]] [[shell {command}]] [[say wörld 你好]]");
    let first = stage.run(&["--mode", "full", "--instructions", "MARK-told", &script]);
    let first = first.exits(0).events();
    let ran = first.item("command");
    assert_eq!(
        json!([ran["command"], ran["output"], ran["exit_code"], ran["status"]]),
        json!([command, "out2\n", 3, "failed"])
    );
    assert_eq!((first.text(), &first.item("reasoning")["text"]), ("wörld 你好", &json!("Hm")));
    assert_eq!(first.end()["files"], json!([new]));
    let tokens = ["input_tokens", "cache_read_tokens", "output_tokens"];
    assert_eq!(tokens.map(|it| &first.end()["usage"][it]), [300, 120, 30]);
    assert!(first.of("provider.unhandled").is_empty(), "{first:?}");
    assert!(stage.read("work/seen").contains("PATH=") && !stage.read("work/seen").contains(KEY));

    let later = stage.run(&["-c", "--mode", "read-only", "[[shell touch made]] [[say done]]"]);
    let later = later.exits(0).events();
    let (before, after) = (first.last("session.started"), later.last("session.started"));
    assert_eq!([&after["origin"], &after["native_id"]], [&json!("resumed"), &before["native_id"]]);
    let requests = stage.requests();
    let last = requests.lines().last().unwrap();
    assert!(last.contains("out2") && last.matches("MARK-told").count() == 1, "{last}");
    assert!(later.end()["usage"]["input_tokens"].as_u64().is_some_and(|count| count <= 200));
    assert!(!stage.has_file("made"));
    stage.assert_nowhere(KEY);
}

fn a_refused_call_is_retried_then_fails(stage: Stage) {
    let events = stage.run(&["[[status 500]]"]).exits(4).events();
    assert_eq!(events.end()["error"]["category"], "overloaded");
    assert!(events.has_notice("retry"), "{events:?}");
}

fn mcp_servers_serve(stage: Stage) {
    const TOKEN: &str = "made-up-token-0123456789";
    let stdio = format!("command = [{HOSTLER:?}, \"mock\", \"mcp\"]\nenv.MCP_TOKEN = \"{TOKEN}\"");
    let http = format!("url = \"{}/mcp\"\nheaders.Authorization = \"Bearer {TOKEN}\"", stage.url);
    for (server, thread, origin) in [(stdio, "--no-stdin", "new"), (http, "-c", "resumed")] {
        stage.point_at("");
        stage.configure("", &format!("[mcp_servers.lab]\n{server}"));
        let events = stage.run(&[thread, "--mode", "full", "[[tool ping]] [[result]]"]);
        let events = events.exits(0).events();
        let output = events.item("tool")["output"].as_str().unwrap();
        assert!(output.contains(&hostler_mock::fingerprint(TOKEN)), "{events:?}");
        assert_eq!(events.last("session.started")["origin"], origin);
    }
}

#[test]
fn a_persistent_pi_serves_turns_a_cancel_and_a_compaction() {
    let stage = pi("pi-rpc");
    let thread = stage.warm_turn(&["MARK-one [[say MARK-one]]"]).thread().to_owned();
    let events = stage.hostler(&["compact", "--json", &thread]).exits(0).events();
    assert_eq!(events.item("compaction")["status"], "completed");
    assert_eq!(stage.capabilities()["controls"]["compact"], "native");
    stage.detach(&["--thread", &thread, "[[stream 600 100]]"]);
    stage.spawn(&["attach", "--json", &thread]).await_event(|it| it["type"] == "item.delta");
    stage.hostler(&["cancel", &thread]).exits(0);
    let next = stage.warm_turn(&["--thread", &thread, "[[recall]]"]);
    assert_eq!((next.text(), next.of("session.started").len()), ("MARK-one", 0));
    assert!(stage.log(&thread).of("provider.unhandled").is_empty());
}

#[test]
fn a_row_maps_a_vendors_questions() {
    tools::questions_are_answered_or_not(my_grok());
}

#[test]
fn a_row_maps_a_vendors_plans() {
    tools::a_plan_is_rejected_then_approved(my_grok());
}
