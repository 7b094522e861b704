//! Holds a shell command against the rules.

use super::{Finding, Permit, Policy, Rule, decider, denied_by};

impl Policy {
    pub(super) fn examine_command(
        &self,
        text: &str,
        _: Option<&str>,
        permits: &[Permit],
    ) -> Finding {
        let is_exact =
            |rule: &Rule| rule.command().is_some_and(|it| it.is_exact() && it.matches(text));
        let denies = |rule: &&Rule| rule.command().is_some_and(|it| it.matches(text));
        Finding {
            denial: self.deny.iter().find(denies).map(denied_by),
            in_doubt: !self.deny.is_empty(),
            permit: permits.iter().find(|(_, rule)| is_exact(rule)).map(decider),
            ..Finding::default()
        }
    }
}
