//! A small JSON file that holds something for each of some folders.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::record::Versioned;
use crate::error::{Doing, Result, mistake};
use crate::home::create_private_dir;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct FolderMap<T> {
    format: u32,
    pub(crate) folders: BTreeMap<PathBuf, T>,
}

impl<T: Serialize + DeserializeOwned> FolderMap<T> {
    /// A missing file is an empty one.
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let bytes = match fs_err::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Self { format: FORMAT, folders: BTreeMap::new() });
            }
            read => read.doing("read your earlier decisions")?,
        };
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let damaged = |error: serde_json::Error| {
            let message = format!("{} is damaged: {error}", path.display());
            mistake("bad_state_file", message, "delete it, and you will be asked again")
        };
        if serde_json::from_str::<Versioned>(&text).map_err(damaged)?.format > FORMAT {
            let message = format!("{} was written by a newer hostler", path.display());
            return Err(mistake("bad_state_file", message, "upgrade hostler"));
        }
        serde_json::from_str(&text).map_err(damaged)
    }

    pub(crate) fn update<R>(
        path: &Path,
        change: impl FnOnce(&mut BTreeMap<PathBuf, T>) -> R,
    ) -> Result<R> {
        let _lock = lock(path).doing("save your decision")?;
        let mut map = Self::load(path)?;
        let result = change(&mut map.folders);
        map.save(path).doing("save your decision")?;
        Ok(result)
    }

    fn save(&self, path: &Path) -> io::Result<()> {
        let draft_path = path.with_extension("new");
        let mut draft = fs_err::File::create(&draft_path)?;
        draft.write_all(&serde_json::to_vec_pretty(self)?)?;
        draft.sync_all()?;
        fs_err::rename(draft_path, path)
    }
}

/// The lock is a file of its own, because the other is replaced on each write.
fn lock(path: &Path) -> io::Result<fs_err::File> {
    if let Some(folder) = path.parent() {
        create_private_dir(folder)?;
    }
    let lock = fs_err::File::create(path.with_extension("lock"))?;
    lock.file().lock()?;
    Ok(lock)
}
