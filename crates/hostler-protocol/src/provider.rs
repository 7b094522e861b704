use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Capabilities, Control, Failure, ProviderAction};

open_enum! {
    /// Whether a provider could take a turn, as far as can be told without opening a session.
    ProviderStatus {
        Ready = "ready",
        /// Its program is missing, or is another one of the same name.
        NotInstalled = "not_installed",
        SignedOut = "signed_out",
        /// Its sign-in has run out.
        Expired = "expired",
        TooOld = "too_old",
        /// Nothing is known to be wrong, but something could not be checked.
        Unknown = "unknown",
        /// It or its parent is switched off, or its key or endpoint is missing.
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
    /// False if it, or a provider that it extends, is switched off.
    #[new(value = "true")]
    #[serde(default = "yes")]
    pub enabled: bool,
    /// A turn that names no provider gets this one.
    #[new(default)]
    pub default: bool,
    /// Where its program was found.
    #[new(default)]
    pub program: Option<String>,
    /// Of its program, if that was asked and told.
    #[new(default)]
    pub version: Option<String>,
    /// The controls among its capabilities that need a newer version.
    #[new(default)]
    #[serde(default)]
    pub needs_update: Vec<Control>,
    #[new(default)]
    pub model: Option<String>,
    #[new(default)]
    pub base_url: Option<String>,
    /// The name of an icon: an item kind's, or `PLUGIN/NAME`.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub icon: Option<String>,
    /// The hosts that it says it connects to.
    #[new(default)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    #[new(default)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<ProviderAction>,
    /// Why it is not ready.
    #[new(default)]
    pub reason: Option<String>,
    /// How to make it ready.
    #[new(default)]
    pub hint: Option<String>,
}

fn yes() -> bool {
    true
}

/// A provider's settings, as `hostler providers show` and `add` print them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct ProviderConfig {
    #[new(into)]
    pub name: String,
    /// A `[providers.NAME]` table, in TOML.
    #[new(into)]
    pub config: String,
}

open_enum! {
    /// What `hostler doctor` looks at.
    CheckSubject {
        /// It is switched on, and the variables that its settings name are set.
        Settings = "settings",
        Install = "install",
        /// The program is the agent, and no namesake.
        Identity = "identity",
        Version = "version",
        /// Its own sign-in, or its key.
        SignIn = "sign_in",
        /// What the provider says of itself.
        Health = "health",
        /// A sample turn.
        Turn = "turn",
    }
}

open_enum! {
    /// How a check came out.
    CheckOutcome {
        Passed = "passed",
        Failed = "failed",
        Unknown = "unknown",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Check {
    pub subject: CheckSubject,
    pub outcome: CheckOutcome,
    #[new(into)]
    pub message: String,
    #[new(default)]
    pub hint: Option<String>,
}

/// What `hostler doctor` found of one provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Diagnosis {
    pub provider: ProviderInfo,
    /// Those that apply to it.
    pub checks: Vec<Check>,
    /// The names of the caller's variables that its program does not get.
    #[new(default)]
    pub withheld: Vec<String>,
    /// Why the sample turn failed.
    #[new(default)]
    pub error: Option<Failure>,
}
