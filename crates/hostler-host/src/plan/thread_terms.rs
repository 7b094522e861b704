//! The rules, budget and MCP servers that a thread was made with.

use std::path::Path;

use hostler_protocol::{Action, Mode, ThreadSettings};

use super::Context;
use crate::config::Config;
use crate::error::{Result, mistake};
use crate::policy::{Policy, RULE_HINT, Rule, Verdict};

pub(super) fn apply(config: &mut Config, settings: &ThreadSettings) -> Result<()> {
    add_rules(config, &settings.allow, &settings.deny)?;
    if let Some(names) = &settings.mcp_servers {
        config.mcp_servers.retain(|server| names.contains(&server.name));
    }
    if let Some(own) = settings.budget {
        let budget = &mut config.budgets.thread;
        budget.usd = budget.usd.into_iter().chain(own.usd).reduce(f64::min);
        budget.tokens = budget.tokens.into_iter().chain(own.tokens).min();
    }
    Ok(())
}

pub(super) fn add_rules(config: &mut Config, allow: &[String], deny: &[String]) -> Result<()> {
    for (rules, texts) in [(&mut config.allow, allow), (&mut config.deny, deny)] {
        for text in texts {
            let bad = |why| mistake("bad_rule", format!("bad rule `{text}`: {why}"), RULE_HINT);
            rules.push(Rule::parse(text).map_err(bad)?);
        }
    }
    Ok(())
}

impl Context {
    /// Whether the thread's agent could read this absolute path without asking.
    pub(crate) fn may_read(&self, settings: &ThreadSettings, path: &Path) -> Result<bool> {
        let mut config = self.config()?;
        config.apply_persona(settings)?;
        apply(&mut config, settings)?;
        let places = self.places(&config, settings);
        let policy = Policy::new(Mode::ReadOnly, Vec::new(), config.deny, places);
        let action = Action::read(vec![path.to_string_lossy().into_owned()]);
        Ok(matches!(policy.decide(&action, &[]), Verdict::Allow(_)))
    }
}
