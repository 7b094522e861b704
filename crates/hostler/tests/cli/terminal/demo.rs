//! `hostler demo` with a person there.

use super::*;

#[test]
fn the_demo_asks_before_it_runs_the_test() {
    let world = World::with_config("");
    for (key, has_run) in [("y\n", true), ("n\n", false)] {
        let mut terminal = Terminal::start(&world, 80, &["demo"], |_| {});
        terminal.answer("sh test.sh", QUESTION, key);
        let screen = terminal.exits(0);
        assert!(screen.contains("is scripted") && screen.contains("Edit sum.sh"), "{screen}");
        assert_eq!(screen.contains("ok: sum 2 3 gave 5"), has_run, "{screen}");
    }
}
