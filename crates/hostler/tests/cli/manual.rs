//! Completions, the man page, and where arguments may stand.

use crate::support::World;

#[test]
fn bash_completes_commands_and_flags() {
    let world = World::with_config("");
    world.write("work/completions", &world.hostler(&["completions", "bash"]).exits(0).stdout);
    let script = "source completions; COMP_WORDS=(hostler prune --old); COMP_CWORD=2; \
                  _hostler hostler --old prune; echo ${COMPREPLY[@]}";
    let output = world.command_of("bash".as_ref(), &["-c", script]).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "--older-than\n");
}

#[test]
fn the_man_page_has_every_level_of_command() {
    let page = World::with_config("").hostler(&["man"]).exits(0).stdout;
    for part in
        [".TH hostler 1", ".SS hostler run\n", ".SS hostler threads reset\n", r"\-\-fallback"]
    {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn zsh_takes_the_first_word_after_providers_for_its_subcommand() {
    let script = World::with_config("").hostler(&["completions", "zsh"]).exits(0).stdout;
    assert!(script.contains("hostler-providers-command-$line[1]:"));
    assert!(script.contains("--extends") && script.contains("--no-probe"));
}

#[test]
fn only_global_flags_may_stand_before_a_subcommand() {
    let world = World::with_config("");
    world.hostler(&["threads", "--json", "reset", "--all"]).exits(0);
    world.hostler(&["providers", "--json", "show", "scripted"]).exits(0);
    for stray in [
        "threads --archived reset --all",
        "providers --refresh show scripted",
        "mock --port 1 agent",
    ] {
        let refused = world.hostler(&stray.split(' ').collect::<Vec<_>>()).exits(2);
        assert!(refused.stderr.contains("cannot be used with '--"), "{}", refused.stderr);
    }
    world.hostler(&["providers", "claude", "show", "scripted"]).exits(2);
}

#[test]
fn a_missing_subcommand_is_an_error_in_json() {
    let world = World::with_config("");
    for command in ["plugin", "secret", "registry"] {
        assert_eq!(world.hostler(&["--json", command]).exits(2).events().0[0]["type"], "error");
    }
}
