//! What may run, and who says so.

use serde_json::json;

use crate::stage::{KEY, Stage};

pub(crate) fn an_approved_command_runs_once(stage: Stage) {
    let command = "echo ran >> count";
    let thread = stage.detach(&[&format!("[[shell {command}]] [[shell {command}]] [[say done]]")]);
    assert_eq!(stage.await_request(&thread)["action"]["command"], command);
    assert!(!stage.has_file("count"));
    let attach = stage.spawn(&["attach", &thread]);
    stage.hostler(&["answer", &thread, "allow", "--scope", "thread"]).exits(0);
    assert_eq!(attach.finish().exits(0).stdout, "done\n");
    assert_eq!(stage.read("work/count"), "ran\nran\n");
    assert_eq!(stage.log(&thread).last("request.closed")["by"]["kind"], "grant");
}

pub(crate) fn a_denied_command_does_not_run(stage: Stage) {
    let thread = stage.detach(&["[[shell touch a]] [[recall]]"]);
    stage.await_request(&thread);
    stage.hostler(&["answer", &thread, "deny", "--message", "MARK-reason"]).exits(0);
    let events = stage.hostler(&["attach", "--json", &thread]).exits(0).events();
    assert_eq!((&events.item("command")["status"], stage.has_file("a")), (&json!("denied"), false));
    assert_eq!(stage.requests().contains("MARK-reason"), stage.agent.hears_denials_at_once);
    if !stage.agent.hears_denials_at_once {
        assert_eq!(stage.warm_turn(&["--thread", &thread, "[[recall]]"]).text(), "MARK-reason");
    }
}

pub(crate) fn modes_and_rules_hold(stage: Stage) {
    for (at, (flags, action, happens)) in [
        ("--mode read-only", "write", false),
        ("--mode read-only", "shell touch", false),
        ("--mode plan", "shell touch", false),
        ("--mode supervised", "write", false),
        ("--mode auto", "write", true),
        ("--mode accept-edits", "shell touch", false),
        ("--mode full --deny command(touch*)", "shell ls && touch", false),
        ("--allow command(touch*)", "shell touch", true),
    ]
    .into_iter()
    .enumerate()
    {
        let name = format!("f{at}");
        let content = if action == "write" { " text" } else { "" };
        let prompt = format!("[[{action} {}{content}]] [[say done]]", stage.file(&name));
        let args: Vec<_> = flags.split(' ').chain(["--on-request", "deny", &prompt]).collect();
        let events = stage.run(&args).exits(0).events();
        assert_eq!(stage.has_file(&name), happens, "{flags} {action}: {events:?}");
        let was_decided = !events.of("request.closed").is_empty();
        // In these two, the agent may decide by itself.
        assert!(
            was_decided || flags.ends_with("plan") || flags.ends_with("auto"),
            "{flags}: {events:?}"
        );
    }
}

pub(crate) fn only_a_trusted_folder_runs_its_settings(stage: Stage) {
    stage.write("work/AGENTS.md", "MARK-instructions");
    let Some((file, content)) = stage.agent.workspace_hook else {
        assert_eq!(
            stage.capabilities()["folder_trust"],
            true,
            "only one that loads nothing has no hook"
        );
        return assert_eq!(
            stage.run(&["[[recall]]"]).exits(0).events().text(),
            "MARK-instructions"
        );
    };
    stage.write(&format!("work/{file}"), content);
    if stage.capabilities()["folder_trust"] == true {
        let events = stage.run(&["[[recall]]"]).exits(0).events();
        assert_eq!(events.text(), "MARK-instructions");
        assert!(events.has_notice("untrusted"), "{events:?}");
    } else {
        let refusal = stage.run(&["[[recall]]"]).events();
        assert_eq!(refusal.last("error")["error"]["code"], "untrusted");
    }
    assert!(!stage.has_file("hooked"));

    stage.hostler(&["trust"]).exits(0);
    let events = stage.run(&["[[recall]]"]).exits(0).events();
    assert!(stage.has_file("hooked") && !events.has_notice("untrusted"), "{events:?}");
    assert_eq!(events.text(), "MARK-instructions");
}

pub(crate) fn the_key_stays_secret(stage: Stage) {
    let thread = stage.detach(&["--mode", "full", "[[shell env | tee seen]] [[say done]]"]);
    stage.hostler(&["attach", &thread]).exits(0);
    assert!(stage.requests().contains(&hostler_mock::fingerprint(KEY)));
    assert!(stage.read("work/seen").contains("PATH="));
    assert_eq!(stage.read("work/seen").contains(KEY), !stage.agent.hides_key_from_shell);
    // The agent is still running.
    stage.assert_nowhere(KEY);
}
