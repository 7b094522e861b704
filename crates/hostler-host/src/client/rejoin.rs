//! A turn that is underway elsewhere may have no runner. The next client that needs one brings its own environment.

use hostler_protocol::ThreadId;
use tokio::net::UnixStream;
use tokio::task::JoinHandle;

use super::Client;
use super::link::Call;
use crate::error::{Result, STRANDED};
use crate::kinds::Kinds;
use crate::runner::Launcher;
use crate::store::{Receipt, StoredTerms};
use crate::wire::Order;

impl Client {
    /// Has a runner take up the turn that is underway, which fails if it cannot. False if there is none.
    pub(super) async fn rejoin(&self, id: &ThreadId) -> Result<bool> {
        let state = self.state(id).await?;
        let (Some(thread), Some(underway)) = (state.thread(), state.underway) else {
            return Ok(false);
        };
        let StoredTerms { options, config_file } = *underway.terms.unwrap_or_default();
        let mut client = self.clone();
        client.context.config_file = config_file;
        let brought = client.submission(id, &thread.settings, None, &options).await;
        self.order(id, Order::Rejoin(brought.map(Box::new))).await.map(|()| true)
    }

    /// As a task, since a follower may stop waiting at any moment.
    pub(super) fn begin_rejoin(&self, id: &ThreadId) -> JoinHandle<Result<bool>> {
        let (client, id) = (self.clone(), id.clone());
        tokio::spawn(async move { client.rejoin(&id).await })
    }

    /// [`Call::send`], for a command that concerns the running turn or must wait behind it.
    pub(super) async fn send_rejoining(
        &self,
        id: &ThreadId,
        call: &Call,
        launcher: Option<(&Launcher, &Kinds)>,
    ) -> Result<Option<(Option<Receipt>, UnixStream)>> {
        let sent = call.send(launcher).await;
        let is_unheard = match &sent {
            Ok(response) => response.is_none(),
            Err(refusal) => refusal.code.as_deref() == Some(STRANDED),
        };
        if is_unheard && (self.rejoin(id).await? || sent.is_err()) {
            return call.send(launcher).await;
        }
        sent
    }
}
