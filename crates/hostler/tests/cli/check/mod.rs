//! `hostler check`.

mod broken;
mod examples;
mod faults;
mod guide;
mod parrot;
mod saboteur;

use std::os::unix::fs::PermissionsExt;

use hostler_check::Selection;
use rustix::process::Signal;

use crate::support::{HOSTLER, World, eventually, is_alive, signal};
use crate::{fake, fake_with};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

// The rules that cannot run on each sort of provider.
const NO_PROGRAM: &str = "remote input output.unknown output.malformed replay";
const SCRIPTED_AGENT: &str = "identity.fork fork remote usage error";
const ECHO: &str = "identity.fork fork resume.remembers threads.apart turn.remembers usage \
                    grammar.items-end grammar.requests cancel.asking cancel.command error approval secrets";
const INSTANT: &str = "threads.at-once? release.mid-turn? cancel.answering? remote";

fn write_program(world: &World, name: &str, text: &str) {
    world.write(name, text);
    std::fs::set_permissions(world.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn the_scripted_agent_passes_live_and_from_its_recording() {
    let mut world = fake_with("", "env.AGENT_TOKEN = { env = 'TOKEN' }");
    world.set("TOKEN", "made-up-token-0123");
    let live =
        world.hostler(&["check", "fake", "--record", "seen", "--junit", "junit.xml"]).exits(0);
    insta::assert_snapshot!(live.stdout);
    assert_eq!(live.stderr, "checking `fake` on its own model, which may cost money\n");
    assert!(roxmltree::Document::parse(&world.read("work/junit.xml")).is_ok());
    let recording = world.read("work/seen");
    assert!(!recording.contains("made-up-token") && world.thread_ids().is_empty());
    assert_eq!(recording.matches(r#"{"began":"#).count(), 4);

    // Nothing is started for a recording, so its program may be gone.
    let config = world.read("state/config.toml");
    world.write("state/config.toml", &config.replace(HOSTLER, "/no/such/program"));
    world.hostler(&["check", "fake"]).exits(3);
    let replay = |text: &str| {
        world.write("work/edited", text);
        world.hostler(&["check", "fake", "--replay", "edited"])
    };
    let as_windows_saves_it = format!("\u{feff}{}", recording.trim_end().replace('\n', "\r\n"));
    assert_eq!(replay(&as_windows_saves_it).exits(0).stdout, live.stdout);

    // The recorded lines count, and not what was made of them.
    let stdout = replay(&recording.replace("agent_message_chunk", "new_chunk")).exits(1).stdout;
    assert!(stdout.contains("FAIL     replay.same") && stdout.contains("fix:  Let a"), "{stdout}");

    let head = |lines| recording.lines().take(lines).collect::<Vec<_>>().join("\n");
    for (text, cause) in [
        (String::new(), "it is empty"),
        ("hello".to_owned(), "line 1: this is not the start of a recording"),
        (r#"{"hostler_check": 2}"#.to_owned(), "its format is 2"),
        (head(9), "it is cut short"),
        (head(3) + "\n{\"step\":", "line 4: "),
    ] {
        let stderr = replay(&text).exits(2).stderr;
        assert!(stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn the_scripted_provider_passes() {
    World::with_config("").hostler(&["check", "scripted", "--json"]).passes_all_but(
        "remote usage.per-turn error input output.unknown output.malformed replay secrets",
    );
}

#[test]
fn when_the_first_turn_fails_only_the_declaration_passes() {
    let world = fake_with("", "env.HOSTLER_MOCK_START = 'exit'");
    let output = world.hostler(&["check", "fake", "--json"]).exits(1);
    let found = output.unpassed_rules();
    assert_eq!(found.names("failed"), ["handshake.opens", "turn.completes", "grammar.stays-up"]);
    assert!(output.stdout.contains(r#""passed":3,"#), "{found:?}");
    assert!(output.stdout.contains("scripted failure at start"));
}

#[test]
fn mistakes_are_named_and_a_check_with_no_pass_is_no_success() {
    let world = fake();
    for (args, cause) in [
        (&["nobody"][..], "no provider named `nobody`"),
        (&["fake", "--rule", "cancel.late"], "there is no rule `cancel.late`"),
        (&["fake", "--timeout", "0s"], "between 1s and 1h"),
        (&["fake", "--replay", "absent"], "cannot use the recording absent"),
    ] {
        let stderr = world.hostler(&[&["check"], args].concat()).exits(2).stderr;
        assert!(stderr.contains(cause), "{stderr}");
    }
    let stdout = world.hostler(&["check", "fake", "--rule", "remote"]).exits(1).stdout;
    assert!(stdout.ends_with("fake: 0 passed, 0 failed, 2 not run\n"), "{stdout}");
}

#[test]
fn ctrl_c_ends_the_agent_and_removes_its_folder() {
    let script = "setsid sleep 300 & echo $! $PWD > ~/new; mv ~/new ~/started; wait";
    let world = World::with_config(&format!(
        "[providers.it]\nkind = 'acp'\ncommand = ['sh', '-c', '{script}']"
    ));
    let check = world.spawn(&["check", "it"]);
    eventually("the agent runs", || world.path("home/started").exists());
    signal(check.child.id(), Signal::INT);
    check.finish().exits(130);
    let started = world.read("home/started");
    let (pid, folder) = started.trim().split_once(' ').unwrap();
    assert!(!is_alive(pid.parse().unwrap()) && !std::path::Path::new(folder).exists());
}

#[test]
fn a_program_that_changes_during_the_check_is_not_started_again() {
    let world = World::with_config("");
    let script =
        format!("#!/bin/sh\necho >> ~/starts; echo >> \"$0\"; exec {HOSTLER:?} mock agent\n");
    let manifest = "id = 'it'\napi = 1\nprograms.agent.script = 'agent'\n\
                    providers.it = { kind = 'acp', command = ['agent'] }";
    world.write("work/it/hostler-plugin.toml", manifest);
    write_program(&world, "work/it/agent", &script);
    world.hostler(&["plugin", "add", "it", "--allow-program"]).exits(0);
    let stdout = world.hostler(&["check", "it", "--rule", "identity.resume"]).exits(1).stdout;
    assert!(stdout.contains("not_authorized") && world.read("home/starts") == "\n", "{stdout}");
}

#[test]
fn the_manual_lists_every_rule() {
    let manual = include_str!("../../../../../docs/check.md");
    let is_rule = |line: &&str| line.split('`').nth(1).is_some_and(|name| name.contains('.'));
    let listed: Vec<_> =
        manual.lines().filter(|it| it.starts_with("| `")).filter(is_rule).collect();
    let rules = Selection::default();
    let rules: Vec<_> =
        rules.rules().map(|it| format!("| `{}` | {} |", it.name, it.asks)).collect();
    assert_eq!(listed, rules);
}
