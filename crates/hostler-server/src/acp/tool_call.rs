//! An item as a tool call.

use std::path::Path;

use hostler_protocol::{ChangeKind, FileChange, Item, ItemKind, ItemStatus};
use serde_json::json;

use super::outgoing::{Content, Location, ToolCall, ToolContent, ToolKind, ToolStatus};

/// `cwd` is the thread's folder, since ACP's paths are absolute.
pub(super) fn of_item(item: &Item, cwd: &Path) -> ToolCall {
    let (fields, absolute) = (&item.fields, |path: &str| absolute(cwd, path));
    let changes = || fields.changes.iter().flatten();
    let paths = changes().map(|it| it.moved_to.as_ref().unwrap_or(&it.path)).chain(&fields.path);
    let mut content: Vec<_> = changes().flat_map(|change| diffs(change, cwd)).collect();
    content.extend(fields.output.as_deref().filter(|it| !it.is_empty()).map(verbatim));
    if item.blob.is_some() || changes().any(|change| change.blob.is_some()) {
        content.push(verbatim("(This is only the start of it.)"));
    }
    let status = match &item.status {
        ItemStatus::Running => ToolStatus::InProgress,
        ItemStatus::Completed => ToolStatus::Completed,
        ItemStatus::Failed => ToolStatus::Failed,
        // ACP has no such status, so it is put in words.
        other => {
            content.push(verbatim(other.as_str()));
            ToolStatus::Failed
        }
    };
    let command = fields.command.as_ref().map(|command| json!({"command": command}));
    ToolCall {
        tool_call_id: item.id.to_string(),
        title: Some(item.title.clone()),
        kind: Some(kind(&item.kind)),
        status: Some(status),
        content: Some(content).filter(|it| !it.is_empty()),
        locations: Some(paths.map(|path| Location { path: absolute(path) }).collect()),
        raw_input: command.or_else(|| fields.input.clone()),
        raw_output: fields.exit_code.map(|code| json!({"exit_code": code})),
    }
}

pub(super) fn absolute(cwd: &Path, path: &str) -> String {
    cwd.join(path).to_string_lossy().into_owned()
}

/// Editors render text as Markdown, so it goes in a fence that it cannot close.
pub(super) fn verbatim(text: &str) -> ToolContent {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let text = format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'));
    ToolContent::Content { content: Content::Text { text } }
}

fn kind(kind: &ItemKind) -> ToolKind {
    match kind {
        ItemKind::Command => ToolKind::Execute,
        ItemKind::FileChange => ToolKind::Edit,
        ItemKind::FileRead => ToolKind::Read,
        ItemKind::Search => ToolKind::Search,
        ItemKind::Web => ToolKind::Fetch,
        ItemKind::Delegation | ItemKind::Compaction => ToolKind::Think,
        _ => ToolKind::Other,
    }
}

/// ACP wants the text before and after. The log has a unified diff, which gives both for each hunk.
fn diffs(change: &FileChange, cwd: &Path) -> Vec<ToolContent> {
    let (mut hunks, mut last_sign) = (Vec::<[String; 2]>::new(), ' ');
    for line in change.diff.split_inclusive('\n') {
        if line.starts_with("@@") {
            hunks.push(Default::default());
            continue;
        }
        let Some(sides) = hunks.last_mut() else { continue };
        let (sign, text) = match line.strip_prefix(['+', '-', ' ', '\\']) {
            Some(text) => (line.chars().next().unwrap_or(' '), text),
            None => (' ', line),
        };
        for (side, other_sign) in sides.iter_mut().zip(['+', '-']) {
            match sign {
                // "\ No newline at end of file" is about the line before it.
                '\\' if last_sign != other_sign => side.truncate(side.trim_end_matches('\n').len()),
                '\\' => {}
                _ if sign != other_sign => side.push_str(text),
                _ => {}
            }
        }
        last_sign = sign;
    }
    let diff = |[old, new_text]: [String; 2]| ToolContent::Diff {
        path: absolute(cwd, change.moved_to.as_ref().unwrap_or(&change.path)),
        old_text: Some(old).filter(|_| change.kind != ChangeKind::Add),
        new_text,
    };
    hunks.into_iter().map(diff).collect()
}

#[cfg(test)]
mod tests {
    use hostler_provider::diff::between;

    use super::*;

    #[test]
    fn a_hunk_gives_back_the_texts_that_it_was_made_of() {
        let texts = ["a\nb\n", "a\nb", "-- a\n++ b\r\n@@ c\n", "\\\n\nb", "a\n"];
        for (old, new) in texts.iter().flat_map(|old| texts.map(|new| (*old, new))) {
            let change = between(Path::new("/w"), "f", Some(old), Some(new));
            let whole = json!({"type": "diff", "path": "/w/f", "oldText": old, "newText": new});
            let expected = Vec::from_iter((old != new).then_some(whole));
            assert_eq!(json!(diffs(&change, Path::new("/w"))), json!(expected));
        }
    }

    #[test]
    fn output_cannot_close_its_fence() {
        assert_eq!(
            json!(verbatim("a\n```\n![x](y)\n"))["content"]["text"],
            "````\na\n```\n![x](y)\n````"
        );
    }
}
