//! Removing a thread, with its key and its worktree.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hostler_protocol::{Thread, ThreadId, Worktree};
use tokio::time::{sleep, timeout};

use super::Client;
use super::link::{Call, LOCK_PAUSE};
use crate::error::{Doing, Result, blocking, mistake};
use crate::options::ThreadFilter;
use crate::store::{Claim, Lock, ThreadFiles, ThreadKey, index};
use crate::wire::Order;
use crate::{recovery, worktree};

/// A cancel, and then the agent's close.
const REMOVE_LIMIT: Duration = Duration::from_secs(20);
const FOLDER_ATTEMPTS: usize = 100;

impl Client {
    /// Deletes a thread's log and files, and its worktree and branch unless another thread shares them.
    ///
    /// With `force`, a turn that is open is cancelled first, and work that is uncommitted or unmerged is discarded.
    pub async fn remove(&self, id: &ThreadId, force: bool) -> Result<()> {
        let files = self.files(id)?;
        // A log that cannot be read can still be removed.
        let state = self.state(id).await.unwrap_or_default();
        let thread = state.thread();
        if !force && !state.work.turns.is_empty() {
            let has_worktree = thread.is_some_and(|thread| thread.settings.worktree.is_some());
            let price = if has_worktree { ", which discards its worktree too" } else { "" };
            let hint = format!("cancel it with `hostler cancel {id}`, or add --force{price}");
            return Err(mistake("thread_busy", format!("thread {id} is running a turn"), hint));
        }
        if state.underway.is_some() {
            // A thread whose agent is out of reach can still be removed.
            self.cancel(id, None).await.ok();
        }
        let lock = timeout(REMOVE_LIMIT, evict_runner(&files))
            .await
            .doing("stop the thread's runner")??;
        // This ends what a dead runner left. Failing that, the lock is taken anew.
        let journal = blocking(move || recovery::open(lock)).await;
        let lock = if journal.is_ok() { None } else { Lock::try_take(&files)? };
        let claim = match &thread {
            Some(thread) => self.leave_worktree(thread, force).await?,
            None => None,
        };
        let folder = thread.as_ref().map(|thread| PathBuf::from(&thread.settings.cwd));
        blocking(move || {
            let _held = (journal, lock, claim);
            // Without its log, nobody who gets at the lock while the folder goes can use the thread.
            std::fs::remove_file(files.log()).ok();
            remove_folder(&files.folder()).doing("remove the thread")?;
            std::fs::remove_dir_all(files.uploads()).ok();
            std::fs::remove_file(files.live_mark()).ok();
            if let Some(key) = thread.and_then(|thread| thread.settings.thread_key) {
                ThreadKey::new(&files.home, &key)?.tidy();
            }
            // Last, since it needs room on the disk. A row with no thread is never listed.
            index::remove(&files.home, &files.id).ok();
            Ok(())
        })
        .await?;
        match folder {
            Some(folder) => self.leave_workspace(folder).await,
            None => Ok(()),
        }
    }

    /// The last thread to leave a folder that hostler made deletes it.
    async fn leave_workspace(&self, folder: PathBuf) -> Result<()> {
        let workspaces = self.context.home.workspaces().canonicalize();
        if !workspaces.is_ok_and(|all| folder.parent() == Some(&all)) || !folder.exists() {
            return Ok(());
        }
        let filter = ThreadFilter::default().with_archived(None).with_cwd(folder.clone());
        if self.threads(&filter.with_limit(1_usize)).await?.is_empty() {
            blocking(move || remove_folder(&folder).doing("remove the thread's folder")).await?;
        }
        Ok(())
    }

    /// The last thread to leave a worktree removes it. Hold the claim until the thread is gone, so that one is the last.
    async fn leave_worktree(&self, thread: &Thread, force: bool) -> Result<Option<Claim>> {
        let Some(own) = own_worktree(thread) else { return Ok(None) };
        let claim = worktree::claim(&self.context.home).await?;
        if self.leaves_last(thread, force).await? {
            worktree::remove(own, &self.context.env, &claim).await?;
        }
        Ok(Some(claim))
    }

    /// Whether the thread's worktree would go with it. Without `force`, unsaved work there is an error.
    pub(super) async fn leaves_last(&self, thread: &Thread, force: bool) -> Result<bool> {
        let Some(own) = own_worktree(thread) else { return Ok(false) };
        let filter = ThreadFilter::default()
            .with_archived(None)
            .with_delegates(false)
            .with_limit(usize::MAX);
        let neighbours = self.threads(&filter.with_cwd(PathBuf::from(&own.origin))).await?;
        let shares =
            |it: &Thread| it.id != thread.id && it.settings.worktree == thread.settings.worktree;
        if neighbours.iter().any(shares) {
            return Ok(false);
        }
        if !force && let Some(work) = worktree::unsaved(own, &self.context.env).await? {
            let id = &thread.id;
            let hint = format!(
                "`hostler diff {id}` shows its work: merge that, or discard it with `hostler rm --force {id}`"
            );
            return Err(mistake("unsaved_work", format!("thread {id} has {work}"), hint));
        }
        Ok(true)
    }
}

/// A delegate is only a guest in its parent's.
fn own_worktree(thread: &Thread) -> Option<&Worktree> {
    thread.settings.worktree.as_deref().filter(|_| thread.settings.delegated_by.is_none())
}

/// Whoever reaches for a thread makes its lock anew before they see that it is gone, and may be removing it too.
fn remove_folder(folder: &Path) -> io::Result<()> {
    let mut attempts = 1;
    loop {
        match fs_err::remove_dir_all(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            Err(error)
                if error.kind() == ErrorKind::DirectoryNotEmpty && attempts < FOLDER_ATTEMPTS =>
            {
                attempts += 1
            }
            removed => return removed,
        }
    }
}

async fn evict_runner(files: &ThreadFiles) -> Result<Lock> {
    loop {
        if let Some(lock) = Lock::try_take(files)? {
            return Ok(lock);
        }
        Call::new(files.clone(), Order::Leave).send(None).await?;
        sleep(LOCK_PAUSE).await;
    }
}
