//! Runs any coding agent behind one contract. This program sends a prompt, prints the answer as it comes, and allows
//! what the agent asks to do:
//!
//! ```no_run
#![doc = include_str!("../examples/turn.rs")]
//! ```

mod scripted;

use hostler_agents::{Acp, Bridge, Claude, Codex, Lines, Pi, Remote};
pub use hostler_host::{
    Accepted, Client, CurrentTurn, Events, Grant, Logged, Lookup, OnRequest, Pruned,
    RUNNER_ARGUMENT, Registry, Result, RunningTurn, Skipped, Step, ThreadFilter, TurnOptions,
    runner_main,
};
use hostler_models::{Api, Endpoint};
pub use hostler_protocol as protocol;
pub use hostler_provider as provider;
use hostler_provider::Engine;
pub use serde_json;

/// The built-in kinds of provider, in the order in which a default is picked. Callers can register more.
pub fn registry() -> Result<Registry> {
    let mut registry = Registry::default();
    registry.register("claude", Engine::new(Claude))?;
    registry.register("codex", Engine::new(Codex::default()))?;
    for name in ["gemini", "copilot", "opencode"] {
        registry.register(name, Engine::new(Acp::built_in(name)?))?;
    }
    registry.register("pi", Engine::new(Pi))?;
    for name in ["hermes", "grok", "cursor"] {
        registry.register(name, Engine::new(Acp::built_in(name)?))?;
    }
    registry.register("acp", Engine::new(Acp::default()))?;
    registry.register("bridge", Engine::new(Bridge::default()))?;
    registry.register("lines", Engine::new(Lines::default()))?;
    registry.register("openai-chat", Endpoint::new(Api::Chat))?;
    registry.register("openai-responses", Endpoint::new(Api::Responses))?;
    registry.register("anthropic", Endpoint::new(Api::Messages))?;
    registry.register("remote", Remote::default())?;
    registry.register("scripted", scripted::Scripted::new())?;
    registry.add_profiles(include_str!("profiles.toml"));
    registry.add_profiles(hostler_models::PRESETS);
    Ok(registry)
}
