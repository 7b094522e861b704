//! A turn's tokens, from the running totals of its threads.

use hostler_protocol::{Usage, UsageUpdate};
use serde::Deserialize;

use super::wire::TokenUsage;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Tokens {
    total_tokens: u64,
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_input_tokens: u64,
    output_tokens: u64,
    reasoning_output_tokens: u64,
}

impl Tokens {
    fn combine(self, other: Self, each: fn(u64, u64) -> u64) -> Self {
        Self {
            total_tokens: each(self.total_tokens, other.total_tokens),
            input_tokens: each(self.input_tokens, other.input_tokens),
            cached_input_tokens: each(self.cached_input_tokens, other.cached_input_tokens),
            cache_write_input_tokens: each(
                self.cache_write_input_tokens,
                other.cache_write_input_tokens,
            ),
            output_tokens: each(self.output_tokens, other.output_tokens),
            reasoning_output_tokens: each(
                self.reasoning_output_tokens,
                other.reasoning_output_tokens,
            ),
        }
    }
}

/// What a turn has used, its sub-agents included.
#[derive(Debug, Default)]
pub(super) struct Meter {
    used: Tokens,
    context_tokens: Option<u64>,
    context_window: Option<u64>,
}

impl Meter {
    /// Codex repeats its figures, so only a rise of the total counts. A thread's first total may be inherited.
    pub(super) fn count(&mut self, before: Option<Tokens>, now: &TokenUsage) {
        let step = before.map_or(now.last, |before| now.total.combine(before, u64::saturating_sub));
        self.used = self.used.combine(step, u64::saturating_add);
    }

    pub(super) fn set_context(&mut self, now: &TokenUsage) {
        self.context_tokens = Some(now.last.total_tokens);
        self.context_window = now.model_context_window;
    }

    /// `None` until a model call has been counted.
    pub(super) fn update(&self, partial: bool) -> Option<UsageUpdate> {
        let usage = Usage::default()
            .with_input_tokens(self.used.input_tokens)
            .with_cache_read_tokens(self.used.cached_input_tokens)
            .with_cache_write_tokens(self.used.cache_write_input_tokens)
            .with_output_tokens(self.used.output_tokens)
            .with_reasoning_tokens(self.used.reasoning_output_tokens)
            .with_partial(partial);
        let update = UsageUpdate::new(usage)
            .with_context_tokens(self.context_tokens)
            .with_context_window(self.context_window);
        (self.used != Tokens::default()).then_some(update)
    }
}
