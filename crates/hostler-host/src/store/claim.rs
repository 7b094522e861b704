//! A lock by which clients take turns at something that spans threads.

use std::fs::TryLockError;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use fs_err::{File, OpenOptions};
use tokio::time::{sleep, timeout};

use crate::home::create_private_dir;

/// The holder may be checking out a large repository.
const WAIT_LIMIT: Duration = Duration::from_secs(600);
const PAUSE: Duration = Duration::from_millis(10);

/// The system takes it back when its process dies. Only the holder may delete the file.
pub(crate) struct Claim(File);

impl Claim {
    pub(crate) async fn take(path: &Path) -> io::Result<Self> {
        let waiting = async {
            loop {
                match Self::try_take(path)? {
                    Some(claim) => return Ok(claim),
                    None => sleep(PAUSE).await,
                }
            }
        };
        let stuck =
            |_| io::Error::other(format!("another hostler keeps {} locked", path.display()));
        timeout(WAIT_LIMIT, waiting).await.map_err(stuck)?
    }

    /// `None` if another has it, or had it and deleted the file.
    pub(super) fn try_take(path: &Path) -> io::Result<Option<Self>> {
        path.parent().map_or(Ok(()), create_private_dir)?;
        let file = OpenOptions::new().append(true).create(true).open(path)?;
        match file.file().try_lock() {
            Ok(()) => Ok((file.metadata()?.nlink() > 0).then_some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for Claim {
    /// Closing is not enough while another thread of this process is between fork and exec.
    fn drop(&mut self) {
        self.0.file().unlock().ok();
    }
}
