//! Shipped profiles, `providers add` and `show`, and `doctor`.

use serde_json::json;

use super::*;
use crate::support::HOSTLER;
use crate::{fake, fake_with};

#[test]
fn a_shipped_profile_is_inactive_without_its_key_or_its_parent() {
    let mut world = isolated(World::with_config(""));
    let profiles = [
        ("kimi", "MOONSHOT_API_KEY"),
        ("ollama-cloud", "OLLAMA_API_KEY"),
        ("openrouter", "OPENROUTER_API_KEY"),
    ];
    for (name, variable) in profiles {
        let keyless = row(&world, name);
        assert_eq!(keyless["status"], "inactive");
        assert_has(&keyless["reason"], &[variable]);
        world.set(variable, KEY);
        assert_eq!(row(&world, name)["status"], "not_installed");
    }
    world.write("state/config.toml", "[providers.claude]\nenabled = false");
    let orphan = row(&world, "kimi");
    assert_eq!(orphan["status"], "inactive");
    assert_has(&orphan["reason"], &["extends `claude`, which is switched off"]);
    assert_has(world.hostler(&["providers", "kimmi"]).exits(2).stderr, &["`kimi`?"]);
}

#[test]
fn add_leaves_every_byte_of_the_file_and_writes_nothing_that_is_invalid() {
    let world = isolated(World::with_config(""));
    let old = "\u{feff}# mine\r\ndefault_mode = 'plan'   # careful\r\n\r\n# the end";
    let encodings: [fn(&str) -> Vec<u8>; 2] =
        [|text| text.into(), |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect()];
    let file = world.path("state/config.toml");
    for encode in encodings {
        std::fs::write(&file, encode(old)).unwrap();
        world
            .hostler(&[
                "providers",
                "add",
                "v1.2",
                "--extends",
                "codex",
                "--home",
                "two",
                "-m",
                "a'\"b",
            ])
            .exits(0);
        let added = format!(
            "\n\n[providers.\"v1.2\"]\nextends = \"codex\"\nmodel = \"\"\"a'\"b\"\"\"\nhome = {:?}\n",
            world.path("work/two")
        );
        let whole = encode(&format!("{old}{}", added.replace('\n', "\r\n")));
        assert_eq!(
            String::from_utf8_lossy(&std::fs::read(&file).unwrap()),
            String::from_utf8_lossy(&whole)
        );
        assert_eq!(row(&world, "v1.2")["model"], "a'\"b");
        for (args, words) in [
            (&["v1.2", "--extends", "claude"][..], "already"),
            (&["x", "--extends", "cluade"], "`claude`?"),
            (&["x"], "`kind` or `extends`"),
            (&["a:b", "--extends", "claude"], "valid name"),
            (&["x", "--extends", "claude", "--key-env", KEY], "not its value"),
        ] {
            let stderr = world.hostler(&[&["providers", "add"], args].concat()).exits(2).stderr;
            assert!(stderr.contains(words) && !stderr.contains(KEY), "{stderr}");
            assert_eq!(std::fs::read(&file).unwrap(), whole);
        }
    }
}

#[test]
fn add_makes_the_file_and_the_provider_runs() {
    let world = isolated(World::with_config(""));
    std::fs::remove_dir_all(world.path("state")).unwrap();
    world
        .hostler(&["providers", "add", "mine", "--kind", "acp", "--", HOSTLER, "mock", "agent"])
        .exits(0);
    assert_eq!(world.run(&["[[say hi]]"]).exits(0).events().text(), "hi");
}

#[test]
fn show_prints_config_that_gives_the_same_provider_and_no_secret() {
    let world = isolated(World::with_config(
        "[providers.claude]
         env = { A = 'a', B = { env = 'B' } }
         stall_timeout = '90s'
         [providers.kimi]
         models = ['one', { id = 'two', aliases = ['2'], thinking = ['low', 'high'] }]",
    ));
    let shown = world.hostler(&["providers", "show", "kimi"]).exits(0).stdout;
    insta::assert_snapshot!(shown, @r#"
    [providers.kimi]
    kind = "claude"
    base_url = "https://api.moonshot.ai/anthropic"
    key = { env = "MOONSHOT_API_KEY" }
    model = "kimi-k3"
    models = ["one", { id = "two", aliases = ["2"], thinking = ["low", "high"] }]
    env = { A = "a", B = { env = "B" } }
    stall_timeout = "1m 30s"
    "#);
    world.write("state/config.toml", &shown);
    assert_eq!(
        world.json(&["providers", "show", "kimi", "--json"]),
        json!({"name": "kimi", "config": shown})
    );

    let secrets = r#"[providers.claude]
        command = ["claude", "--api-key", "KEY", "--token=KEY", "--plain"]
        key.command = "echo KEY"
        env = { DB_PASSWORD = "KEY", PROXY = "http://me:KEY@proxy", SETTINGS = '{"apiKey": "KEY"}' }"#;
    world.write("state/config.toml", &secrets.replace("KEY", KEY));
    let shown = world.hostler(&["providers", "show", "claude"]).exits(0).stdout;
    assert!(!shown.contains(KEY), "{shown}");
    assert_has(shown, &["--api-key", "--plain", "DB_PASSWORD"]);
}

#[test]
fn doctor_names_what_is_withheld_and_tries_a_turn_that_leaves_no_thread() {
    let mut world = isolated(fake_with("pass_env = ['PASSED']", ""));
    world.set("PASSED", "1");
    world.set("PRIVATE", KEY);
    let found = world.json(&["doctor", "fake", "--json", "--try"])[0].take();
    assert_eq!(found["withheld"], json!(["PRIVATE"]));
    let last = found["checks"].as_array().unwrap().last().unwrap();
    assert_eq!([&last["subject"], &last["outcome"]], ["turn", "passed"]);
    assert_eq!(world.thread_ids(), [""; 0]);

    let all = world.hostler(&["doctor"]).exits(0).stdout;
    assert_has(&all, &["claude: not installed", "fake (default): ready", "PRIVATE"]);
    assert!(!all.contains(KEY) && !all.contains("answered"), "{all}");
    assert_has(
        world.hostler(&["doctor", "claude", "--try"]).exits(3).stdout,
        &["FAIL", "@anthropic-ai/claude-code"],
    );
}

#[test]
fn doctor_fails_as_the_sample_turn_or_the_key_command_does() {
    let config = "[providers.broken]\nkind = 'acp'\ncommand = ['broken']
        [providers.locked]\nextends = 'claude'\ncommand = ['broken']\nkey.command = 'exit 7'";
    let world = isolated(World::with_config(config));
    install(&world, "bin/broken", "exit 9");
    world.hostler(&["doctor", "broken"]).exits(0);
    assert_has(
        world.hostler(&["doctor", "broken", "--try"]).exits(1).stdout,
        &["FAIL", "status 9"],
    );
    assert_has(world.hostler(&["doctor", "locked"]).exits(3).stdout, &["key command failed"]);
}

#[test]
fn limits_that_nobody_can_tell_are_unknown() {
    let world = isolated(fake());
    install(&world, "bin/codex", "");
    let limits = world.json(&["limits", "--json"]);
    let states: Vec<_> = limits
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["provider"], it["status"], it["windows"]]))
        .collect();
    assert_eq!(states, [json!(["codex", "signed_out", []]), json!(["fake", "unknown", []])]);
    assert_eq!(runs(&world, "codex"), 0);
    world.hostler(&["limits", "claude"]).exits(3);
}
