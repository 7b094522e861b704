//! `providers install`, `update`, `login` and `logout`, with scripts in place of Claude Code and npm.

use rustix::process::Signal;

use super::*;
use crate::support::{eventually, is_alive, signal};

const CLAUDE: &str = r#"case "$*" in
    --version) if [ -e "$0.updated" ]; then echo '9.0.0 (Claude Code)'; else echo '1.0.0 (Claude Code)'; fi;;
    update) : > "$0.updated";;
    'auth login'*) echo "open $BROWSER"; echo '{"claudeAiOauth": {"accessToken": "t"}}' > "$CLAUDE_CONFIG_DIR/.credentials.json";;
    'auth logout') /bin/rm "$CLAUDE_CONFIG_DIR/.credentials.json";;
esac"#;

#[test]
fn install_runs_the_makers_command_only_on_consent_and_verifies() {
    let mut world = isolated(World::with_config(""));
    world.set("MOONSHOT_API_KEY", KEY);
    world.set("NPM_CONFIG_PREFIX", "mine");
    let args = ["providers", "install", "claude", "--yes", "--json"];
    install(&world, "bin/npm", "exit 4");
    assert_has(
        world.hostler(&args[..3]).exits(2).stderr,
        &["npm install -g @anthropic-ai/claude-code", "--yes"],
    );
    assert_eq!(runs(&world, "npm"), 0);
    assert_has(world.hostler(&args).exits(1).stdout, &["status: 4"]);
    install(&world, "bin/npm", "");
    assert_has(world.hostler(&args).exits(3).stdout, &["succeeded, but", "not on PATH"]);

    install(&world, "home/claude", "echo '9.0.0 (Claude Code)'");
    install(
        &world,
        "bin/npm",
        r#"echo "added to $NPM_CONFIG_PREFIX[$MOONSHOT_API_KEY]"; /bin/cp -p $HOME/claude $PATH"#,
    );
    let installed = world.hostler(&args).exits(0);
    assert_has(installed.stderr, &["added to mine[]"]);
    assert_eq!(serde_json::from_str::<Value>(&installed.stdout).unwrap()["version"], "9.0.0");
    assert_has(world.hostler(&args[..3]).exits(0).stdout, &["installed already"]);
    assert_eq!(runs(&world, "npm"), 3);
}

#[test]
fn update_and_login_reach_the_providers_own_program_and_home() {
    let config = "[providers.two]\nextends = 'claude'\ncommand = ['../own/claude']\nhome = 'two'";
    let mut world = isolated(World::with_config(config));
    world.set("BROWSER", "lynx");
    install(&world, "bin/claude", CLAUDE);
    install(&world, "own/claude", CLAUDE);
    let statuses = || ["claude", "two"].map(|name| row(&world, name)["status"].take());
    assert_eq!(statuses(), ["too_old", "too_old"]);
    world.hostler(&["providers", "update", "two", "--yes"]).exits(0);
    assert_eq!(statuses(), ["too_old", "signed_out"]);
    world.hostler(&["providers", "update", "claude", "-y"]).exits(0);
    assert_has(&row(&world, "two")["hint"], &["hostler providers login two"]);

    assert_has(
        world.hostler(&["providers", "login", "two", "--", "--sso"]).exits(0).stdout,
        &["open lynx", "is ready"],
    );
    assert_has(world.read("home/claude.log"), &["auth login --sso"]);
    assert_eq!(statuses(), ["signed_out", "ready"]);
    world.hostler(&["providers", "logout", "two"]).exits(0);
    assert_eq!(statuses(), ["signed_out", "signed_out"]);
    assert_has(
        world.hostler(&["providers", "login", "kimi"]).exits(2).stderr,
        &["never uses a sign-in"],
    );
}

#[test]
fn ctrl_c_ends_the_probes() {
    let world = isolated(World::with_config(""));
    install(&world, "bin/claude", "/bin/sleep 600 & echo $PPID $! > $HOME/pids; wait");
    let running = world.spawn(&["providers"]);
    eventually("the probe runs", || world.read("home/pids").ends_with('\n'));
    let pids: Vec<u32> =
        world.read("home/pids").split_whitespace().map(|pid| pid.parse().unwrap()).collect();
    signal(pids[0], Signal::INT);
    running.finish().exits(130);
    eventually("its child is gone", || !is_alive(pids[1]));
}
