//! A thread's blobs, and the files of its folder as far as its agent could read them.

use std::fs::{File, FileType};
use std::path::{Path, PathBuf};

use hostler_protocol::api::Page;
use hostler_protocol::{Failure, ThreadId, ThreadSettings};
use rustix::fs::{Mode, OFlags};

use super::Gateway;
use crate::error::{Result, blocking, mistake};

const PAGE_ENTRIES: usize = 1000;

pub struct FolderEntry {
    pub name: String,
    /// A link is not followed.
    pub kind: FileType,
    pub bytes: u64,
}

impl Gateway {
    pub fn open_blob(&self, id: &ThreadId, blob: &str) -> Result<File> {
        let path = self.client.files(id)?.blobs().join(blob);
        let is_name =
            blob.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        is_name.then(|| open_plain_file(&path)).flatten().ok_or_else(|| {
            mistake(
                "blob_not_found",
                "the thread has no such blob",
                "give the `id` of an item's `blob`",
            )
        })
    }

    pub async fn open_file(&self, id: &ThreadId, path: &str) -> Result<File> {
        let file = self.locate_file(&self.thread_in_reach(id).await?.settings, path)?;
        open_plain_file(&file).ok_or_else(|| not_found("file", path))
    }

    /// By name, from the one after `cursor`.
    pub async fn list_folder(
        &self,
        id: &ThreadId,
        path: &str,
        cursor: Option<String>,
    ) -> Result<Page<FolderEntry>> {
        let folder = self.locate(&self.thread_in_reach(id).await?.settings, path)?;
        let missing = not_found("folder", path);
        blocking(move || {
            let entries = std::fs::read_dir(&folder).map_err(|_| missing)?.flatten();
            let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            let mut names: Vec<_> = names.filter(|name| Some(name) > cursor.as_ref()).collect();
            names.sort_unstable();
            let next_cursor = (names.len() > PAGE_ENTRIES).then(|| names[PAGE_ENTRIES - 1].clone());
            let describe = |name: String| {
                let found = folder.join(&name).symlink_metadata().ok()?;
                Some(FolderEntry { name, kind: found.file_type(), bytes: found.len() })
            };
            let mut page =
                Page::new(names.into_iter().take(PAGE_ENTRIES).filter_map(describe).collect());
            page.next_cursor = next_cursor;
            Ok(page)
        })
        .await
    }

    pub(super) fn locate_file(&self, settings: &ThreadSettings, path: &str) -> Result<PathBuf> {
        Some(self.locate(settings, path)?)
            .filter(|it| it.is_file())
            .ok_or_else(|| not_found("file", path))
    }

    /// `path` is absolute, as items have it, or starts at the thread's folder.
    fn locate(&self, settings: &ThreadSettings, path: &str) -> Result<PathBuf> {
        let written = Path::new(&settings.cwd).join(path);
        let real = written.canonicalize().ok();
        // The environment of each process, with its keys, is a file there.
        let is_outside =
            |real: &PathBuf| !real.starts_with(&settings.cwd) || real.starts_with("/proc");
        if real.as_ref().is_some_and(is_outside)
            || !self.client.context.may_read(settings, &written)?
        {
            let message = format!("{path:?} is outside the thread's folder, or may not be read");
            let hint =
                "credentials, hostler's own files and what a deny rule covers are never served";
            return Err(mistake("file_denied", message, hint));
        }
        real.ok_or_else(|| not_found("file or folder", path))
    }
}

/// Neither waits for a pipe's writer nor follows a link that has just taken the file's place.
fn open_plain_file(path: &Path) -> Option<File> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    file.metadata().ok()?.is_file().then_some(file)
}

fn not_found(what: &str, path: &str) -> Box<Failure> {
    let message = format!("there is no {what} {path:?} to read");
    mistake("file_not_found", message, "a relative path starts at the thread's folder")
}
