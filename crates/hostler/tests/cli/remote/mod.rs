//! One hostler as the provider of another.

mod controls;
mod lacks;
mod own_provider;
mod rejoin;

use std::process::Stdio;

use serde_json::json;

use crate::fake;
use crate::far::{Far, TOKEN, only_log};
use crate::support::{HOSTLER, Running, World};

/// The table of a provider named `local`.
fn local() -> String {
    format!(
        "[providers.local]\nkind = \"acp\"\ncommand = [{HOSTLER:?}, \"mock\", \"agent\"]\n\
         gates = [\"reads\", \"edits\", \"commands\", \"tools\"]\n"
    )
}

#[test]
fn the_example_runs_turns_in_one_far_thread() {
    let there = World::with_config(&local().replace("providers.local", "providers.codex"));
    let far = Far::serve(&there);
    let example = include_str!("../../../../../examples/remote/config.toml");
    let near = World::with_config(&example.replace("http://127.0.0.1:4747", &far.url));
    near.write("token", TOKEN);
    let token = Stdio::from(std::fs::File::open(near.path("token")).unwrap());
    Running::start(near.command(&["secret", "set", "workstation"]).stdin(token)).finish().exits(0);

    let first = near.run(&["-p", "workstation", "MARK-a [[big 300000]] [[usage 7]] [[say hi]]"]);
    let first = first.exits(0).events();
    assert_eq!((first.text(), &first.end()["usage"]["input_tokens"]), ("hi", &json!(7)));
    let blobs =
        first.of("item.ended").into_iter().filter_map(|it| it["item"]["blob"]["bytes"].as_u64());
    assert_eq!(blobs.collect::<Vec<_>>(), [300_000]);
    let second = near.run(&["-c", "[[recall]]"]).exits(0).events();
    let session = second.last("session.started");
    assert_eq!((second.text(), &session["origin"]), ("MARK-a", &json!("resumed")));
    assert_eq!(session["native_id"], only_log(&there).thread());
    assert_eq!(near.json(&["models", "--json", "-p", "workstation"])[0]["source"], "discovered");

    there.hostler(&["rm", "--force", "last"]).exits(0);
    let third = near.run(&["-c", "[[recall]]"]).exits(0).events();
    assert_eq!(
        (third.text(), &third.last("session.started")["origin"]),
        ("MARK-a", &json!("handoff"))
    );
}

#[test]
fn a_live_session_whose_far_thread_is_removed_or_archived_goes_on_in_another() {
    let there = fake();
    let far = Far::serve(&there);
    let near = far.near("", "");
    let thread = near.detach(&["MARK-a"]);
    near.hostler(&["wait", &thread]).exits(0);
    for ending in ["rm", "archive"] {
        there.hostler(&[ending, "last"]).exits(0);
        near.detach(&["--thread", &thread, "[[recall]]"]);
        near.hostler(&["wait", &thread]).exits(0);
        let log = near.log(&thread);
        assert_eq!(log.last("turn.ended")["text"], "MARK-a");
        assert_eq!(log.last("session.started")["origin"], "handoff");
    }
}

#[test]
fn the_far_hostler_holds_the_mode_and_deny_rules_and_only_the_rest_is_asked_here() {
    let there = fake();
    let far = Far::serve(&there);
    let near = far.near("", &format!("cwd = {:?}", there.path("work")));
    let reading = near.run(&["[[ask ls]]"]).exits(0).events();
    assert_eq!((reading.text(), reading.of("request.opened").len()), ("permission: allow", 0));
    assert_eq!(near.run(&["-c", "[[ask make]]"]).exits(5).events().text(), "permission: reject");
    let allowed = near.run(&["-c", "--allow", "command(make)", "[[ask make]]"]).exits(0);
    assert_eq!(allowed.events().text(), "permission: allow");

    // It is inside the folder here, and outside the one there.
    let script = format!("[[write {} text]]", near.path("work/a").display());
    near.run(&["-c", "--mode", "accept-edits", &script]).exits(5);
    assert!(!near.path("work/a").exists());

    let denied = near.run(&["-c", "--mode", "full", "--deny", "command(ls)", "[[ask ls]]"]);
    assert_eq!(denied.exits(0).events().text(), "permission: reject");
}

#[test]
fn what_fails_before_the_turn_is_underway_says_why_and_may_fall_back() {
    let there = fake();
    let far = Far::serve(&there);
    let mut near = far.near("", &local());
    let error = |near: &World, args: &[&str], code| {
        near.run(args).exits(code).events().end()["error"].clone()
    };
    assert_eq!(error(&near, &["-m", "nobody", "hi"], 2)["code"], "unknown_provider");
    assert_eq!(error(&near, &["[[crash]]"], 1)["category"], "crashed");
    near.set("FAR_TOKEN", "another-token");
    assert_eq!(error(&near, &["hi"], 3)["status"], 401);
    far.cut();
    let events = near.run(&["--fallback", "local", "[[say here]]"]).exits(0).events();
    assert_eq!(events.end()["attempts"][0]["error"]["category"], "network");
    assert_eq!(events.text(), "here");

    for key in ["cwd = \"work\"", "preamble = 1", "reconnect_for = \"soon\""] {
        assert!(
            far.near("", key).hostler(&["run", "hi"]).exits(2).stderr.contains("config.toml:7")
        );
    }
}
