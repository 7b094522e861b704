//! A turn's tokens and cost, from figures that cover a call, the turn or the whole session.

use hostler_protocol::{Cost, CostSource, Usage, UsageUpdate};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::row::pick::{Pointer, first};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct UsagePicks {
    covers: Span,
    /// With cached tokens.
    input: Option<Pointer>,
    /// Without them.
    uncached_input: Option<Pointer>,
    cache_read: Option<Pointer>,
    cache_write: Option<Pointer>,
    output: Option<Pointer>,
    reasoning: Option<Pointer>,
    cost: Option<Pointer>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Span {
    Call,
    Turn,
    Session,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Figures {
    /// Input, cache read, cache write, output and reasoning.
    tokens: [Option<u64>; 5],
    usd: Option<f64>,
}

impl UsagePicks {
    pub(super) fn tells_cost(&self) -> bool {
        self.cost.is_some()
    }

    fn read(&self, line: &Value) -> Figures {
        let count = |place| first(place, line).and_then(Value::as_u64);
        let [read, write, output, reasoning] =
            [&self.cache_read, &self.cache_write, &self.output, &self.reasoning].map(count);
        let uncached = count(&self.uncached_input);
        let input = count(&self.input).or(uncached.and(sum([uncached, read, write])));
        // Agents write 0 for a model whose price they do not know.
        let usd = first(&self.cost, line).and_then(Value::as_f64).filter(|usd| *usd > 0.0);
        Figures { tokens: [input, read, write, output, reasoning], usd }
    }
}

impl Figures {
    fn plus(self, more: Self) -> Self {
        Self {
            tokens: std::array::from_fn(|at| sum([self.tokens[at], more.tokens[at]])),
            usd: self.usd.into_iter().chain(more.usd).reduce(|all, usd| all + usd),
        }
    }

    /// A total that has fallen began again at zero.
    fn since(self, before: Self) -> Self {
        let mut pairs = self.tokens.into_iter().zip(before.tokens);
        if pairs.any(|(now, before)| now.is_some() && now < before) {
            return self;
        }
        Self {
            tokens: std::array::from_fn(|at| {
                Some(self.tokens[at]? - before.tokens[at].unwrap_or(0))
            }),
            usd: self.usd.map(|usd| (usd - before.usd.unwrap_or(0.0)).max(0.0)),
        }
    }
}

fn sum(counts: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    counts.into_iter().flatten().reduce(u64::saturating_add)
}

/// Counts one turn.
pub(super) struct Meter {
    before: Figures,
    used: Figures,
    context_tokens: Option<u64>,
}

impl Meter {
    pub(super) fn new(totals: Figures) -> Self {
        Self { before: totals, used: Figures::default(), context_tokens: None }
    }

    /// False if the line has no figure, or only zeros, as agents write for a call that failed.
    pub(super) fn count(&mut self, picks: &UsagePicks, line: &Value, totals: &mut Figures) -> bool {
        let figures = picks.read(line);
        if figures.usd.is_none() && sum(figures.tokens).unwrap_or(0) == 0 {
            return false;
        }
        match picks.covers {
            Span::Call => {
                let [input, _, _, output, _] = figures.tokens;
                self.context_tokens = input.and(sum([input, output]));
                self.used = self.used.plus(figures);
            }
            Span::Turn => self.used = figures,
            Span::Session => (self.used, *totals) = (figures.since(self.before), figures),
        }
        true
    }

    /// `None` if nothing was counted.
    pub(super) fn update(&self, is_partial: bool) -> Option<UsageUpdate> {
        let [input, read, write, output, reasoning] = self.used.tokens;
        let usage = Usage::default()
            .with_input_tokens(input)
            .with_cache_read_tokens(read)
            .with_cache_write_tokens(write)
            .with_output_tokens(output)
            .with_reasoning_tokens(reasoning)
            .with_cost(self.used.usd.map(|usd| Cost::new(usd, CostSource::Reported)))
            .with_partial(is_partial);
        let update = UsageUpdate::new(usage).with_context_tokens(self.context_tokens);
        (self.used != Figures::default()).then_some(update)
    }
}
