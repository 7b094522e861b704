//! What a thread has changed.

use hostler_protocol::{EventBody, ItemStatus, ThreadId};

use super::Client;
use crate::error::{Doing, Result, blocking};
use crate::store::{LogReader, ThreadFiles};
use crate::worktree;

impl Client {
    /// A unified diff, in its files' own encodings.
    ///
    /// For a thread with a worktree it has all that differs from the first commit, whether committed or not. For any
    /// other it has the edits that its agents reported, in order, and nothing that a command changed.
    pub async fn diff(&self, id: &ThreadId) -> Result<Vec<u8>> {
        if let Some(own) = self.thread(id).await?.settings.worktree {
            return worktree::diff(&own, &self.context.env).await;
        }
        let files = self.files(id)?;
        blocking(move || logged_edits(&files)).await
    }
}

/// Those of rewound turns count, since a rewind leaves files as they are.
fn logged_edits(files: &ThreadFiles) -> Result<Vec<u8>> {
    let (mut reader, mut diff) = (LogReader::open(files)?, Vec::new());
    while let Some(event) = reader.next_event_of(|name| name == b"item.ended")? {
        let EventBody::ItemEnded(ended) = event.body else { continue };
        let changes =
            ended.item.fields.changes.filter(|_| ended.item.status == ItemStatus::Completed);
        for change in changes.into_iter().flatten() {
            diff.extend(match change.blob {
                Some(blob) => {
                    fs_err::read(files.blobs().join(blob.id)).doing("read a large edit")?
                }
                None => change.diff.into_bytes(),
            });
        }
    }
    Ok(diff)
}
