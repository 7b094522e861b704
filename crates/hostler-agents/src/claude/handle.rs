//! What a resume handle carries to a later process.

use hostler_provider::{Resume, SessionSetup};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Handle {
    /// Claude Code carries this running total over a resume.
    pub total_cost_usd: f64,
    /// The `uuid` of the conversation's newest entry, which is where a fork is cut.
    pub last_entry: Option<String>,
}

impl Handle {
    pub(super) fn of(setup: &SessionSetup) -> Self {
        let state = setup.resume.as_ref().and_then(|resume| resume.state.as_ref());
        state.and_then(|state| Self::deserialize(state).ok()).unwrap_or_default()
    }

    pub(super) fn for_session(&self, id: &str) -> Resume {
        Resume::new(id).with_state(serde_json::to_value(self).ok())
    }
}
