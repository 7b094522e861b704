//! Thread keys. Each is a file that holds a thread's id, and is free if there is no such thread.

use std::io::{self, Write};
use std::path::PathBuf;

use hostler_protocol::ThreadId;
use ring::digest::{SHA256, digest};

use super::{Claim, ThreadFiles};
use crate::error::{Doing, Result, mistake};
use crate::home::Home;

/// A key is repeated in every `thread.updated` and checkpoint.
const MAX_KEY_BYTES: usize = 4096;

pub(crate) struct ThreadKey {
    home: Home,
    /// Named by a digest, so that any text will do, also where the file system ignores case.
    file: PathBuf,
}

impl ThreadKey {
    pub(crate) fn new(home: &Home, key: &str) -> Result<Self> {
        if key.is_empty() || key.len() > MAX_KEY_BYTES {
            let message = format!("the thread key has {} bytes", key.len());
            return Err(mistake("bad_thread_key", message, "give one of 1 byte to 4 KiB"));
        }
        Ok(Self { home: home.clone(), file: home.keys().join(hash(key)) })
    }

    /// While it is held, nobody else gives the key to a thread.
    pub(crate) async fn claim(&self) -> Result<Claim> {
        Claim::take(&self.file).await.doing("claim the thread key")
    }

    /// Waits for a thread that is being made, whose first prompt may yet be refused.
    pub(crate) async fn find(&self) -> Result<Option<ThreadId>> {
        if !self.file.exists() {
            return Ok(None);
        }
        self.holder(&self.claim().await?)
    }

    pub(crate) fn holder(&self, _: &Claim) -> Result<Option<ThreadId>> {
        let id = fs_err::read_to_string(&self.file).doing("read the thread key")?;
        let files = ThreadFiles { home: self.home.clone(), id: ThreadId::new(id) };
        Ok(files.log().exists().then_some(files.id))
    }

    pub(crate) fn give_to(&self, id: &ThreadId, _: &Claim) -> Result<()> {
        let write = || -> io::Result<()> {
            let mut file = fs_err::File::create(&self.file)?;
            file.write_all(id.as_str().as_bytes())?;
            file.sync_all()?;
            fs_err::File::open(self.home.keys())?.sync_all()
        };
        write().doing("save the thread key")
    }

    /// Deletes the file of a key that is free. One that stays does no harm.
    pub(crate) fn tidy(&self) {
        if let Ok(Some(claim)) = Claim::try_take(&self.file)
            && self.holder(&claim) == Ok(None)
        {
            std::fs::remove_file(&self.file).ok();
        }
    }
}

pub(super) fn hash(text: &str) -> String {
    digest(&SHA256, text.as_bytes()).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
