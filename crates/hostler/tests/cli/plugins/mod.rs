//! Plugins, stored secrets, key commands and consent.

mod consent;
mod key_command;
mod packs;
mod secrets;
mod templates;
mod updates;

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hostler_mock::fingerprint;
use serde_json::Value;

use crate::support::{HOSTLER, Output, Running, World};

const KEY: &str = "made-up-key-0123456789";
const OTHER_KEY: &str = "another-made-up-key";

/// A world with the scripted model.
struct Site {
    world: World,
    url: String,
    _model: Running,
}

impl Site {
    fn new() -> Self {
        let world = World::with_config("");
        let mut model = world.spawn(&["mock", "--log", world.path("requests").to_str().unwrap()]);
        Self { url: model.next_line().unwrap().trim().to_owned(), world, _model: model }
    }

    /// An example's file, with the scripted model as its endpoint.
    fn example(&self, name: &str) -> String {
        let text = fs::read_to_string(example(name)).unwrap();
        text.replace("https://api.example.com", &self.url)
            .replace("https://gateway.example.com", &self.url)
    }

    fn last_request(&self) -> Value {
        serde_json::from_str(self.read("requests").lines().last().unwrap()).unwrap()
    }

    #[track_caller]
    fn assert_was_sent(&self, key: &str) {
        assert_eq!(self.last_request()["headers"]["authorization"], fingerprint(key));
    }
}

impl Deref for Site {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)
}

fn piping(world: &World, input: impl AsRef<[u8]>, args: &[&str]) -> Output {
    fs::write(world.path("input"), input).unwrap();
    Running::start(world.command(args).stdin(fs::File::open(world.path("input")).unwrap())).finish()
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

fn write_program(world: &World, name: &str, text: &str) {
    world.write(name, text);
    set_mode(&world.path(name), 0o755);
}

/// It exits with `code`, and says all of `parts`.
#[track_caller]
fn says(output: Output, code: i32, parts: &[&str]) -> String {
    let output = output.exits(code);
    let text = output.stdout + &output.stderr;
    assert!(parts.iter().all(|part| text.contains(part)), "wanted {parts:?} in: {text}");
    text
}

fn status(world: &World, provider: &str) -> Value {
    world.json(&["providers", provider, "--json"])[0]["status"].take()
}

/// The plugin `id`, in the folder of that name beside the workspace.
fn write_manifest(world: &World, id: &str, rest: &str) {
    world.write(&format!("{id}/hostler-plugin.toml"), &format!("id = '{id}'\napi = 1\n{rest}"));
}

fn add(world: &World, id: &str) -> Output {
    world.hostler(&["plugin", "add", &format!("../{id}"), "--allow-program"])
}

fn update(world: &World, id: &str) -> Output {
    world.hostler(&["plugin", "update", id, "--allow-program"])
}

fn plugins(world: &World) -> Value {
    world.json(&["plugin", "list", "--json"])
}

fn names(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|it| it[key].as_str().unwrap().to_owned()).collect()
}

/// How many versions of plugins are on the disk.
fn copies(world: &World) -> usize {
    fs::read_dir(world.path("state/plugins/copies")).into_iter().flatten().count()
}

/// The scripted agent, which notes each start in `home/ran` and has `version` in the variable VERSION.
fn agent_script(version: &str) -> String {
    format!(
        "#!/bin/sh\necho \"$*\" >> ~/ran\ntest \"$1\" = --version && exec echo acme 1.0\n\
         SELF=$0 VERSION={version} exec {HOSTLER} mock agent\n"
    )
}

const AGENT: &str = "[providers.acme]\nkind = 'acp'\ncommand = ['agent']\ngates = ['reads', 'edits', 'commands', 'tools']\n";

/// The plugin `acme`, with a script of its own.
pub(crate) fn with_own_script() -> World {
    let world = World::with_config("");
    write_manifest(&world, "acme", &format!("programs.agent.script = 'agent.sh'\n{AGENT}"));
    world.write("acme/agent.sh", &agent_script("1"));
    world
}
