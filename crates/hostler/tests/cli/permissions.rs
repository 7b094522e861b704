//! Requests, and who answers them.

use serde_json::{Value, json};

use crate::support::{HOSTLER, World};
use crate::{fake, fake_with};

fn await_request(world: &World, thread: &str) -> Value {
    world.await_event(thread, |event| event["type"] == "request.opened")["request"].clone()
}

#[test]
fn with_nobody_to_ask_the_flag_that_would_allow_it_is_printed() {
    let world = fake();
    let stderr = world.hostler(&["run", "[[shell touch a]]"]).exits(5).stderr;
    assert!(
        stderr.contains("--allow 'command(touch a)'") && !world.path("work/a").exists(),
        "{stderr}"
    );
    let events = world.run(&["--on-request", "deny", "[[shell touch a]]"]).exits(0).events();
    assert_eq!(events.last("request.closed")["outcome"], "unanswered");
    assert_eq!(events.item("command")["status"], "denied");
    world.run(&["--allow", "command(touch a)", "[[shell touch a]]"]).exits(0);
    assert!(world.path("work/a").exists());
}

#[test]
fn modes_and_rules_decide_and_the_log_says_which() {
    let world = fake();
    world.write("work/.env", "hidden");
    for (flags, prompt, decided) in [
        ("--mode supervised", "[[ask ls]]", "allow mode"),
        ("--mode read-only", "[[ask touch a]]", "deny mode"),
        ("--mode accept-edits", "[[write a.txt hi]]", "allow mode"),
        ("--mode accept-edits", "[[write ../a.txt hi]]", "null host"),
        ("--mode accept-edits", "[[write .git/config hi]]", "null host"),
        ("--mode full", "[[ask rm -r x]]", "allow mode"),
        ("--mode full --deny command(rm*)", "[[ask ls && rm -r x]]", "deny rule"),
        ("--allow command(make*)", "[[ask make a | make b]]", "allow rule"),
        ("--allow command(make*)", "[[ask make a; rm b]]", "null host"),
        ("--deny read(.env)", "[[read .env]]", "deny rule"),
        ("--deny read(.env)", "[[ask cat .env]]", "deny rule"),
        ("--mode full", "[[read ../state/config.toml]]", "deny rule"),
    ] {
        let args: Vec<_> = flags.split(' ').chain(["--on-request", "deny", prompt]).collect();
        let events = world.run(&args).exits(0).events();
        let closed = events.last("request.closed");
        let found =
            format!("{} {}", closed["answer"]["decision"], closed["by"]["kind"]).replace('"', "");
        assert_eq!(found, decided, "{flags} {prompt}");
    }
}

#[test]
fn a_detached_turn_is_attached_to_and_answered_from_other_processes() {
    let world = fake();
    let thread = world.detach(&["[[write a.txt hi]] [[say written]]"]);
    let request = await_request(&world, &thread);
    let attach = world.spawn(&["attach", &thread]);
    let shown: Value =
        serde_json::from_str(&world.hostler(&["threads", "--json"]).exits(0).stdout).unwrap();
    assert_eq!((&shown[0]["status"], &shown[0]["requests"][0]), (&json!("needs_input"), &request));
    let id = request["id"].as_str().unwrap();
    world.hostler(&["answer", &thread, id, "allow"]).exits(0);
    assert_eq!(attach.finish().exits(0).stdout, "written\n");
    assert!(world.hostler(&["answer", &thread, id, "deny"]).exits(2).stderr.contains("not open"));

    let log = world.log(&thread);
    assert!(
        log.item("file_change")["changes"][0]["diff"]
            .as_str()
            .unwrap()
            .contains("+++ b/a.txt\n@@ -0,0 +1 @@\n+hi")
    );
    assert_eq!(log.end()["files"], json!([world.path("work/a.txt")]));
}

#[test]
fn a_grant_for_the_thread_outlives_the_runner_and_covers_nothing_else() {
    let world = fake();
    let thread = world.detach(&["[[ask make a]]"]);
    await_request(&world, &thread);
    world.hostler(&["answer", &thread, "allow", "--scope", "thread"]).exits(0);
    for _ in 0..2 {
        let events = world.run(&["-c", "[[ask make a]]"]).exits(0).events();
        assert_eq!(events.last("request.closed")["by"]["kind"], "grant");
    }
    world.run(&["-c", "[[ask make b]]"]).exits(5);
    world.run(&["[[ask make a]]"]).exits(5);
}

#[test]
fn a_request_that_nobody_answers_in_time_is_unanswered() {
    let world = fake_with("request_timeout = \"200ms\"", "");
    let thread = world.detach(&["[[ask make]]"]);
    assert_eq!(world.hostler(&["attach", &thread]).exits(5).stdout, "permission: reject\n");
}

#[test]
fn an_agent_cannot_answer_or_widen_its_own_thread() {
    let world = fake();
    let script = format!(
        "{HOSTLER} answer last r1 allow; {HOSTLER} run -c --detach --no-stdin --mode full hi; \
         {HOSTLER} run -c --detach --no-stdin --allow 'command(*)' hi"
    );
    world.write("work/try.sh", &script);
    let events = world.run(&["--allow", "command(sh try.sh)", "[[shell sh try.sh]]"]);
    let events = events.exits(0).events();
    let output = events.item("command")["output"].as_str().unwrap();
    assert_eq!(output.matches("a thread's agent cannot").count(), 3, "{output}");
}

#[test]
fn what_an_agent_cannot_be_held_to_is_refused_unless_the_user_accepts_that() {
    let bare =
        format!("[providers.bare]\nkind = \"acp\"\ncommand = [{HOSTLER:?}, \"mock\", \"agent\"]\n");
    let world =
        fake_with("", &format!("{bare}[providers.lax]\nextends = \"bare\"\nunenforced = true"));
    for flags in [["--mode", "read-only"], ["--deny", "command(rm *)"]] {
        assert!(
            world
                .hostler(&["run", "-p", "bare", flags[0], flags[1], "hi"])
                .exits(2)
                .stderr
                .contains("unenforced")
        );
        assert!(
            world
                .run(&["-p", "lax", flags[0], flags[1], "hi"])
                .exits(0)
                .events()
                .has_notice("unenforced")
        );
    }
}

#[test]
fn a_mode_above_the_maximum_is_narrowed_aloud() {
    let events = fake_with("max_mode = \"supervised\"", "")
        .run(&["--mode", "full", "[[ask make]]"])
        .exits(5)
        .events();
    assert!(events.has_notice("mode_narrowed"));
}
