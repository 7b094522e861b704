//! Questions to the person at the terminal.

use std::io;

use hostler_protocol::{Answer, Decision, Request, RequestKind};
use serde_json::{Map, Value};

use super::terminal::Terminal;
use crate::view::Line;
use crate::view::request::{Field, Menu, introduce, yes_or_no};
use crate::view::style::{BOLD, PLAIN, WARN};

/// Asks until the answer is clear. Ctrl-D denies or dismisses. `None` for a request of an unknown shape.
pub(super) async fn request(
    terminal: &Terminal,
    request: &Request,
    description: &[Line],
) -> io::Result<Option<Answer>> {
    if matches!(request.kind, RequestKind::Question | RequestKind::Form) {
        terminal.print(&[vec![Line::default()], introduce(request, terminal.width())].concat())?;
        return Ok(Some(
            fill_in(terminal, request).await?.unwrap_or(Answer::new(Decision::Dismiss)),
        ));
    }
    let Some(menu) = Menu::of(request) else { return Ok(None) };
    terminal.print(&[&[Line::default()], description, &menu.lines()].concat())?;
    while let Some(typed) = terminal.ask(&menu.question()).await? {
        if let Some(answer) = menu.parse(&typed) {
            return Ok(Some(answer));
        }
        terminal.print(&[Line::remark("Type one of the letters, then Enter.")])?;
    }
    Ok(Some(Answer::new(Decision::Deny)))
}

/// `None` if the user declines.
async fn fill_in(terminal: &Terminal, request: &Request) -> io::Result<Option<Answer>> {
    let mut values = Map::new();
    for field in Field::all(request) {
        terminal.print(&field.lines(terminal.width()))?;
        let value = loop {
            let typed = match field.secret {
                true => terminal.ask_secret(&field.question_line()).await?,
                false => terminal.ask(&field.question_line()).await?,
            };
            match typed.map(|typed| field.parse(&typed)) {
                None => return Ok(None),
                Some(Ok(value)) => break value,
                Some(Err(problem)) => terminal.print(&[Line::remark(&problem)])?,
            }
        };
        values.extend(value.map(|value| (field.key, value)));
    }
    let answer = Answer::new(Decision::Submit);
    if request.kind == RequestKind::Form {
        let is_confirmed = confirm(terminal, "Submit?").await? == Some(true);
        return Ok(is_confirmed.then(|| answer.with_values(values)));
    }
    let texts = |value: Value| {
        let all = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        all.iter().filter_map(Value::as_str).map(str::to_owned).collect()
    };
    Ok(Some(
        answer.with_answers(Some(values.into_iter().map(|(id, it)| (id, texts(it))).collect())),
    ))
}

/// Whether to trust a folder that has these `settings` of its own. Ctrl-D leaves it undecided.
pub(super) async fn trust(
    terminal: &Terminal,
    folder: &str,
    settings: &[String],
) -> io::Result<Option<bool>> {
    let heading = Line::new(BOLD, folder).with(PLAIN, " has agent settings of its own:");
    let mut lines = vec![heading.hanging(0)];
    lines.extend(settings.iter().map(|name| Line::new(WARN, "┃ ").with(PLAIN, name)));
    lines.push(Line::remark(
        "They can run commands as you. `hostler trust` changes your answer later.",
    ));
    terminal.print(&lines)?;
    confirm(terminal, "Trust this folder?").await
}

pub(super) async fn confirm(terminal: &Terminal, question: &str) -> io::Result<Option<bool>> {
    let question = Line::new(BOLD, question).with(PLAIN, " [y/n] ");
    while let Some(typed) = terminal.ask(&question).await? {
        if let Some(answer) = yes_or_no(&typed) {
            return Ok(Some(answer));
        }
    }
    Ok(None)
}
