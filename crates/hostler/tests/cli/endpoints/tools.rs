//! The tool loop and its tools.

use std::os::unix::fs::symlink;

use super::*;

/// Has the model make these calls at once, and gives what it hears back.
#[track_caller]
fn call(world: &World, server: &Server, args: &[&str], made: &[(&str, Value)]) -> Vec<String> {
    let arguments: Vec<_> = made.iter().map(|(_, it)| it.to_string()).collect();
    let made: Vec<_> =
        made.iter().zip(&arguments).map(|((name, _), it)| (*name, it.as_str())).collect();
    server.reply_with(&[calls(&made), says("done")]);
    world.run(&[args, &["--on-request", "deny", "go"]].concat()).exits(0);
    let mut results = results(server);
    results.split_off(results.len() - made.len())
}

fn shell(command: &str) -> (&'static str, Value) {
    ("shell", json!({"command": command}))
}

const FULL: &[&str] = &["--mode", "full"];

#[test]
fn calls_run_side_by_side_but_after_an_earlier_edit() {
    let (world, server) = canned(&[], "");
    let made = [
        ("write", json!({"path": "new/a", "content": "first"})),
        shell("until [ -e second ]; do sleep 0.05; done; cat new/a"),
        shell("touch second; echo out; echo err >&2; exit 3"),
    ];
    assert_eq!(
        call(&world, &server, FULL, &made),
        ["Saved.", "first", "out\nerr\n\n[exit code 3]"]
    );
}

#[test]
fn bad_calls_go_back_to_the_model() {
    let made = [
        ("shell", r#"{"command": "touch"#),
        ("read", r#"{"path": 7}"#),
        ("write", ""),
        ("nosuch", "{}"),
    ];
    let cut = json!({"tool_calls": [{"id": "c9", "function": {"name": "shell", "arguments": r#"{"command": "touch ran"}"#}}]});
    let (world, server) = canned(&[calls(&made), chat(&cut, "length", 5000), says("sorry")], "");
    let events = world.run(&["--mode", "full", "go"]).exits(0).events();
    let expected = [
        "no JSON object",
        "path: invalid type",
        "missing field `path`",
        "There are: read,",
        "cut off",
    ];
    results(&server).iter().zip(expected).for_each(|(result, words)| assert_has(result, &[words]));
    assert_eq!(ended(&events, "tool").iter().filter(|it| it["status"] == "failed").count(), 5);
    assert_eq!(server.last_body()["messages"][2]["tool_calls"][0]["function"]["arguments"], "{}");
    assert!(events.has_notice("limit") && !world.path("work/ran").exists());
}

#[test]
fn a_turn_has_a_step_limit() {
    let (world, server) = canned(&[calls(&[("search", "")])], "max_steps = 3");
    let output = world.run(&["go"]);
    assert_has(&output.events().end()["error"], &["budget", "3 model calls", "max_steps"]);
    assert_eq!(server.requests("post").len(), 3);
}

#[test]
fn a_command_shows_its_output_live_and_dies_with_its_group_at_its_timeout() {
    let waiting = json!({"command": "printf '\\xe8\\xaa'; sleep 0.1; printf '\\x9e'; until [ -e go ]; do sleep 0.05; done"});
    let late = json!({"command": "sleep 300 & echo $! > pid; wait", "timeout": 1});
    let replies = [
        calls(&[("shell", &waiting.to_string())]),
        calls(&[("shell", &late.to_string())]),
        says("done"),
    ];
    let (world, server) = canned(&replies, "");
    let thread = world.detach(&["--mode", "full", "go"]);
    assert_eq!(world.await_event(&thread, |event| event["field"] == "output")["text"], "語");
    world.write("work/go", "");
    world.hostler(&["attach", &thread]).exits(0);
    assert_eq!(results(&server), ["語", "\n[killed after 1 s]"]);
    assert!(!crate::support::is_alive(world.read("work/pid").trim().parse().unwrap()));
}

#[test]
fn a_key_reaches_neither_the_shell_nor_the_history() {
    let (mut world, server) =
        canned(&[], "env.COPY = { env = 'TEST_KEY' }\npass_env = ['TEST_KEY']");
    world.set("OPENROUTER_API_KEY", "another-providers-key");
    world.write("work/leak", &format!("{KEY} another-providers-key"));
    let results = call(&world, &server, FULL, &[shell("env > seen"), shell("cat leak")]);
    assert!(world.read("work/seen").contains("PATH=") && !world.read("work/seen").contains(KEY));
    assert_eq!(results[1], "[redacted] [redacted]");
    world.assert_nowhere(KEY);
}

#[test]
fn edits_keep_a_file_as_it_was_saved() {
    let (world, server) = canned(&[], "");
    world.write("work/a", "\u{feff}one\r\ntwo\r\ntwo");
    std::fs::write(world.path("work/latin"), b"caf\xe9").unwrap();
    let edit =
        |path, old, new| ("edit", json!({"path": path, "old_string": old, "new_string": new}));
    let made = [
        ("read", json!({"path": "a", "limit": 2})),
        edit("a", "two", "2"),
        edit("a", "three", "3"),
        edit("a", "one\ntwo", "1\n1.5\n2"),
        edit("latin", "caf", "th"),
        edit("nosuch", "a", "b"),
        ("read", json!({"path": "."})),
    ];
    let expected = [
        "one\ntwo\n[lines 1 to 2 of 3; go on with offset 3]",
        "2 times",
        "not in the file",
        "Saved",
        "not UTF-8",
        "no such file",
        "a folder",
    ];
    let results = call(&world, &server, &["--mode", "accept-edits"], &made);
    results.iter().zip(expected).for_each(|(result, words)| assert_has(result, &[words]));
    assert_eq!(world.read("work/a"), "\u{feff}1\r\n1.5\r\n2\r\ntwo");
}

#[test]
fn policy_sees_where_a_path_leads() {
    let (world, server) = canned(&[], "");
    world.write("home/private", "PRIVATE");
    world.write("work/real.txt", "DENIED");
    symlink(world.path("home"), world.path("work/out")).unwrap();
    symlink("../home/new", world.path("work/dangling")).unwrap();
    symlink("../home/private", world.path("work/AGENTS.md")).unwrap();
    symlink("real.txt", world.path("work/alias")).unwrap();
    let write = |path| ("write", json!({"path": path, "content": "x"}));
    let guess = |path| ("edit", json!({"path": path, "old_string": "nothing", "new_string": ""}));
    let made = [
        ("read", json!({"path": "out/private"})),
        ("read", json!({"path": "~/private"})),
        ("search", json!({"path": "out", "pattern": "."})),
        write("dangling"),
        write("nosuch/../out/../home/new"),
        guess("out/private"),
    ];
    for result in call(&world, &server, &["--mode", "accept-edits"], &made) {
        assert_has(result, &["needs a person's approval"]);
    }
    let asked = world.log("last").of("request.opened")[3]["request"]["action"]["paths"][0].clone();
    assert_eq!(asked, json!(world.path("home/new")));
    assert!(
        !world.path("home/new").exists() && !server.last_body().to_string().contains("PRIVATE")
    );

    let made = [
        ("read", json!({"path": "alias"})),
        ("search", json!({"pattern": "D"})),
        guess("real.txt"),
    ];
    for result in call(&world, &server, &["--mode", "full", "--deny", "read(real.txt)"], &made) {
        assert_has(result, &["deny rule"]);
    }
}

#[test]
fn search_finds_lines_and_files_and_skips_what_is_ignored() {
    let (world, server) = canned(&[], "");
    for (name, text) in [
        ("src/a.rs", "one\r\nneedle 2"),
        ("b.md", "needle"),
        ("out/c.rs", "needle"),
        (".env", "needle"),
        ("bin", "needle\0"),
        (".gitignore", "out"),
    ] {
        world.write(&format!("work/{name}"), text);
    }
    let made = [json!({"pattern": "ne+dle"}), json!({"glob": "*.rs"}), json!({"pattern": "("})];
    let results = call(&world, &server, &[], &made.map(|it| ("search", it)));
    assert_eq!(results[..2], ["b.md:1:needle\nsrc/a.rs:2:needle 2", "src/a.rs"]);
    assert_has(&results[2], &["Bad `pattern`"]);
}

#[test]
fn agents_md_is_read_from_the_repositorys_root_down() {
    let (world, server) = canned(&[says("fine")], "");
    for (name, text) in [
        ("AGENTS.md", "ABOVE"),
        ("work/.git/HEAD", ""),
        ("work/AGENTS.md", "\u{feff}ROOT\r\n"),
        ("work/a/AGENTS.md", "INNER"),
    ] {
        world.write(name, text);
    }
    world.run(&["-C", "a", "hi"]).exits(0);
    let system = server.last_body()["messages"][0]["content"].to_string();
    assert!(
        system.find(":\\nROOT").unwrap() < system.find("INNER").unwrap()
            && !system.contains("ABOVE")
    );
}

#[test]
fn a_skill_gives_its_own_files_and_no_others() {
    let (world, server) = canned(&[], "");
    world.write(
        "state/config.toml",
        &format!("skill_folders = ['skills']\n{}", world.read("state/config.toml")),
    );
    world.write(
        "state/skills/greet/SKILL.md",
        "---\r\ndescription: >\r\n  Says\r\n  hello\r\nname: greet\r\n---\r\nBODY",
    );
    world.write("state/skills/greet/more.md", "MORE");
    let made = [Value::Null, json!("more.md"), json!("../../config.toml")];
    let results = call(
        &world,
        &server,
        &[],
        &made.map(|file| ("skill", json!({"name": "greet", "file": file}))),
    );
    results
        .iter()
        .zip(["BODY", "MORE", "not part of"])
        .for_each(|(it, words)| assert_has(it, &[words]));
    assert!(
        server.last_body()["messages"][0]["content"]
            .as_str()
            .unwrap()
            .ends_with("- greet: Says hello")
    );
}

#[test]
fn a_long_output_is_shortened_and_can_be_fetched_after_a_resume() {
    let (world, server) = canned(&[], "");
    let text: String = (0..3000).map(|n| format!("é{n:05} ")).collect::<String>() + "\n";
    world.write("work/long", &text);
    let part =
        |from: usize, length: usize| text.chars().skip(from).take(length).collect::<String>();
    let results =
        call(&world, &server, &[], &[shell("cat long"), ("read", json!({"path": "long"}))]);
    let marker = "[17001 of 21001 characters left out; fetch_tool_output has them, with id \"out1\" and offset 2000]";
    assert_eq!(
        results,
        [format!("{}\n{marker}\n{}", part(0, 2000), part(19_001, 2000)), text.clone()]
    );
    assert_eq!(world.log("last").item("command")["output"], text);

    let thread = world.thread_ids().remove(0);
    eventually("the runner leaves", || world.runner(&thread).is_none());
    let fetch = |id, offset, length| {
        ("fetch_tool_output", json!({"id": id, "offset": offset, "length": length}))
    };
    let made = [
        fetch("out1", 2000, 99_999),
        fetch("out1", 7, 6),
        fetch("out1", 21_001, 1),
        fetch("../log.jsonl", 0, 1),
    ];
    let expected = [
        &part(2000, 8000),
        "é00001",
        "The output has only 21001 characters.",
        "No output has that id.",
    ];
    assert_eq!(call(&world, &server, &["-c"], &made), expected);

    let uncapped = world_of("openai-chat", &server.url, "tool_output_cap = 0");
    uncapped.write("work/long", &text);
    assert_eq!(call(&uncapped, &server, &[], &[shell("cat long")]), [text]);
    assert!(!server.last_body().to_string().contains("fetch_tool_output"));
}

#[test]
fn an_mcp_result_keeps_its_shape_and_an_error_stays_whole() {
    let table = format!(
        "tool_output_cap = 100\n[mcp_servers.lab]\ncommand = [{:?}, 'mock', 'mcp']\n\
         [mcp_servers.broken]\ncommand = ['sh', '-c', 'echo no licence >&2']",
        crate::support::HOSTLER
    );
    let (world, server) = canned(&[], &table);
    let long = "x".repeat(500);
    let made = [
        json!({"content": [], "structuredContent": {"count": 2, "rows": [long]}}),
        json!({"content": [{"type": "text", "text": long}, {"type": "text", "text": "LAST"}]}),
        json!({"content": [{"type": "text", "text": long}], "isError": true}),
    ];
    let results = call(&world, &server, FULL, &made.map(|it| ("lab__echo", it)));
    let shaped: Value = serde_json::from_str(&results[0]).unwrap();
    assert_has(&shaped["rows"][0], &["400 of 500 characters left out"]);
    assert!(shaped["count"] == 2 && results[1].len() < 300 && results[1].ends_with("x\nLAST"));
    assert_eq!(results[2], long);
    assert_has(world.log("last").last("notice"), &["`broken` did not start: no licence"]);
}

#[test]
fn an_mcp_server_that_a_cancel_ended_is_started_again() {
    let table =
        format!("[mcp_servers.lab]\ncommand = [{:?}, 'mock', 'mcp']", crate::support::HOSTLER);
    let (world, server) =
        canned(&[calls(&[("lab__form", "")]), calls(&[("lab__ping", "")]), says("done")], &table);
    let thread = world.detach(&["--mode", "full", "go"]);
    world.await_event(&thread, |event| event["request"]["kind"] == "form");
    world.hostler(&["cancel", &thread]).exits(0);
    world.detach(&["--thread", &thread, "again"]);
    world.hostler(&["attach", &thread]).exits(0);
    assert_has(&results(&server)[1], &["pong"]);
}

/// Asserts whichever of the two holds on this kernel.
#[test]
fn in_auto_a_command_is_sandboxed_or_else_asked_for() {
    let (world, server) = canned(&[], "");
    let port = server.url.rsplit(':').next().unwrap();
    let made = [
        shell("touch inside && rm $(mktemp) 2>/dev/null"),
        shell("touch ../outside"),
        shell(&format!("printf 'GET /from-shell HTTP/1.0\\n\\n' > /dev/tcp/127.0.0.1/{port}")),
        ("shell", json!({"command": "touch asked", "unsandboxed": true})),
        shell("touch denied"),
    ];
    let results =
        call(&world, &server, &["--mode", "auto", "--deny", "command(touch denied)"], &made);
    let has_sandbox = server.last_body()["tools"].to_string().contains("unsandboxed");
    assert_eq!(has_sandbox, kernel_has_landlock());
    let refusal = if has_sandbox { "Permission denied" } else { "needs a person's approval" };
    results[1..3].iter().for_each(|result| assert_has(result, &[refusal]));
    assert_has(&results[3], &["needs a person's approval"]);
    assert_has(&results[4], &["deny rule"]);
    let exists =
        ["work/inside", "outside", "work/asked", "work/denied"].map(|it| world.path(it).exists());
    assert_eq!(exists, [has_sandbox, false, false, false]);
}

#[cfg(target_os = "linux")]
fn kernel_has_landlock() -> bool {
    use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessFs::Truncate).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn kernel_has_landlock() -> bool {
    false
}

#[test]
fn a_protected_file_shows_in_no_diff_and_no_search() {
    let (world, server) =
        canned(&[], "[providers.other]\nextends = 'mine'\nkey.file = '../work/key.txt'");
    world.write("work/key.txt", "PROTECTED");
    let made = [
        ("write", json!({"path": "key.txt", "content": ""})),
        ("search", json!({"pattern": "PROT"})),
    ];
    for result in call(&world, &server, FULL, &made) {
        assert_has(result, &["holds credentials"]);
    }
    world.assert_nowhere("PROTECTED");
}
