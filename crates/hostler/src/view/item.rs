//! The rows of one tool call.

use hostler_protocol::{ChangeKind, FileChange, Item, ItemKind, ItemStatus};

use super::Line;
use super::figures::count;
use super::markdown::Markdown;
use super::style::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, WARN};

const PROMPT_LINES: usize = 12;
const OUTPUT_ROWS: usize = 5;
const DIFF_ROWS: usize = 40;

pub(super) fn prompt(text: &str, width: usize) -> Vec<Line> {
    let room = width.saturating_sub(2);
    let lines = text.trim_end().lines().map(|line| Line::excerpt(BOLD, line, 8 * room));
    let rows = head(lines, PROMPT_LINES).into_iter().flat_map(|line| line.wrap(room));
    rows.map(|row| Line::new(ACCENT, "> ").then(&row)).collect()
}

pub(super) fn running(item: &Item, folder: &str, width: usize) -> Line {
    Line::new(ACCENT, "• ").then(&Line::excerpt(
        PLAIN,
        &title(item, folder),
        width.saturating_sub(2),
    ))
}

/// A title that is a bare path or URL gets a verb.
fn title(item: &Item, folder: &str) -> String {
    let fields = &item.fields;
    let path =
        fields.changes.iter().flatten().map(|change| &change.path).next().or(fields.path.as_ref());
    let is_bare = path.is_some_and(|path| item.title.starts_with(path));
    let verb = match (&item.kind, &fields.command) {
        (ItemKind::Command, Some(command)) => return format!("$ {command}"),
        _ if item.title.is_empty() => item.kind.as_str(),
        (ItemKind::FileChange, _) if is_bare => "Edit ",
        (ItemKind::FileRead, _) if is_bare => "Read ",
        (ItemKind::Search, _) if is_bare => "Search ",
        (ItemKind::Web, _) if item.title.contains("://") && !item.title.contains(' ') => "Fetch ",
        _ => "",
    };
    format!("{verb}{}", item.title).replace(&format!(" {folder}/"), " ")
}

/// The line of an item that has ended. `refusal` is why it was denied.
pub(super) fn ended(item: &Item, refusal: Option<&str>, folder: &str, width: usize) -> Line {
    let (style, mark) = match item.status {
        ItemStatus::Completed => (GOOD, "✓ "),
        ItemStatus::Failed => (BAD, "✗ "),
        _ => (WARN, "⊘ "),
    };
    let note = match (&item.status, item.fields.exit_code, refusal) {
        (ItemStatus::Completed, ..) => size_of_changes(item),
        (_, _, Some(refusal)) => refusal.to_owned(),
        (ItemStatus::Failed, Some(code), _) => format!("exit {code}"),
        (status, ..) => status.to_string(),
    };
    let note = match Line::excerpt(DIM, &note, (width * 2 / 3).saturating_sub(3)) {
        note if note.is_empty() => note,
        note => Line::new(DIM, " (").then(&note).with(DIM, ")"),
    };
    let room = width.saturating_sub(2 + note.width());
    Line::new(style, mark).then(&Line::excerpt(PLAIN, &title(item, folder), room)).then(&note)
}

/// What goes under the line of an item that has ended. An approval may have shown some of it.
pub(super) fn body(item: &Item, was_reviewed: bool, folder: &str, width: usize) -> Vec<Line> {
    let width = width.saturating_sub(2);
    let fields = &item.fields;
    let output = fields.output.as_deref().unwrap_or_default();
    let rows = match (&item.kind, &item.status) {
        (_, ItemStatus::Denied) => Vec::new(),
        (ItemKind::Command, _) => {
            let mut rows = output_tail(output, OUTPUT_ROWS, width);
            let hidden = output.trim_end().lines().count().saturating_sub(rows.len());
            if hidden > 0 {
                rows.insert(0, Line::new(DIM, &format!("… {}", count(hidden, "earlier line"))));
            }
            if let Some(blob) = &item.blob {
                rows.push(Line::new(DIM, &format!("… and more, {} bytes in all", blob.bytes)));
            }
            rows
        }
        // A tool's complaint is prose, and begins with what matters.
        (_, ItemStatus::Failed) => {
            let lines = output.trim().lines();
            let lines =
                lines.map(|line| Line::excerpt(DIM, &as_printed(line), OUTPUT_ROWS * width));
            head(lines.flat_map(|line| line.wrap(width)), OUTPUT_ROWS)
        }
        _ if was_reviewed => Vec::new(),
        (ItemKind::FileChange, ItemStatus::Completed) => {
            let changes = fields.changes.as_deref().unwrap_or_default();
            let rows = changes.iter().flat_map(|change| {
                let named = changes.len() > 1 || change.moved_to.is_some();
                named.then(|| file_name(change, folder)).into_iter().chain(diff(change))
            });
            head(rows.map(|row| row.truncate(width)), DIFF_ROWS)
        }
        (ItemKind::Plan | ItemKind::Todos, _) => {
            Markdown::render(PLAIN, fields.text.as_deref().unwrap_or_default(), width)
        }
        _ => Vec::new(),
    };
    rows.iter().map(|row| row.indent(2)).collect()
}

/// The first `limit` rows, and how many more there are.
fn head(mut rows: impl Iterator<Item = Line>, limit: usize) -> Vec<Line> {
    let mut shown: Vec<_> = rows.by_ref().take(limit).collect();
    match rows.count() {
        0 => {}
        more => shown.push(Line::new(DIM, &format!("… {}", count(more, "more line")))),
    }
    shown
}

pub(super) fn output_tail(output: &str, rows: usize, width: usize) -> Vec<Line> {
    let last = output.trim_end().lines().rev().take(rows);
    let mut tail: Vec<_> = last.map(|line| Line::excerpt(DIM, &as_printed(line), width)).collect();
    tail.reverse();
    tail
}

/// A line of a program's output without its colours, and without what a progress bar wrote over.
pub(super) fn as_printed(line: &str) -> String {
    let last = line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default();
    anstream::adapter::strip_str(last).to_string()
}

/// A path inside the thread's folder is given from there.
pub(super) fn relative<'a>(path: &'a str, folder: &str) -> &'a str {
    let inside = path.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/'));
    inside.filter(|rest| !rest.is_empty() && !rest.starts_with('/')).unwrap_or(path)
}

pub(super) fn file_name(change: &FileChange, folder: &str) -> Line {
    let name = Line::new(BOLD, relative(&change.path, folder));
    match (&change.moved_to, &change.kind) {
        (Some(path), _) => name.with(PLAIN, " → ").with(BOLD, relative(path, folder)),
        (None, ChangeKind::Add) => name.with(DIM, " (new)"),
        (None, ChangeKind::Delete) => name.with(DIM, " (deleted)"),
        (None, _) => name,
    }
}

pub(super) fn diff(change: &FileChange) -> impl Iterator<Item = Line> {
    hunks(change).map(|line| match line.as_bytes().first() {
        Some(b'+') => Line::new(GOOD, line),
        Some(b'-') => Line::new(BAD, line),
        Some(b'@') => Line::new(ACCENT, line),
        Some(b'\\') => Line::new(DIM, line),
        _ => Line::plain(line),
    })
}

/// The diff's lines after its header.
fn hunks(change: &FileChange) -> impl Iterator<Item = &str> {
    let mut lines = change.diff.lines().peekable();
    lines.next_if(|line| line.starts_with("--- "));
    lines.next_if(|line| line.starts_with("+++ "));
    lines
}

fn size_of_changes(item: &Item) -> String {
    let changes = item.fields.changes.as_deref().unwrap_or_default();
    let lines = |sign| changes.iter().flat_map(hunks).filter(|line| line.starts_with(sign)).count();
    match (lines('+'), lines('-')) {
        (0, 0) => String::new(),
        _ if changes.iter().any(|change| change.blob.is_some()) => "a large change".to_owned(),
        (added, removed) => format!("+{added} -{removed}"),
    }
}
