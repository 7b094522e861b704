//! The model's text and reasoning. Blocks of one message overlap, so each is known by its index.

use std::collections::BTreeMap;

use hostler_protocol::{ItemFields, ItemKind, ItemStatus, TextField};
use hostler_provider::{ItemReport, Output};

use super::wire::{self, Answer, Block, Content, Delta, StopReason};

/// Deltas of further blocks are left out, and their text comes whole.
const MAX_OPEN_BLOCKS: usize = 64;

#[derive(Default)]
pub(super) struct Messages {
    count: u64,
    /// Streamed and not ended. Those of a failed message stay, until it is known whether Pi tries again.
    open: BTreeMap<usize, ItemKind>,
}

impl Messages {
    pub(super) fn start(&mut self, out: &mut Output) {
        self.withdraw(out);
        self.count += 1;
    }

    pub(super) fn delta(&mut self, delta: Delta, out: &mut Output) {
        let (index, kind, text) = match delta {
            Delta::Text { content_index, delta } => (content_index, ItemKind::Message, delta),
            Delta::Thinking { content_index, delta } => (content_index, ItemKind::Reasoning, delta),
            Delta::Other => return,
        };
        if !text.is_empty() && index < MAX_OPEN_BLOCKS {
            self.open.insert(index, kind.clone());
            out.text(&self.key(index), kind, TextField::Text, &text);
        }
    }

    pub(super) fn end(&mut self, answer: Answer, out: &mut Output) {
        let status = match answer.stop_reason {
            StopReason::Error => return,
            StopReason::Aborted => ItemStatus::Cancelled,
            _ => ItemStatus::Completed,
        };
        for (index, block) in answer.content.into_iter().enumerate() {
            let (kind, text) = match block {
                Block::Text { text } => (ItemKind::Message, text),
                Block::Thinking { thinking } => (ItemKind::Reasoning, thinking),
                _ => continue,
            };
            if self.open.remove(&index).is_some() || !text.is_empty() {
                let item = ItemReport::new(self.key(index), kind).with_status(status.clone());
                out.report(item.with_fields(ItemFields::default().with_text(text)));
            }
        }
        self.withdraw(out);
    }

    /// A message that an extension wants shown.
    pub(super) fn custom(&mut self, title: String, content: Content, out: &mut Output) {
        self.start(out);
        let text = match content {
            Content::Text(text) => text,
            Content::Blocks(blocks) => wire::text_of(&blocks),
        };
        let item = ItemReport::new(self.key(0), ItemKind::Extension).with_title(title);
        let fields = ItemFields::default().with_output(text);
        out.report(item.with_status(ItemStatus::Completed).with_fields(fields));
    }

    pub(super) fn withdraw(&mut self, out: &mut Output) {
        for (index, kind) in std::mem::take(&mut self.open) {
            out.report(ItemReport::new(self.key(index), kind).with_status(ItemStatus::Withdrawn));
        }
    }

    /// The host closes what is open.
    pub(super) fn end_turn(&mut self) {
        self.open.clear();
    }

    fn key(&self, index: usize) -> String {
        format!("text-{}-{index}", self.count)
    }
}
