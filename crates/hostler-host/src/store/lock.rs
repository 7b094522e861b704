use std::fs::{File, TryLockError};
use std::io::ErrorKind;

use super::ThreadFiles;
use crate::error::{Doing, Result};

/// The right to write a thread. The system takes it back when its process dies, and no child inherits it.
#[derive(Debug)]
pub(crate) struct Lock {
    pub(crate) files: ThreadFiles,
    file: File,
}

impl Lock {
    /// `None` if another has it.
    pub(crate) fn try_take(files: &ThreadFiles) -> Result<Option<Self>> {
        let file = match fs_err::OpenOptions::new()
            .append(true)
            .create(true)
            .open(files.folder().join("lock"))
        {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(files.not_found()),
            opened => opened.doing("lock the thread")?.into_parts().0,
        };
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { files: files.clone(), file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).doing("lock the thread"),
        }
    }
}

impl Drop for Lock {
    /// Closing is not enough while another thread of this process is between fork and exec.
    fn drop(&mut self) {
        self.file.unlock().ok();
    }
}
