//! What the log keeps of a turn that goes on elsewhere, so that a later runner can rejoin it.

use std::path::PathBuf;

use hostler_protocol::{ItemId, RequestId, TurnId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::options::TurnOptions;

/// As a record it has only the items that are new, and `terms` only the first time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Underway {
    pub(crate) turn: TurnId,
    /// The provider's own.
    pub(crate) state: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) terms: Option<Box<StoredTerms>>,
    #[serde(flatten)]
    pub(crate) keys: ProviderKeys,
}

/// What the prompt brought, but for its client's environment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StoredTerms {
    pub(crate) options: TurnOptions,
    pub(crate) config_file: Option<PathBuf>,
}

/// The provider's own names for what hostler has given ids.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ProviderKeys {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) items: Vec<(String, ItemId)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) asks: Vec<(RequestId, String)>,
}

impl Underway {
    /// Adds what earlier records had.
    pub(super) fn after(mut self, earlier: Option<Self>) -> Self {
        if let Some(mut earlier) = earlier.filter(|earlier| earlier.turn == self.turn) {
            earlier.keys.items.append(&mut self.keys.items);
            (self.keys.items, self.terms) = (earlier.keys.items, earlier.terms);
        }
        self
    }
}
