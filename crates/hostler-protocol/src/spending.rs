//! Adding usage up, and limits on it.

use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CostSource, Usage};

impl Usage {
    /// Input and output together, if either is known.
    pub fn tokens(&self) -> Option<u64> {
        sum(self.input_tokens, self.output_tokens)
    }

    /// A figure stays null only if neither side has it.
    pub fn add(&mut self, other: &Self) {
        let is_unpriced = |it: &Self| it.cost.is_none() && it.tokens().is_some_and(|all| all > 0);
        let has_gap = is_unpriced(self) || is_unpriced(other);
        self.cost = match (self.cost.take(), &other.cost) {
            (Some(mut cost), Some(more)) => {
                cost.usd += more.usd;
                cost.subscription_usd += more.subscription_usd;
                cost.partial |= more.partial;
                if cost.source != more.source {
                    cost.source = CostSource::Estimated;
                }
                Some(cost)
            }
            (cost, more) => cost.or_else(|| more.clone()),
        };
        self.cost.iter_mut().for_each(|cost| cost.partial |= has_gap);
        let timed_output = |it: &Self| Some(it.tokens_per_second? * it.duration_ms? as f64);
        let timed_output = timed_output(self)
            .into_iter()
            .chain(timed_output(other))
            .reduce(|all, more| all + more);
        for (figure, more) in [
            (&mut self.duration_ms, other.duration_ms),
            (&mut self.estimated_cache_read_tokens, other.estimated_cache_read_tokens),
            (&mut self.input_tokens, other.input_tokens),
            (&mut self.cache_read_tokens, other.cache_read_tokens),
            (&mut self.cache_write_tokens, other.cache_write_tokens),
            (&mut self.output_tokens, other.output_tokens),
            (&mut self.reasoning_tokens, other.reasoning_tokens),
        ] {
            *figure = sum(*figure, more);
        }
        let time = self.duration_ms.filter(|time| *time > 0);
        self.tokens_per_second = timed_output.zip(time).map(|(output, time)| output / time as f64);
        (self.partial, self.raw) = (self.partial || other.partial, None);
        if let Some(more) = &other.delegated {
            self.delegated.get_or_insert_default().add(more);
        }
    }
}

fn sum(first: Option<u64>, second: Option<u64>) -> Option<u64> {
    first.into_iter().chain(second).reduce(u64::saturating_add)
}

/// A limit on what may be used, by delegates too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Budget {
    /// What a subscription covers does not count.
    pub usd: Option<f64>,
    /// Input, cached or not, and output.
    pub tokens: Option<u64>,
}

open_enum! {
    /// What usage is added up by.
    UsageGroup {
        Day = "day",
        Provider = "provider",
        Model = "model",
        Thread = "thread",
    }
}

/// A row of `hostler usage`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct UsageTotal {
    /// A local date, a provider, a model or a thread's id. Null for a model that the agent did not name.
    pub key: Option<String>,
    /// A turn counts for each provider and model that worked on it.
    #[new(default)]
    pub turns: u64,
    #[new(default)]
    pub duration_ms: u64,
    #[new(default)]
    pub usage: Usage,
    /// The same, added up by a second group if one was asked for.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<UsageTotal>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Cost;

    #[test]
    fn a_sum_says_what_it_does_not_know() {
        let priced =
            |source| Usage::default().with_input_tokens(10).with_cost(Cost::new(1.0, source));
        let mut total = Usage::default();
        total.add(&priced(CostSource::Reported));
        assert_eq!(total, priced(CostSource::Reported));
        total.add(&priced(CostSource::Estimated));
        assert_eq!(total.cost, Some(Cost::new(2.0, CostSource::Estimated)));
        total.add(&Usage::default().with_output_tokens(5));
        assert_eq!((total.tokens(), total.cache_read_tokens), (Some(25), None));
        assert!(total.cost.is_some_and(|cost| cost.partial));
    }
}
