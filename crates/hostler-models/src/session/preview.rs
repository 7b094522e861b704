//! Shows one attempt's reasoning and text as items.

use hostler_protocol::{ItemFields, ItemKind, ItemStatus, TextField};
use hostler_provider::{ItemReport, Report, Text};

use super::host::Host;
use crate::api::{Delta, Reply};

pub(super) struct Preview {
    host: Host,
    is_shown: bool,
    /// The keys of the open items.
    reasoning: Option<String>,
    message: Option<String>,
    has_shown_reasoning: bool,
}

impl Preview {
    pub(super) fn new(host: &Host, is_shown: bool) -> Self {
        let host = host.clone();
        Self { host, is_shown, reasoning: None, message: None, has_shown_reasoning: false }
    }

    pub(super) fn show(&mut self, deltas: Vec<Delta>) -> Vec<Report> {
        let mut reports = Vec::new();
        if !self.is_shown {
            return reports;
        }
        for delta in deltas {
            let (key, kind, text) = match delta {
                Delta::Unreadable(raw) => {
                    reports.push(Report::Unhandled(raw));
                    continue;
                }
                // Models put blank lines before their calls.
                Delta::Text(text) if self.message.is_none() && text.trim().is_empty() => continue,
                Delta::Reasoning(text) if text.is_empty() => continue,
                Delta::Text(text) => {
                    reports.extend(self.end_reasoning(ItemStatus::Completed));
                    (&mut self.message, ItemKind::Message, text)
                }
                Delta::Reasoning(text) => {
                    self.has_shown_reasoning = true;
                    (&mut self.reasoning, ItemKind::Reasoning, text)
                }
            };
            let key = key.get_or_insert_with(|| self.host.new_key());
            reports.push(Text::new(key.as_str(), kind, TextField::Text, text).into());
        }
        reports
    }

    /// The reply's own text has the last word.
    pub(super) fn finish(mut self, reply: &Reply) -> Vec<Report> {
        let text = reply.answer.text.trim_start_matches(['\r', '\n']);
        let unseen = [
            (!self.has_shown_reasoning).then(|| Delta::Reasoning(reply.reasoning.clone())),
            self.message.is_none().then(|| Delta::Text(text.to_owned())),
        ];
        let mut reports = self.show(unseen.into_iter().flatten().collect());
        reports.extend(self.end_reasoning(ItemStatus::Completed));
        reports.extend(self.message.map(|key| {
            let message =
                ItemReport::new(key, ItemKind::Message).with_status(ItemStatus::Completed);
            message.with_fields(ItemFields::default().with_text(text.to_owned())).into()
        }));
        reports
    }

    /// None of a failed attempt enters the history.
    pub(super) fn withdraw(mut self) -> Vec<Report> {
        let reasoning = self.end_reasoning(ItemStatus::Withdrawn);
        let message = self.message.map(|key| ItemReport::new(key, ItemKind::Message));
        let message = message.map(|item| item.with_status(ItemStatus::Withdrawn).into());
        reasoning.into_iter().chain(message).collect()
    }

    fn end_reasoning(&mut self, status: ItemStatus) -> Option<Report> {
        Some(
            ItemReport::new(self.reasoning.take()?, ItemKind::Reasoning).with_status(status).into(),
        )
    }
}
