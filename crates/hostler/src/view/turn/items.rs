//! Items from their start to their end, each under the delegation that it is part of.

use hostler_protocol::{Item, ItemDelta, ItemId, ItemKind, ItemStatus, TextField};

use super::{Block, Detail, TurnView, is_text};
use crate::view::markdown::Markdown;
use crate::view::style::DIM;
use crate::view::{Line, Stream, item};

const LIVE_OUTPUT_BYTES: usize = 4096;
const MAX_DEPTH: usize = 8;
/// An item that starts past this many open ones shows only when it ends.
const MAX_OPEN_ITEMS: usize = 1024;

pub(super) struct OpenItem {
    pub(super) item: Item,
    /// The delegations above it, outermost first.
    pub(super) above: Vec<ItemId>,
    /// What deltas brought: all of a text, or the end of an output.
    pub(super) streamed: String,
    pub(super) was_reviewed: bool,
    pub(super) refusal: Option<String>,
}

impl TurnView {
    pub(super) fn open_item(&mut self, id: &ItemId) -> Option<&mut OpenItem> {
        self.open.iter_mut().rfind(|open| open.item.id == *id)
    }

    fn opened(&mut self, item: &Item) -> OpenItem {
        let parent = item.parent.as_ref().and_then(|id| self.open_item(id));
        let mut above = parent.map(|parent| parent.above.clone()).unwrap_or_default();
        above.extend(item.parent.clone());
        above.truncate(MAX_DEPTH);
        let (item, streamed) = (item.clone(), String::new());
        OpenItem { item, above, streamed, was_reviewed: false, refusal: None }
    }

    pub(super) fn track(&mut self, item: &Item) {
        let was_background = self.open_item(&item.id).is_some_and(|open| open.item.background);
        if let Some(open) = self.open_item(&item.id) {
            open.item = item.clone();
        } else if self.open.len() < MAX_OPEN_ITEMS {
            // A steer waits while the text goes on.
            if item.parent.is_none() && item.kind != ItemKind::Prompt {
                self.settle();
            }
            let open = self.opened(item);
            self.open.push(open);
        }
        if item::is_background_task(item) && !was_background {
            self.progress(vec![item::running(item, &self.folder, self.width)]);
            self.headings = vec![item.id.clone()];
        }
        self.show_todos(item);
    }

    pub(super) fn append(&mut self, delta: &ItemDelta) {
        if self.detail < Detail::Full && delta.kind != ItemKind::Plan {
            return;
        }
        let Some(open) = self.open_item(&delta.item_id) else { return };
        if is_text(&open.item) && !open.above.is_empty() {
            // Children may write at the same time, so each is shown whole at its end.
            return;
        }
        open.streamed.push_str(&delta.text);
        if delta.field != TextField::Text {
            let excess = open.streamed.len().saturating_sub(LIVE_OUTPUT_BYTES);
            open.streamed.drain(..open.streamed.floor_char_boundary(excess));
        } else if is_text(&open.item) {
            self.stream(&delta.item_id, delta.kind == ItemKind::Reasoning, &delta.text);
        }
    }

    pub(super) fn end_item(&mut self, item: &Item) {
        let open = match self.open.iter().position(|open| open.item.id == item.id) {
            Some(index) => self.open.remove(index),
            None => self.opened(item),
        };
        let text = item.fields.text.as_deref().unwrap_or_default();
        let width = self.width.saturating_sub(2 * open.above.len());
        let has_failed = matches!(item.status, ItemStatus::Failed | ItemStatus::Denied);
        if item.kind == ItemKind::Plan {
            self.last_plan = Some(item.clone());
        }
        match item.kind {
            _ if self.detail == Detail::Nothing => {}
            ItemKind::Prompt if open.above.is_empty() => self.end_prompt(item, text),
            ItemKind::Todos if item.fields.todos.is_some() && !has_failed => self.show_todos(item),
            _ if !is_text(item) => self.end_tool(item, &open, width),
            _ if self.detail < Detail::Full => {}
            _ if open.above.is_empty() => self.end_prose(item, text, &open.streamed),
            _ if item.status == ItemStatus::Withdrawn => {}
            _ => self.nested(&open.above, &Markdown::render(DIM, text, width)),
        }
    }

    /// A notice tells of a steer that the agent did not take.
    fn end_prompt(&mut self, item: &Item, text: &str) {
        let is_steer = std::mem::replace(&mut self.has_prompt, true);
        let is_shown =
            if is_steer { item.status == ItemStatus::Completed } else { self.shows_prompt };
        if !is_shown || !is_steer && self.detail < Detail::Full {
            return;
        }
        let mut rows = item::prompt(if is_steer { "steer> " } else { "> " }, text, self.width);
        let files = item.fields.attachments.iter().flatten();
        rows.extend(files.map(|file| item::attachment(file, &self.folder)));
        self.settle();
        self.emit(Block::Text(item.id.clone()), Stream::Err, rows);
    }

    fn end_tool(&mut self, item: &Item, open: &OpenItem, width: usize) {
        let mut rows = vec![item::ended(item, open.refusal.as_deref(), &self.folder, width)];
        if let (ItemKind::Image, Some(blob)) = (&item.kind, &item.blob) {
            rows.push(Line::plain(&(self.blob_path)(blob).to_string_lossy()).indent(2));
        } else if self.detail == Detail::Full {
            rows.extend(item::body(item, open.was_reviewed, &self.folder, width));
        }
        self.nested(&open.above, &rows);
    }

    /// An agent sends its list as one item that changes, or as an item for each change.
    fn show_todos(&mut self, item: &Item) {
        let Some(todos) = item.fields.todos.as_ref().filter(|it| **it != self.todos) else {
            return;
        };
        self.todos.clone_from(todos);
        let above = self.opened(item).above;
        let width = self.width.saturating_sub(2 * above.len());
        self.nested(&above, &item::todos(todos, self.detail == Detail::Full, width));
    }

    /// Sub-agents may work side by side, so a delegation's line is repeated after other rows.
    fn nested(&mut self, above: &[ItemId], rows: &[Line]) {
        if rows.is_empty() {
            return;
        }
        let kept = above.iter().zip(&self.headings).take_while(|(a, b)| a == b).count();
        let mut lines = Vec::new();
        for (depth, id) in above.iter().enumerate().skip(kept) {
            let width = self.width.saturating_sub(2 * depth);
            let parent = self.open.iter().rfind(|open| open.item.id == *id);
            let heading = parent.map(|parent| item::running(&parent.item, &self.folder, width));
            lines.extend(heading.map(|line| line.indent(2 * depth)));
        }
        lines.extend(rows.iter().map(|row| row.indent(2 * above.len())));
        self.progress(lines);
        self.headings = above.to_vec();
    }
}
