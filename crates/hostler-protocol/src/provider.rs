use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

open_enum! {
    /// What may happen without asking. `NAMES` runs from the narrowest to the widest.
    Mode {
        ReadOnly = "read-only",
        Plan = "plan",
        Supervised = "supervised",
        AcceptEdits = "accept-edits",
        Auto = "auto",
        Full = "full",
    }
}

impl Mode {
    /// A mode that this version does not know counts as wider than all that it does.
    pub fn is_wider_than(&self, other: &Self) -> bool {
        let width = |mode: &Self| {
            Self::NAMES.iter().position(|name| *name == mode.as_str()).unwrap_or(usize::MAX)
        };
        width(self) > width(other)
    }
}

open_enum! {
    /// A class of action that an agent can be made to ask about, every time.
    Gate {
        Reads = "reads",
        Edits = "edits",
        Commands = "commands",
        Tools = "tools",
    }
}

/// What a provider, or one session of it, can do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Capabilities {
    pub modes: Vec<Mode>,
    pub gates: Vec<Gate>,
    /// A session can go on in a new process. Without this, each process gets a handoff.
    pub resume: bool,
    /// `base_url` and `key` work.
    pub endpoint: bool,
    /// The agent can be kept from running a folder's own hooks and settings.
    pub folder_trust: bool,
}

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
