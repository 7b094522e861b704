//! What the fuzz targets call.

use hostler_protocol::{Action, Mode};

use crate::policy::{Places, Policy, Rule, Verdict};

/// Whether `supervised` runs the command unasked. Rules that do not parse are left out.
pub fn allows(command: &str, allow: &[&str], deny: &[&str]) -> bool {
    let rules = |texts: &[&str]| texts.iter().filter_map(|text| Rule::parse(text).ok()).collect();
    let places = Places {
        folder: "/nowhere/work".into(),
        checkouts: None,
        skills: Vec::new(),
        protected: vec!["/nowhere/key".into()],
        agent_settings: Vec::new(),
        user_home: Some("/nowhere".into()),
    };
    let policy = Policy::new(Mode::Supervised, rules(allow), rules(deny), places);
    matches!(policy.decide(&Action::command(command, None), &[]), Verdict::Allow(_))
}
