//! Diffs of what `edit` and `write` are about to do, and of what an edit did.

use std::path::Path;

use hostler_protocol::{ChangeKind, FileChange};
use hostler_provider::diff;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Replacement {
    old_text: String,
    new_text: String,
}

/// Only an excerpt if the file's text is unknown, or if Pi will have to match loosely.
pub(super) fn preview(
    cwd: &Path,
    path: &str,
    old: Option<&str>,
    edits: &[Replacement],
) -> FileChange {
    let old = old.map(|old| plain(old.trim_start_matches('\u{feff}')));
    if let Some(new) = old.as_deref().and_then(|old| apply(old, edits)) {
        return diff::between(cwd, path, old.as_deref(), Some(&new));
    }
    let excerpt = |side: fn(&Replacement) -> &str| {
        edits.iter().flat_map(|edit| side(edit).lines()).flat_map(|line| [line, "\n"]).collect()
    };
    let (old, new): (String, String) = (excerpt(|it| &it.old_text), excerpt(|it| &it.new_text));
    diff::between(cwd, path, Some(&old), Some(&new))
}

pub(super) fn from_patch(cwd: &Path, path: &str, patch: &str) -> Option<FileChange> {
    let hunks = &patch[patch.find("\n@@")? + 1..];
    Some(diff::from_hunks(cwd, path, ChangeKind::Update, hunks))
}

/// Each replacement is matched against the file as it was.
fn apply(old: &str, edits: &[Replacement]) -> Option<String> {
    let locate = |edit: &Replacement| {
        let target = plain(&edit.old_text);
        old.find(&target).map(|start| (start, start + target.len(), plain(&edit.new_text)))
    };
    let mut spans = edits.iter().map(locate).collect::<Option<Vec<_>>>()?;
    spans.sort();
    let (mut new, mut done) = (String::new(), 0);
    for (start, end, text) in spans {
        new.extend([old.get(done..start)?, &text]);
        done = end;
    }
    Some(new + &old[done..])
}

/// Pi matches and reports with plain line ends, and keeps the file's own.
fn plain(text: &str) -> String {
    text.replace("\r\n", "\n")
}
