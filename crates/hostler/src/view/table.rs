//! Rows of cells in aligned columns.

use super::Line;

const GAP: usize = 2;
const NARROWEST_COLUMN: usize = 6;

/// Where the table is wider than `width`, its widest columns wrap.
pub(super) fn table(rows: &[Vec<Line>], width: usize) -> Vec<Line> {
    let widths = column_widths(rows, width);
    let mut lines = Vec::new();
    for row in rows {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, room)| cell.wrap(*room)).collect();
        for level in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let (mut line, mut column) = (Line::default(), 0_usize);
            for (cell, room) in cells.iter().zip(&widths) {
                if let Some(part) = cell.get(level).filter(|part| !part.is_empty()) {
                    let padding = column.saturating_sub(line.width());
                    line = line.then(&part.indent(padding));
                }
                column += room + GAP;
            }
            lines.push(line);
        }
    }
    lines
}

/// Where the last column begins, if nothing wraps.
pub(super) fn last_column_start(rows: &[Vec<Line>]) -> usize {
    column_widths(rows, usize::MAX).iter().rev().skip(1).map(|width| width + GAP).sum()
}

fn column_widths(rows: &[Vec<Line>], width: usize) -> Vec<usize> {
    let count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(Line::width).max();
    let mut widths: Vec<_> = (0..count).map(|column| widest(column).unwrap_or(0)).collect();
    let needed = widths.iter().sum::<usize>() + GAP * count.saturating_sub(1);
    for _ in width..needed {
        match widths.iter_mut().max() {
            Some(widest) if *widest > NARROWEST_COLUMN => *widest -= 1,
            _ => break,
        }
    }
    widths
}
