use hostler_protocol::ThreadId;

use super::{Gateway, RawEvent};
use crate::client::Events;
use crate::error::Result;

/// A thread's events as they are stored, in batches. It holds one batch at most, however far it lags.
pub struct Relay {
    events: Events,
    is_behind: bool,
}

impl Gateway {
    pub async fn relay(&self, id: &ThreadId, after: u64) -> Result<Relay> {
        self.client.events(id, after).await.map(Relay::new)
    }
}

impl Relay {
    pub(super) fn new(events: Events) -> Self {
        Self { events, is_behind: true }
    }

    /// Whether the log may have more, so that [`Self::next`] will not wait.
    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    /// Gives `take` the next batch, which may be empty.
    pub async fn next(&mut self, take: impl FnMut(RawEvent)) -> Result<()> {
        match self.is_behind {
            // Or a fast reader of a long log would keep all other tasks waiting.
            true => tokio::task::yield_now().await,
            false => self.events.wait().await?,
        }
        self.is_behind = self.events.read_batch(take)?;
        Ok(())
    }
}
