//! What the HTTP API does beyond the [`Client`]: its callers retry, are many, and stay within `workspace_roots`.

mod admission;
mod files;
mod lists;
mod relay;
mod statuses;
mod token;
mod turns;

use std::path::{Path, PathBuf};

use hostler_protocol::api::NewThread;
use hostler_protocol::{Mode, Thread, ThreadId};

use self::admission::Admission;
pub use self::files::FolderEntry;
pub use self::relay::Relay;
pub use self::statuses::Statuses;
pub use self::token::Token;
pub use self::turns::{Answered, duration};
use crate::client::Client;
use crate::config::NewProvider;
use crate::error::{Result, mistake};
pub use crate::store::RawEvent;

pub struct Gateway {
    client: Client,
    admission: Admission,
}

/// What the config allows callers.
pub struct Terms {
    pub default_mode: Mode,
    pub max_mode: Mode,
    pub workspace_roots: Option<Vec<PathBuf>>,
}

impl Gateway {
    pub fn new(client: Client, max_live_threads: usize) -> Self {
        Self { client, admission: Admission::new(max_live_threads) }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn terms(&self) -> Result<Terms> {
        let config = self.client.context.config()?;
        let (default_mode, max_mode) = (config.default_mode, config.max_mode);
        Ok(Terms { default_mode, max_mode, workspace_roots: config.workspace_roots })
    }

    pub async fn create_thread(&self, new: NewThread, key: Option<&str>) -> Result<(Thread, bool)> {
        new.cwd.as_ref().map_or(Ok(()), |cwd| self.check_folder(cwd.as_ref()))?;
        self.client.create_thread(new, key).await
    }

    /// Only adds: a table with a built-in provider's name would send that one's threads elsewhere.
    pub fn add_endpoint(&self, name: &str, provider: &NewProvider) -> Result<()> {
        if self.client.context.config()?.profile(name).is_some() {
            let message = format!("there is a provider named `{name}` already");
            return Err(mistake("provider_exists", message, "choose another name"));
        }
        self.client.add_provider(name, provider).map(drop)
    }

    /// The thread, for a call that works in its folder or reads there.
    pub async fn thread_in_reach(&self, id: &ThreadId) -> Result<Thread> {
        let thread = self.client.thread(id).await?;
        self.check_folder(thread.settings.origin().as_ref())?;
        Ok(thread)
    }

    pub fn check_folder(&self, folder: &Path) -> Result<()> {
        let Some(roots) = self.terms()?.workspace_roots else { return Ok(()) };
        // One that is missing is judged by what there is of its path, and refused by whoever uses it.
        let real = folder.ancestors().find_map(|part| part.canonicalize().ok()).unwrap_or_default();
        let mut roots = roots.into_iter().chain([self.client.context.home.workspaces()]);
        if roots.any(|root| root.canonicalize().is_ok_and(|root| real.starts_with(root))) {
            return Ok(());
        }
        let message = format!("{} is outside `workspace_roots`", folder.display());
        Err(mistake(
            "outside_workspace_roots",
            message,
            "use a folder under one of the config's roots",
        ))
    }
}
