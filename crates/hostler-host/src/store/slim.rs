//! Rewrites a log without what is said again later in it: deltas, and all checkpoints but the last. All of this blocks.

use std::io::{BufWriter, Write};

use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{File, OpenOptions};

use super::reader::event_type;
use super::record::{CHECKPOINT_PREFIX, UNDERWAY_PREFIX};
use super::{Lock, LogReader, ThreadFiles, ThreadState};
use crate::error::{Doing, Result, thread_busy};

const WHAT: &str = "rewrite the log";

/// How many bytes [`slim`] would save.
pub(crate) fn spare_bytes(files: &ThreadFiles) -> Result<u64> {
    copy_needed_lines(files, &mut std::io::sink())
}

/// Gives the bytes that it saved. Events keep their `seq`, and followers move to the new file.
pub(crate) fn slim(lock: &Lock) -> Result<u64> {
    let files = &lock.files;
    let state = ThreadState::load(files)?;
    // Only then is every item whole in its `item.ended`.
    if state.writer.is_some() || !state.work.items.is_empty() {
        return Err(thread_busy(&files.id));
    }
    let draft = files.folder().join("log.new");
    let replace = || {
        let mut options = OpenOptions::new();
        let file = options.write(true).create(true).truncate(true).mode(0o600).open(&draft);
        let mut writer = BufWriter::new(file.doing(WHAT)?);
        let saved = copy_needed_lines(files, &mut writer)?;
        writer.into_inner().doing(WHAT)?.sync_all().doing(WHAT)?;
        fs_err::rename(&draft, files.log()).doing(WHAT)?;
        // Or a power cut could bring back the old file, without the turns that follow.
        File::open(files.folder()).and_then(|folder| folder.sync_all()).doing(WHAT)?;
        Ok(saved)
    };
    replace().inspect_err(|_| drop(std::fs::remove_file(&draft)))
}

/// Gives the size of the other lines.
fn copy_needed_lines(files: &ThreadFiles, out: &mut impl Write) -> Result<u64> {
    let mut reader = LogReader::open(files)?;
    reader.seek_last_checkpoint()?;
    let last_checkpoint = reader.position();
    reader.seek(0);
    let (mut position, mut spare) = (0, 0);
    while let Some(line) = reader.next_raw()? {
        let length = line.len() as u64 + 1;
        let is_state = line.starts_with(CHECKPOINT_PREFIX) || line.starts_with(UNDERWAY_PREFIX);
        if event_type(line) == Some(b"item.delta") || (is_state && position < last_checkpoint) {
            spare += length;
        } else {
            out.write_all(line).and_then(|()| out.write_all(b"\n")).doing(WHAT)?;
        }
        position += length;
    }
    Ok(spare)
}
