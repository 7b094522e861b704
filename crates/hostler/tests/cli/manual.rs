//! Completions and the man page.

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
