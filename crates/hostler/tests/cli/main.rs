//! The real binary on the scripted agent. These tests need no network and no real agent.
#![cfg(test)]

mod acp;
mod background;
mod bridge;
mod caller_tools;
mod catalog;
mod check;
mod controls;
mod delegation;
mod durability;
mod endpoints;
mod fallback;
#[path = "../support/far.rs"]
mod far;
mod faults;
mod import;
mod inputs;
mod lab;
mod library;
mod lines;
mod manual;
mod permissions;
mod personas;
mod plugins;
mod prune;
mod queue;
mod registry;
mod remote;
mod rotation;
mod saved_files;
mod secrets;
mod serve;
mod soak;
mod spending;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod telemetry;
mod terminal;
mod turns;
mod worktrees;

use support::{HOSTLER, World};

/// A world whose default provider, `fake`, is `hostler mock agent`. `top` and `provider` are further config lines.
fn fake_with(top: &str, provider: &str) -> World {
    World::with_config(&format!(
        "default_provider = \"fake\"\n{top}\n[providers.fake]\nkind = \"acp\"\n\
         command = [{HOSTLER:?}, \"mock\", \"agent\"]\ngates = [\"reads\", \"edits\", \"commands\", \"tools\"]\n{provider}"
    ))
}

fn fake() -> World {
    fake_with("", "")
}
