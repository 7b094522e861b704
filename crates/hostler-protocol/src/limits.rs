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
