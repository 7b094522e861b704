//! docs/write-a-provider.md, followed to the letter.

use std::fs;
use std::path::Path;

use super::{ECHO, INSTANT, ROOT, write_program};
use crate::support::{HOSTLER, Output, Running, World};

const GUIDE: &str = include_str!("../../../../../docs/write-a-provider.md");

/// The code blocks in this language, of the section whose heading starts so.
fn blocks(heading: &str, language: &str) -> Vec<&'static str> {
    let sections = GUIDE.split("\n## ").filter(|section| section.starts_with(heading));
    let blocks = sections.flat_map(|section| section.split("```").skip(1).step_by(2));
    let blocks: Vec<_> =
        blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect();
    assert!(!blocks.is_empty(), "no {language} under {heading}");
    blocks
}

/// One who has hostler on `PATH`, and no config.
fn new_user() -> World {
    let mut world = World::with_config("");
    fs::remove_file(world.path("state/config.toml")).unwrap();
    world.set("PATH", &format!("{}:/usr/bin:/bin", Path::new(HOSTLER).parent().unwrap().display()));
    world.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    world
}

/// Each command must succeed.
fn follow(world: &World, commands: &str) -> Output {
    let asks_for_key = commands.contains("api_key");
    world.write("typed", if asks_for_key { "made-up-key-0123456789\n" } else { "" });
    let mut shell = world.command_of("sh".as_ref(), &["-exc", commands]);
    Running::start(shell.stdin(fs::File::open(world.path("typed")).unwrap())).finish().exits(0)
}

fn leads_to_a_checked_and_shared_plugin(template: &str, least_passes: usize) {
    let world = new_user();
    let [start, update] = blocks("From nothing", "sh").try_into().unwrap();
    let start = start.replace("--template lines", &format!("--template {template}"));
    let stdout = follow(&world, &start).stdout;
    let passed = stdout.lines().filter(|line| line.starts_with("pass ")).count();
    assert!(stdout.contains("Hello\npass ") && passed >= least_passes, "{stdout}");

    let manifest = world.read("work/mine/hostler-plugin.toml");
    world.write(
        "work/mine/hostler-plugin.toml",
        &manifest.replace("description = \"", "description = \"Edited: "),
    );
    assert!(follow(&world, update).stdout.contains("Edited: "));
    follow(&world, blocks("Check it", "sh")[0]);
    assert!(world.read("work/check.xml").contains("cancel.idle"));
    follow(&world, blocks("Share it", "sh")[0]);
}

#[test]
fn the_acp_template() {
    leads_to_a_checked_and_shared_plugin("acp", 30);
}

#[test]
fn the_lines_template() {
    leads_to_a_checked_and_shared_plugin("lines", 26);
}

#[test]
fn the_bridge_template() {
    leads_to_a_checked_and_shared_plugin("bridge", 32);
}

#[test]
fn the_pack_template() {
    let world = new_user();
    let mut model = world.spawn(&["mock"]);
    let url = model.next_line().unwrap();
    let steps = blocks("A pack", "sh")[0].replace("https://api.example.com", url.trim());
    let stdout = follow(&world, &steps).stdout;
    assert!(stdout.contains("acme: 52 passed, 0 failed") && stdout.ends_with("ok\n"), "{stdout}");
    world
        .hostler(&["check", "acme", "--own-model", "--json", "--rule", "turn,remote"])
        .passes_all_but("remote");
}

#[test]
fn an_installed_agent_takes_the_scripts_place() {
    let mut world = new_user();
    world.set("PATH", &format!("{}:/usr/bin:/bin", world.path("bin").display()));
    let agent =
        format!("#!/bin/sh\n[ $1 = --acp ] && exec {HOSTLER:?} mock agent\necho my-agent 1.0\n");
    write_program(&world, "bin/my-agent", &agent);
    let parts = blocks("From nothing", "toml")[0];
    world.write("work/mine/hostler-plugin.toml", &format!("id = 'mine'\napi = 1\n{parts}"));
    follow(
        &world,
        &format!(
            "{HOSTLER:?} plugin add mine --allow-program; {HOSTLER:?} plugin set mine api_key"
        ),
    );
    let events = world.run(&["-p", "mine", "[[env MY_AGENT_KEY]]"]).exits(0).events();
    assert_eq!(events.text(), "[redacted]");
}

#[test]
fn each_table_is_a_provider() {
    for table in blocks("", "toml").into_iter().filter(|it| it.starts_with("[providers.")) {
        let name = table.split(['.', ']']).nth(1).unwrap();
        World::with_config(table).hostler(&["providers", "show", name]).exits(0);
    }
}

#[test]
fn the_rules_fit_the_lines() {
    let world =
        World::with_config(&blocks("A `lines`", "toml")[0].replace("my-agent", "./my-agent"));
    let lines = blocks("A `lines`", "json")[0];
    write_program(&world, "state/my-agent", &format!("#!/bin/sh\necho '{lines}'"));
    let events = world.run(&["-p", "mine", "Hi"]).exits(0).events();
    assert_eq!(events.item("message")["text"], "Hello");
    assert_eq!(events.item("command")["output"], "README.md");
    assert!(events.of("provider.unhandled").is_empty(), "{events:?}");
}

#[test]
fn the_smallest_bridge_passes() {
    let world = World::with_config(blocks("A bridge", "toml")[0]);
    write_program(&world, "state/bridge.py", blocks("A bridge", "python")[0]);
    assert_eq!(world.run(&["-p", "mine", "Hi"]).exits(0).events().text(), "You said: Hi");
    world
        .hostler(&["check", "mine", "--json"])
        .passes_all_but(&format!("{ECHO} {INSTANT} identity.resume resume"));
}

#[test]
fn its_links_lead_somewhere() {
    for link in GUIDE.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let path =
            format!("{ROOT}/docs/{}", if file.is_empty() { "write-a-provider.md" } else { file });
        let page = fs::read_to_string(&path).unwrap_or_default().to_lowercase();
        let slug = |line: &str| line.replace(['#', '`', '\''], "").trim().replace(' ', "-");
        let has_anchor =
            anchor.is_empty() || page.lines().any(|it| it.starts_with('#') && slug(it) == anchor);
        assert!(Path::new(&path).exists() && has_anchor, "{link}");
    }
}
