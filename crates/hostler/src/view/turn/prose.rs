//! Top-level messages and reasoning, shown as they come.

use hostler_protocol::{Item, ItemId, ItemKind, ItemStatus};

use super::{Block, TurnView};
use crate::view::markdown::Markdown;
use crate::view::style::{DIM, PLAIN, WARN};
use crate::view::{Line, Stream};

#[derive(Clone)]
pub(super) struct Prose {
    id: ItemId,
    is_reasoning: bool,
    markdown: Markdown,
}

impl TurnView {
    /// Makes final the text that has come so far.
    pub(crate) fn settle(&mut self) {
        if let Some(prose) = self.prose.take() {
            let rows = prose.markdown.finish(self.width.saturating_sub(2));
            self.emit_prose(&prose.id, prose.is_reasoning, rows);
        }
    }

    /// The unfinished end of the text that is coming.
    pub(crate) fn live_text(&self) -> Vec<Line> {
        let Some(prose) = self.prose.clone() else { return Vec::new() };
        let rows = prose.markdown.finish(self.width.saturating_sub(2));
        let gap = !rows.is_empty() && self.needs_gap(&Block::Text(prose.id));
        let rows = rows.into_iter().map(|row| with_gutter(prose.is_reasoning, row));
        gap.then(Line::default).into_iter().chain(rows).collect()
    }

    pub(super) fn stream(&mut self, id: &ItemId, is_reasoning: bool, text: &str) {
        if self.prose.as_ref().is_some_and(|prose| prose.id != *id) {
            self.settle();
        }
        let prose = self.prose.get_or_insert_with(|| {
            let markdown = Markdown::new(if is_reasoning { DIM } else { PLAIN });
            Prose { id: id.clone(), is_reasoning, markdown }
        });
        let rows = prose.markdown.push(text, self.width.saturating_sub(2));
        self.emit_prose(id, is_reasoning, rows);
    }

    pub(super) fn end_prose(&mut self, item: &Item, text: &str, shown: &str) {
        let is_reasoning = item.kind == ItemKind::Reasoning;
        let mark = |view: &mut Self, text| {
            view.settle();
            view.emit_prose(&item.id, is_reasoning, vec![Line::new(WARN, text)]);
        };
        if item.status == ItemStatus::Withdrawn {
            if !shown.trim().is_empty() {
                mark(self, "[the text above was withdrawn]");
            }
            return;
        }
        if let Some(rest) = text.strip_prefix(shown) {
            if !rest.is_empty() {
                self.stream(&item.id, is_reasoning, rest);
            }
        } else if text.trim() != shown.trim() {
            mark(self, "[the text above was replaced]");
            self.stream(&item.id, is_reasoning, text);
        }
        if self.prose.as_ref().is_some_and(|prose| prose.id == item.id) {
            self.settle();
        }
    }

    fn emit_prose(&mut self, id: &ItemId, is_reasoning: bool, rows: Vec<Line>) {
        let rows = rows.into_iter().map(|row| with_gutter(is_reasoning, row)).collect();
        let stream = if is_reasoning { Stream::Err } else { Stream::Out };
        self.emit(Block::Text(id.clone()), stream, rows);
    }
}

/// Reasoning is told from a message without colour too.
fn with_gutter(is_reasoning: bool, row: Line) -> Line {
    if is_reasoning { Line::new(DIM, "┊ ").then(&row) } else { row }
}
