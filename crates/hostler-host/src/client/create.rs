//! Making a thread that has no turn yet.

use std::path::{Path, PathBuf};

use hostler_protocol::api::NewThread;
use hostler_protocol::{Thread, ThreadId, ThreadSettings};

use super::Client;
use super::controls::check_title;
use crate::config::values::suggest;
use crate::error::{Doing, Result, blocking, mistake};
use crate::home::create_private_dir;
use crate::options::TurnOptions;
use crate::store::{Journal, Memo, ThreadFiles, ThreadKey};
use crate::{labels, worktree};

/// For hostler's own front ends, and not promised to others.
#[doc(hidden)]
impl Client {
    /// Gives the thread, and whether this call made it. It did not if a thread has the `thread_key`, or if an earlier
    /// call had the `idempotency_key`.
    pub async fn create_thread(
        &self,
        new: NewThread,
        idempotency_key: Option<&str>,
    ) -> Result<(Thread, bool)> {
        let memo = Memo::take(&self.context.home, "threads", idempotency_key, &new).await?;
        let files = self.new_files();
        let Some(memo) = memo else { return self.find_or_create(&files, new).await };
        if let Some(id) = memo.recall::<ThreadId>()?.filter(|id| self.files(id).is_ok()) {
            return Ok((self.thread(&id).await?, false));
        }
        // The id comes first, so that whenever this process dies, a repeat makes no second thread.
        memo.keep(&files.id)?;
        self.find_or_create(&files, new).await.inspect_err(|_| memo.forget())
    }

    async fn find_or_create(&self, files: &ThreadFiles, new: NewThread) -> Result<(Thread, bool)> {
        let Some(key) = &new.thread_key else { return Ok((self.create(files, new).await?, true)) };
        let key = ThreadKey::new(&files.home, key)?;
        let claim = key.claim().await?;
        if let Some(id) = key.holder(&claim)? {
            return Ok((self.thread(&id).await?, false));
        }
        key.give_to(&files.id, &claim)?;
        let made = self.create(files, new).await;
        drop(claim);
        Ok((made.inspect_err(|_| key.tidy())?, true))
    }

    /// If it is refused, nothing is left.
    async fn create(&self, files: &ThreadFiles, new: NewThread) -> Result<Thread> {
        let own_folder = files.home.workspaces().join(files.id.as_str());
        let wants_worktree = new.worktree == Some(true);
        let refuse =
            |message| Err(mistake("bad_folder", message, "give `cwd` as an absolute path"));
        let folder = match &new.cwd {
            Some(cwd) if Path::new(cwd).is_absolute() => PathBuf::from(cwd),
            Some(_) => return refuse("the folder's path is relative"),
            None if wants_worktree => return refuse("a worktree needs a folder to be made from"),
            None => {
                create_private_dir(&own_folder).doing("create the thread's folder")?;
                own_folder.clone()
            }
        };
        let making = async {
            let (mut settings, env) = (self.first_settings(&folder, new)?, &self.context.env);
            if wants_worktree {
                settings = worktree::assign(settings, files, env).await?;
            }
            let (own_files, first) = (files.clone(), settings.clone());
            blocking(move || {
                let mut journal = Journal::begin_new(&own_files, first)?;
                journal.end()?;
                journal.close()
            })
            .await?;
            if let Some(own) = &settings.worktree {
                worktree::add(own, &settings.cwd, env, &worktree::claim(&files.home).await?)
                    .await?;
            }
            self.thread(&files.id).await
        };
        let made = making.await;
        if made.is_err() {
            self.remove(&files.id, true).await.ok();
            std::fs::remove_dir(own_folder).ok();
        }
        made
    }

    fn first_settings(&self, folder: &Path, new: NewThread) -> Result<ThreadSettings> {
        new.title.as_deref().map_or(Ok(()), check_title)?;
        labels::check("model", &(&new.provider, &new.model, &new.model_options))?;
        labels::check("owner", &new.owner)?;
        labels::check("metadata", &new.metadata)?;
        labels::check("allow", &new.allow)?;
        labels::check("deny", &new.deny)?;
        labels::check("mcp_servers", &new.mcp_servers)?;
        self.check_server_names(new.mcp_servers.as_deref().unwrap_or_default())?;
        // Rules, budget and servers are here to be checked as a turn's would be.
        let options = TurnOptions {
            persona: new.persona,
            provider: new.provider,
            model: new.model,
            model_options: new.model_options.unwrap_or_default(),
            mode: new.mode,
            instructions: new.instructions,
            fallback: new.fallback,
            delegation: new.delegation,
            tools: new.tools,
            allow: new.allow.unwrap_or_default(),
            deny: new.deny.unwrap_or_default(),
            budget: new.budget.unwrap_or_default(),
            parents_mcp_servers: new.mcp_servers.clone(),
            ..TurnOptions::default()
        };
        let settings = self.settings(folder, None, &options)?;
        Ok(settings
            .with_allow(options.allow)
            .with_deny(options.deny)
            .with_budget(new.budget)
            .with_mcp_servers(new.mcp_servers)
            .with_title(new.title)
            .with_owner(new.owner.filter(|owner| !owner.is_empty()))
            .with_metadata(new.metadata.unwrap_or_default())
            .with_thread_key(new.thread_key))
    }

    fn check_server_names(&self, names: &[String]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let servers = self.context.config()?.mcp_servers;
        let known = || servers.iter().map(|server| server.name.as_str());
        let Some(name) = names.iter().find(|name| known().all(|it| it != *name)) else {
            return Ok(());
        };
        let hint = match servers.is_empty() {
            true => "define it in the config, under `[mcp_servers]`".to_owned(),
            false => suggest(name, known()),
        };
        Err(mistake("unknown_mcp_server", format!("there is no MCP server named `{name}`"), hint))
    }
}
