//! What all threads are doing. The `live` folder tells which have a runner, and those are followed.

use std::collections::HashMap;

use futures_util::StreamExt;
use futures_util::stream::{self, AbortHandle, Abortable, BoxStream, SelectAll};
use hostler_protocol::api::StatusEvent;
use hostler_protocol::{Thread, ThreadId, ThreadStatus};

use super::Relay;
use crate::client::watch::Touches;
use crate::client::{Client, Events};
use crate::error::Result;
use crate::options::ThreadFilter;
use crate::store::{ThreadState, index};

const SNAPSHOT_THREADS: usize = 200;

pub(super) struct Statuses {
    client: Client,
    touches: Touches,
    followed: HashMap<ThreadId, Followed>,
    changes: SelectAll<Abortable<BoxStream<'static, Thread>>>,
    /// A mark that comes and goes is two touches, which may tell the same.
    last: Option<StatusEvent>,
}

struct Followed {
    stop: AbortHandle,
    shown: Option<Thread>,
}

/// What may have changed a status.
pub(super) enum Sign {
    /// `None` if some were missed.
    Touched(Option<ThreadId>),
    Read(Box<Thread>),
}

impl Statuses {
    pub(super) async fn begin(client: Client) -> Result<Self> {
        let touches = client.watch.subscribe(&client.context.home)?;
        let (followed, changes) = (HashMap::new(), SelectAll::new());
        let mut statuses = Self { client, touches, followed, changes, last: None };
        statuses.follow_anew().await;
        Ok(statuses)
    }

    async fn follow_anew(&mut self) {
        (self.followed, self.changes) = (HashMap::new(), SelectAll::new());
        for id in index::ids_in(&self.client.context.home.live()) {
            self.look_at(id).await;
        }
    }

    pub(super) async fn snapshot(&mut self) -> Result<StatusEvent> {
        self.last = None;
        let latest = ThreadFilter::default().with_limit(SNAPSHOT_THREADS);
        let mut threads = self.client.threads(&latest).await?;
        // What is followed is shown as it stood then, or its next change would be a step back.
        for shown in self.followed.values().filter_map(|it| it.shown.clone()) {
            match threads.iter_mut().find(|thread| thread.id == shown.id) {
                Some(listed) => *listed = shown,
                None if shown.status != ThreadStatus::Idle => threads.push(shown),
                None => {}
            }
        }
        Ok(StatusEvent::snapshot(threads))
    }

    /// Cancel safe.
    pub(super) async fn next_sign(&mut self) -> Sign {
        tokio::select! {
            touched = self.touches.next() => Sign::Touched(touched),
            Some(thread) = self.changes.next() => Sign::Read(thread.into()),
        }
    }

    pub(super) async fn news(&mut self, sign: Sign) -> Result<Option<StatusEvent>> {
        let news = match sign {
            Sign::Touched(Some(id)) => self.look_at(id).await,
            Sign::Touched(None) => {
                self.follow_anew().await;
                return self.snapshot().await.map(Some);
            }
            Sign::Read(thread) => {
                let followed = self.followed.get_mut(&thread.id);
                change(followed.and_then(|it| it.shown.replace((*thread).clone())), *thread)
            }
        };
        let news = news.filter(|news| self.last.as_ref() != Some(news));
        Ok(news.map(|news| self.last.insert(news).clone()))
    }

    /// Begins or ends following the thread, as its live mark says.
    async fn look_at(&mut self, id: ThreadId) -> Option<StatusEvent> {
        let files = self.client.files(&id).ok().filter(|files| files.log().exists());
        let is_live = files.as_ref().is_some_and(|files| files.live_mark().exists());
        if is_live && self.followed.contains_key(&id) {
            return None;
        }
        let shown = self.followed.remove(&id).and_then(|followed| {
            followed.stop.abort();
            followed.shown
        });
        let Some(files) = files else { return Some(StatusEvent::removed(id)) };
        // A log that cannot be read says why when it is opened by its id.
        let state = self.client.state(&id).await.ok()?;
        let thread = state.thread();
        if is_live {
            let events = Events::open(self.client.clone(), files, state.last_seq()).ok()?;
            let following = stream::unfold((Relay::new(events), state), follow);
            let (changes, stop) = stream::abortable(following.boxed());
            self.changes.push(changes);
            self.followed.insert(id, Followed { stop, shown: thread.clone() });
        }
        change(shown, thread?)
    }
}

type Follower = (Relay, ThreadState);

/// Reads to the log's end before it tells, so a request that policy answers at once is no change.
async fn follow((mut relay, mut state): Follower) -> Option<(Thread, Follower)> {
    let mut has_news = false;
    while !has_news || relay.is_behind() {
        let read = relay.next(|raw| {
            if !raw.kind.starts_with("item.")
                && let Some(event) = raw.decode()
            {
                state.apply_event(&event);
                has_news = true;
            }
        });
        read.await.ok()?;
    }
    Some((state.thread()?, (relay, state)))
}

fn change(shown: Option<Thread>, thread: Thread) -> Option<StatusEvent> {
    let is_same = shown.is_some_and(|mut shown| {
        (shown.last_seq, shown.updated_at) = (thread.last_seq, thread.updated_at);
        shown == thread
    });
    (!is_same).then(|| StatusEvent::changed(thread))
}
