//! Whether an imported session is as it was. A fork takes all that the session then holds, so it must hold no more.

use hostler_protocol::Timestamp;
use hostler_provider::SessionSetup;
use hostler_provider::rpc::Payload;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::wire::SessionPage;
use crate::import::{MAX_SESSIONS, wanted};

/// The state of an imported session's handle.
#[derive(Serialize, Deserialize)]
pub(super) struct Stamp {
    imported_as_of: Timestamp,
    /// Of the next page to look at.
    #[serde(skip)]
    cursor: Option<String>,
    #[serde(skip)]
    pages: usize,
}

pub(super) enum Comparison {
    Same,
    /// Or it is gone.
    Changed,
    /// It may be on the next page.
    Open,
}

impl Stamp {
    pub(super) fn new(imported_as_of: Timestamp) -> Self {
        Self { imported_as_of, cursor: None, pages: 0 }
    }

    pub(super) fn of(setup: &SessionSetup) -> Option<Self> {
        Self::deserialize(setup.resume.as_ref()?.state.as_ref()?).ok()
    }

    /// The params of the next `session/list`.
    pub(super) fn request(&self, setup: &SessionSetup) -> Value {
        json!({"cwd": setup.cwd.to_string_lossy(), "cursor": self.cursor})
    }

    /// `list` is the answer to that request.
    pub(super) fn compare(&mut self, setup: &SessionSetup, list: Payload<'_>) -> Comparison {
        let Ok(page) = list.parse::<SessionPage>() else { return Comparison::Changed };
        (self.cursor, self.pages) = (page.next_cursor, self.pages + 1);
        match page.sessions.iter().find(|it| it.session_id == wanted(setup)) {
            Some(it) if it.updated_at == Some(self.imported_as_of) => Comparison::Same,
            None if self.cursor.is_some() && self.pages < MAX_SESSIONS => Comparison::Open,
            _ => Comparison::Changed,
        }
    }
}
