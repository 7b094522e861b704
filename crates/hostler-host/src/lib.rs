//! hostler's config, policy, runner, store and client. It names no provider.
//!
//! Not a public API: programs use the `hostler` crate.

pub mod acp_registry;
mod assembler;
mod catalog;
mod client;
mod config;
mod consent;
mod controls;
pub mod delegation;
mod error;
mod extensions;
pub mod fuzzing;
pub mod gateway;
mod grants;
mod handoff;
mod home;
mod input;
mod kinds;
mod labels;
mod options;
mod plan;
mod plugin;
mod policy;
mod prices;
mod process;
mod recovery;
mod rotation;
mod runner;
mod sanitize;
mod schema;
mod secrets;
pub mod specimen;
mod store;
mod transcript;
mod trust;
mod web;
mod wildcard;
mod wire;
mod worktree;

pub use catalog::{Chore, ChoreKind, Lookup};
pub use client::{Accepted, Client, CurrentTurn, Events, Pruned, RunningTurn, Skipped, Step};
pub use config::NewProvider;
pub use error::Result;
pub use grants::Grant;
pub use kinds::Kinds;
pub use options::{OnRequest, ThreadFilter, TurnOptions};
pub use plugin::{PLUGIN_ID_HINT, PluginReview, is_plugin_id};
pub use runner::{LOG_VARIABLE, RUNNER_ARGUMENT, runner_main};
pub use store::Logged;
pub use wire::MAX_PROMPT_BYTES;

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
