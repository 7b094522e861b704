//! The installed plugins. Each version has a folder that never changes, and one file says which versions count, so
//! replacing that file is all that an update does.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{MANIFEST, Problems};
use crate::consent::PinnedFile;
use crate::error::{Doing, Result, mistake};
use crate::home::{Home, create_private_dir};
use crate::store::state_file;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Shelf {
    /// Of two that want a name, the earlier has it.
    pub plugins: Vec<Installed>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Installed {
    pub id: String,
    pub source: String,
    /// The name of its folder.
    pub copy: String,
    /// Of all its files.
    pub digest: String,
    pub enabled: bool,
    /// The plain ones that the user has set.
    pub settings: BTreeMap<String, String>,
    pub programs: BTreeMap<String, PinnedFile>,
    /// The user did not agree to these entries, so they stay out even when their reason is gone.
    pub refused: Problems,
    /// A shared lock on its folder.
    #[serde(skip)]
    pub hold: Option<Arc<fs_err::File>>,
}

impl Installed {
    /// With an empty folder, which [`tidy`] removes once this is dropped, unless it is on the shelf by then.
    pub(super) fn draft(home: &Home, source: String) -> Result<Self> {
        let copy = uuid::Uuid::new_v4().simple().to_string().chars().take(12).collect();
        let mut draft = Self { source, copy, enabled: true, ..Self::default() };
        let make = || {
            let _lock = state_file::lock(&file(home))?;
            create_private_dir(&draft.folder(home))?;
            hold(&draft.folder(home))
        };
        draft.hold = Some(make().doing("make a folder for the plugin")?);
        Ok(draft)
    }

    pub(crate) fn folder(&self, home: &Home) -> PathBuf {
        copies(home).join(&self.copy)
    }
}

impl Shelf {
    pub(crate) fn load(home: &Home) -> Result<Self> {
        let read = || -> Result<Self> {
            let mut shelf: Self =
                state_file::load(&file(home), "delete it, and add your plugins again")?;
            for plugin in &mut shelf.plugins {
                let folder = plugin.folder(home);
                plugin.hold = hold(&folder).ok().filter(|_| folder.join(MANIFEST).exists());
            }
            Ok(shelf)
        };
        let shelf = read()?;
        // An update may have come between reading the file and locking a folder.
        if shelf.plugins.iter().all(|plugin| plugin.hold.is_some()) { Ok(shelf) } else { read() }
    }

    /// Nothing is saved if `change` fails.
    pub(super) fn change(home: &Home, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let _lock = state_file::lock(&file(home)).doing("change the plugins")?;
        let mut shelf = Self::load(home)?;
        change(&mut shelf)?;
        state_file::save(&file(home), &shelf).doing("change the plugins")
    }

    pub(super) fn find(&mut self, id: &str) -> Result<&mut Installed> {
        self.plugins.iter_mut().find(|plugin| plugin.id == id).ok_or_else(|| {
            let message = format!("there is no plugin `{id}`");
            mistake("unknown_plugin", message, "`hostler plugin list` names them")
        })
    }

    /// In place of any other version, and last, so that it takes no name from another plugin.
    pub(super) fn put(&mut self, plugin: Installed) {
        self.plugins.retain(|other| other.id != plugin.id);
        self.plugins.push(plugin);
    }
}

/// Removes the folders that are not on the shelf, and that no turn or session uses. What fails is left for the next time.
pub(super) fn tidy(home: &Home) {
    let Ok(_lock) = state_file::lock(&file(home)) else { return };
    let Ok(shelf) = Shelf::load(home) else { return };
    for entry in fs_err::read_dir(copies(home)).into_iter().flatten().flatten() {
        if shelf.plugins.iter().all(|plugin| entry.file_name() != *plugin.copy)
            && let Ok(folder) = std::fs::File::open(entry.path())
            && folder.try_lock().is_ok()
        {
            fs_err::remove_dir_all(entry.path()).ok();
        }
    }
}

fn hold(folder: &Path) -> io::Result<Arc<fs_err::File>> {
    let folder = fs_err::File::open(folder)?;
    folder.file().lock_shared()?;
    Ok(folder.into())
}

fn file(home: &Home) -> PathBuf {
    home.plugins().join("installed.json")
}

fn copies(home: &Home) -> PathBuf {
    home.plugins().join("copies")
}
