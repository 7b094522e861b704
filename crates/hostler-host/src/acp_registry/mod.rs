//! Agents from the ACP registry. docs/registry.md is the manual.

mod fetch;
mod index;
mod shelf;
mod unpack;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use hostler_protocol::{ErrorCategory, Failure};
use serde::Serialize;

use self::index::{Binary, Entry, Index, Offer, unavailable};
use self::shelf::{FILES, PINS, Record, config_line, provider_name};
pub(crate) use self::shelf::{Release, Shelf};
use crate::client::Client;
use crate::config::{check_installed, check_unneeded};
use crate::consent::{self, PinnedFile};
use crate::error::{Doing, Result, blocking, mistake};
use crate::home::create_private_dir;
use crate::plan::Context;

const DEFAULT_URL: &str = "https://cdn.agentclientprotocol.com/registry/v1/latest/registry.json";
const URL_VARIABLE: &str = "HOSTLER_REGISTRY_URL";
/// The protocol that all of them speak. It also starts their names as providers.
const KIND: &str = "acp";

/// Lists, installs and removes them. It needs no valid config, so it can mend one that names a missing agent.
pub struct AcpRegistry {
    context: Context,
    url: Option<String>,
}

/// A row of `hostler registry list`.
#[derive(Debug, Default, Serialize)]
pub struct Agent {
    pub id: String,
    pub provider: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub license: Option<String>,
    /// The registry's.
    pub version: Option<String>,
    /// What `install` would download, and the registry's hash of it.
    pub archive: Option<String>,
    pub sha256: Option<String>,
    /// For one that needs npx or uvx: the line that runs it, under `[providers]`.
    pub config: Option<String>,
    /// Why it cannot be installed or run.
    pub problem: Option<String>,
    pub installed: Option<Installed>,
}

#[derive(Debug, Serialize)]
pub struct Installed {
    pub version: String,
    /// The download matched a hash from the registry.
    pub verified: bool,
    pub previous_version: Option<String>,
    pub registry: String,
}

/// A version that can be installed. Nothing of it has been fetched.
pub struct Download {
    pub agent: Agent,
    registry: String,
    binary: Binary,
}

#[derive(Clone, Copy)]
pub enum Progress {
    Downloading { bytes: u64, total: Option<u64> },
    Unpacking,
}

impl AcpRegistry {
    /// `url` is that of an index, in place of any other.
    pub fn new(client: &Client, url: Option<String>) -> Self {
        Self { context: client.context.clone(), url }
    }

    /// Asks no server.
    pub fn installed(&self) -> Vec<Agent> {
        Shelf::all(&self.context.home).iter().map(|shelf| self.describe(&shelf.id, None)).collect()
    }

    /// The registry's, and any others that are installed.
    pub async fn list(&self) -> Result<Vec<Agent>> {
        let (index, shelves) = (self.index(None).await?, Shelf::all(&self.context.home));
        let ids: BTreeSet<_> =
            index.entries.keys().chain(shelves.iter().map(|it| &it.id)).collect();
        Ok(ids.into_iter().map(|id| self.describe(id, index.entries.get(id))).collect())
    }

    /// `name` is an id, or a provider's name.
    pub async fn find(&self, name: &str) -> Result<Download> {
        let index = self.index(None).await?;
        let download = self.download(&index, id_of(name, |id| index.entries.contains_key(id)))?;
        self.check_name(&download.agent).map(|()| download)
    }

    /// What the registry that an installed agent came from has now.
    pub async fn find_update(&self, name: &str) -> Result<Download> {
        let shelf = self.shelf(name)?;
        let source = read(&shelf)?.current.registry;
        self.download(&self.index(Some(&source)).await?, &shelf.id)
    }

    /// Nothing changes unless every check passes. For a download with no hash, the caller has the user's consent.
    pub async fn install(&self, download: Download, report: impl Fn(Progress)) -> Result<Agent> {
        let shelf = Shelf::new(&self.context.home, &download.agent.id);
        let _lock = shelf.lock()?;
        let staged = self.stage(&shelf, download, &report).await;
        let (staging, current) =
            staged.inspect_err(|_| drop(std::fs::remove_dir(&shelf.folder)))?;
        let previous =
            shelf.read().ok().and_then(|old| match old.current.version == current.version {
                true => old.previous,
                false => Some(old.current),
            });
        // From here on, only a record decides whether it stays.
        drop(staging.keep());
        shelf.write(&Record { current, previous }).doing("record the agent")?;
        Ok(self.describe(&shelf.id, None))
    }

    /// Swaps the current version and the previous one.
    pub fn go_back(&self, name: &str) -> Result<Agent> {
        let shelf = self.shelf(name)?;
        let _lock = shelf.lock()?;
        let Record { current, previous: Some(previous) } = read(&shelf)? else {
            let message = format!("`{}` has no previous version", shelf.id);
            return Err(mistake("no_previous_version", message, "one is kept from an update on"));
        };
        shelf
            .write(&Record { current: previous, previous: Some(current) })
            .doing("record the agent")?;
        Ok(self.describe(&shelf.id, None))
    }

    /// Removes every version, and gives the agent as it was.
    pub fn remove(&self, name: &str) -> Result<Agent> {
        let shelf = self.shelf(name)?;
        let (_lock, agent) = (shelf.lock()?, self.describe(&shelf.id, None));
        check_unneeded(&self.context, &shelf)?;
        shelf.remove().doing("remove the agent").map(|()| agent)
    }

    async fn index(&self, source: Option<&str>) -> Result<Index> {
        let usual = self.context.env.get(URL_VARIABLE).unwrap_or(DEFAULT_URL);
        Index::fetch(self.url.as_deref().or(source).unwrap_or(usual)).await
    }

    fn shelf(&self, name: &str) -> Result<Shelf> {
        let shelf = |id: &str| Some(Shelf::new(&self.context.home, id)).filter(Shelf::has_record);
        shelf(id_of(name, |id| shelf(id).is_some())).ok_or_else(|| {
            let hint = "`hostler registry list --installed` lists those that are";
            mistake("agent_not_installed", format!("`{name}` is not installed"), hint)
        })
    }

    /// The config's own provider would hide the agent, and a plugin's would lose its name and keys to it.
    fn check_name(&self, Agent { id, provider, installed, .. }: &Agent) -> Result<()> {
        let (Ok(config), None) = (self.context.config(), installed) else { return Ok(()) };
        let Some(profile) = config.profile(provider) else { return Ok(()) };
        let owner = match config.plugins.iter().find(|it| it.providers.contains(&profile.name)) {
            Some(loaded) => format!("the plugin `{}` from {}", loaded.plugin.id, loaded.source),
            None => format!("[providers.{provider}] in {}", config.path.display()),
        };
        let message = format!("`{id}` cannot become `{provider}`: that name is taken by {owner}");
        Err(mistake("provider_exists", message, "rename or remove that one first"))
    }

    fn download(&self, index: &Index, id: &str) -> Result<Download> {
        let offer = index.entry(id)?.offer().map_err(|problem| unavailable(id, &problem))?;
        let agent = self.describe(id, index.entries.get(id));
        match offer {
            Offer::Download(binary) => Ok(Download { agent, registry: index.url.clone(), binary }),
            Offer::Package { .. } => Err(mistake(
                "needs_package_runner",
                format!("`{id}` has no download: npx or uvx runs it"),
                format!(
                    "add this to the config, under `[providers]`: {}",
                    agent.config.unwrap_or_default()
                ),
            )),
        }
    }

    fn describe(&self, id: &str, entry: Option<&Result<Entry, String>>) -> Agent {
        let mut agent =
            Agent { id: id.to_owned(), provider: provider_name(id), ..Agent::default() };
        let shelf = Some(Shelf::new(&self.context.home, id)).filter(Shelf::has_record);
        match shelf.as_ref().map(read) {
            Some(Ok(Record {
                current: Release { name, version, registry, sha256, .. },
                previous,
            })) => {
                let (verified, previous_version) =
                    (sha256.is_some(), previous.map(|it| it.version));
                agent.installed = Some(Installed { version, verified, previous_version, registry });
                agent.name = Some(name);
            }
            Some(Err(failure)) => agent.problem = Some(failure.message),
            None => {}
        }
        if let Some(Ok(entry)) = entry {
            (agent.name, agent.version) = (Some(entry.name.clone()), Some(entry.version.clone()));
            (agent.description, agent.license) = (entry.description.clone(), entry.license.clone());
        }
        match entry.map(|entry| entry.as_ref().map_err(String::clone).and_then(Entry::offer)) {
            Some(Ok(Offer::Download(it))) => {
                (agent.archive, agent.sha256) = (Some(it.archive), it.sha256)
            }
            Some(Ok(Offer::Package { command, env })) => {
                agent.config = Some(config_line(id, &command, &env, None))
            }
            Some(Err(problem)) => agent.problem = Some(problem),
            None => {}
        }
        agent
    }

    /// Makes a version's folder, which is removed when it is dropped.
    async fn stage(
        &self,
        shelf: &Shelf,
        Download { agent, registry, binary }: Download,
        report: &impl Fn(Progress),
    ) -> Result<(tempfile::TempDir, Release)> {
        const WHAT: &str = "make a folder for the agent";
        create_private_dir(&shelf.folder).doing(WHAT)?;
        let staging =
            tempfile::Builder::new().prefix("v-").tempdir_in(&shelf.folder).doing(WHAT)?;
        let release = Release {
            name: agent.name.unwrap_or_default(),
            version: agent.version.unwrap_or_default(),
            registry,
            sha256: binary.sha256.map(|hash| hash.to_ascii_lowercase()),
            folder: staging.path().file_name().unwrap_or_default().to_string_lossy().into_owned(),
            program: binary.cmd,
            args: binary.args,
            env: binary.env,
        };
        let archive = staging.path().join("download");
        fetch::to_file(&binary.archive, &archive, report).await?;
        report(Progress::Unpacking);
        let (url, checked) = (binary.archive, release.clone());
        let staging = blocking(move || {
            let found = consent::sha256(&archive).doing("read the download")?;
            if let Some(listed) = checked.sha256.filter(|listed| *listed != found) {
                let message =
                    format!("{url} has the SHA-256 {found}, but the registry lists {listed}");
                return Err(refused("hash_mismatch", message));
            }
            unpack_and_pin(&archive, staging.path(), &checked.program)
                .map_err(|error| refused("bad_archive", format!("cannot unpack {url}: {error}")))?;
            Ok(staging)
        })
        .await?;
        check_installed(&self.context, shelf, &release)?;
        Ok((staging, release))
    }
}

fn unpack_and_pin(archive: &Path, folder: &Path, program: &str) -> io::Result<()> {
    let (named, mut pins) = (folder.join(FILES), Vec::new());
    create_private_dir(&named)?;
    for file in unpack::unpack(archive, &fs_err::canonicalize(&named)?, program, unpack::LIMITS)? {
        pins.push(PinnedFile::of(&file)?);
    }
    // By the path that is started, which differs if hostler's home is moved or copied.
    pins.push(PinnedFile::of(&unpack::inside(&named, program.as_ref())?)?);
    pins.dedup();
    fs_err::write(folder.join(PINS), serde_json::to_vec(&pins)?)?;
    fs_err::remove_file(archive)
}

fn read(shelf: &Shelf) -> Result<Record> {
    shelf.read().map_err(|error| {
        let message = format!("the record of `{}` cannot be read: {error}", shelf.id);
        mistake("bad_record", message, format!("run `hostler registry install {}`", shelf.id))
    })
}

/// It becomes a folder's name, and part of a provider's.
fn is_id(id: &str) -> bool {
    let is_fit = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=64).contains(&id.len()) && id.chars().all(is_fit) && !id.starts_with('-')
}

fn id_of(name: &str, exists: impl Fn(&str) -> bool) -> &str {
    name.strip_prefix(&provider_name("")).filter(|_| !exists(name)).unwrap_or(name)
}

fn refused(code: &str, message: String) -> Box<Failure> {
    let failure = Failure::new(ErrorCategory::Protocol, message).with_code(code.to_owned());
    failure.with_hint("nothing was installed; tell the agent's maker".to_owned()).into()
}
