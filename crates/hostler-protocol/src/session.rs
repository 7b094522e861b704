use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// A session in an agent's own store, which can be imported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct PastSession {
    /// The provider's own.
    #[new(into)]
    pub id: String,
    /// The folder that it works in.
    #[new(into)]
    pub cwd: String,
    /// Its name, or else how it began.
    #[new(default)]
    pub title: Option<String>,
    #[new(default)]
    pub updated_at: Option<Timestamp>,
}
