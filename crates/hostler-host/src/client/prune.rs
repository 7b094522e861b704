//! Giving disk space back.

use hostler_protocol::{Failure, ThreadId, Timestamp};
use serde::Serialize;

use super::Client;
use crate::error::{Result, blocking, mistake, thread_busy};
use crate::store::{Lock, ThreadFiles, index, slim};

/// What a prune did, or would do.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Pruned {
    pub removed: Vec<ThreadId>,
    /// Their logs lost deltas.
    pub slimmed: Vec<ThreadId>,
    pub skipped: Vec<Skipped>,
    /// Without worktrees.
    pub freed_bytes: u64,
}

/// A thread that a prune left as it was.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    pub thread: ThreadId,
    pub error: Failure,
}

impl Client {
    /// Removes the threads in which nothing has happened since `remove_before`, and drops the deltas of the others,
    /// whose items stay whole. A thread that is in use, or has unsaved work in its worktree, is skipped.
    pub async fn prune(&self, remove_before: Option<Timestamp>, dry_run: bool) -> Result<Pruned> {
        let mut ids = index::ids_in(&self.context.home.threads());
        ids.sort();
        let mut pruned = Pruned::default();
        for files in ids.iter().filter_map(|id| self.files(id).ok()) {
            let thread = files.id.clone();
            if let Err(error) = self.prune_one(files, remove_before, dry_run, &mut pruned).await {
                pruned.skipped.push(Skipped { thread, error: *error });
            }
        }
        Ok(pruned)
    }

    async fn prune_one(
        &self,
        files: ThreadFiles,
        remove_before: Option<Timestamp>,
        dry_run: bool,
        pruned: &mut Pruned,
    ) -> Result<()> {
        let id = files.id.clone();
        let state = self.state(&id).await?;
        if !state.work.turns.is_empty() {
            return Err(thread_busy(&id));
        }
        let thread = state.thread().ok_or_else(|| files.not_found())?;
        if remove_before.is_some_and(|time| thread.updated_at < time) {
            let bytes = blocking(move || Ok(size_of_folder(&files))).await?;
            if dry_run {
                self.leaves_last(&thread, false).await?;
            } else {
                self.remove(&id, false).await?;
            }
            pruned.removed.push(id);
            pruned.freed_bytes += bytes;
            return Ok(());
        }
        let bytes = blocking(move || slim_if_idle(&files, dry_run)).await?;
        pruned.slimmed.extend((bytes > 0).then_some(id));
        pruned.freed_bytes += bytes;
        Ok(())
    }
}

fn slim_if_idle(files: &ThreadFiles, dry_run: bool) -> Result<u64> {
    let spare = slim::spare_bytes(files)?;
    if spare == 0 {
        return Ok(0);
    }
    let lock = Lock::try_take(files)?.ok_or_else(|| {
        let message = format!("thread {} still has its runner", files.id);
        mistake("thread_live", message, "the runner leaves after `idle_timeout`")
    })?;
    if dry_run { Ok(spare) } else { slim::slim(&lock) }
}

fn size_of_folder(files: &ThreadFiles) -> u64 {
    let entries = walkdir::WalkDir::new(files.folder()).into_iter().flatten();
    let found = entries.filter_map(|entry| entry.metadata().ok());
    found.filter(std::fs::Metadata::is_file).map(|file| file.len()).sum()
}
