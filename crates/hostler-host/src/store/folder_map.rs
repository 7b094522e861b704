//! A small JSON file that holds something for each of some folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::state_file;
use crate::error::{Doing, Result};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct FolderMap<T> {
    pub(crate) folders: BTreeMap<PathBuf, T>,
}

impl<T: Default + Serialize + DeserializeOwned> FolderMap<T> {
    /// A missing file is an empty one.
    pub(crate) fn load(path: &Path) -> Result<Self> {
        state_file::load(path, "delete it, and you will be asked again")
    }

    pub(crate) fn update<R>(
        path: &Path,
        change: impl FnOnce(&mut BTreeMap<PathBuf, T>) -> R,
    ) -> Result<R> {
        let _lock = state_file::lock(path).doing("save your decision")?;
        let mut map = Self::load(path)?;
        let result = change(&mut map.folders);
        state_file::save(path, &map).doing("save your decision")?;
        Ok(result)
    }
}
