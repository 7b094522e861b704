//! Which folders may run their own hooks and agent settings.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Doing, Result, mistake};
use crate::home::{Home, create_private_dir};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct TrustFile {
    version: u32,
    folders: BTreeMap<PathBuf, bool>,
}

/// Records the user's yes or no. Gives the folder with its links resolved.
pub(crate) fn decide(home: &Home, folder: &Path, trusted: bool) -> Result<PathBuf> {
    let folder = existing_folder(folder)?;
    let path = home.trust_file();
    let _lock = lock(&path).doing("lock the list of trusted folders")?;
    let mut file = load(&path)?;
    file.folders.insert(folder.clone(), trusted);
    save(&path, &file).doing("save the list of trusted folders")?;
    Ok(folder)
}

pub(crate) fn trusted_folders(home: &Home) -> Result<Vec<PathBuf>> {
    let folders = load(&home.trust_file())?.folders.into_iter();
    Ok(folders.filter_map(|(folder, trusted)| trusted.then_some(folder)).collect())
}

/// The nearest decision at or above `folder`, within its git repository.
pub(crate) fn decision(home: &Home, folder: &Path) -> Result<Option<bool>> {
    let folders = load(&home.trust_file())?.folders;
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
            let present = names.iter().filter(|name| above.join(name).exists());
            found.extend(present.map(|name| format!("{}{name}", "../".repeat(depth))));
        }
    }
    found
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
        Some(_) => Ok(resolved),
    }
}

fn git_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

fn load(path: &Path) -> Result<TrustFile> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }

    let bytes = match fs_err::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Ok(TrustFile { version: VERSION, folders: BTreeMap::new() });
        }
        read => read.doing("read the list of trusted folders")?,
    };
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let damaged = |error: serde_json::Error| {
        let message = format!("{} is damaged: {error}", path.display());
        mistake("bad_trust_file", message, "delete it, and trust your folders again")
    };
    if serde_json::from_str::<Versioned>(&text).map_err(damaged)?.version > VERSION {
        let message = format!("{} was written by a newer hostler", path.display());
        return Err(mistake("bad_trust_file", message, "upgrade hostler"));
    }
    serde_json::from_str(&text).map_err(damaged)
}

/// The lock is a file of its own, because the list is replaced on each write.
fn lock(path: &Path) -> io::Result<fs_err::File> {
    if let Some(folder) = path.parent() {
        create_private_dir(folder)?;
    }
    let lock = fs_err::File::create(path.with_extension("lock"))?;
    lock.file().lock()?;
    Ok(lock)
}

fn save(path: &Path, file: &TrustFile) -> io::Result<()> {
    let draft_path = path.with_extension("new");
    let mut draft = fs_err::File::create(&draft_path)?;
    draft.write_all(&serde_json::to_vec_pretty(file)?)?;
    draft.sync_all()?;
    fs_err::rename(draft_path, path)
}
