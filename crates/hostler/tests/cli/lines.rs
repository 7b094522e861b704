//! `kind = "lines"`, on shell scripts.

use serde_json::json;

use crate::support::{World, eventually, is_alive};

const RULES: &str = r#"
  { match."/type" = "session", means = "session", id = "/id" },
  { match."/type" = "text", means = "message", delta = "/text" },
  { match."/type" = "limit", means = "failure", message = "/why", category = "quota", resets_at = "/until" },
  { stderr = "no such session", means = "lost" },
"#;
const END: &str = r#"{ match."/type" = "done", means = "end" },"#;

/// The agent is `script`, with a function `say`. It leaves its arguments in `args` and its stdin in `input`.
fn agent(script: &str, row: &str, more_rules: &str) -> World {
    let world = World::with_config(&format!(
        "default_provider = \"mine\"\n[providers.mine]\nkind = \"lines\"\ncommand = [\"sh\", \"./agent.sh\"]\n\
         [providers.mine.row]\nmodes = {{ read-only = [], full = [\"--all\"] }}\n{row}\nrules = [{RULES}{more_rules}]"
    ));
    let start =
        r#"say() { echo "{\"type\": \"text\", \"text\": \"$1\"}"; }; printf '%s|' "$@" > args"#;
    let read = if row.contains("send.") { "" } else { "cat > input" };
    world.write("state/agent.sh", &format!("{start}\n{read}\n{script}"));
    world
}

#[test]
fn each_turn_is_a_process_that_resumes_with_its_modes_flags() {
    let script = r#"echo '{"type": "session", "id": "s1"}'; say ok"#;
    let world = agent(script, r#"resume = ["--resume={session}"]"#, "");
    let thread = world.detach(&["--mode", "full", "--instructions", "Be brief", "one"]);
    world.hostler(&["wait", &thread]).exits(0);
    assert_eq!(world.read("work/input"), "<instructions>\nBe brief\n</instructions>\n\none");
    let later = world.run(&["--thread", &thread, "two {session}"]).exits(0).events();
    assert_eq!([later.text(), &world.read("work/input")], ["ok", "two {session}"]);
    assert_eq!(world.read("work/args"), "--all|--resume=s1|");

    let narrowed = world.run(&["--thread", &thread, "--mode", "supervised", "three"]);
    assert!(narrowed.exits(0).events().has_notice("mode_narrowed"));
    assert_eq!(world.read("work/args"), "--resume=s1|");
}

#[test]
fn a_lost_or_replaced_session_gets_a_handoff() {
    for loss in ["echo no such session >&2; exit 0", r#"echo '{"type": "session", "id": "s2"}'"#] {
        let script = format!(
            r#"if [ -n "$1" ]; then {loss}; exit; fi; echo '{{"type": "session", "id": "s1"}}'; say ok"#
        );
        let world = agent(&script, r#"resume = ["{session}"]"#, "");
        world.run(&["MARK-one"]).exits(0);
        let later = world.run(&["-c", "two"]).exits(0).events();
        assert_eq!(
            (later.text(), &later.last("session.started")["origin"]),
            ("ok", &json!("handoff"))
        );
        assert!(world.read("work/input").contains("MARK-one"));
    }
}

#[test]
fn a_prompt_as_an_argument_is_no_option_and_has_a_limit_that_handoffs_keep() {
    let world = agent("say ok", "prompt = [\"{prompt}\"]\nmax_prompt_bytes = 6000", "");
    world.run(&["--", "--all $(touch x) {prompt}"]).exits(0);
    assert_eq!(world.read("work/args"), " --all $(touch x) {prompt}|");
    let refused = world.run(&[&"x".repeat(6001)]).exits(1).events();
    assert_eq!(refused.end()["error"]["code"], "prompt_too_large");
    world.run(&["MARK-first"]).exits(0);
    for _ in 0..5 {
        world.run(&["-c", &"word ".repeat(400)]).exits(0);
    }
    assert!(world.read("work/args").contains("MARK-first"));
}

#[test]
fn a_prompt_larger_than_a_pipe_arrives_whole() {
    let world = agent("say $(wc -c < input)", "", "");
    world.write("work/long.txt", &"x".repeat(200_000));
    let mut command = world.command(&["run", "-"]);
    command.stdin(std::fs::File::open(world.path("work/long.txt")).unwrap());
    assert_eq!(command.output().unwrap().stdout.trim_ascii(), b"200000");
}

#[test]
fn the_last_line_ends_the_turn_and_an_exit_without_it_is_a_crash() {
    let world = agent(r#"echo $$ > pid; say ok; echo '{"type": "done"}'; exec sleep 300"#, "", END);
    assert_eq!(world.run(&["go"]).exits(0).events().text(), "ok");
    eventually("it is ended", || !is_alive(world.read("work/pid").trim().parse().unwrap()));

    for (script, rules) in [("say half", END), ("say half; echo broken >&2; exit 9", "")] {
        let events = agent(script, "", rules).run(&["go"]).exits(1).events();
        assert_eq!(events.end()["error"]["category"], "crashed");
    }
}

#[test]
fn a_limit_has_its_reset_time() {
    let world = agent(r#"echo '{"type": "limit", "why": "used up", "until": 4102444800}'"#, "", "");
    let events = world.run(&["go"]).exits(4).events();
    let error = &events.end()["error"];
    assert_eq!([&error["category"], &error["resets_at"]], ["quota", "2100-01-01T00:00:00Z"]);
}

#[test]
fn a_cancel_ends_a_process_that_ignores_it() {
    let script = "trap '' TERM; echo $$ > pid; say begun; while :; do sleep 1; done";
    for row in ["", "send.prompt.text = \"{prompt}\""] {
        let world = agent(script, row, END);
        let thread = world.detach(&["go"]);
        world.await_event(&thread, |event| event["type"] == "item.delta");
        world.hostler(&["cancel", &thread]).exits(0);
        assert_eq!(world.log(&thread).end()["outcome"], "cancelled");
        assert!(!is_alive(world.read("work/pid").trim().parse().unwrap()));
    }
}

#[test]
fn its_compact_command_is_a_turn_of_its_own() {
    let script = r#"echo '{"type": "session", "id": "s1"}'"#;
    let world = agent(script, "resume = [\"{session}\"]\ncompact = \"/shrink\"", "");
    world.run(&["one"]).exits(0);
    let events = world.hostler(&["compact", "--json", "last"]).exits(0).events();
    assert_eq!(events.item("compaction")["status"], "completed");
    assert_eq!([world.read("work/input"), world.read("work/args")], ["/shrink", "s1|"]);
}

#[test]
fn no_deny_rule_is_promised() {
    let world = agent("say ok", "", "");
    let refused = world.hostler(&["run", "--deny", "command(rm *)", "go"]).exits(2);
    assert!(refused.stderr.contains("never asks"), "{}", refused.stderr);
    let config = world.read("state/config.toml");
    world.write("state/config.toml", &config.replace("kind =", "gates = [\"commands\"]\nkind ="));
    assert!(world.hostler(&["run", "go"]).exits(2).stderr.contains("this kind never asks"));
}

#[test]
fn a_wrong_rule_is_named_by_its_line() {
    let world = agent("", "", r#"{ means = "message", txet = "/text" }"#);
    let stderr = world.hostler(&["run", "go"]).exits(2).stderr;
    assert!(stderr.contains("config.toml:13") && stderr.contains("`txet`"), "{stderr}");
}

#[test]
fn any_provider_lists_what_is_unverified() {
    let world = World::with_config(
        "[providers.mine]\nextends = \"claude\"\nunverified = [\"images\", \"limits\"]\n\
         [providers.child]\nextends = \"mine\"",
    );
    let listed = world.json(&["providers", "--json", "--no-probe", "child"]);
    assert_eq!(listed[0]["capabilities"]["unverified"], json!(["limits", "images"]));
}
