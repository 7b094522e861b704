use derive_new::new;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Mode;

/// A persona of the config, as one who chooses among them needs it. What it leaves open is null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct PersonaInfo {
    #[new(into)]
    pub name: String,
    #[new(default)]
    pub description: Option<String>,
    #[new(default)]
    pub provider: Option<String>,
    #[new(default)]
    pub model: Option<String>,
    #[new(default)]
    pub mode: Option<Mode>,
}
