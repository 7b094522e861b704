//! Unified diffs.

use super::Line;
use super::style::{ACCENT, BAD, BOLD, DIM, GOOD};

/// A diff of any number of files. The data of binary ones is left out.
pub(crate) fn lines(diff: &str) -> impl Iterator<Item = Line> {
    let mut is_in_binary = false;
    diff.lines().filter_map(move |text| match text {
        _ if text.starts_with("diff --git ") => {
            is_in_binary = false;
            Some(Line::new(BOLD, text))
        }
        "GIT binary patch" => {
            is_in_binary = true;
            Some(Line::new(DIM, "a binary file"))
        }
        _ => (!is_in_binary).then(|| line(text)),
    })
}

pub(super) fn line(text: &str) -> Line {
    match text.as_bytes().first() {
        Some(b'+') => Line::new(GOOD, text),
        Some(b'-') => Line::new(BAD, text),
        Some(b'@') => Line::new(ACCENT, text),
        Some(b'\\') => Line::new(DIM, text),
        _ => Line::plain(text),
    }
}

#[cfg(test)]
#[test]
fn binary_data_and_controls_stay_off_the_terminal() {
    let diff =
        "diff --git a/p b/p\nGIT binary patch\nliteral 1\nIcmZPo\n\ndiff --git a/t b/t\n+\x1b[2J\n";
    assert_eq!(
        super::plain(&lines(diff).collect::<Vec<_>>()),
        "diff --git a/p b/p\na binary file\ndiff --git a/t b/t\n+\\u{1b}[2J\n"
    );
}
