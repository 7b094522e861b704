//! Where hostler keeps things.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use hostler_protocol::ThreadId;
use hostler_provider::Environment;

use crate::error::{Doing, Result};

/// `sun_path` holds 104 bytes on macOS, and 108 on Linux.
const MAX_SOCKET_PATH_BYTES: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Home {
    pub(crate) state: PathBuf,
    pub(crate) config: PathBuf,
}

impl Home {
    /// `$HOSTLER_HOME`, else the platform's folders. Nothing is created.
    pub(crate) fn locate(env: &Environment) -> Result<Self> {
        if let Some(folder) = env.get("HOSTLER_HOME") {
            return Ok(Self::at(&std::path::absolute(folder).doing("find HOSTLER_HOME")?));
        }
        let base = etcetera::choose_base_strategy().doing("find the home folder")?;
        let state = base.state_dir().unwrap_or_else(|| base.data_dir());
        Ok(Self { state: state.join("hostler"), config: base.config_dir().join("hostler") })
    }

    pub(crate) fn at(folder: &Path) -> Self {
        Self { state: folder.to_owned(), config: folder.to_owned() }
    }

    pub(crate) fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// The user's decisions on which folders to trust.
    pub(crate) fn trust_file(&self) -> PathBuf {
        self.state.join("trust.json")
    }

    /// The rules from answers with scope `always`.
    pub(crate) fn grants_file(&self) -> PathBuf {
        self.state.join("grants.json")
    }

    /// The installed plugins, and what the user allowed them.
    pub(crate) fn plugins(&self) -> PathBuf {
        self.state.join("plugins")
    }

    pub(crate) fn secrets_file(&self) -> PathBuf {
        self.state.join("secrets.json")
    }

    /// What a provider keeps between sessions, outside the user's own settings.
    pub(crate) fn provider_state(&self, name: &str) -> PathBuf {
        self.state.join("providers").join(format!("{name}.state"))
    }

    /// Versions, models and limits, as they were last seen.
    pub(crate) fn cache(&self) -> PathBuf {
        self.state.join("cache")
    }

    /// Has a file for each provider that is resting.
    pub(crate) fn rests(&self) -> PathBuf {
        self.state.join("resting")
    }

    /// Has a locked file for each detached turn that runs or waits under `max_concurrent`.
    pub(crate) fn slots(&self) -> PathBuf {
        self.state.join("slots")
    }

    /// Has a file for each thread key.
    pub(crate) fn keys(&self) -> PathBuf {
        self.state.join("keys")
    }

    /// Agents work in these, so they are none of [`Self::own_paths`].
    pub(crate) fn worktrees(&self) -> PathBuf {
        self.state.join("worktrees")
    }

    /// Has the folders of the threads that were given none. Agents work in these too.
    pub(crate) fn workspaces(&self) -> PathBuf {
        self.state.join("workspaces")
    }

    pub(crate) fn idempotency_keys(&self) -> PathBuf {
        self.state.join("idempotency")
    }

    /// The HTTP API's.
    pub(crate) fn token_file(&self) -> PathBuf {
        self.state.join("token")
    }

    /// Has a folder for each agent from the ACP registry.
    pub(crate) fn acp_registry(&self) -> PathBuf {
        self.state.join("registry")
    }

    pub(crate) fn index_file(&self) -> PathBuf {
        self.state.join("index.sqlite")
    }

    pub(crate) fn threads(&self) -> PathBuf {
        self.state.join("threads")
    }

    pub(crate) fn thread(&self, id: &ThreadId) -> PathBuf {
        self.threads().join(id.as_str())
    }

    /// Has a file for each thread whose log may be ahead of the index. Idle followers watch it.
    pub(crate) fn live(&self) -> PathBuf {
        self.state.join("live")
    }

    /// What no agent may read or change. The home itself may hold other things, even a workspace.
    pub(crate) fn own_paths(&self) -> Vec<PathBuf> {
        vec![
            self.config_file(),
            self.trust_file(),
            self.grants_file(),
            self.secrets_file(),
            self.plugins(),
            self.cache(),
            self.token_file(),
            self.idempotency_keys(),
            self.acp_registry(),
            self.index_file(),
            self.threads(),
            self.live(),
            self.keys(),
        ]
    }

    /// Depends on no variable, so that every client finds the same one. Its folder is created.
    pub(crate) fn socket(&self, id: &ThreadId) -> io::Result<PathBuf> {
        let user = rustix::process::geteuid().as_raw();
        let beside_state = fs_err::canonicalize(&self.state)?.join("run");
        let fits = beside_state.join(id.as_str()).as_os_str().len() <= MAX_SOCKET_PATH_BYTES;
        let folder =
            if fits { beside_state } else { PathBuf::from(format!("/tmp/hostler-{user}")) };
        create_private_dir(&folder)?;
        let found = fs_err::symlink_metadata(&folder)?;
        if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
            return Err(io::Error::other(format!(
                "{} must be a folder that only you can enter",
                folder.display()
            )));
        }
        Ok(folder.join(id.as_str()))
    }
}

/// Also creates its parents.
pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}
