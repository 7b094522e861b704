//! What reaches the agent, and what never reaches the disk.

use crate::fake_with;
use crate::support::{World, eventually, is_alive, signal};

const SECRET: &str = "made-up-\"secret\"-0123456789";

#[test]
fn a_secret_is_redacted_wherever_it_turns_up() {
    let mut world = fake_with("", "env = { SERVICE = { env = \"SOURCE\" } }");
    world.set("SOURCE", SECRET);
    world.write(
        "work/prompt",
        &format!("{SECRET} [[chunks a made-|up-\"sec|ret\"-01234|56789 b| made-up]]"),
    );
    let prompt = std::fs::File::open(world.path("work/prompt")).unwrap();
    let split = crate::support::Running::start(world.command(&["run", "--json"]).stdin(prompt))
        .finish()
        .exits(0)
        .events();
    assert_eq!(
        (split.streamed("message").as_str(), split.text()),
        ("a [redacted] b made-up", "a [redacted] b made-up")
    );

    // The second lies across the cut at 256 KiB.
    let script = "printenv SERVICE; head -c 262100 /dev/zero | tr '\\0' x; printenv SERVICE; echo the end of it all";
    let large = world.run(&["--mode", "full", &format!("[[shell {script}]]")]).exits(0).events();
    assert!(large.item("command")["output"].as_str().unwrap().starts_with("[redacted]\nxxx"));

    world.write("work/crash.sh", "printenv SERVICE; printenv SERVICE >&2; exit 1");
    let crashing = "[providers.crash]\nkind = \"acp\"\ncommand = [\"sh\", \"crash.sh\"]\nenv = { SERVICE = { env = \"SOURCE\" } }";
    world.write("state/config.toml", crashing);
    let crash = world.run(&["-p", "crash", "hi"]).exits(1).events();
    assert_eq!(
        [&crash.end()["error"]["details"], &crash.last("provider.unhandled")["raw"]],
        ["[redacted]"; 2]
    );

    world.hostler(&["threads"]).exits(0);
    world.assert_nowhere("0123456789");
    world.assert_nowhere("made-up-\\\"sec");
}

#[test]
fn an_agent_gets_only_the_variables_meant_for_it() {
    let mut world = fake_with("pass_env = [\"TEAM_*\"]", "env = { GIVEN = \"3\" }");
    for name in ["TEAM_NAME", "FLAGGED", "OTHER", "CLAUDECODE", "ANTHROPIC_API_KEY", "LANG"] {
        world.set(name, "C");
    }
    let prompt: String =
        ["TEAM_NAME", "FLAGGED", "GIVEN", "LANG", "OTHER", "CLAUDECODE", "ANTHROPIC_API_KEY"]
            .map(|name| format!("[[env {name}]][[say ,]]"))
            .concat();
    let events = world.run(&["--pass-env", "FLAGGED", &prompt]).exits(0).events();
    assert_eq!(events.text(), "C,C,3,C,unset,unset,unset,");
}

#[test]
fn a_key_that_cannot_be_had_fails_before_launch() {
    for key in [
        "{ env = \"MISSING\" }",
        "{ file = \"missing\" }",
        "{ command = [\"sh\", \"-c\", \"echo leaked$?; exit 1\"] }",
    ] {
        let world =
            fake_with("", &format!("[providers.claude]\ncommand = [\"true\"]\nkey = {key}"));
        let output = world.run(&["-p", "claude", "hi"]).exits(3);
        assert_eq!(output.events().last("error")["error"]["category"], "auth");
        assert!(!output.stdout.contains("leaked0") && world.thread_ids().is_empty());
    }
}

#[test]
fn an_interrupt_during_a_key_command_starts_nothing() {
    let world = World::with_config(
        "[providers.claude]\ncommand = [\"false\"]\nkey = { command = \"echo $$ > pid.new; mv pid.new pid; exec sleep 20\" }",
    );
    let run = world.spawn(&["run", "--detach", "-p", "claude", "hi"]);
    eventually("the key command runs", || world.path("state/pid").exists());
    signal(run.child.id(), rustix::process::Signal::TERM);
    run.finish().exits(130);
    assert_eq!(world.thread_ids(), [""; 0]);
    assert!(!is_alive(world.read("state/pid").trim().parse().unwrap()));
}

#[test]
fn nothing_of_a_removed_thread_stays_in_the_index() {
    let world = crate::fake();
    let thread = world.run(&["a private matter"]).exits(0).events().thread().to_owned();
    world.hostler(&["rm", &thread]).exits(0);
    world.assert_nowhere("a private matter");
}
