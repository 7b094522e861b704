//! The model's text and reasoning. Each block comes as deltas and then again whole, or only whole.

use hostler_protocol::{ItemFields, ItemKind, ItemStatus, TextField};
use hostler_provider::{ItemReport, Output};

use super::wire::{Delta, MessageLine};

/// Deltas of further blocks are left out, and their text comes whole.
const MAX_OPEN_BLOCKS: usize = 64;

#[derive(Default)]
pub(super) struct Messages {
    /// Keys are counted, since some endpoints give every message the same id.
    count: u64,
    streaming_id: Option<String>,
    /// The streamed message came to its end.
    stopped: bool,
    /// Streamed, and not yet seen whole.
    open: Vec<Streamed>,
}

struct Streamed {
    index: u64,
    key: String,
    kind: ItemKind,
}

impl Messages {
    pub(super) fn start(&mut self, id: Option<String>, out: &mut Output) {
        let status = if self.stopped { ItemStatus::Completed } else { ItemStatus::Withdrawn };
        self.end_from(0, &status, out);
        (self.streaming_id, self.stopped) = (id, false);
    }

    pub(super) fn delta(&mut self, index: u64, delta: &Delta<'_>, out: &mut Output) {
        let (kind, text) = match (&*delta.text, &*delta.thinking) {
            ("", "") => return,
            ("", thinking) => (ItemKind::Reasoning, thinking),
            (text, _) => (ItemKind::Message, text),
        };
        if self.open.len() < MAX_OPEN_BLOCKS && self.open.iter().all(|block| block.index != index) {
            let key = self.next_key();
            self.open.push(Streamed { index, key, kind: kind.clone() });
        }
        if let Some(block) = self.open.iter().find(|block| block.index == index) {
            out.text(&block.key, kind, TextField::Text, text);
        }
    }

    pub(super) fn stop(&mut self) {
        self.stopped = true;
    }

    pub(super) fn withdraw_from(&mut self, index: u64, out: &mut Output) {
        self.end_from(index, &ItemStatus::Withdrawn, out);
    }

    pub(super) fn whole(
        &mut self,
        line: &MessageLine,
        kind: ItemKind,
        text: String,
        out: &mut Output,
    ) {
        let was_streamed =
            line.parent_tool_use_id.is_none() && line.message.id == self.streaming_id;
        let key = match self.open.iter().position(|block| was_streamed && block.kind == kind) {
            Some(position) => self.open.remove(position).key,
            None if text.is_empty() => return,
            None => self.next_key(),
        };
        let status = if line.aborted { ItemStatus::Cancelled } else { ItemStatus::Completed };
        out.report(
            ItemReport::new(key, kind)
                .with_status(status)
                .with_parent(line.parent_tool_use_id.clone())
                .with_fields(ItemFields::default().with_text(text)),
        );
    }

    /// The host closes what is open.
    pub(super) fn end_turn(&mut self) {
        self.open.clear();
    }

    fn end_from(&mut self, index: u64, status: &ItemStatus, out: &mut Output) {
        for block in self.open.extract_if(.., |block| block.index >= index) {
            out.report(ItemReport::new(block.key, block.kind).with_status(status.clone()));
        }
    }

    fn next_key(&mut self) -> String {
        self.count += 1;
        format!("text-{}", self.count)
    }
}
