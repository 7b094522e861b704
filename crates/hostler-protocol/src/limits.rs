use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// One period of a subscription's allowance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct LimitWindow {
    #[new(into)]
    pub id: String,
    /// Such as "5 hours".
    #[new(into)]
    pub label: String,
    /// From 0 to 100; null if it is not known.
    #[new(default)]
    pub used_percent: Option<f64>,
    #[new(default)]
    pub resets_at: Option<Timestamp>,
}

open_enum! {
    /// Whether a provider's allowance is known.
    LimitStatus {
        Known = "known",
        /// It has no subscription, or cannot tell. That says nothing of how much is left.
        Unknown = "unknown",
        SignedOut = "signed_out",
    }
}

/// What `hostler limits` tells of one provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct ProviderLimits {
    #[new(into)]
    pub provider: String,
    pub status: LimitStatus,
    /// Empty unless the status is `known`.
    #[new(default)]
    pub windows: Vec<LimitWindow>,
    /// When the provider was asked.
    #[new(default)]
    pub as_of: Option<Timestamp>,
    /// Why nothing is known.
    #[new(default)]
    pub reason: Option<String>,
    #[new(default)]
    pub hint: Option<String>,
}
