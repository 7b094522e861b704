//! Answers an agent's approvals by mode and rules. docs/permissions.md is the reference.

mod command;
mod matching;
mod places;
mod read_only;
mod rule;
mod shell;
#[cfg(test)]
mod tests;
mod word;
mod wrappers;

use std::path::Path;

use hostler_protocol::{Action, ActionKind, Decider, DeciderKind, Gate, Mode};

pub(crate) use self::places::Places;
use self::places::{Target, resolve};
use self::rule::{Access, PathPattern};
pub(crate) use self::rule::{RULE_HINT, Rule};
use crate::wildcard::Wildcard;

#[derive(Clone)]
pub(crate) struct Policy {
    mode: Mode,
    allow: Vec<Rule>,
    deny: Vec<Rule>,
    places: Places,
    /// hostler's own, which do nothing that the mode would not allow.
    own_tools: Vec<String>,
    is_elsewhere: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verdict {
    Allow(Decider),
    /// With words for the model.
    Deny(Decider, String),
    Ask,
}

/// An allow rule, or a grant.
type Permit<'a> = (DeciderKind, &'a Rule);

/// What is known of an action before the mode has its say.
#[derive(Default)]
struct Finding {
    denial: Option<Verdict>,
    /// A deny rule might apply, for all that the action shows.
    in_doubt: bool,
    /// It only reads, and only in the folder.
    is_reading: bool,
    /// It only changes ordinary files in the folder.
    is_ordinary_edit: bool,
    /// The rule or grant that allows it.
    permit: Option<Decider>,
}

impl Policy {
    pub(crate) fn new(mode: Mode, allow: Vec<Rule>, deny: Vec<Rule>, mut places: Places) -> Self {
        let linked: Vec<_> = places.protected.iter().filter_map(|it| resolve(it)).collect();
        places.protected.extend(linked);
        Self { mode, allow, deny, places, own_tools: Vec::new(), is_elsewhere: false }
    }

    /// For an agent that works on other files than ours. Nothing here tells where its paths lead.
    pub(crate) fn elsewhere(mut self, is_elsewhere: bool) -> Self {
        self.is_elsewhere = is_elsewhere;
        self.places.protected.retain(|_| !is_elsewhere);
        self
    }

    /// Every mode allows these, unless a rule denies them.
    pub(crate) fn admit_tools(&mut self, names: Vec<String>) {
        self.own_tools = names;
    }

    pub(crate) fn mode(&self) -> &Mode {
        &self.mode
    }

    pub(crate) fn allow_rules(&self) -> impl Iterator<Item = String> {
        self.allow.iter().map(|rule| rule.text().to_owned())
    }

    pub(crate) fn deny_rules(&self) -> impl Iterator<Item = String> {
        self.deny.iter().map(|rule| rule.text().to_owned())
    }

    pub(crate) fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
    }

    pub(crate) fn decide(&self, action: &Action, grants: &[String]) -> Verdict {
        let grants: Vec<_> = grants.iter().filter_map(|text| Rule::parse(text).ok()).collect();
        let rules = self.allow.iter().map(|rule| (DeciderKind::Rule, rule));
        let permits: Vec<_> =
            rules.chain(grants.iter().map(|rule| (DeciderKind::Grant, rule))).collect();
        let mut finding = match (&action.kind, &action.command, &action.tool) {
            (ActionKind::Command, Some(text), _) => {
                self.examine_command(text, action.cwd.as_deref(), &permits)
            }
            (ActionKind::Tool, _, Some(name)) => self.examine_tool(name.trim(), &permits),
            (ActionKind::Edit, ..) => self.examine_paths(action, Access::Edit, &permits),
            (ActionKind::Read | ActionKind::Search, ..) => {
                self.examine_paths(action, Access::Read, &permits)
            }
            _ => Finding { in_doubt: !self.deny.is_empty(), ..Finding::default() },
        };
        if self.is_elsewhere && action.kind != ActionKind::Tool {
            (finding.is_reading, finding.is_ordinary_edit) = (false, false);
        }
        self.judge(finding, action.sandboxed)
    }

    /// The allow rules for just this action. There are none for one that does not say what it touches.
    pub(crate) fn rules_for(&self, action: &Action) -> Vec<String> {
        let named = |kind: &str, text: &Option<String>| {
            let text = text.as_deref().map(str::trim).filter(|text| !text.is_empty())?;
            Some(vec![format!("{kind}({})", Wildcard::escape(text))])
        };
        let paths = |kind: &str| {
            let rule = |path: &String| {
                let pattern = PathPattern::exactly(&self.places.target(path).real?, &self.places)?;
                Some(format!("{kind}({pattern})"))
            };
            action.paths.iter().map(rule).collect::<Option<Vec<_>>>()
        };
        let rules = match action.kind {
            ActionKind::Command => named("command", &action.command),
            ActionKind::Tool => named("tool", &action.tool),
            ActionKind::Edit => paths("edit"),
            ActionKind::Read | ActionKind::Search => paths("read"),
            _ => None,
        };
        let mut rules = rules.unwrap_or_default();
        rules.sort();
        rules.dedup();
        rules
    }

    fn judge(&self, finding: Finding, is_sandboxed: bool) -> Verdict {
        if let Some(denial) = finding.denial {
            return denial;
        }
        let by_mode = Decider::new(DeciderKind::Mode).with_rule(self.mode.to_string());
        let mode_allows = match self.mode {
            Mode::Full => true,
            Mode::Auto if is_sandboxed => true,
            Mode::AcceptEdits | Mode::Auto => finding.is_reading || finding.is_ordinary_edit,
            _ => finding.is_reading,
        };
        if mode_allows && !finding.in_doubt {
            return Verdict::Allow(by_mode);
        }
        if matches!(self.mode, Mode::ReadOnly | Mode::Plan) {
            let words = format!(
                "Refused: in {} mode you may only read files in the working folder, with your \
                 file tools or plain commands such as ls and cat.",
                self.mode
            );
            return Verdict::Deny(by_mode, words);
        }
        finding.permit.map_or(Verdict::Ask, Verdict::Allow)
    }

    fn examine_tool(&self, name: &str, permits: &[Permit]) -> Finding {
        Finding {
            denial: self.deny.iter().find(|rule| rule.matches_tool(name)).map(denied_by),
            permit: permits.iter().find(|(_, rule)| rule.matches_tool(name)).map(decider),
            is_reading: self.own_tools.iter().any(|own| own == name),
            ..Finding::default()
        }
    }

    fn examine_paths(&self, action: &Action, access: Access, permits: &[Permit]) -> Finding {
        let places = &self.places;
        let targets: Vec<_> = action.paths.iter().map(|path| places.target(path)).collect();
        let is_known = !targets.is_empty() && targets.iter().all(|target| target.real.is_some());
        let is_inside = is_known && targets.iter().all(|target| target.is_under(&places.folder));
        let is_readable = is_known && targets.iter().all(|target| places.is_readable(target));
        let mut paths = targets.iter().flat_map(Target::spellings);
        let may_find_denied = action.kind == ActionKind::Search
            && paths.clone().any(|path| !path.is_file() && self.may_hold_denied(path));
        let permit_for = |target| {
            let allows = |pattern: &PathPattern| pattern.allows(target, access, places);
            permits.iter().find(|(_, rule)| rule.path(access).is_some_and(allows))
        };
        let covering: Option<Vec<_>> = targets.iter().map(permit_for).collect();
        Finding {
            denial: targets.iter().find_map(|target| self.path_denial(target, &[access])),
            in_doubt: !is_known && self.deny.iter().any(|rule| rule.path(access).is_some()),
            is_reading: access == Access::Read && is_readable && !may_find_denied,
            is_ordinary_edit: access == Access::Edit
                && is_inside
                && !paths.any(|path| places.is_settings(path)),
            permit: covering.and_then(|covering| covering.first().copied().map(decider)),
        }
    }

    fn path_denial(&self, target: &Target, accesses: &[Access]) -> Option<Verdict> {
        let denies = |rule: &&Rule| {
            let mut patterns = accesses.iter().filter_map(|access| rule.path(*access));
            patterns.any(|pattern| pattern.denies(target, &self.places))
        };
        self.deny.iter().find(denies).map(denied_by).or_else(|| {
            let holds = |place: &Path| target.spellings().any(|path| path.starts_with(place));
            let place = self.places.protected.iter().find(|place| holds(place))?.display();
            let by = Decider::new(DeciderKind::Rule).with_rule(format!("protected({place})"));
            let words = format!("Refused: {place} holds credentials or hostler's own state.");
            Some(Verdict::Deny(by, words))
        })
    }

    /// Whether reading all under `folder` could show what may not be read.
    fn may_hold_denied(&self, folder: &Path) -> bool {
        self.deny.iter().any(|rule| rule.gate() == Gate::Reads)
            || self.places.protected.iter().any(|place| place.starts_with(folder) && place.exists())
    }
}

fn decider((kind, rule): &Permit) -> Decider {
    Decider::new(kind.clone()).with_rule(rule.text().to_owned())
}

fn denied_by(rule: &Rule) -> Verdict {
    let words = format!("Refused by the user's deny rule {}. Do not work around it.", rule.text());
    Verdict::Deny(decider(&(DeciderKind::Rule, rule)), words)
}
