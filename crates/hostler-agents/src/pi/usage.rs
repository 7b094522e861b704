//! A turn's tokens and cost, added up from its model calls.

use hostler_protocol::{Cost, CostSource, Usage, UsageUpdate};

use super::wire::{Answer, Compacted, StopReason, Tokens};

#[derive(Default)]
pub(super) struct Meter {
    usage: Usage,
    context_tokens: Option<u64>,
}

impl Meter {
    pub(super) fn answer(&mut self, answer: &Answer) {
        let was_cut = matches!(answer.stop_reason, StopReason::Aborted | StopReason::Error);
        let tokens = self.add(&answer.usage);
        let was_refused = answer.stop_reason == StopReason::Error && answer.content.is_empty();
        self.usage.partial |= !was_refused && (was_cut || tokens.is_none());
        self.context_tokens = tokens.or(self.context_tokens);
    }

    pub(super) fn compaction(&mut self, compacted: &Compacted) {
        compacted.usage.as_ref().map(|tokens| self.add(tokens));
        self.context_tokens = compacted.estimated_tokens_after;
    }

    /// Gives the call's total. Pi writes zeros for what it was not told, and for a model that has no price.
    pub(super) fn add(&mut self, call: &Tokens) -> Option<u64> {
        let input = call.input.saturating_add(call.cache_read).saturating_add(call.cache_write);
        let total = Some(input.saturating_add(call.output)).filter(|total| *total > 0)?;
        let usage = &mut self.usage;
        for (sum, more) in [
            (&mut usage.input_tokens, Some(input)),
            (&mut usage.cache_read_tokens, Some(call.cache_read)),
            (&mut usage.cache_write_tokens, Some(call.cache_write)),
            (&mut usage.output_tokens, Some(call.output)),
            (&mut usage.reasoning_tokens, call.reasoning),
        ] {
            *sum = sum.iter().copied().chain(more).reduce(u64::saturating_add);
        }
        if call.cost.total > 0.0 {
            usage.cost.get_or_insert(Cost::new(0.0, CostSource::Reported)).usd += call.cost.total;
        }
        Some(total)
    }

    pub(super) fn update(&self, context_window: Option<u64>) -> UsageUpdate {
        UsageUpdate::new(self.usage.clone())
            .with_context_tokens(self.context_tokens)
            .with_context_window(context_window)
    }
}
