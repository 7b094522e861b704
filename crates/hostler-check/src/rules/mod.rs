//! The rules, by subject. docs/check.md lists them, and each has a broken provider in the tests.

mod cancel;
mod declaration;
mod errors;
mod frames;
mod reports;
mod safety;
mod sessions;
mod turns;

use std::collections::BTreeSet;

use crate::evidence::{Evidence, Judgement};
use crate::step::Step;
use crate::{Result, mistake};

const SUBJECTS: [&[Rule]; 8] = [
    declaration::RULES,
    sessions::RULES,
    turns::RULES,
    reports::RULES,
    cancel::RULES,
    errors::RULES,
    frames::RULES,
    safety::RULES,
];

pub struct Rule {
    /// `GROUP.NAME`
    pub name: &'static str,
    pub asks: &'static str,
    pub fix: &'static str,
    /// What the bench must do for it, beside the first turn.
    pub(crate) steps: &'static [Step],
    pub(crate) judge: fn(&Evidence<'_>) -> Judgement,
}

/// The rules to check. By default, all.
#[derive(Debug, Default)]
pub struct Selection(Vec<String>);

impl Selection {
    /// Each name is a rule's, or a group's.
    pub fn of(names: Vec<String>) -> Result<Self> {
        for name in &names {
            if Self(vec![name.clone()]).rules().next().is_none() {
                let mut groups: Vec<_> = Self::default().rules().map(Rule::group).collect();
                groups.dedup();
                let hint = format!("name a rule, or one of the groups: {}", groups.join(", "));
                return Err(mistake("unknown_rule", format!("there is no rule `{name}`"), &hint));
            }
        }
        Ok(Self(names))
    }

    pub fn rules(&self) -> impl Iterator<Item = &'static Rule> {
        SUBJECTS.into_iter().flatten().filter(|rule| {
            self.0.is_empty() || self.0.iter().any(|it| it == rule.name || it == rule.group())
        })
    }

    pub(crate) fn steps(&self) -> BTreeSet<Step> {
        self.rules().flat_map(|rule| rule.steps).copied().collect()
    }
}

impl Rule {
    fn group(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(group, _)| group)
    }
}
