//! Shares one [`Statuses`] among all who follow them, or each would hold every live thread's log open and read it.

use std::sync::{Arc, Mutex, PoisonError};

use hostler_protocol::api::StatusEvent;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, mpsc, oneshot};

use super::Gateway;
use super::statuses::Statuses;
use crate::client::Client;
use crate::error::{Doing, Result};

/// A caller that is further behind gets a new snapshot.
const BACKLOG: usize = 256;
const WHAT: &str = "follow the threads";

type Changes = broadcast::Receiver<Arc<StatusEvent>>;
/// Is given a snapshot, and the changes that come after it.
type Joiner = oneshot::Sender<Result<(StatusEvent, Changes)>>;

/// Its task runs only while there is a feed.
#[derive(Default)]
pub(super) struct Hub(Mutex<Option<mpsc::WeakSender<Joiner>>>);

pub struct StatusFeed {
    hub: mpsc::Sender<Joiner>,
    changes: Changes,
}

impl Gateway {
    /// A snapshot, and what follows it.
    pub async fn statuses(&self) -> Result<(StatusEvent, StatusFeed)> {
        let hub = self.hub.running(&self.client);
        let (snapshot, changes) = join(&hub).await?;
        Ok((snapshot, StatusFeed { hub, changes }))
    }
}

impl Hub {
    fn running(&self, client: &Client) -> mpsc::Sender<Joiner> {
        let mut shared = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let running = shared.as_ref().and_then(mpsc::WeakSender::upgrade);
        running.filter(|it| !it.is_closed()).unwrap_or_else(|| {
            let (sender, joiners) = mpsc::channel(BACKLOG);
            tokio::spawn(serve(client.clone(), joiners));
            *shared = Some(sender.downgrade());
            sender
        })
    }
}

impl StatusFeed {
    pub async fn next(&mut self) -> Result<Arc<StatusEvent>> {
        match self.changes.recv().await {
            Err(RecvError::Lagged(_)) => {
                let (snapshot, changes) = join(&self.hub).await?;
                self.changes = changes;
                Ok(snapshot.into())
            }
            heard => heard.doing(WHAT),
        }
    }
}

async fn join(hub: &mpsc::Sender<Joiner>) -> Result<(StatusEvent, Changes)> {
    let (joiner, joined) = oneshot::channel();
    hub.send(joiner).await.ok();
    joined.await.doing(WHAT)?
}

async fn serve(client: Client, mut joiners: mpsc::Receiver<Joiner>) {
    if let Err(failure) = tell(client, &mut joiners).await {
        joiners.close();
        while let Ok(joiner) = joiners.try_recv() {
            joiner.send(Err(failure.clone())).ok();
        }
    }
}

async fn tell(client: Client, joiners: &mut mpsc::Receiver<Joiner>) -> Result<()> {
    let (mut statuses, changes) = (Statuses::begin(client).await?, broadcast::Sender::new(BACKLOG));
    loop {
        tokio::select! {
            sign = statuses.next_sign() => {
                if let Some(news) = statuses.news(sign).await? {
                    changes.send(news.into()).ok();
                }
            }
            joiner = joiners.recv() => {
                let Some(joiner) = joiner else { return Ok(()) };
                let snapshot = statuses.snapshot().await;
                joiner.send(snapshot.map(|snapshot| (snapshot, changes.subscribe()))).ok();
            }
        }
    }
}
