//! Markdown that arrives in pieces. Blocks are told apart line by line, so that a row is final
//! long before its message is.

mod inline;
#[cfg(test)]
mod tests;

use anstyle::Style;

use super::Line;
use super::style::{ACCENT, DIM, PLAIN};
use super::table::table;

/// An unfinished line of prose gives up its head past this length, at a place where no markup is open.
const LONG_LINE_BYTES: usize = 400;
/// Any unfinished line is cut past this length.
const MAX_LINE_BYTES: usize = 2048;
const MAX_TABLE_ROWS: usize = 200;
const MAX_LEAD_COLUMNS: usize = 24;

#[derive(Clone, Default)]
pub(super) struct Markdown {
    style: Style,
    /// What has come of the current line, and is not yet in `paragraph`.
    pending: String,
    /// Set once the current line has given up its head.
    paragraph: Option<Paragraph>,
    /// The marks that opened the current code block.
    fence: Option<String>,
    /// Held until the table ends, since every row counts for the widths.
    table: Vec<String>,
    begun: bool,
    gap: bool,
    finished: Vec<Line>,
}

/// One line of prose, as far as it is laid out.
#[derive(Clone)]
struct Paragraph {
    /// What goes before the next row, and before those after it.
    lead: Line,
    hang: Line,
    style: Style,
    last_row: Line,
}

impl Markdown {
    pub(super) fn new(style: Style) -> Self {
        Self { style, ..Self::default() }
    }

    pub(super) fn render(style: Style, text: &str, width: usize) -> Vec<Line> {
        let mut markdown = Self::new(style);
        let mut rows = markdown.push(text, width);
        rows.extend(markdown.finish(width));
        rows
    }

    /// Gives the rows that can no longer change.
    pub(super) fn push(&mut self, mut text: &str, width: usize) -> Vec<Line> {
        while !text.is_empty() {
            let piece = &text[..text.floor_char_boundary(LONG_LINE_BYTES)];
            let (piece, ends_line) = piece.split_once('\n').map_or((piece, false), |s| (s.0, true));
            self.pending.push_str(piece);
            text = &text[piece.len() + usize::from(ends_line)..];
            if ends_line {
                self.end_line(width);
            } else if self.pending.len() > LONG_LINE_BYTES {
                self.shorten_line(width);
            }
        }
        std::mem::take(&mut self.finished)
    }

    /// Gives the remaining rows.
    pub(super) fn finish(mut self, width: usize) -> Vec<Line> {
        if !self.pending.is_empty() || self.paragraph.is_some() {
            self.end_line(width);
        }
        self.end_table(width);
        self.finished
    }

    fn end_line(&mut self, width: usize) {
        let line = std::mem::take(&mut self.pending);
        let line = line.strip_suffix('\r').unwrap_or(&line);
        let bare = line.trim();
        if self.paragraph.is_some() {
            return self.prose(line, true, width);
        }
        if let Some(fence) = &self.fence {
            if bare.starts_with(fence) && bare.chars().all(|mark| fence.starts_with(mark)) {
                self.fence = None;
            } else {
                // Left for the terminal to wrap, so that it can be copied whole.
                self.emit(Line::new(ACCENT.effects(self.style.get_effects()), line).indent(2));
            }
            return;
        }
        if !bare.starts_with('|') || self.table.len() == MAX_TABLE_ROWS {
            self.end_table(width);
        }
        if bare.starts_with('|') {
            self.table.push(bare.to_owned());
        } else if bare.is_empty() {
            self.gap = self.begun;
        } else if let Some(fence) = opening_fence(bare) {
            self.fence = Some(fence.to_owned());
        } else if is_rule(bare) {
            self.emit(Line::new(DIM, &"─".repeat(width.min(40))));
        } else {
            self.prose(line, true, width);
        }
    }

    fn shorten_line(&mut self, width: usize) {
        let must = self.pending.len() > MAX_LINE_BYTES;
        if self.fence.is_some() {
            if must {
                self.end_line(width);
            }
            return;
        }
        if !must && self.paragraph.is_none() && self.pending.trim_start().starts_with('|') {
            return;
        }
        let cut = inline::last_break(&self.pending, must);
        if let Some(cut) = cut.or(must.then_some(self.pending.len())) {
            self.end_table(width);
            let head: String = self.pending.drain(..cut).collect();
            self.prose(&head, false, width);
        }
    }

    fn prose(&mut self, source: &str, ends: bool, width: usize) {
        let (mut paragraph, source) = match self.paragraph.take() {
            Some(paragraph) => (paragraph, source),
            None => Paragraph::begin(source, self.style),
        };
        let text = std::mem::take(&mut paragraph.last_row);
        let text = text.then(&inline::render(source, paragraph.style));
        let mut rows = text.wrap(width.saturating_sub(paragraph.lead.width()).max(8));
        if !ends {
            paragraph.last_row = rows.pop().unwrap_or_default();
        }
        for row in rows {
            self.emit(std::mem::replace(&mut paragraph.lead, paragraph.hang.clone()).then(&row));
        }
        self.paragraph = (!ends).then_some(paragraph);
    }

    fn end_table(&mut self, width: usize) {
        let source = std::mem::take(&mut self.table);
        if source.is_empty() {
            return;
        }
        let Some(cells) = inline::cells(&source, self.style) else {
            return source.iter().for_each(|line| self.prose(line, true, width));
        };
        table(&cells, width).into_iter().for_each(|row| self.emit(row));
    }

    fn emit(&mut self, row: Line) {
        if std::mem::take(&mut self.gap) {
            self.finished.push(Line::default());
        }
        self.begun = true;
        self.finished.push(row);
    }
}

impl Paragraph {
    /// Takes the marks of quotes, lists and headings off the front of `source`.
    fn begin(mut source: &str, mut style: Style) -> (Self, &str) {
        let (mut lead, mut hang) = (Line::default(), Line::default());
        while lead.width() < MAX_LEAD_COLUMNS {
            let (word, rest) = source.split_once(' ').unwrap_or((source, ""));
            let (mark, continued) = match word {
                _ if source.is_empty() => break,
                "" => (" ".to_owned(), None),
                ">" => ("│ ".to_owned(), Some("│ ")),
                "-" | "*" | "+" => ("• ".to_owned(), None),
                _ if is_list_number(word) => (format!("{word} "), None),
                _ if word.len() <= 6 && word.bytes().all(|byte| byte == b'#') => {
                    style = if word.len() == 1 { style.bold().underline() } else { style.bold() };
                    source = rest;
                    break;
                }
                _ => break,
            };
            lead.push(if word.is_empty() { PLAIN } else { DIM }, &mark);
            hang.push(DIM, continued.unwrap_or(&" ".repeat(mark.chars().count())));
            source = rest;
        }
        (Self { lead, hang, style, last_row: Line::default() }, source)
    }
}

fn is_list_number(word: &str) -> bool {
    word.strip_suffix(['.', ')']).is_some_and(|digits| {
        (1..=9).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit())
    })
}

fn is_rule(line: &str) -> bool {
    line.len() >= 3 && ['-', '*', '_'].iter().any(|mark| line.chars().all(|c| c == *mark))
}

fn opening_fence(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    let fence = line.strip_suffix(info)?;
    (fence.len() >= 3 && !info.contains('`')).then_some(fence)
}
