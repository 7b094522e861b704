//! Replaces the conversation with the model's own summary of it.

use hostler_protocol::{ErrorCategory, Failure, ItemFields, ItemKind, ItemStatus};
use hostler_provider::ItemReport;

use super::call::Question;
use super::turn::Agent;
use crate::Result;
use crate::conversation::{self, Entry, Message, Part};
use crate::features::Purpose;
use crate::tools::output::ends;

const SYSTEM: &str = "\
You are given the record of a coding agent's conversation. Summarize it so that the agent can go on from your summary \
alone: what the user wants, what was decided, what was done and to which files, and what is left. Keep names, paths \
and error messages exact. Write only the summary.";

/// Fewer than a token has, which leaves room for the summary.
const CHARS_PER_TOKEN: u64 = 2;
const FIRST_REQUEST_CHARS: usize = 2000;
const TRIES: usize = 3;

impl Agent {
    pub(super) fn can_compact(&self) -> bool {
        let messages = conversation::messages(self.history.entries(), None);
        messages.iter().any(|message| matches!(message, Message::Model(_)))
    }

    /// `unfinished` is what the user asked for, in the middle of a turn.
    pub(super) async fn compact(&mut self, unfinished: Option<&str>) -> Result<()> {
        let item = ItemReport::new(self.host.new_key(), ItemKind::Compaction);
        self.host.report(item.clone()).await;
        self.meter.start_afresh();
        let summary = match self.summarize().await {
            Ok(summary) => summary,
            Err(failure) => {
                self.host.report(item.with_status(ItemStatus::Failed)).await;
                return Err(failure);
            }
        };
        let first = self.first_request();
        let mut text = format!(
            "The conversation began with:\n\n{first}\n\nThis is a summary of it so far:\n\n{summary}"
        );
        text.extend(unfinished.map(|request| format!("\n\nGo on with this request:\n\n{request}")));
        self.history.push(Entry::Summary(text));
        self.meter.start_afresh();
        let fields = ItemFields::default().with_output(summary);
        self.host.report(item.with_status(ItemStatus::Completed).with_fields(fields)).await;
        Ok(())
    }

    fn first_request(&self) -> String {
        let text = self.history.entries().iter().find_map(|entry| match entry {
            Entry::User(parts) => Some(conversation::text_of(parts)),
            _ => None,
        });
        let text = text.unwrap_or_default();
        ends(&text, FIRST_REQUEST_CHARS)
            .map_or(text.clone(), |(head, tail)| format!("{head}\n\n[…]\n\n{tail}"))
    }

    /// The model gets plain text, since that can be shortened until it fits.
    async fn summarize(&mut self) -> Result<String> {
        let record =
            conversation::transcript(&conversation::messages(self.history.entries(), None));
        let fitting = self.model.context_window.map(|it| it.saturating_mul(CHARS_PER_TOKEN));
        let fitting = fitting.and_then(|chars| usize::try_from(chars).ok());
        let mut chars = record.chars().count().min(fitting.unwrap_or(usize::MAX));
        let mut tries = 1;
        loop {
            let text = match ends(&record, chars) {
                Some((head, tail)) => format!("{head}\n\n[…]\n\n{tail}"),
                None => record.clone(),
            };
            let parts = vec![Part::Text(format!("<record>\n{text}\n</record>\n\nSummarize this."))];
            let messages = [Message::User { results: Vec::new(), parts }];
            let purpose = Purpose { is_for_user: false, keeps_reasoning: false };
            let question = Question { system: SYSTEM, messages: &messages, tools: &[], purpose };
            match self.model.call(&question, &mut self.meter).await {
                Err(it) if it.category == ErrorCategory::ContextOverflow && tries < TRIES => {
                    (chars, tries) = (chars / 3, tries + 1);
                }
                Ok(reply) if reply.answer.text.trim().is_empty() => {
                    let message = "the model wrote no summary, so nothing was compacted";
                    return Err(Failure::new(ErrorCategory::Unknown, message).into());
                }
                reply => return Ok(reply?.answer.text),
            }
        }
    }
}
