//! What a person sees. Everything here makes [`Line`]s; only [`Screen`] writes them.

pub(crate) mod catalog;
pub(crate) mod chat;
pub(crate) mod check;
pub(crate) mod error;
pub(crate) mod figures;
mod item;
mod line;
mod markdown;
pub(crate) mod patch;
pub(crate) mod plugins;
pub(crate) mod registry;
pub(crate) mod reports;
pub(crate) mod request;
mod screen;
pub(crate) mod sessions;
mod table;
mod turn;
pub(crate) mod usage;
pub(crate) mod waited;

pub(crate) use line::Line;
pub(crate) use screen::{Paint, Screen, Stream};
pub(crate) use turn::{Detail, TurnView};

pub(crate) mod style {
    use anstyle::{AnsiColor, Style};

    pub(crate) const PLAIN: Style = Style::new();
    pub(crate) const BOLD: Style = Style::new().bold();
    pub(crate) const DIM: Style = Style::new().dimmed();
    pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
    pub(crate) const BAD: Style = AnsiColor::Red.on_default();
    pub(crate) const WARN: Style = AnsiColor::Yellow.on_default();
    pub(crate) const ACCENT: Style = AnsiColor::Cyan.on_default();
}

/// The width of a stream that is no terminal: nothing is wrapped in practice.
pub(crate) const UNLIMITED_WIDTH: usize = 1 << 16;

#[cfg(test)]
fn plain(lines: &[Line]) -> String {
    lines.iter().map(|line| format!("{}\n", line.to_string().trim_end())).collect()
}
