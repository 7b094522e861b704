//! A turn's own tokens and cost, where most of Claude Code's figures are running totals.

use hostler_protocol::{Cost, CostSource, Usage, UsageUpdate};
use hostler_provider::SessionSetup;

use super::handle::Handle;
use super::wire::{Tokens, TurnResult};

#[derive(Default)]
pub(super) struct Meter {
    /// Claude Code prices every model, but its prices hold only at Anthropic.
    knows_endpoint: bool,
    pub total_cost_usd: f64,
    /// Of the turn's `result` lines: it has several when the agent slips in a turn of its own.
    settled: Usage,
    /// Of the calls that were streamed since.
    streamed: Usage,
    last_call: Tokens,
    context_window: Option<u64>,
}

impl Meter {
    pub(super) fn new(setup: &SessionSetup) -> Self {
        Self {
            knows_endpoint: setup.base_url.is_none(),
            total_cost_usd: Handle::of(setup).total_cost_usd,
            ..Self::default()
        }
    }

    pub(super) fn call_started(&mut self, tokens: Option<Tokens>) {
        self.last_call = tokens.unwrap_or_default();
    }

    /// The figures so far, which stand if the process dies before its `result`.
    pub(super) fn call_ended(&mut self, end: Tokens) -> UsageUpdate {
        let start = self.last_call;
        self.last_call = Tokens {
            input_tokens: end.input_tokens.max(start.input_tokens),
            cache_read_input_tokens: end.cache_read_input_tokens.max(start.cache_read_input_tokens),
            cache_creation_input_tokens: end
                .cache_creation_input_tokens
                .max(start.cache_creation_input_tokens),
            output_tokens: end.output_tokens.max(start.output_tokens),
        };
        add(&mut self.streamed, &usage_of(self.last_call));
        let mut usage = self.settled.clone().with_partial(true);
        add(&mut usage, &self.streamed);
        self.update(usage)
    }

    /// A call was dropped, and Claude Code will not count it.
    pub(super) fn call_lost(&mut self) {
        self.settled.partial = true;
    }

    pub(super) fn settle(&mut self, result: &TurnResult, model: Option<&str>) -> UsageUpdate {
        let before = self.total_cost_usd;
        self.total_cost_usd = result.total_cost_usd.unwrap_or(before);
        if let Some(models) = &result.model_usage_since_last_result {
            for used in models.values() {
                let tokens = Tokens {
                    input_tokens: used.input_tokens,
                    cache_read_input_tokens: used.cache_read_input_tokens,
                    cache_creation_input_tokens: used.cache_creation_input_tokens,
                    output_tokens: used.output_tokens,
                };
                let usage = usage_of(tokens).with_reasoning_tokens(used.thinking_tokens);
                self.add_settled(usage, used.cost_usd);
            }
            let window = model.and_then(|model| models.get(model)?.context_window);
            self.context_window = window.filter(|_| self.knows_endpoint).or(self.context_window);
        } else {
            // `usage` leaves out sub-agents and compaction. A total that fell has started again from zero.
            let cost = result
                .total_cost_usd
                .map(|total| if total < before { total } else { total - before });
            self.add_settled(
                usage_of(result.usage.unwrap_or_default()).with_partial(result.num_turns > 0),
                cost,
            );
        }
        self.settled.partial |= result.is_aborted();
        self.streamed = Usage::default();
        self.update(self.settled.clone())
    }

    pub(super) fn end_turn(&mut self) {
        (self.settled, self.streamed, self.last_call) = Default::default();
    }

    fn add_settled(&mut self, usage: Usage, usd: Option<f64>) {
        let usd = usd.filter(|_| self.knows_endpoint);
        add(
            &mut self.settled,
            &usage.with_cost(usd.map(|usd| Cost::new(usd, CostSource::Reported))),
        );
    }

    fn update(&self, usage: Usage) -> UsageUpdate {
        let call = usage_of(self.last_call);
        UsageUpdate::new(usage)
            .with_context_tokens(sum(call.input_tokens, call.output_tokens))
            .with_context_window(self.context_window)
    }
}

fn usage_of(tokens: Tokens) -> Usage {
    let cached = sum(tokens.cache_read_input_tokens, tokens.cache_creation_input_tokens);
    Usage::default()
        .with_input_tokens(sum(tokens.input_tokens, cached))
        .with_cache_read_tokens(tokens.cache_read_input_tokens)
        .with_cache_write_tokens(tokens.cache_creation_input_tokens)
        .with_output_tokens(tokens.output_tokens)
}

fn add(total: &mut Usage, more: &Usage) {
    total.input_tokens = sum(total.input_tokens, more.input_tokens);
    total.cache_read_tokens = sum(total.cache_read_tokens, more.cache_read_tokens);
    total.cache_write_tokens = sum(total.cache_write_tokens, more.cache_write_tokens);
    total.output_tokens = sum(total.output_tokens, more.output_tokens);
    total.reasoning_tokens = sum(total.reasoning_tokens, more.reasoning_tokens);
    total.partial |= more.partial;
    if let Some(cost) = &more.cost {
        total.cost.get_or_insert(Cost::new(0.0, CostSource::Reported)).usd += cost.usd;
    }
}

fn sum(one: Option<u64>, other: Option<u64>) -> Option<u64> {
    one.into_iter().chain(other).reduce(u64::saturating_add)
}
