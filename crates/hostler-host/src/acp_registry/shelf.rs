//! Where installed agents are kept: `registry/ID/installed.json`, and beside it a folder for each version.
//!
//! A version's folder is never changed or renamed. Replacing the record is what switches versions.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{KIND, is_id};
use crate::error::{Doing, Result, mistake};
use crate::home::{Home, create_private_dir};

const RECORD: &str = "installed.json";
/// In a version's folder: what was unpacked, and the digest of each file in that.
pub(super) const FILES: &str = "files";
pub(super) const PINS: &str = "pins.json";

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub current: Release,
    pub previous: Option<Release>,
}

/// One installed version.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Release {
    pub name: String,
    pub version: String,
    /// The index that it came from.
    pub registry: String,
    /// Of the archive, if the registry gave it.
    pub sha256: Option<String>,
    /// The name of its folder.
    pub folder: String,
    /// A path within its files.
    pub program: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

/// One agent's folder.
#[derive(Clone)]
pub(crate) struct Shelf {
    pub id: String,
    pub folder: PathBuf,
}

impl Shelf {
    pub(super) fn new(home: &Home, id: &str) -> Self {
        Self { id: id.to_owned(), folder: home.acp_registry().join(id) }
    }

    /// Those that have a record, by id.
    pub(crate) fn all(home: &Home) -> Vec<Self> {
        let entries = std::fs::read_dir(home.acp_registry()).into_iter().flatten().flatten();
        let mut ids: Vec<_> = entries.filter_map(|it| it.file_name().into_string().ok()).collect();
        ids.sort();
        ids.iter().map(|id| Self::new(home, id)).filter(Self::has_record).collect()
    }

    pub(super) fn has_record(&self) -> bool {
        is_id(&self.id) && self.folder.join(RECORD).exists()
    }

    pub(crate) fn read(&self) -> io::Result<Record> {
        Ok(serde_json::from_slice(&fs_err::read(self.folder.join(RECORD))?)?)
    }

    /// Also removes what the record does not name: older versions, and what a cut download left.
    pub(super) fn write(&self, record: &Record) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&serde_json::to_vec_pretty(record)?)?;
        file.as_file().sync_all()?;
        file.persist(self.folder.join(RECORD))?;
        let kept = [Some(&record.current), record.previous.as_ref()];
        for entry in fs_err::read_dir(&self.folder)?.flatten() {
            if !kept.iter().flatten().any(|release| entry.file_name() == *release.folder) {
                // This spares the record, which is no folder.
                std::fs::remove_dir_all(entry.path()).ok();
            }
        }
        Ok(())
    }

    /// The record goes first, so that a half-removed agent is no provider.
    pub(super) fn remove(&self) -> io::Result<()> {
        fs_err::remove_file(self.folder.join(RECORD))?;
        fs_err::remove_dir_all(&self.folder)
    }

    /// Held while the folder changes.
    pub(super) fn lock(&self) -> Result<std::fs::File> {
        const WHAT: &str = "lock the agent's folder";
        self.folder.parent().map_or(Ok(()), create_private_dir).doing(WHAT)?;
        let file = std::fs::File::create(self.folder.with_extension("lock")).doing(WHAT)?;
        match file.try_lock() {
            Err(std::fs::TryLockError::WouldBlock) => {
                let message = format!("another hostler is changing `{}`", self.id);
                Err(mistake("agent_busy", message, "try again when that is done"))
            }
            locked => locked.map(|()| file).doing(WHAT),
        }
    }

    pub(crate) fn provider(&self) -> String {
        provider_name(&self.id)
    }

    pub(crate) fn files(&self, release: &Release) -> PathBuf {
        self.folder.join(&release.folder).join(FILES)
    }

    pub(crate) fn pins(&self, release: &Release) -> PathBuf {
        self.folder.join(&release.folder).join(PINS)
    }

    /// The line that makes it a provider, under `[providers]`.
    pub(crate) fn config_line(&self, release: &Release) -> String {
        let program: PathBuf =
            self.files(release).join(Path::new(&release.program)).components().collect();
        let command =
            [program.to_string_lossy().into_owned()].into_iter().chain(release.args.clone());
        let mut row = toml_edit::InlineTable::from_iter([("label", release.name.as_str())]);
        if release.sha256.is_none() {
            row.insert("unverified", toml_edit::Array::from_iter(["download"]).into());
        }
        config_line(&self.id, &command.collect::<Vec<_>>(), &release.env, Some(row))
    }
}

pub(super) fn provider_name(id: &str) -> String {
    format!("{KIND}-{id}")
}

pub(super) fn config_line(
    id: &str,
    command: &[String],
    env: &BTreeMap<String, String>,
    row: Option<toml_edit::InlineTable>,
) -> String {
    let mut table = toml_edit::InlineTable::from_iter([("kind", KIND)]);
    table.insert("command", toml_edit::Array::from_iter(command).into());
    if !env.is_empty() {
        table.insert("env", toml_edit::InlineTable::from_iter(env).into());
    }
    table.extend(row.map(|row| ("row", row)));
    format!("{} = {table}", provider_name(id))
}
