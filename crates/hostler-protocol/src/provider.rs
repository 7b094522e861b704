use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Capabilities;

open_enum! {
    /// Whether a provider could take a turn, as far as can be told without starting it.
    ProviderStatus {
        Ready = "ready",
        NotInstalled = "not_installed",
        SignedOut = "signed_out",
        /// Switched off, or its key or endpoint is missing.
        Inactive = "inactive",
    }
}

/// A row of `hostler providers`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct ProviderInfo {
    #[new(into)]
    pub name: String,
    #[new(into)]
    pub label: String,
    #[new(into)]
    pub kind: String,
    pub status: ProviderStatus,
    pub capabilities: Capabilities,
    /// A turn that names no provider gets this one.
    #[new(default)]
    pub default: bool,
    /// Where its program was found.
    #[new(default)]
    pub program: Option<String>,
    #[new(default)]
    pub model: Option<String>,
    #[new(default)]
    pub base_url: Option<String>,
    /// Why it is not ready.
    #[new(default)]
    pub reason: Option<String>,
    /// How to make it ready.
    #[new(default)]
    pub hint: Option<String>,
}
