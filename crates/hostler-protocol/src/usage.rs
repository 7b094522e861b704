use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What one turn used. A figure that nobody reported is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Usage {
    /// Cached tokens included.
    pub input_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    /// For an endpoint that gives no `cache_read_tokens`: the input that repeats the call before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    /// Reasoning included.
    pub output_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    pub cost: Option<Cost>,
    /// The figures may leave out some of the turn's model calls.
    pub partial: bool,
    /// The time spent in model calls, where hostler makes them itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// `output_tokens` over that time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_per_second: Option<f64>,
    /// Of a single call: the figures as the endpoint gave them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw: Option<Value>,
    /// What child threads used. It is no part of the other figures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegated: Option<Box<Usage>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Cost {
    pub usd: f64,
    /// `estimated` if any of it is.
    pub source: CostSource,
    /// Some of the tokens have no known price.
    #[new(default)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// How much of `usd` a subscription covers, and nobody is billed for.
    #[new(default)]
    #[serde(default, skip_serializing_if = "is_nothing")]
    pub subscription_usd: f64,
}

fn is_nothing(usd: &f64) -> bool {
    *usd == 0.0
}

open_enum! {
    /// Who worked out a cost.
    CostSource {
        Reported = "reported",
        Estimated = "estimated",
    }
}

/// A turn's figures so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct UsageUpdate {
    pub usage: Usage,
    /// How many tokens the conversation now takes.
    #[new(default)]
    pub context_tokens: Option<u64>,
    #[new(default)]
    pub context_window: Option<u64>,
    /// The figures of the model call that has just ended, where hostler made it itself.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Box<Usage>>,
    /// The running attempt's share of `usage`, when that is not all of it. The host fills this in.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<Box<Usage>>,
}
