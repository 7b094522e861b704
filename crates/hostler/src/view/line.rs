//! One row of styled text. Whatever is put into it, it holds nothing that a terminal would obey.

use std::fmt::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthChar;

use super::style::{DIM, PLAIN};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Line {
    cells: Vec<(Style, char)>,
}

/// Whether a character controls a terminal, reorders text or hides in it.
pub(super) fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}'
                | '\u{200b}'
                | '\u{200e}'..='\u{200f}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}'
                | '\u{feff}'
                | '\u{e0000}'..='\u{e007f}'
        )
}

fn columns(character: char) -> usize {
    character.width().unwrap_or(0)
}

impl Line {
    pub(crate) fn new(style: Style, text: &str) -> Self {
        Self::default().with(style, text)
    }

    pub(crate) fn plain(text: &str) -> Self {
        Self::new(PLAIN, text)
    }

    /// As much of the first line of `text` as fits, with `…` if there is more.
    pub(super) fn excerpt(style: Style, text: &str, width: usize) -> Self {
        let mut lines = text.trim_end().lines();
        let first = lines.next().unwrap_or_default();
        // Four bytes a character, and room for those that take no column.
        let head = &first[..first.floor_char_boundary(width.saturating_mul(16))];
        let whole = head.len() == first.len() && lines.next().is_none();
        Self::new(style, head).with(DIM, if whole { "" } else { " …" }).truncate(width)
    }

    pub(crate) fn with(mut self, style: Style, text: &str) -> Self {
        self.push(style, text);
        self
    }

    /// Unsafe characters are spelled out, never dropped, so that an approval shows what is there.
    pub(super) fn push(&mut self, style: Style, text: &str) {
        for character in text.chars() {
            match character {
                '\t' => self.cells.extend([(style, ' '); 4]),
                _ if is_unsafe(character) => {
                    self.cells.extend(character.escape_default().map(|c| (style.invert(), c)));
                }
                _ => self.cells.push((style, character)),
            }
        }
    }

    pub(super) fn then(mut self, other: &Self) -> Self {
        self.cells.extend_from_slice(&other.cells);
        self
    }

    pub(super) fn indent(&self, columns: usize) -> Self {
        Self { cells: vec![(PLAIN, ' '); columns] }.then(self)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    pub(super) fn width(&self) -> usize {
        self.cells.iter().map(|(_, character)| columns(*character)).sum()
    }

    pub(super) fn truncate(mut self, width: usize) -> Self {
        if self.width() > width {
            self.cells.truncate(fitting(&self.cells, width.saturating_sub(1)));
            self.cells.push((DIM, '…'));
        }
        self
    }

    /// Rows of at most `width` columns, broken at spaces where there are any. There is always one.
    pub(super) fn wrap(&self, width: usize) -> Vec<Self> {
        self.rows(width, |cells, fit| {
            match cells[..=fit].iter().rposition(|(_, character)| *character == ' ') {
                Some(space) if space > 0 => (space, space + 1),
                _ => (fit, fit),
            }
        })
    }

    /// As [`Self::wrap`], but every character is kept and every row is filled.
    pub(super) fn fold(&self, width: usize) -> Vec<Self> {
        self.rows(width, |_, fit| (fit, fit))
    }

    /// `split` says where a full row ends and where the next begins.
    fn rows(
        &self,
        width: usize,
        split: impl Fn(&[(Style, char)], usize) -> (usize, usize),
    ) -> Vec<Self> {
        let mut rows = Vec::new();
        let mut rest = self.cells.as_slice();
        loop {
            let fit = fitting(rest, width).max(1);
            if fit >= rest.len() {
                rows.push(Self { cells: rest.to_vec() });
                return rows;
            }
            let (end, next) = split(rest, fit);
            rows.push(Self { cells: rest[..end].to_vec() });
            rest = &rest[next..];
        }
    }

    pub(super) fn write(&self, colour: bool, out: &mut String) {
        for run in self.cells.chunk_by(|a, b| a.0 == b.0) {
            let style = if colour { run[0].0 } else { PLAIN };
            let _ = write!(out, "{style}");
            out.extend(run.iter().map(|(_, character)| character));
            let _ = write!(out, "{style:#}");
        }
    }
}

/// How many of `cells` fit in `width` columns.
fn fitting(cells: &[(Style, char)], width: usize) -> usize {
    let mut used = 0;
    let fits = |(_, character): &&(Style, char)| {
        used += columns(*character);
        used <= width
    };
    cells.iter().take_while(fits).count()
}

impl fmt::Display for Line {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cells.iter().try_for_each(|(_, character)| formatter.write_char(*character))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::plain;

    #[test]
    fn what_a_terminal_would_obey_is_spelled_out() {
        let line = Line::plain("a\x1b[2J\r\n\u{9b}\u{202e}\u{2066}\x07\x08\x7f é👩‍💻");
        assert_eq!(line.to_string(), r"a\u{1b}[2J\r\n\u{9b}\u{202e}\u{2066}\u{7}\u{8}\u{7f} é👩‍💻");
    }

    #[test]
    fn rows_count_columns_and_break_at_spaces() {
        assert_eq!(plain(&Line::plain("one two three").wrap(7)), "one two\nthree\n");
        assert_eq!(plain(&Line::plain("日本語です").wrap(5)), "日本\n語で\nす\n");
        assert_eq!(plain(&Line::plain("one two").fold(5)), "one t\nwo\n");
        assert_eq!(plain(&Line::plain("日本").wrap(0)), "日\n本\n");
    }

    #[test]
    fn an_excerpt_says_that_there_is_more() {
        let excerpt = |text| Line::excerpt(PLAIN, text, 6).to_string();
        assert_eq!(excerpt("short\n"), "short");
        assert_eq!(excerpt("a\nb"), "a …");
        assert_eq!(excerpt("日本語です"), "日本…");
    }
}
