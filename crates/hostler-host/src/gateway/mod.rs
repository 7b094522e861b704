//! What the HTTP API does beyond the [`Client`]: its callers retry, are many, and stay within `workspace_roots`.

mod admission;
mod files;
mod folders;
mod lists;
mod relay;
mod status_feed;
mod statuses;
mod token;
mod turns;

use std::path::{Path, PathBuf};

use hostler_protocol::api::NewThread;
use hostler_protocol::{Mode, Thread, ThreadId};

use self::admission::Admission;
pub use self::files::FolderEntry;
pub use self::relay::Relay;
use self::status_feed::Hub;
pub use self::status_feed::StatusFeed;
pub use self::token::Token;
pub use self::turns::{Answered, duration};
use crate::client::Client;
use crate::config::NewProvider;
use crate::error::{Result, mistake};
use crate::labels;
pub use crate::store::RawEvent;

pub struct Gateway {
    client: Client,
    admission: Admission,
    hub: Hub,
}

/// What the config allows callers.
pub struct Terms {
    pub default_mode: Mode,
    pub max_mode: Mode,
    pub workspace_roots: Option<Vec<PathBuf>>,
}

impl Gateway {
    pub fn new(client: Client, max_live_threads: usize) -> Self {
        Self { client, admission: Admission::new(max_live_threads), hub: Hub::default() }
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
        if provider.kind.is_none() && provider.extends.is_none() {
            let hint = "give one, such as `\"kind\": \"openai-chat\"`";
            return Err(mistake("bad_body", "the endpoint has no `kind` or `extends`", hint));
        }
        provider.base_url.as_deref().map_or(Ok(()), |url| labels::check_plain("base_url", url))?;
        provider.model.as_deref().map_or(Ok(()), |model| labels::check_plain("model", model))?;
        self.client.add_provider(name, provider).map(drop)
    }

    /// For a call that changes the thread, works in its folder or reads there.
    pub async fn check_reach(&self, id: &ThreadId) -> Result<()> {
        match self.terms()?.workspace_roots {
            Some(_) => self.thread_in_reach(id).await.map(drop),
            // So a thread whose log cannot be read can still be removed.
            None => Ok(()),
        }
    }

    async fn thread_in_reach(&self, id: &ThreadId) -> Result<Thread> {
        let thread = self.client.thread(id).await?;
        self.check_folder(thread.settings.origin().as_ref())?;
        Ok(thread)
    }

    pub fn check_folder(&self, folder: &Path) -> Result<()> {
        if self.reach()?(folder) {
            return Ok(());
        }
        let message = format!("{} is outside `workspace_roots`", folder.display());
        Err(mistake(
            "outside_workspace_roots",
            message,
            "use a folder under one of the config's roots",
        ))
    }

    /// Tells whether callers may use a folder.
    fn reach(&self) -> Result<impl Fn(&Path) -> bool + use<>> {
        let roots = self.terms()?.workspace_roots;
        let made = self.client.context.home.workspaces().canonicalize().ok();
        Ok(move |folder: &Path| {
            let Some(roots) = &roots else { return true };
            // One that is missing is judged by what there is of its path, and refused by whoever uses it.
            let real = folder.ancestors().find_map(|part| part.canonicalize().ok());
            let real = real.unwrap_or_default();
            made.as_ref().is_some_and(|all| real.starts_with(all) && real != *all)
                || roots.iter().flat_map(|it| it.canonicalize()).any(|root| real.starts_with(root))
        })
    }
}
