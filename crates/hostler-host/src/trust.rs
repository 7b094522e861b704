//! Which folders may run their own hooks and agent settings.

use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use crate::error::{Result, mistake};
use crate::home::Home;
use crate::store::FolderMap;

/// Records the user's yes or no. Gives the folder with its links resolved.
pub(crate) fn decide(home: &Home, folder: &Path, trusted: bool) -> Result<PathBuf> {
    let folder = existing_folder(folder)?;
    FolderMap::update(&home.trust_file(), |folders| folders.insert(folder.clone(), trusted))?;
    Ok(folder)
}

pub(crate) fn trusted_folders(home: &Home) -> Result<Vec<PathBuf>> {
    let folders = FolderMap::<bool>::load(&home.trust_file())?.folders.into_iter();
    Ok(folders.filter_map(|(folder, trusted)| trusted.then_some(folder)).collect())
}

/// The nearest decision at or above `folder`, within its git repository.
pub(crate) fn decision(home: &Home, folder: &Path) -> Result<Option<bool>> {
    let folders = FolderMap::<bool>::load(&home.trust_file())?.folders;
    let top = git_root(folder).unwrap_or(Path::new("/"));
    let mut candidates = folder.ancestors().take_while(|above| above.starts_with(top));
    Ok(candidates.find_map(|above| folders.get(above).copied()))
}

/// Those of `names` that exist from `folder` up to its git root, relative to `folder`.
pub(crate) fn settings_in(
    folder: &Path,
    names: &[String],
    user_home: Option<&Path>,
) -> Vec<String> {
    let user_home = user_home.and_then(|path| fs_err::canonicalize(path).ok());
    let top = git_root(folder).unwrap_or(folder);
    let mut found = Vec::new();
    for (depth, above) in folder.ancestors().take_while(|above| above.starts_with(top)).enumerate()
    {
        if user_home.as_deref() != Some(above) {
            let present = names.iter().filter(|name| has_content(&above.join(name)));
            found.extend(present.map(|name| format!("{}{name}", "../".repeat(depth))));
        }
    }
    found
}

/// An agent's sandbox that was killed leaves empty folders where it had mounted over settings.
fn has_content(path: &Path) -> bool {
    path.read_dir().map_or_else(|_| path.exists(), |mut entries| entries.next().is_some())
}

/// A folder that the user named, with its links resolved.
pub(crate) fn existing_folder(folder: &Path) -> Result<PathBuf> {
    let refuse = |problem: &str| {
        let message = format!("cannot use the folder {}: {problem}", folder.display());
        mistake("bad_folder", message, "name a folder that exists")
    };
    let resolved = folder.canonicalize().map_err(|error| refuse(&error.to_string()))?;
    match resolved.to_str() {
        _ if !resolved.is_dir() => Err(refuse("it is a file")),
        None => Err(refuse("its path is not UTF-8")),
        Some(_) if access(&resolved, Access::EXEC_OK).is_err() => {
            Err(refuse("you may not enter it"))
        }
        Some(_) => Ok(resolved),
    }
}

fn git_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}
