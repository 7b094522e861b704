//! The limit on threads that have a runner, each of which is a process and an agent.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, ThreadId};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use crate::client::link::{Call, LOCK_PAUSE};
use crate::error::Result;
use crate::store::{ThreadFiles, index};
use crate::wire::Order;

/// A runner takes up to 5 s to end its agent.
const EVICTION_LIMIT: Duration = Duration::from_secs(8);

pub(super) struct Admission {
    max_live_threads: usize,
    /// Those that were admitted, and may have no live mark yet.
    starting: Mutex<Vec<Weak<ThreadId>>>,
}

/// Keeps a thread's place until its runner has started.
pub(super) type Seat = Arc<ThreadId>;

impl Admission {
    pub(super) fn new(max_live_threads: usize) -> Self {
        Self { max_live_threads, starting: Mutex::default() }
    }

    /// At the limit, the runner that has been idle longest makes room.
    pub(super) async fn admit(&self, files: &ThreadFiles) -> Result<Seat> {
        let seat = Arc::new(files.id.clone());
        if files.live_mark().exists() {
            return Ok(seat);
        }
        timeout(EVICTION_LIMIT, self.find_room(files, &seat)).await.ok().flatten().ok_or_else(
            || {
                let message = format!("{} threads are at work already", self.max_live_threads);
                Failure::new(ErrorCategory::Overloaded, message)
                    .with_code("too_many_live_threads".to_owned())
                    .with_hint("wait for a turn to end, or raise `--max-live-threads`".to_owned())
            },
        )?;
        Ok(seat)
    }

    async fn find_room(&self, files: &ThreadFiles, seat: &Seat) -> Option<()> {
        let mut starting = self.starting.lock().await;
        starting.retain(|seat| seat.strong_count() > 0);
        let seated: BTreeSet<_> =
            starting.iter().filter_map(|seat| seat.upgrade().as_deref().cloned()).collect();
        let mut others: Vec<_> = index::ids_in(&files.home.live())
            .into_iter()
            .filter(|id| !seated.contains(id) && *id != files.id)
            .map(|id| ThreadFiles { home: files.home.clone(), id })
            .collect();
        let mut count = others.len() + seated.iter().filter(|id| **id != files.id).count();
        if count >= self.max_live_threads {
            others.sort_by_cached_key(|it| it.log().metadata().and_then(|it| it.modified()).ok());
        }
        let mut candidates = others.into_iter();
        while count >= self.max_live_threads {
            count -= usize::from(evict(candidates.next()?).await);
        }
        starting.push(Arc::downgrade(seat));
        Some(())
    }
}

/// False if the runner has work.
async fn evict(files: ThreadFiles) -> bool {
    loop {
        match Call::new(files.clone(), Order::LeaveIfIdle).send(None).await {
            Ok(Some(_)) => sleep(LOCK_PAUSE).await,
            Ok(None) => return true,
            Err(_) => return !files.log().exists(),
        }
    }
}
