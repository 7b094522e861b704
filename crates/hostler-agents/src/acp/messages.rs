//! Cuts the stream of chunks into messages and thoughts.

use std::collections::VecDeque;

use hostler_protocol::{ItemKind, ItemStatus, TextField};
use hostler_provider::{ItemReport, NotUnderstood, Output};
use serde_json::value::RawValue;

use super::wire::{Chunk, ChunkKind};

const MAX_REMEMBERED_IDS: usize = 64;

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
}

impl Messages {
    /// Refuses the tail of a message from an earlier turn.
    pub(super) fn append(
        &mut self,
        chunk: &Chunk<'_>,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        let id = chunk.message_id.map(RawValue::get);
        let continues = |open: &Open| id.is_none() || open.id.as_deref() == id;
        if !self.slot(chunk.session_update).as_ref().is_some_and(continues) {
            self.begin(chunk.session_update, id, out)?;
        }
        if chunk.session_update == ChunkKind::Message {
            end(&mut self.thought, out);
        }
        if let Some(open) = self.slot(chunk.session_update) {
            out.text(&open.key, open.kind.clone(), TextField::Text, &chunk.content.text);
        }
        Ok(())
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
                ItemKind::Message
            }
            ChunkKind::Thought => ItemKind::Reasoning,
        };
        self.count += 1;
        let open = Open { key: format!("{kind}-{}", self.count), kind, id: id.map(str::to_owned) };
        end(&mut self.slot(of).replace(open), out);
        Ok(())
    }

    /// Whether to wait for a tail after the prompt's response. Only agents that name their messages have been seen
    /// to send one, so the others are spared the wait unless they have said nothing.
    pub(super) fn may_have_tail(&self) -> bool {
        !self.last_message_lacked_id
    }

    /// What follows is a new message.
    pub(super) fn interrupt(&mut self, out: &mut Output) {
        end(&mut self.thought, out);
        end(&mut self.message, out);
    }

    /// The host closes what is open, in the way that suits the turn's outcome.
    pub(super) fn end_turn(&mut self) {
        (self.message, self.thought, self.last_message_lacked_id) = (None, None, false);
        self.turn += 1;
    }
}

fn end(slot: &mut Option<Open>, out: &mut Output) {
    if let Some(Open { key, kind, .. }) = slot.take() {
        out.report(ItemReport::new(key, kind).with_status(ItemStatus::Completed));
    }
}
