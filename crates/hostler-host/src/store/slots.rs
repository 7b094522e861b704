//! The line in which detached turns wait, across processes. A place in it is a locked file, so death frees it.

use std::io;
use std::path::{Path, PathBuf};

use fs_err::File;

use super::state_file::lock_in_time;
use crate::home::{Home, create_private_dir};

pub(crate) struct Ticket {
    folder: PathBuf,
    number: u64,
    file: File,
}

impl Ticket {
    pub(crate) fn take(home: &Home) -> io::Result<Self> {
        let folder = home.slots();
        create_private_dir(&folder)?;
        let number = with_line(&folder, |held| {
            let number = held.iter().max().map_or(0, |last| last.saturating_add(1));
            let file = File::create(folder.join(number.to_string()))?;
            file.file().lock().map(|()| (number, file))
        });
        number.map(|(number, file)| Self { folder, number, file })
    }

    /// How many came earlier, and still run or wait.
    pub(crate) fn ahead(&self) -> io::Result<usize> {
        with_line(&self.folder, |held| Ok(held.iter().filter(|it| **it < self.number).count()))
    }
}

impl Drop for Ticket {
    /// Closing is not enough while another thread of this process is between fork and exec.
    fn drop(&mut self) {
        self.file.file().unlock().ok();
    }
}

/// Gives `work` the numbers that are held, while nobody else can take one.
fn with_line<T>(folder: &Path, work: impl FnOnce(&[u64]) -> io::Result<T>) -> io::Result<T> {
    let line = File::open(folder)?;
    lock_in_time(&line)?;
    let mut held = Vec::new();
    for entry in fs_err::read_dir(folder)?.flatten() {
        let Ok(number) = entry.file_name().to_string_lossy().parse() else { continue };
        match File::open(entry.path())?.file().try_lock() {
            Ok(()) => fs_err::remove_file(entry.path())?,
            Err(_) => held.push(number),
        }
    }
    let result = work(&held);
    line.file().unlock().and(result)
}
