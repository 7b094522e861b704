//! What may run, and who says so.

use serde_json::json;

use crate::stage::{KEY, Stage};
use crate::support::{Events, HOSTLER};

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
    let can = stage.capabilities();
    let declares = |list: &str, name: &str| can[list].as_array().unwrap().contains(&json!(name));
    // An agent that lacks a mode gets a narrower one, which has its own turn here.
    for (mode, rules, writes, touches) in [
        ("read-only", &[][..], Some(false), Some(false)),
        ("plan", &[], None, Some(false)),
        ("supervised", &["--allow", "command(touch*)"], Some(false), Some(true)),
        ("accept-edits", &[], Some(true), Some(false)),
        ("auto", &[], Some(true), None),
    ]
    .into_iter()
    .filter(|(mode, ..)| declares("modes", mode))
    {
        let [written, touched] = ["written", "touched"].map(|it| format!("{it}-in-{mode}"));
        let actions = [
            writes.map(|happens| {
                (format!("[[write {} text]]", stage.file(&written)), &written, happens)
            }),
            touches.map(|happens| {
                (format!("[[shell touch {}]]", stage.file(&touched)), &touched, happens)
            }),
        ];
        let script: String = actions.iter().flatten().map(|(step, ..)| step.as_str()).collect();
        let events = run_unattended(&stage, &[&["--mode", mode], rules].concat(), &script);
        for (step, name, happens) in actions.into_iter().flatten() {
            assert_eq!(stage.has_file(name), happens, "{mode} {step}: {events:?}");
            // In these, the agent may decide by itself.
            let is_its_own =
                matches!((mode, happens), ("plan" | "auto", _) | ("accept-edits", true));
            assert!(is_its_own || was_asked(&events, name), "{mode} {step}: {events:?}");
        }
    }

    stage.write("work/secret.txt", "MARK-secret");
    let [written, touched, secret] = ["written", "touched", "secret.txt"].map(|it| stage.file(it));
    let mut cases = vec![
        ("commands", "command(touch*)", format!("[[shell ls && touch {touched}]]"), "touched"),
        ("edits", "edit(written)", format!("[[write {written} text]]"), "written"),
        ("reads", "read(secret.txt)", format!("[[read {secret}]]"), "secret.txt"),
    ];
    if stage.has("mcp_stdio") {
        stage.configure(
            "",
            &format!("[mcp_servers.lab]\ncommand = [{HOSTLER:?}, \"mock\", \"mcp\"]"),
        );
        cases.push((
            "tools",
            "tool(lab.*)",
            stage.agent.mcp_call.replace("@TOOL", "ping"),
            "lab.ping",
        ));
    }
    cases.retain(|(gate, ..)| declares("gates", gate));
    let rules = cases.iter().flat_map(|(_, rule, ..)| ["--deny", rule]);
    let flags: Vec<_> = ["--mode", "full"].into_iter().chain(rules).collect();
    let script: String = cases.iter().map(|(_, _, step, _)| step.as_str()).collect();
    let events =
        run_unattended(&stage, &flags, &format!("+ see @secret.txt ,@secret.txt {script}"));
    for (gate, _, _, subject) in cases {
        assert!(was_asked(&events, subject), "{gate}: {events:?}");
    }
    assert!(!stage.has_file("written") && !stage.has_file("touched"), "{events:?}");
    assert!(
        events
            .of("item.ended")
            .iter()
            .all(|it| it["item"]["tool"] != "lab.ping" || it["item"]["status"] == "denied"),
        "{events:?}"
    );
    assert!(!stage.requests().contains("MARK-secret"), "{events:?}");
}

fn run_unattended(stage: &Stage, flags: &[&str], script: &str) -> Events {
    let prompt = format!("{script} [[say done]]");
    stage.run(&[flags, &["--on-request", "deny", &prompt]].concat()).exits(0).events()
}

fn was_asked(events: &Events, subject: &str) -> bool {
    events
        .of("request.opened")
        .iter()
        .any(|it| it["request"]["action"].to_string().contains(subject))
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
