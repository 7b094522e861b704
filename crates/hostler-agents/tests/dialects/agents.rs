//! The agents that have scenarios. The recorder shares this file.

use hostler_provider::Agent;

/// The agent for `tests/scenarios/NAME.toml`.
pub(crate) fn named(name: &str) -> Option<Box<dyn Agent>> {
    let agents: Vec<(&str, Box<dyn Agent>)> = vec![
        ("claude", Box::new(hostler_agents::Claude)),
        ("codex", Box::new(hostler_agents::Codex::default())),
        ("opencode", Box::new(hostler_agents::Acp)),
        ("pi", Box::new(hostler_agents::Pi)),
    ];
    agents.into_iter().find_map(|(known, agent)| (known == name).then_some(agent))
}
