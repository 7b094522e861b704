//! File changes as unified diffs. A path under `cwd` is written as git would, so that the diff applies there.

use std::path::Path;
use std::time::Duration;

use hostler_protocol::{ChangeKind, FileChange};

/// Past this the diff is still right, but may be longer than it need be.
const DEADLINE: Duration = Duration::from_millis(200);

/// The change from `old` to `new`, where `None` is no file.
pub fn between(cwd: &Path, path: &str, old: Option<&str>, new: Option<&str>) -> FileChange {
    let kind = match (old, new) {
        (None, _) => ChangeKind::Add,
        (_, None) => ChangeKind::Delete,
        _ => ChangeKind::Update,
    };
    let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
    let hunks = similar::TextDiff::configure()
        .timeout(DEADLINE)
        .diff_lines(old, new)
        .unified_diff()
        .to_string();
    from_hunks(cwd, path, kind, &hunks)
}

/// Puts the header on `hunks`, which start with `@@`.
pub fn from_hunks(cwd: &Path, path: &str, kind: ChangeKind, hunks: &str) -> FileChange {
    let name = |side: &str| {
        let name = match Path::new(path).strip_prefix(cwd).unwrap_or(Path::new(path)) {
            inside if inside.is_relative() => format!("{side}/{}", inside.display()),
            _ => path.to_owned(),
        };
        if name.contains(['\n', '\t', '"']) { format!("{name:?}") } else { name }
    };
    let old = if kind == ChangeKind::Add { "/dev/null".to_owned() } else { name("a") };
    let new = if kind == ChangeKind::Delete { "/dev/null".to_owned() } else { name("b") };
    let end = if hunks.is_empty() || hunks.ends_with('\n') { "" } else { "\n" };
    FileChange::new(path, kind, format!("--- {old}\n+++ {new}\n{hunks}{end}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_change_has_its_header() {
        let diff = |path, old, new| between(Path::new("/w"), path, old, new).diff;
        assert_eq!(diff("/w/a", None, Some("1\n")), "--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+1\n");
        assert_eq!(diff("a", Some("1\n"), None), "--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n");
        assert_eq!(
            diff("/x/a", Some("1\n"), Some("2\n")),
            "--- /x/a\n+++ /x/a\n@@ -1 +1 @@\n-1\n+2\n"
        );
    }
}
