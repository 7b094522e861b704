//! Lets through the items and notes that are a provider's to report, and records the others as not understood.

use hostler_protocol::{ItemKind, Notice, NoticeCode, ThreadNote};
use hostler_provider::Report;

use super::Assembler;
use crate::extensions::Names;

const MAX_NOTES: usize = 16;

impl Assembler {
    /// `None` if the report is refused. `notes` are the thread's.
    pub(crate) fn admit(
        &mut self,
        mut report: Report,
        names: Names,
        notes: &[ThreadNote],
    ) -> Option<Report> {
        let verdict = match &mut report {
            // It is ignored anyway.
            Report::Item(item) if self.has_ended(&item.key) => Ok(()),
            Report::Item(item) => {
                let open = self.open_item(&item.key);
                names.admit_item(item, open)
            }
            Report::Text(text) if matches!(text.kind, ItemKind::Extension | ItemKind::Other(_)) => {
                Err(format!("an item of the kind `{}` takes no text", text.kind))
            }
            Report::State(note) => match notes.iter().filter(|it| it.kind != note.kind).count() {
                MAX_NOTES.. => Err(format!("the thread has {MAX_NOTES} notes already")),
                _ => names.admit_note(note),
            },
            Report::StateCleared(kind) if names.own(kind).is_none() => {
                Err(format!("`{kind}` is another plugin's"))
            }
            _ => Ok(()),
        };
        let Err(problem) = verdict else { return Some(report) };
        self.report(Report::Unhandled(serde_json::to_string(&report).unwrap_or_default()));
        let message = format!("left out a report of the provider's: {problem}");
        self.report(Notice::new(NoticeCode::Unsupported, message).into());
        None
    }
}
