//! A small JSON file that only the user can read, and that is replaced as a whole.

use std::fs::TryLockError;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::record::Versioned;
use crate::error::{Doing, Result, mistake};
use crate::home::create_private_dir;

const FORMAT: u32 = 1;
const LOCK_LIMIT: Duration = Duration::from_secs(30);
const LOCK_PAUSE: Duration = Duration::from_millis(2);

/// The content, which is an object, after the version of its format.
#[derive(Serialize)]
struct Stored<'a, T> {
    format: u32,
    #[serde(flatten)]
    content: &'a T,
}

/// A missing file is an empty one. `if_damaged` is the hint, and no error quotes the file.
pub(crate) fn load<T: DeserializeOwned + Default>(path: &Path, if_damaged: &str) -> Result<T> {
    let bytes = match fs_err::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(T::default()),
        read => read.doing("read hostler's state")?,
    };
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let damaged = |error: serde_json::Error| {
        let message = format!("{} is damaged: see line {}", path.display(), error.line());
        mistake("bad_state_file", message, if_damaged)
    };
    if serde_json::from_str::<Versioned>(&text).map_err(damaged)?.format > FORMAT {
        let message = format!("{} was written by a newer hostler", path.display());
        return Err(mistake("bad_state_file", message, "upgrade hostler"));
    }
    serde_json::from_str(&text).map_err(damaged)
}

/// Hold the [`lock`] from the load to this.
pub(crate) fn save(path: &Path, content: &impl Serialize) -> io::Result<()> {
    replace(path, &serde_json::to_vec_pretty(&Stored { format: FORMAT, content })?)
}

/// A reader finds the old bytes or the new ones. The file's mode is 0600.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new("/")))?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(path).map(drop)?)
}

/// The lock is a file of its own, because the other is replaced on each write.
pub(crate) fn lock(path: &Path) -> io::Result<fs_err::File> {
    if let Some(folder) = path.parent() {
        create_private_dir(folder)?;
    }
    let lock = fs_err::File::create(path.with_extension("lock"))?;
    lock_in_time(&lock)?;
    Ok(lock)
}

/// For a lock that is held only for a moment, unless its holder has been stopped. Blocks.
pub(crate) fn lock_in_time(file: &fs_err::File) -> io::Result<()> {
    let began = Instant::now();
    loop {
        match file.file().try_lock() {
            Err(TryLockError::WouldBlock) if began.elapsed() < LOCK_LIMIT => {
                std::thread::sleep(LOCK_PAUSE)
            }
            Err(TryLockError::WouldBlock) => {
                let path = file.path().display();
                return Err(io::Error::other(format!("another hostler keeps {path} locked")));
            }
            locked => return Ok(locked?),
        }
    }
}
