//! Finding and reading threads. None of this starts a runner.

use std::cmp::Reverse;
use std::path::PathBuf;

use hostler_protocol::{Blob, Thread, ThreadId, Timestamp, TurnId, UsageGroup, UsageTotal};

use super::Client;
use crate::error::{Result, blocking, mistake};
use crate::home::Home;
use crate::options::{ThreadFilter, place};
use crate::recovery;
use crate::store::{ThreadFiles, ThreadKey, ThreadState, index, ledger, thread_not_found};

/// A thread's running turn, or else its last one to run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CurrentTurn {
    pub id: TurnId,
    /// Its `turn.started` comes after this `seq`.
    pub after: u64,
}

impl Client {
    /// `text` is an id, the start of one, or `last`, which is never a delegate.
    pub async fn find_thread(&self, text: &str) -> Result<ThreadId> {
        if text == "last" {
            return self
                .threads(
                    &ThreadFilter::default()
                        .with_archived(None)
                        .with_delegates(false)
                        .with_limit(1_usize),
                )
                .await?
                .pop()
                .map(|thread| thread.id)
                .ok_or_else(|| thread_not_found(text));
        }
        if let Ok(files) = self.files(&ThreadId::new(text)) {
            return Ok(files.id);
        }
        let mut found = index::ids_in(&self.context.home.threads());
        found.retain(|id| !text.is_empty() && id.as_str().starts_with(text));
        if found.len() > 1 {
            let message = format!("{} threads start with `{text}`", found.len());
            return Err(mistake(
                "ambiguous_thread",
                message,
                "give more of the id; `hostler threads` lists them",
            ));
        }
        found.pop().ok_or_else(|| thread_not_found(text))
    }

    /// Its settings, status and open requests, as they are now.
    pub async fn thread(&self, id: &ThreadId) -> Result<Thread> {
        self.state(id).await?.thread().ok_or_else(|| thread_not_found(id.as_str()))
    }

    /// The one with the latest prompt first.
    pub async fn threads(&self, filter: &ThreadFilter) -> Result<Vec<Thread>> {
        let (home, mut filter) = (self.context.home.clone(), filter.clone());
        filter.cwd = filter.cwd.map(|cwd| std::fs::canonicalize(&cwd).unwrap_or(cwd));
        if let Some(key) = &filter.thread_key {
            let Some(id) = ThreadKey::new(&home, key)?.find().await? else { return Ok(Vec::new()) };
            let found = [self.thread(&id).await?].into_iter().filter(|it| filter.passes(it));
            return Ok(found.take(filter.limit).collect());
        }
        blocking(move || list(&home, &filter)).await
    }

    /// What the turns that ended since then have used. A thread that was removed no longer counts.
    pub async fn usage(&self, by: UsageGroup, since: Option<Timestamp>) -> Result<Vec<UsageTotal>> {
        let home = self.context.home.clone();
        blocking(move || ledger::totals(&home, &by, None, since)).await
    }

    /// `None` if no turn has run, or all were rewound.
    pub async fn current_turn(&self, id: &ThreadId) -> Result<Option<CurrentTurn>> {
        let latest = self.state(id).await?.latest_turn;
        Ok(latest.map(|(id, seq)| CurrentTurn { id, after: seq.saturating_sub(1) }))
    }

    /// The file that has all of a value too large for its event.
    pub fn blob_path(&self, id: &ThreadId, blob: &Blob) -> PathBuf {
        ThreadFiles { home: self.context.home.clone(), id: id.clone() }.blobs().join(&blob.id)
    }

    pub(crate) async fn state(&self, id: &ThreadId) -> Result<ThreadState> {
        let files = self.files(id)?;
        blocking(move || recovery::current_state(&files)).await
    }
}

fn list(home: &Home, filter: &ThreadFilter) -> Result<Vec<Thread>> {
    if !home.threads().exists() {
        return Ok(Vec::new());
    }
    // The index is behind for live threads. One that cannot be read says why when it is opened by its id.
    let current =
        |id| recovery::current_state(&ThreadFiles { home: home.clone(), id }).ok()?.thread();
    let mut threads: Vec<_> = index::ids_in(&home.live()).into_iter().filter_map(current).collect();
    // A stale row can take the place of one that belongs.
    let mut indexed =
        index::list(home, &filter.clone().with_limit(filter.limit.saturating_add(threads.len())))?;
    indexed.retain(|row| {
        home.thread(&row.id).exists() && !threads.iter().any(|live| live.id == row.id)
    });
    threads.retain(|thread| filter.passes(thread));
    threads.extend(indexed);
    threads.sort_by_cached_key(|thread| Reverse(place(thread)));
    threads.truncate(filter.limit);
    Ok(threads)
}
