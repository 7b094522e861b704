//! Diffs of what the file tools are about to do, and of what they did.

use std::collections::HashMap;
use std::path::Path;

use hostler_protocol::{ChangeKind, FileChange};
use hostler_provider::diff;
use serde::Deserialize;

/// Past either, what is known is forgotten, and previews have less context.
const MAX_KNOWN_BYTES: usize = 16 << 20;
const MAX_KNOWN_FILES: usize = 1024;

/// The input of `Edit`, `Write` or `NotebookEdit`.
#[derive(Deserialize)]
pub(super) struct Edit {
    #[serde(alias = "notebook_path")]
    pub file_path: String,
    #[serde(flatten)]
    change: Change,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Change {
    Replace {
        old_string: String,
        new_string: String,
        #[serde(default)]
        replace_all: bool,
    },
    Write {
        content: String,
    },
    Cell {
        new_source: String,
    },
}

/// What the file tools put in `tool_use_result`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct FileResult {
    #[serde(rename = "type")]
    kind: String,
    #[serde(alias = "original_file")]
    original_file: Option<String>,
    #[serde(rename = "updated_file")]
    updated_file: Option<String>,
    structured_patch: Vec<Hunk>,
    file: Option<ReadFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hunk {
    old_start: u64,
    old_lines: u64,
    new_start: u64,
    new_lines: u64,
    lines: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReadFile {
    content: Option<String>,
    num_lines: u64,
    total_lines: u64,
}

/// The files that the model has seen whole. An edit's input has no line numbers, nor what a `Write` replaces.
#[derive(Default)]
pub(super) struct KnownFiles {
    texts: HashMap<String, String>,
    bytes: usize,
}

impl KnownFiles {
    pub(super) fn note_read(&mut self, path: &str, result: FileResult) {
        if let Some(file) = result.file {
            self.set(path, file.content.filter(|_| file.num_lines == file.total_lines));
        }
    }

    pub(super) fn preview(&self, cwd: &Path, edit: &Edit) -> FileChange {
        let between = |old, new| diff::between(cwd, &edit.file_path, old, Some(new));
        let old = self.texts.get(&edit.file_path).map(String::as_str);
        if let Some(new) = edit.apply(old) {
            return diff::between(cwd, &edit.file_path, old, Some(&new));
        }
        // An excerpt, which says nothing of how the file ends.
        let lines = |text: &str| text.lines().flat_map(|line| [line, "\n"]).collect::<String>();
        let (old, new) = match &edit.change {
            Change::Replace { old_string, new_string, .. } => {
                (lines(old_string), lines(new_string))
            }
            Change::Write { content: new } | Change::Cell { new_source: new } => {
                (String::new(), lines(new))
            }
        };
        between(Some(&old), &new)
    }

    /// `None` if the result tells no more than the preview did, as is usual for a sub-agent.
    pub(super) fn finish(
        &mut self,
        cwd: &Path,
        edit: &Edit,
        result: FileResult,
    ) -> Option<FileChange> {
        let path = &edit.file_path;
        let is_new = result.kind == "create"
            || edit.creates() && result.original_file.as_deref() == Some("");
        let old = result.original_file.as_deref().filter(|_| !is_new);
        let new = result.updated_file.or_else(|| edit.apply(old));
        // Claude Code's own patch is the last resort: it shows tabs as spaces, so it may not apply.
        let change = match &new {
            Some(new) if is_new || old.is_some() => Some(diff::between(cwd, path, old, Some(new))),
            _ if result.structured_patch.is_empty() => None,
            _ => {
                let hunks: String = result.structured_patch.iter().map(Hunk::to_text).collect();
                Some(diff::from_hunks(cwd, path, ChangeKind::Update, &hunks))
            }
        };
        self.set(path, new);
        change
    }

    fn set(&mut self, path: &str, text: Option<String>) {
        self.bytes -= self.texts.remove(path).map_or(0, |old| old.len());
        let Some(text) = text.filter(|text| text.len() <= MAX_KNOWN_BYTES) else { return };
        if self.bytes + text.len() > MAX_KNOWN_BYTES || self.texts.len() == MAX_KNOWN_FILES {
            *self = Self::default();
        }
        self.bytes += text.len();
        self.texts.insert(path.to_owned(), text);
    }
}

impl Edit {
    fn creates(&self) -> bool {
        matches!(&self.change, Change::Replace { old_string, .. } if old_string.is_empty())
    }

    /// The whole file afterwards, if that can be told.
    fn apply(&self, old: Option<&str>) -> Option<String> {
        match &self.change {
            Change::Write { content } => Some(content.clone()),
            Change::Replace { new_string, .. } if self.creates() => Some(new_string.clone()),
            Change::Replace { old_string, new_string, replace_all } => {
                let old = old.filter(|old| old.contains(old_string))?;
                // Deleting text takes the line end after it too.
                let with_end = format!("{old_string}\n");
                let takes_end =
                    new_string.is_empty() && !old_string.ends_with('\n') && old.contains(&with_end);
                let target = if takes_end { &with_end } else { old_string };
                let count = if *replace_all { old.matches(target).count() } else { 1 };
                (count.saturating_mul(new_string.len()) <= MAX_KNOWN_BYTES)
                    .then(|| old.replacen(target, new_string, count))
            }
            Change::Cell { .. } => None,
        }
    }
}

impl Hunk {
    fn to_text(&self) -> String {
        let Self { old_start, old_lines, new_start, new_lines, lines } = self;
        format!("@@ -{old_start},{old_lines} +{new_start},{new_lines} @@\n{}\n", lines.join("\n"))
    }
}
