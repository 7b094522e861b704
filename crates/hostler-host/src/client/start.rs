//! Making a thread, with its key and its worktree.

use hostler_protocol::ThreadSettings;

use super::{Accepted, Client};
use crate::error::Result;
use crate::options::TurnOptions;
use crate::store::{Journal, ThreadFiles, ThreadKey};
use crate::worktree;

impl Client {
    /// Makes a thread and starts its first turn. If the prompt is refused, no thread is left.
    ///
    /// If a thread has the options' `thread_key` already, that one gets the prompt and `settings` go unused. Of callers
    /// that race with one key, exactly one makes the thread.
    pub async fn start(
        &self,
        settings: ThreadSettings,
        prompt: &str,
        options: &TurnOptions,
    ) -> Result<Accepted> {
        let (files, settings) =
            (self.new_files(), settings.with_thread_key(options.thread_key.clone()));
        let Some(key) = &options.thread_key else {
            return self.start_new(&files, settings, prompt, options).await;
        };
        let key = ThreadKey::new(&self.context.home, key)?;
        let claim = key.claim().await?;
        if let Some(thread) = key.holder(&claim)? {
            drop(claim);
            return self.prompt(&thread, prompt, options).await;
        }
        key.give_to(&files.id, &claim)?;
        let started = self.start_new(&files, settings, prompt, options).await;
        drop(claim);
        started.inspect_err(|_| key.tidy())
    }

    async fn start_new(
        &self,
        files: &ThreadFiles,
        mut settings: ThreadSettings,
        prompt: &str,
        options: &TurnOptions,
    ) -> Result<Accepted> {
        let (submission, env) = (
            self.submission(&files.id, &settings, Some(prompt), options).await?,
            &self.context.env,
        );
        if options.worktree {
            settings = worktree::assign(settings, files, env).await?;
        }
        // The log comes first, so that whenever this process dies, no worktree is left without a thread.
        Journal::create(files, settings.clone())?;
        let first_turn = async {
            if let Some(own) = settings.worktree.as_ref().filter(|_| options.worktree) {
                worktree::add(own, &settings.cwd, env, &worktree::claim(&files.home).await?)
                    .await?;
            }
            self.submit(&files.id, submission).await
        };
        match first_turn.await {
            Ok(accepted) => Ok(Accepted { after: 0, ..accepted }),
            Err(refusal) => {
                self.remove(&files.id, false).await.ok();
                Err(refusal)
            }
        }
    }
}
