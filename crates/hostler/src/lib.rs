//! Runs any coding agent behind one contract. This program sends a prompt, prints the answer as it comes, and allows
//! what the agent asks to do:
//!
//! ```no_run
#![doc = include_str!("../examples/turn.rs")]
//! ```

mod scripted;

use hostler_agents::{Acp, Bridge, Claude, Codex, Lines, Pi, Remote};
pub use hostler_host::{
    Accepted, Client, CurrentTurn, Events, Grant, Kinds, Logged, Lookup, OnRequest, Pruned,
    RUNNER_ARGUMENT, Result, RunningTurn, Skipped, Step, ThreadFilter, TurnOptions, runner_main,
};
use hostler_models::{Api, Endpoint};
pub use hostler_protocol as protocol;
pub use hostler_provider as provider;
use hostler_provider::Engine;
pub use serde_json;

/// The built-in kinds of provider, in the order in which a default is picked. Callers can register more.
pub fn kinds() -> Result<Kinds> {
    let mut kinds = Kinds::default();
    kinds.register("claude", Engine::new(Claude))?;
    kinds.register("codex", Engine::new(Codex::default()))?;
    for name in ["gemini", "copilot", "opencode"] {
        kinds.register(name, Engine::new(Acp::built_in(name)?))?;
    }
    kinds.register("pi", Engine::new(Pi))?;
    for name in ["hermes", "grok", "cursor"] {
        kinds.register(name, Engine::new(Acp::built_in(name)?))?;
    }
    kinds.register("acp", Engine::new(Acp::default()))?;
    kinds.register("bridge", Engine::new(Bridge::default()))?;
    kinds.register("lines", Engine::new(Lines::default()))?;
    kinds.register("openai-chat", Endpoint::new(Api::Chat))?;
    kinds.register("openai-responses", Endpoint::new(Api::Responses))?;
    kinds.register("anthropic", Endpoint::new(Api::Messages))?;
    kinds.register("remote", Remote::default())?;
    kinds.register("scripted", scripted::Scripted::new())?;
    kinds.add_profiles(include_str!("profiles.toml"));
    kinds.add_profiles(hostler_models::PRESETS);
    Ok(kinds)
}
