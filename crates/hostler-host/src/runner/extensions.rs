//! Lets through the items and notes that are a provider's to report, and records the others as not understood.

use hostler_protocol::{EventBody, ItemKind, Notice, NoticeCode, ThreadNote, ThreadNotes};
use hostler_provider::Report;

use super::Runner;
use crate::error::Result;
use crate::extensions::Names;

const MAX_NOTES: usize = 16;

impl Runner {
    /// `None` if the report is refused.
    pub(super) fn admit(&mut self, mut report: Report) -> Option<Report> {
        let names = Names(self.terms.as_ref().and_then(|terms| terms.plan.plugin.as_deref()));
        let verdict = match &mut report {
            // The assembler ignores it.
            Report::Item(item) if self.assembler.has_ended(&item.key) => Ok(()),
            Report::Item(item) => {
                let open = self.assembler.open_item(&item.key);
                names.admit_item(item, open)
            }
            Report::Text(text) if matches!(text.kind, ItemKind::Extension | ItemKind::Other(_)) => {
                Err(format!("an item of the kind `{}` takes no text", text.kind))
            }
            Report::State(note) => {
                let others = self.journal.state().notes().iter().filter(|it| it.kind != note.kind);
                match others.count() {
                    MAX_NOTES.. => Err(format!("the thread has {MAX_NOTES} notes already")),
                    _ => names.admit_note(note),
                }
            }
            Report::StateCleared(kind) if names.own(kind).is_none() => {
                Err(format!("`{kind}` is another plugin's"))
            }
            _ => Ok(()),
        };
        let Err(problem) = verdict else { return Some(report) };
        self.assembler
            .report(Report::Unhandled(serde_json::to_string(&report).unwrap_or_default()));
        let message = format!("left out a report of the provider's: {problem}");
        self.assembler.report(Notice::new(NoticeCode::Unsupported, message).into());
        None
    }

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
