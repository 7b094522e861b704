//! What a chat adds to its turns: the text being typed, a line of status, and help.

use hostler_protocol::{OptionInfo, ThreadSettings};

use super::reports::provider_and_model;
use super::style::{ACCENT, DIM, PLAIN};
use super::table::table;
use super::{Line, figures};

const DRAFT_ROWS: usize = 10;
/// More than those rows can show on either side of the cursor.
const DRAFT_BYTES: usize = 16 << 10;

pub(crate) struct Draft {
    pub(crate) rows: Vec<Line>,
    pub(crate) cursor_row: usize,
    pub(crate) cursor_column: usize,
}

/// The rows around `cursor`, which is a byte offset.
pub(crate) fn draft(text: &str, cursor: usize, width: usize) -> Draft {
    let rows_of = |text: String| -> Vec<_> {
        text.split('\n').flat_map(|line| Line::plain(line).fold(width.saturating_sub(2))).collect()
    };
    let start = text.floor_char_boundary(cursor.saturating_sub(DRAFT_BYTES));
    let end = text.floor_char_boundary(cursor + DRAFT_BYTES);
    // The space stands for the cursor, which may be on a row of its own.
    let before = rows_of(format!("{} ", &text[start..cursor]));
    let at_line_end = text[cursor..].chars().next().is_none_or(|next| next == '\n');
    let room = if at_line_end { " " } else { "" };
    let all = rows_of(format!("{}{room}{}", &text[start..cursor], &text[cursor..end]));
    let first = before.len().saturating_sub(DRAFT_ROWS);
    let row = |(index, row): (usize, &Line)| {
        let is_cut =
            index == first && first > 0 || index + 1 == first + DRAFT_ROWS && index + 1 < all.len();
        let mark = if is_cut {
            "… "
        } else if index == 0 {
            "> "
        } else {
            "  "
        };
        Line::new(ACCENT, mark).then(row)
    };
    Draft {
        rows: all.iter().enumerate().skip(first).take(DRAFT_ROWS).map(row).collect(),
        cursor_row: before.len() - 1 - first,
        cursor_column: 1 + before.last().map_or(1, Line::width),
    }
}

/// What the next prompt would run with.
pub(crate) fn choices(settings: &ThreadSettings) -> String {
    let thinking = settings.options.model_options.get(OptionInfo::THINKING);
    let thinking = thinking.map(|value| format!(" · thinking {value}")).unwrap_or_default();
    format!("{} · {}{thinking}", provider_and_model(settings), settings.mode)
}

pub(crate) fn footer(draft: &str, facts: &[&str], width: usize) -> Line {
    let size = match draft.lines().count() {
        lines if lines > DRAFT_ROWS => format!("{} · ", figures::count(lines, "line")),
        _ => String::new(),
    };
    Line::new(DIM, &(size + &facts.join(" · "))).indent(2).truncate(width)
}

/// Each entry is what to type, and what that does.
pub(crate) fn help(entries: &[(&str, &str)], width: usize) -> Vec<Line> {
    let row =
        |(keys, effect): &(&str, &str)| vec![Line::new(ACCENT, keys), Line::new(PLAIN, effect)];
    table(&entries.iter().map(row).collect::<Vec<_>>(), width)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::plain;

    fn shown(text: &str, cursor: usize) -> (String, usize, usize) {
        let draft = draft(text, cursor, 6);
        (plain(&draft.rows), draft.cursor_row, draft.cursor_column)
    }

    #[test]
    fn the_cursor_follows_wide_characters_folds_and_lines() {
        assert_eq!(shown("", 0), (">\n".to_owned(), 0, 2));
        assert_eq!(shown("日a", 3), ("> 日a\n".to_owned(), 0, 4));
        assert_eq!(shown("abcd", 4), ("> abcd\n\n".to_owned(), 1, 2));
        assert_eq!(shown("abcde\nf", 5), ("> abcd\n  e\n  f\n".to_owned(), 1, 3));
    }

    #[test]
    fn a_long_draft_shows_the_rows_around_the_cursor() {
        let text = "x\n".repeat(100_000) + "end";
        let (rows, row, _) = shown(&text, text.len());
        assert!(rows.starts_with("… x\n") && rows.ends_with("  end\n") && row == DRAFT_ROWS - 1);
        let (rows, row, _) = shown(&text, 0);
        assert!(rows.starts_with("> x\n") && rows.ends_with("… x\n") && row == 0);
    }
}
