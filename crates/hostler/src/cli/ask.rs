//! Questions to the person at the terminal.

use std::io;

use hostler_protocol::{Answer, Decision};

use super::terminal::Terminal;
use crate::view::Line;
use crate::view::request::Menu;
use crate::view::style::{BOLD, PLAIN, WARN};

/// Asks until the answer is clear. Ctrl-D denies.
pub(super) async fn request(
    terminal: &Terminal,
    description: &[Line],
    menu: &Menu<'_>,
) -> io::Result<Answer> {
    terminal.print(&[&[Line::default()], description, &menu.lines()].concat())?;
    while let Some(typed) = terminal.ask(&menu.question()).await? {
        if let Some(answer) = menu.parse(&typed) {
            return Ok(answer);
        }
        terminal.print(&[Line::remark("Type one of the letters, then Enter.")])?;
    }
    Ok(Answer::new(Decision::Deny))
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
    let question = Line::new(BOLD, "Trust this folder?").with(PLAIN, " [y/n] ");
    while let Some(typed) = terminal.ask(&question).await? {
        match typed.trim().to_lowercase().as_str() {
            "y" | "yes" => return Ok(Some(true)),
            "n" | "no" => return Ok(Some(false)),
            _ => {}
        }
    }
    Ok(None)
}
