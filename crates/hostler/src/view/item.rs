//! The rows of one tool call.

use hostler_protocol::{
    Attachment, ChangeKind, FileChange, Item, ItemKind, ItemStatus, Todo, TodoStatus,
};

use super::Line;
use super::figures::{bytes, count};
use super::markdown::Markdown;
use super::style::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, WARN};

const PROMPT_LINES: usize = 12;
const OUTPUT_ROWS: usize = 5;
const DIFF_ROWS: usize = 40;
const TODO_ROWS: usize = 40;

/// `mark` stands before each row.
pub(super) fn prompt(mark: &str, text: &str, width: usize) -> Vec<Line> {
    let mark = Line::new(ACCENT, mark);
    let room = width.saturating_sub(mark.width());
    let lines = text.trim_end().lines().map(|line| Line::excerpt(BOLD, line, 8 * room));
    let rows = head(lines, PROMPT_LINES).into_iter().flat_map(|line| line.wrap(room));
    rows.map(|row| mark.clone().then(&row)).collect()
}

pub(super) fn attachment(file: &Attachment, folder: &str) -> Line {
    let (path, blob) = (relative(&file.path, folder), &file.blob);
    let text = format!("+ {path} ({}, {})", blob.media_type, bytes(blob.bytes));
    Line::new(DIM, &text).hanging(2).indent(2)
}

pub(super) fn running(item: &Item, folder: &str, width: usize) -> Line {
    let note = if is_background_task(item) { "in the background" } else { "" };
    headline(Line::new(ACCENT, "• "), &title(item, folder), note, width)
}

/// Its children are in the background too, which goes without saying.
pub(super) fn is_background_task(item: &Item) -> bool {
    item.background && item.parent.is_none()
}

fn headline(mark: Line, title: &str, note: &str, width: usize) -> Line {
    let note = match Line::excerpt(DIM, note, (width * 2 / 3).saturating_sub(3)) {
        note if note.is_empty() => note,
        note => Line::new(DIM, " (").then(&note).with(DIM, ")"),
    };
    let room = width.saturating_sub(mark.width() + note.width());
    mark.then(&Line::excerpt(PLAIN, title, room)).then(&note)
}

/// The count and, unless the list is shown `whole`, only what is being done.
pub(super) fn todos(todos: &[Todo], whole: bool, width: usize) -> Vec<Line> {
    let done = todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
    let current = todos.iter().find(|todo| !whole && todo.status == TodoStatus::InProgress);
    let note = current.map(|todo| format!("now: {}", todo.text)).unwrap_or_default();
    let title = format!("To do: {done} of {} done", todos.len());
    let row = |todo: &Todo| {
        let (mark, style) = match todo.status {
            TodoStatus::Completed => ("[x] ", DIM),
            TodoStatus::InProgress => ("[>] ", BOLD),
            TodoStatus::Cancelled => ("[-] ", DIM.strikethrough()),
            _ => ("[ ] ", PLAIN),
        };
        let text = Line::excerpt(style, &todo.text, width.saturating_sub(6));
        Line::new(DIM, mark).then(&text).indent(2)
    };
    let rows = head(todos.iter().filter(|_| whole).map(row), TODO_ROWS);
    [vec![headline(Line::new(ACCENT, "• "), &title, &note, width)], rows].concat()
}

/// A title that is a bare path or URL gets a verb.
fn title(item: &Item, folder: &str) -> String {
    let fields = &item.fields;
    let path =
        fields.changes.iter().flatten().map(|change| &change.path).next().or(fields.path.as_ref());
    let is_bare = path.is_some_and(|path| item.title.starts_with(path));
    let verb = match (&item.kind, &fields.command) {
        (ItemKind::Command, Some(command)) => return format!("$ {command}"),
        (ItemKind::Compaction, _) if matches!(item.title.as_str(), "" | "Compaction") => {
            return "Compact the conversation".to_owned();
        }
        _ if item.title.is_empty() => item.kind.as_str(),
        (ItemKind::FileChange, _) if is_bare => "Edit ",
        (ItemKind::FileRead, _) if is_bare => "Read ",
        (ItemKind::Image, _) if is_bare => "Image ",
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
        (ItemStatus::Completed, ..) => match &item.blob {
            Some(blob) if item.kind == ItemKind::Image => {
                format!("{}, {}", blob.media_type, bytes(blob.bytes))
            }
            _ => size_of_changes(item),
        },
        (_, _, Some(refusal)) => refusal.to_owned(),
        (ItemStatus::Failed, Some(code), _) => format!("exit {code}"),
        (status, ..) => status.to_string(),
    };
    let note = match note.as_str() {
        _ if !is_background_task(item) => note,
        "" => "in the background".to_owned(),
        _ => format!("in the background, {note}"),
    };
    headline(Line::new(style, mark), &title(item, folder), &note, width)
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
        (ItemKind::Extension, _) => {
            let lines = fields.detail.iter().flat_map(|detail| detail.trim_end().lines());
            head(lines.map(|line| Line::excerpt(DIM, line, width)), OUTPUT_ROWS)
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
        (ItemKind::Plan, _) => {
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
    hunks(change).map(super::patch::line)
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
