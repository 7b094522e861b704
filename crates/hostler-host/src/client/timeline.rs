//! A thread's turns and items, whole.

use hostler_protocol::api::{Timeline, Turn};
use hostler_protocol::{ThreadId, TurnId};

use super::Client;
use crate::error::{Result, blocking};
use crate::store::timeline;

impl Client {
    /// The thread's last `limit` entries, or fewer if they are large. `before` is a later page's `next_cursor`.
    #[doc(hidden)]
    pub async fn timeline(
        &self,
        id: &ThreadId,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Timeline> {
        let (files, state) = (self.files(id)?, self.state(id).await?);
        blocking(move || timeline::page(&files, &state, before, limit)).await
    }

    /// How a turn stands, without its items.
    pub async fn turn(&self, id: &ThreadId, turn: &TurnId) -> Result<Turn> {
        let (files, state, turn) = (self.files(id)?, self.state(id).await?, turn.clone());
        blocking(move || timeline::turn(&files, &state, &turn)).await
    }
}
