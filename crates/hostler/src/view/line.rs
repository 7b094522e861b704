//! One row of styled text. Whatever is put into it, it holds nothing that a terminal would obey.

use std::fmt::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthChar;

use super::style::{DIM, PLAIN};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Line {
    cells: Vec<(Style, char)>,
    /// Set for a sentence, whose further rows on a terminal begin at this column.
    hang: Option<usize>,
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

    /// Something that hostler says in passing.
    pub(crate) fn remark(text: &str) -> Self {
        Self::new(DIM, text).hanging(0)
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

    pub(crate) fn indent(&self, columns: usize) -> Self {
        let hang = self.hang.map(|hang| hang + columns);
        Self { cells: vec![(PLAIN, ' '); columns], hang }.then(self)
    }

    /// Marks the line as a sentence; see [`Self::flow`].
    pub(crate) fn hanging(self, column: usize) -> Self {
        Self { hang: Some(column), ..self }
    }

    /// The rows of a sentence, or any other line as it is. A word or a `command` is never split, so
    /// that it can be copied; the terminal wraps one that is too long.
    pub(super) fn flow(&self, width: usize) -> Vec<Self> {
        let Some(hang) = self.hang else { return vec![self.clone()] };
        let mut ticks = self.cells.iter().filter(|(_, character)| *character == '`').count() & !1;
        let words = self.cells.split_inclusive(|(_, character)| {
            ticks = ticks.saturating_sub(usize::from(*character == '`'));
            *character == ' ' && ticks % 2 == 0
        });
        let (mut rows, mut row, mut used) = (Vec::new(), Self::default(), 0);
        for word in words.map(Self::of) {
            let spaces = usize::from(matches!(word.cells.last(), Some((_, ' '))));
            let length = word.width() - spaces;
            if used > hang && length > 0 && used + length > width {
                while row.cells.pop_if(|(_, character)| *character == ' ').is_some() {}
                rows.push(std::mem::replace(&mut row, Self::default().indent(hang)));
                used = hang;
            }
            used += length + spaces;
            row = row.then(&word);
        }
        rows.push(row);
        rows
    }

    fn of(cells: &[(Style, char)]) -> Self {
        Self { cells: cells.to_vec(), hang: None }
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
                rows.push(Self::of(rest));
                return rows;
            }
            let (end, next) = split(rest, fit);
            rows.push(Self::of(&rest[..end]));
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
    fn a_sentence_hangs_and_keeps_commands_and_long_words_whole() {
        let flowed = |text| plain(&Line::plain(text).hanging(3).flow(12));
        assert_eq!(flowed("a: run `b c d` or not"), "a: run\n   `b c d`\n   or not\n");
        assert_eq!(flowed("a: /a/very/long/path b"), "a: /a/very/long/path\n   b\n");
        assert_eq!(flowed("a: one ` two three"), "a: one ` two\n   three\n");
        assert_eq!(Line::plain("not a sentence").flow(5).len(), 1);
    }

    #[test]
    fn an_excerpt_says_that_there_is_more() {
        let excerpt = |text| Line::excerpt(PLAIN, text, 6).to_string();
        assert_eq!(excerpt("short\n"), "short");
        assert_eq!(excerpt("a\nb"), "a …");
        assert_eq!(excerpt("日本語です"), "日本…");
    }
}
