//! Cuts the stream of chunks into messages and thoughts.

use std::collections::VecDeque;

use hostler_protocol::{ItemKind, ItemStatus, TextField};
use hostler_provider::{ItemReport, NotUnderstood, Output};

use super::wire::ChunkKind;

const MAX_REMEMBERED_IDS: usize = 64;
const MAX_REMEMBERED_BYTES: usize = 64 << 10;

struct Open {
    key: String,
    kind: ItemKind,
    id: Option<String>,
}

#[derive(Default)]
pub(super) struct Messages {
    message: Option<Open>,
    thought: Option<Open>,
    count: u64,
    turn: u64,
    /// The newest message ids, each with its turn.
    ids: VecDeque<(String, u64)>,
    last_message_lacked_id: bool,
    /// The head of the turn's last message.
    last_message: String,
}

impl Messages {
    /// Refuses the tail of a message from an earlier turn.
    pub(super) fn append(
        &mut self,
        of: ChunkKind,
        id: Option<&str>,
        mut text: &str,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        let continues = |open: &Open| id.is_none() || open.id.as_deref() == id;
        if !self.slot(of).as_ref().is_some_and(continues) {
            // Some agents set a message off from the one before.
            text = text.trim_start_matches('\n');
            if text.is_empty() {
                return Ok(());
            }
            self.begin(of, id, out)?;
        }
        if of == ChunkKind::Message {
            end(&mut self.thought, ItemStatus::Completed, out);
            if self.last_message.len() < MAX_REMEMBERED_BYTES {
                self.last_message.push_str(text);
            }
        }
        if let Some(open) = self.slot(of) {
            out.text(&open.key, open.kind.clone(), TextField::Text, text);
        }
        Ok(())
    }

    pub(super) fn last_message(&self) -> &str {
        &self.last_message
    }

    fn slot(&mut self, kind: ChunkKind) -> &mut Option<Open> {
        match kind {
            ChunkKind::Message => &mut self.message,
            ChunkKind::Thought => &mut self.thought,
        }
    }

    fn begin(
        &mut self,
        of: ChunkKind,
        id: Option<&str>,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        if let Some(id) = id {
            if self.ids.iter().any(|(known, turn)| known == id && *turn != self.turn) {
                return Err(NotUnderstood);
            }
            if self.ids.len() == MAX_REMEMBERED_IDS {
                self.ids.pop_front();
            }
            self.ids.push_back((id.to_owned(), self.turn));
        }
        let kind = match of {
            ChunkKind::Message => {
                self.last_message_lacked_id = id.is_none();
                self.last_message.clear();
                ItemKind::Message
            }
            ChunkKind::Thought => ItemKind::Reasoning,
        };
        self.count += 1;
        let open = Open { key: format!("{kind}-{}", self.count), kind, id: id.map(str::to_owned) };
        end(&mut self.slot(of).replace(open), ItemStatus::Completed, out);
        Ok(())
    }

    /// Whether to wait for a tail after the prompt's response. Only agents that name their messages have been seen
    /// to send one, so the others are spared the wait unless they have said nothing.
    pub(super) fn may_have_tail(&self) -> bool {
        !self.last_message_lacked_id
    }

    /// What follows is a new message.
    pub(super) fn interrupt(&mut self, out: &mut Output) {
        end(&mut self.thought, ItemStatus::Completed, out);
        end(&mut self.message, ItemStatus::Completed, out);
    }

    /// A retry will say it all again.
    pub(super) fn withdraw(&mut self, out: &mut Output) {
        end(&mut self.thought, ItemStatus::Withdrawn, out);
        end(&mut self.message, ItemStatus::Withdrawn, out);
    }

    /// The host closes what is open, in the way that suits the turn's outcome.
    pub(super) fn end_turn(&mut self) {
        (self.message, self.thought, self.last_message_lacked_id) = (None, None, false);
        self.last_message.clear();
        self.turn += 1;
    }
}

fn end(slot: &mut Option<Open>, status: ItemStatus, out: &mut Output) {
    if let Some(Open { key, kind, .. }) = slot.take() {
        out.report(ItemReport::new(key, kind).with_status(status));
    }
}
