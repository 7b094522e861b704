//! Files that a caller sends as bytes, kept until their thread is removed.

use std::path::PathBuf;

use hostler_protocol::ThreadId;
use hostler_protocol::api::Uploaded;
use uuid::Uuid;

use super::Client;
use crate::error::{Doing, Result, blocking, mistake};
use crate::home::create_private_dir;

const MAX_UPLOADS: usize = 1000;
const MAX_NAME_BYTES: usize = 200;

/// For hostler's own front ends, and not promised to others.
#[doc(hidden)]
impl Client {
    /// Stores a file where the thread's agent can read it. `name` is a file's name, with no folder.
    pub async fn upload(&self, id: &ThreadId, name: &str, bytes: Vec<u8>) -> Result<Uploaded> {
        let uploads = self.files(id)?.uploads();
        let is_odd = |it: char| it.is_control() || it == '/';
        if matches!(name, "" | "." | "..") || name.len() > MAX_NAME_BYTES || name.contains(is_odd) {
            let hint = "give up to 200 bytes, with no `/` and no control character";
            return Err(mistake("bad_file_name", "that is no name for a file", hint));
        }
        let stored = Uploaded::new(Uuid::new_v4().to_string(), name.to_owned(), bytes.len() as u64);
        blocking(move || {
            if std::fs::read_dir(&uploads).into_iter().flatten().count() >= MAX_UPLOADS {
                let message = format!("the thread has {MAX_UPLOADS} uploads already");
                return Err(mistake("too_many_uploads", message, "go on in a fork"));
            }
            let folder = uploads.join(&stored.id);
            let write = |()| fs_err::write(folder.join(&stored.name), bytes);
            create_private_dir(&folder).and_then(write).doing("store the upload")?;
            Ok(stored)
        })
        .await
    }

    /// For a turn's `files`.
    pub fn upload_path(&self, id: &ThreadId, upload: &str) -> Result<PathBuf> {
        let uploads = self.files(id)?.uploads();
        let find =
            |upload: Uuid| std::fs::read_dir(uploads.join(upload.to_string())).ok()?.next()?.ok();
        // An agent may have put a link there.
        let found = upload.parse().ok().and_then(find);
        let found = found.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
        found.map(|entry| entry.path()).ok_or_else(|| {
            mistake(
                "unknown_upload",
                "the thread has no such upload",
                "upload the file to this thread",
            )
        })
    }
}
