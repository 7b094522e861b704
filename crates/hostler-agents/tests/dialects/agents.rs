//! The agents that have scenarios. The recorder shares this file.

use hostler_provider::Agent;

/// The agent for `tests/scenarios/NAME.toml`.
pub(crate) fn named(name: &str) -> Option<Box<dyn Agent>> {
    let agents: Vec<(&str, Box<dyn Agent>)> = vec![
        ("claude", Box::new(hostler_agents::Claude)),
        ("codex", Box::new(hostler_agents::Codex::default())),
        ("pi", Box::new(hostler_agents::Pi)),
        ("acp", Box::new(hostler_agents::Acp::default())),
    ];
    let found = agents.into_iter().find_map(|(known, agent)| (known == name).then_some(agent));
    found.or_else(|| Some(Box::new(hostler_agents::Acp::built_in(name).ok()?)))
}
