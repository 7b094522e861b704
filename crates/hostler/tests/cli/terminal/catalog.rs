use super::*;
use crate::catalog::{install, isolated, runs};

#[test]
fn an_install_is_shown_and_runs_only_after_a_yes() {
    let world = isolated(World::with_config(""));
    install(&world, "home/claude", "echo '9.0.0 (Claude Code)'");
    install(&world, "bin/npm", "/bin/cp -p $HOME/claude $PATH");
    for (keys, code, installs) in [("n\n", 130, 0), ("\x04", 130, 0), ("y\n", 0, 1)] {
        let mut terminal = Terminal::start(&world, 80, &["providers", "install", "claude"], |_| {});
        terminal.answer("npm install -g @anthropic-ai/claude-code", "Run it? [y/n]", keys);
        terminal.exits(code);
        assert_eq!(runs(&world, "npm"), installs);
    }
}

#[test]
fn a_plugins_script_is_shown_and_installed_only_after_a_yes() {
    let world = crate::plugins::with_own_script();
    for (keys, code, installed) in [("n\n", 130, 0), ("\x03", 130, 0), ("y\n", 0, 1)] {
        let mut terminal = Terminal::start(&world, 120, &["plugin", "add", "../acme"], |_| {});
        terminal.answer("#!/bin/sh", "Let it run its programs? [y/n]", keys);
        terminal.exits(code);
        assert_eq!(world.client().plugins().unwrap().len(), installed);
    }
}

#[test]
fn a_download_with_no_hash_is_shown_and_made_only_after_a_yes() {
    let shop = crate::registry::Shop::new();
    shop.offer(&[shop.release("demo", "1", |it| it["sha256"] = serde_json::Value::Null)]);
    for (keys, code) in [("n\n", 130), ("y\n", 0)] {
        let mut terminal =
            Terminal::start(&shop.world, 80, &["registry", "install", "demo"], |_| {});
        terminal.answer("/demo-1.tar.gz", "Install it? [y/n]", keys);
        let screen = terminal.exits(code);
        assert_eq!(shop.world.path("state/registry/demo").exists(), code == 0);
        let had_bar = String::from_utf8_lossy(&terminal.bytes).contains("demo [");
        assert_eq!((had_bar, screen.contains("demo [")), (code == 0, false), "{screen}");
    }
}
