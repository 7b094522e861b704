//! A thread's notes, which a plugin's provider keeps in it.

use hostler_protocol::{EventBody, ThreadNote, ThreadNotes};

use super::Runner;
use crate::error::Result;

impl Runner {
    /// `None` removes the note of this kind.
    pub(super) fn set_note(&mut self, kind: &str, note: Option<ThreadNote>) -> Result<()> {
        let before = self.journal.state().notes();
        let mut notes: Vec<_> =
            before.iter().filter(|it| it.kind != kind).cloned().chain(note).collect();
        notes.sort_by(|a, b| a.kind.cmp(&b.kind));
        if notes == before {
            return Ok(());
        }
        self.assembler.emit_in_turn(EventBody::ThreadState(ThreadNotes::new(notes)));
        // The next report starts from what the log has.
        self.log()
    }
}
