//! `providers`, `models`, `limits` and `doctor`.

mod chores;
mod config;
mod models_url;
mod own_provider;

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::World;

const KEY: &str = "sk-made-up-0123456789";

/// Leaves only the world's `bin` on PATH, so that no real agent or installer can be found.
pub(crate) fn isolated(mut world: World) -> World {
    world.set("PATH", world.path("bin").to_str().unwrap());
    world
}

/// A shell script, which adds its arguments to `home/NAME.log` whenever it runs.
pub(crate) fn install(world: &World, path: &str, script: &str) {
    let name = path.rsplit('/').next().unwrap();
    world.write(path, &format!("#!/bin/sh\necho \"$*\" >> \"$HOME/{name}.log\"\n{script}\n"));
    std::fs::set_permissions(world.path(path), PermissionsExt::from_mode(0o755)).unwrap();
}

pub(crate) fn runs(world: &World, name: &str) -> usize {
    world.read(&format!("home/{name}.log")).lines().count()
}

fn row(world: &World, name: &str) -> Value {
    world.json(&["providers", "--json", name])[0].take()
}

#[track_caller]
fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "wanted {parts:?} in: {text}");
}
