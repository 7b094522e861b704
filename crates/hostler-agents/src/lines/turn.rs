//! The running turn's items.

use std::path::Path;

use hostler_protocol::{Failure, ItemFields, ItemKind, ItemStatus, TextField};
use hostler_provider::{ItemReport, NotUnderstood, Output, TurnEnd};
use serde_json::Value;

use super::rule::{Call, Prose};
use super::usage::Meter;
use crate::row::pick::text;

const COMPACTION: &str = "compaction";

pub(super) struct Turn {
    /// The prompt's.
    pub(super) id: String,
    pub(super) meter: Meter,
    /// The session's `told`, once it holds this turn.
    pub(super) tells: Option<u64>,
    is_compaction: bool,
    pub(super) is_cancelled: bool,
    /// The agent has begun to work, so it has the prompt.
    pub(super) has_work: bool,
    /// What it fails with, if nothing better follows.
    pub(super) error: Option<Failure>,
    /// The message or reasoning that is being written.
    prose: Option<(String, ItemKind)>,
    items: u64,
}

impl Turn {
    pub(super) fn new(id: &str, meter: Meter, tells: Option<u64>) -> Self {
        Self {
            id: id.to_owned(),
            meter,
            tells,
            is_compaction: false,
            is_cancelled: false,
            has_work: false,
            error: None,
            prose: None,
            items: 0,
        }
    }

    pub(super) fn begin_compaction(&mut self, out: &mut Output) {
        // A summary may leave the instructions out.
        (self.is_compaction, self.tells) = (true, None);
        out.report(ItemReport::new(COMPACTION, ItemKind::Compaction));
    }

    pub(super) fn write(
        &mut self,
        kind: ItemKind,
        picks: &Prose,
        line: &Value,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        let words = text(&picks.delta, line).or_else(|| text(&picks.text, line));
        let words = words.ok_or(NotUnderstood)?;
        if words.is_empty() {
            return Ok(());
        }
        let key = match self.prose.take_if(|(_, open)| *open == kind) {
            Some((key, _)) => key,
            None => self.next_key(out),
        };
        if picks.delta.is_some() {
            out.text(&key, kind.clone(), TextField::Text, &words);
            self.prose = Some((key, kind));
        } else {
            let item =
                ItemReport::new(key, kind).with_fields(ItemFields::default().with_text(words));
            out.report(item.with_status(ItemStatus::Completed));
        }
        self.error = None;
        Ok(())
    }

    pub(super) fn call(
        &mut self,
        (kind, picks): (ItemKind, &Call),
        line: &Value,
        cwd: &Path,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        let key = match &picks.id {
            Some(id) => format!("call-{}", id.text(line).ok_or(NotUnderstood)?),
            None => self.next_key(out),
        };
        let item = picks.report(key, kind, line, cwd);
        self.end_prose(ItemStatus::Completed, out);
        out.report(item);
        self.error = None;
        Ok(())
    }

    pub(super) fn retry(&mut self, out: &mut Output) {
        self.end_prose(ItemStatus::Withdrawn, out);
        self.error = None;
    }

    /// The host closes what is open, according to the end.
    pub(super) fn finish(&mut self, out: &mut Output) -> TurnEnd {
        let end = match self.error.take() {
            _ if self.is_cancelled => TurnEnd::Cancelled,
            Some(failure) => failure.into(),
            None => TurnEnd::Completed,
        };
        if self.is_compaction && end == TurnEnd::Completed {
            let item = ItemReport::new(COMPACTION, ItemKind::Compaction);
            out.report(item.with_status(ItemStatus::Completed));
        }
        end
    }

    fn next_key(&mut self, out: &mut Output) -> String {
        self.end_prose(ItemStatus::Completed, out);
        self.items += 1;
        format!("item-{}", self.items)
    }

    fn end_prose(&mut self, status: ItemStatus, out: &mut Output) {
        if let Some((key, kind)) = self.prose.take() {
            out.report(ItemReport::new(key, kind).with_status(status));
        }
    }
}
