//! What a request asks, and the ways to answer it.

mod field;
mod hints;
mod menu;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anstyle::Style;
use hostler_protocol::{Blob, Item, Request, RequestKind};

pub(crate) use self::field::Field;
pub(crate) use self::hints::{how_to_allow, how_to_answer};
pub(crate) use self::menu::Menu;
use super::error::labelled;
use super::markdown::Markdown;
use super::style::{BOLD, DIM, PLAIN, WARN};
use super::{Line, figures, item};

/// Past this many rows, the top of a request may be off the screen.
const LONG_REQUEST_ROWS: usize = 16;

/// What stands above the fields of a question or form.
pub(crate) fn introduce(request: &Request, width: usize) -> Vec<Line> {
    barred(&heading(request), width.saturating_sub(2))
}

fn heading(request: &Request) -> Vec<Line> {
    let words = match (&request.reason, request.questions.len()) {
        (Some(message), _) => sentences(BOLD, message),
        // Its title is the question itself.
        (None, 1) => Vec::new(),
        (None, _) => sentences(BOLD, &request.title),
    };
    asker(request).into_iter().chain(words).collect()
}

fn asker(request: &Request) -> Option<Line> {
    request.thread.as_ref().map(|child| Line::new(DIM, &format!("Delegate {child} asks")))
}

/// All that is asked, or that an answer would allow.
pub(crate) fn describe(
    request: &Request,
    item: Option<&Item>,
    folder: &str,
    blob_path: impl Fn(&Blob) -> PathBuf,
    width: usize,
) -> Vec<Line> {
    let width = width.saturating_sub(2);
    if matches!(request.kind, RequestKind::Question | RequestKind::Form) {
        let fields = Field::all(request).into_iter().flat_map(|field| field.summary());
        return barred(&heading(request).into_iter().chain(fields).collect::<Vec<_>>(), width);
    }
    let fields = item.map(|item| &item.fields);
    let action = request.action.as_ref();
    let command = action.and_then(|action| action.command.as_ref());
    let command = command.or(fields.and_then(|fields| fields.command.as_ref()));
    let changes = fields.and_then(|fields| fields.changes.as_deref()).unwrap_or_default();
    let remainder = |blob: &Blob| {
        let path = blob_path(blob);
        Line::new(WARN, &format!("… cut short; all {} bytes are in {}", blob.bytes, path.display()))
    };

    let paths = action.iter().flat_map(|action| &action.paths);
    let paths = paths.filter(|path| !changes.iter().any(|change| change.path == **path));
    let mut files: Vec<_> =
        paths.map(|path| (path, Line::new(BOLD, item::relative(path, folder)), None)).collect();
    files.extend(changes.iter().map(|it| (&it.path, item::file_name(it, folder), Some(it))));

    let mut rows = Vec::from_iter(asker(request));
    if let Some(command) = command {
        rows.push(Line::new(BOLD, "Run a command"));
        for (index, line) in command.split('\n').enumerate() {
            rows.push(Line::new(DIM, if index == 0 { "$ " } else { "  " }).with(PLAIN, line));
        }
        let cwd = action.and_then(|action| action.cwd.as_ref());
        rows.extend(cwd.map(|cwd| Line::new(DIM, "in ").with(DIM, cwd)));
    } else if let [(path, name, _)] = files.as_mut_slice()
        && let Some((verb, object)) = request.title.split_once(' ')
        && object == path.as_str()
    {
        // The title would only say the file's name again.
        *name = Line::new(BOLD, verb).with(BOLD, " ").then(name);
    } else {
        rows.push(Line::new(BOLD, &request.title));
    }
    for (_, name, change) in files {
        rows.push(name);
        if let Some(change) = change {
            rows.extend(item::diff(change).chain(change.blob.as_ref().map(remainder)));
        }
    }
    if let Some(text) = fields.and_then(|fields| fields.text.as_ref()) {
        rows.extend(Markdown::render(PLAIN, text, width));
    } else if let Some(input) = request.input.as_ref().or(fields.and_then(|it| it.input.as_ref()))
        && command.is_none()
        && changes.is_empty()
        && input.as_object().is_none_or(|arguments| !arguments.is_empty())
    {
        rows.extend(format!("{input:#}").lines().map(Line::plain));
        rows.extend(item.and_then(|item| item.input_blob.as_ref()).map(remainder));
    }
    rows.extend(request.reason.iter().flat_map(|reason| labelled(DIM, "reason", reason)));

    barred(&rows, width)
}

/// Each row has a bar before it, so none can pass for a question of hostler's own.
fn barred(rows: &[Line], width: usize) -> Vec<Line> {
    let rows = rows.iter().flat_map(|row| row.flow(width)).flat_map(|row| row.fold(width));
    let mut rows: Vec<_> = rows.map(|row| Line::new(WARN, "┃ ").then(&row)).collect();
    if rows.len() > LONG_REQUEST_ROWS {
        let size = figures::count(rows.len(), "row");
        rows.push(Line::new(WARN, &format!("This request is {size} long.")));
    }
    rows
}

fn sentences(style: Style, text: &str) -> Vec<Line> {
    text.trim_end().lines().map(|line| Line::new(style, line).hanging(0)).collect()
}

pub(crate) fn yes_or_no(typed: &str) -> Option<bool> {
    match typed.trim().to_lowercase().as_str() {
        "y" | "yes" => Some(true),
        "n" | "no" => Some(false),
        _ => None,
    }
}
