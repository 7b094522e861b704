use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What one turn used. A figure that nobody reported is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Usage {
    /// Cached tokens included.
    pub input_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    /// Reasoning included.
    pub output_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    pub cost: Option<Cost>,
    /// The figures may leave out some of the turn's model calls.
    pub partial: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Cost {
    pub usd: f64,
    pub source: CostSource,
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
}
