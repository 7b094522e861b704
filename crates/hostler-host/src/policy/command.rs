//! Holds a shell command against the rules.

use std::path::{Path, PathBuf};

use hostler_protocol::Gate;

use super::matching::{allows_part, denies_part, may_deny};
use super::places::{Target, resolve};
use super::read_only::reading;
use super::rule::Access;
use super::shell::{Part, Script};
use super::word::Word;
use super::{Finding, Permit, Policy, Rule, Verdict, decider, denied_by, wrappers};
use crate::wildcard::Wildcard;

const MAX_FOLDERS: usize = 16;
/// How many files one command may have us look at.
const MAX_LOOKUPS: usize = 20_000;

/// Looks at the files that one script names.
struct Examiner<'a> {
    policy: &'a Policy,
    /// Every folder that the script may be in. A `cd` can fail or be skipped, so none is ever dropped.
    folders: Vec<PathBuf>,
    lookups_left: usize,
    /// Some word may name a file that was not seen.
    is_blind: bool,
}

impl Policy {
    pub(super) fn examine_command(
        &self,
        text: &str,
        cwd: Option<&str>,
        permits: &[Permit],
    ) -> Finding {
        let (script, text) = (Script::parse(text), text.trim());
        let mut examiner = Examiner::new(self, cwd.unwrap_or("."));
        let denies_whole = |rule: &&Rule| rule.command().is_some_and(|it| it.matches(text));
        let mut denial = self.deny.iter().find(denies_whole).map(denied_by);
        let (mut unread, mut in_doubt) = (Vec::new(), false);
        for part in &script.parts {
            let denies = |rule: &&Rule| rule.command().is_some_and(|it| denies_part(it, part));
            denial = denial.or_else(|| self.deny.iter().find(denies).map(denied_by));
            denial = denial.or_else(|| examiner.part_denial(part));
            in_doubt |= self.deny.iter().filter_map(Rule::command).any(|it| may_deny(it, part));
            unread.extend((!examiner.is_reading(part)).then_some(part));
            examiner.follow_cd(part);
        }
        for redirect in &script.redirects {
            let access = if redirect.writes { Access::Edit } else { Access::Read };
            denial = denial.or_else(|| examiner.word_denial(&redirect.target, &[access]));
        }
        let has_rule = |gates: &[Gate]| self.deny.iter().any(|rule| gates.contains(&rule.gate()));
        in_doubt |= script.is_opaque && has_rule(&[Gate::Commands, Gate::Reads, Gate::Edits]);
        in_doubt |= examiner.is_blind && has_rule(&[Gate::Reads, Gate::Edits]);

        let is_plain = !script.is_opaque && !script.has_extras && !script.parts.is_empty();
        let permit_where = |test: &dyn Fn(&Wildcard) -> bool| {
            permits.iter().find(|(_, rule)| rule.command().is_some_and(test))
        };
        let by_parts = || {
            let each = unread.iter().map(|part| permit_where(&|it| allows_part(it, part)));
            each.collect::<Option<Vec<_>>>()?.first().copied().filter(|_| is_plain && !in_doubt)
        };
        let permit = permit_where(&|it| it.is_exact() && it.matches(text)).or_else(by_parts);
        Finding {
            denial,
            in_doubt,
            is_reading: is_plain && unread.is_empty(),
            is_ordinary_edit: false,
            permit: permit.map(decider),
        }
    }
}

impl<'a> Examiner<'a> {
    fn new(policy: &'a Policy, cwd: &str) -> Self {
        let Target { written, real } = policy.places.target(cwd);
        let is_blind = real.is_none();
        Self { policy, folders: vec![real.unwrap_or(written)], lookups_left: MAX_LOOKUPS, is_blind }
    }

    fn expand(&mut self, word: &Word, folder: &Path) -> Option<Vec<String>> {
        word.expand(folder, self.policy.places.user_home.as_deref(), &mut self.lookups_left)
    }

    fn target(&mut self, path: &str, folder: &Path) -> Option<Target> {
        self.lookups_left = self.lookups_left.checked_sub(1)?;
        Some(self.policy.places.target_from(folder, path))
    }

    fn follow_cd(&mut self, part: &Part) {
        let is_cd =
            |words: &&[Word]| words.first().is_some_and(|it| it.text == "cd" || it.text == "pushd");
        let Some(words) = wrappers::commands(&part.words).find(is_cd) else { return };
        let home = Word::literal("~");
        let word = words.iter().skip(1).next_back().unwrap_or(&home);
        self.is_blind |= !word.is_literal() || word.text.starts_with(['-', '+']);
        for folder in self.folders.clone() {
            let Target { written, real } = self.policy.places.target_from(&folder, &word.text);
            // The shell takes `..` by the path as written.
            for next in real.into_iter().chain([written]) {
                if self.folders.len() >= MAX_FOLDERS {
                    self.is_blind = true;
                } else if !self.folders.contains(&next) {
                    self.folders.push(next);
                }
            }
        }
    }

    /// Any argument may be a path, to be read or, unless the command only reads, changed.
    fn part_denial(&mut self, part: &Part) -> Option<Verdict> {
        let (program, args) = part.words.split_first()?;
        if matches!(program.text.as_str(), "echo" | "printf") {
            return None;
        }
        let texts: Vec<_> = part.words.iter().map(|word| word.text.clone()).collect();
        let accesses: &[_] = match reading(&texts) {
            Some(_) => &[Access::Read],
            None => &[Access::Read, Access::Edit],
        };
        let by_path =
            program.text.contains('/').then(|| self.word_denial(program, &[Access::Read]));
        let mut words = args.iter().chain(&part.assignments);
        by_path.flatten().or_else(|| words.find_map(|word| self.word_denial(word, accesses)))
    }

    fn word_denial(&mut self, word: &Word, accesses: &[Access]) -> Option<Verdict> {
        for folder in self.folders.clone() {
            let expanded = self.expand(word, &folder);
            self.is_blind |= expanded.is_none();
            for text in expanded.unwrap_or_else(|| vec![word.text.clone()]) {
                for path in paths_in(&text) {
                    let Some(target) = self.target(path, &folder) else {
                        self.is_blind = true;
                        return None;
                    };
                    self.is_blind |= target.real.is_none() && target.written.starts_with("/proc");
                    if let Some(denial) = self.policy.path_denial(&target, accesses) {
                        return Some(denial);
                    }
                }
            }
        }
        None
    }

    fn is_reading(&mut self, part: &Part) -> bool {
        !self.is_blind
            && part.assignments.is_empty()
            && part.words.first().is_some_and(Word::is_literal)
            && self.folders.clone().iter().all(|folder| self.reads_in(part, folder) == Some(true))
    }

    fn reads_in(&mut self, part: &Part, folder: &Path) -> Option<bool> {
        let (policy, mut words) = (self.policy, Vec::new());
        for word in &part.words {
            words.extend(self.expand(word, folder)?);
        }
        let reading = reading(&words)?;
        let paths = reading.paths.iter().chain(&["."]);
        let mut targets: Vec<_> =
            paths.map(|path| self.target(path, folder)).collect::<Option<_>>()?;
        if words.first().is_some_and(|program| program == "cd") {
            targets = targets.iter().flat_map(Target::spellings).map(Target::new).collect();
        }
        let searched = if reading.is_git { &policy.places.folder } else { folder };
        let mut searched = targets.iter().flat_map(Target::spellings).chain([searched]);
        Some(
            targets.iter().all(|target| policy.places.is_readable(target))
                && !(reading.searches && searched.any(|path| policy.may_hold_denied(path)))
                && !(reading.is_git && in_bare_repository(&resolve(folder)?)),
        )
    }
}

/// Such a repository's config can name programs, and is an ordinary file of the workspace.
fn in_bare_repository(folder: &Path) -> bool {
    let mut below_root = folder.ancestors().take_while(|above| !above.join(".git/HEAD").exists());
    below_root.any(|above| above.join("HEAD").exists())
}

/// The word, and what follows a prefix such as `--file=`, `-f`, `@` or `HEAD:`.
fn paths_in(word: &str) -> impl Iterator<Item = &str> {
    let after_mark = word.rsplit_once(['=', '@', ':']).map(|(_, path)| path);
    let after_letter =
        word.strip_prefix('-').filter(|it| !it.starts_with('-')).and_then(|it| it.get(1..));
    [Some(word), after_mark, after_letter].into_iter().flatten().filter(|path| !path.is_empty())
}
