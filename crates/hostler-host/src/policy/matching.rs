//! Matches a `command(…)` pattern against one simple command: strictly to allow, loosely to deny.

use super::shell::Part;
use super::word::{Expansion, Word};
use super::wrappers;
use crate::wildcard::Wildcard;

/// How far into a wrapper's arguments its command is looked for.
const MAX_TAILS: usize = 64;

/// Words as a rule writes them: one that has a blank in it is quoted.
fn line<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    let quoted = words.into_iter().map(|Word { text, .. }| {
        let is_bare = !text.is_empty() && !text.contains(char::is_whitespace);
        if is_bare { text.clone() } else { format!("'{text}'") }
    });
    quoted.collect::<Vec<_>>().join(" ")
}

/// `cargo test *` also matches `cargo test`.
fn matches_line(pattern: &Wildcard, line: &str) -> bool {
    pattern.matches(line) || pattern.matches(&format!("{line} "))
}

pub(super) fn allows_part(pattern: &Wildcard, part: &Part) -> bool {
    if pattern.is_exact() && pattern.matches(&part.source) {
        return true;
    }
    let words = || part.assignments.iter().chain(&part.words);
    let names_assignments = part.assignments.is_empty()
        || pattern.head().starts_with(&format!("{} ", line(&part.assignments)));
    names_assignments
        && words().all(|word| word.expansion != Expansion::Unknown)
        && (matches_line(pattern, &line(words())) || matches_source(pattern, part))
}

/// For a rule that quotes as the command does.
fn matches_source(pattern: &Wildcard, part: &Part) -> bool {
    pattern.head().contains(['"', '\'']) && matches_line(pattern, &part.source)
}

pub(super) fn denies_part(pattern: &Wildcard, part: &Part) -> bool {
    let denies_command = |words: &[Word]| {
        let Some((first, args)) = words.split_first() else { return false };
        let names = [first.text.as_str(), first.program()];
        names.into_iter().filter(|name| may_start_with(pattern, name)).any(|name| {
            // Options may come before a subcommand: `git -C dir push` is `git push`.
            let is_option = |at: usize| args.get(at).is_some_and(|word| word.text.starts_with('-'));
            let options = (0..args.len().min(32))
                .take_while(|at| is_option(*at) || at.checked_sub(1).is_some_and(is_option));
            (0..=options.count()).any(|skip| {
                let args = args.iter().skip(skip).filter(|word| **word != Word::unknown());
                matches_line(pattern, &line([&Word::literal(name)].into_iter().chain(args)))
            })
        })
    };
    matches_line(pattern, &part.source)
        || wrappers::commands(&part.words).take(MAX_TAILS).any(denies_command)
}

/// Whether a word that the shell has yet to expand could make the part match.
pub(super) fn may_deny(pattern: &Wildcard, part: &Part) -> bool {
    wrappers::commands(&part.words).enumerate().any(|(index, words)| {
        let Some(first) = words.first().filter(|it| {
            may_start_with(pattern, it.program()) || may_start_with(pattern, &it.text)
        }) else {
            return false;
        };
        let Some(known) = words.iter().position(|word| !word.is_literal()) else {
            return index >= MAX_TAILS;
        };
        let args = words.iter().take(known).skip(1);
        let has_options = args.clone().next().is_some_and(|word| word.text.starts_with('-'));
        let start = line([&Word::literal(first.program())].into_iter().chain(args));
        has_options || first.text.contains('/') || may_start_with(pattern, &start)
    })
}

fn may_start_with(pattern: &Wildcard, words: &str) -> bool {
    let (head, words) = (pattern.head(), format!("{words} "));
    head.starts_with(&words) || words.starts_with(head)
}
