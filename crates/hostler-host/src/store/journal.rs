//! The one writer of a thread's log.

use std::io::{self, Write};
use std::sync::Arc;

use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{File, OpenOptions};
use hostler_protocol::{Blob, Event, EventBody, Thread, ThreadSettings};
use hostler_provider::Secret;
use serde::Serialize;

use super::record::FORMAT;
use super::{Draft, Lock, LogReader, Record, ThreadFiles, ThreadState, index};
use crate::error::{Doing, Result};
use crate::home::create_private_dir;
use crate::sanitize::Sanitizer;

/// After an unclean end, `seq` goes on from the second next multiple of this. A sync is due before that many
/// events are unsynced, so not even a power cut makes a number serve twice.
const SEQ_JUMP: u64 = 100_000;

/// Within a turn, a checkpoint follows this many bytes of events, so that reading a thread's state stays quick.
const CHECKPOINT_AFTER_BYTES: usize = 1 << 20;
/// Or this many times the size of the last, if that is more, since each repeats the text of open items.
const CHECKPOINT_SPACING: usize = 8;

pub(crate) struct Journal {
    lock: Lock,
    file: Arc<File>,
    state: ThreadState,
    sanitizer: Sanitizer,
    unwritten: Vec<u8>,
    /// The bytes of events that may still be written without one.
    checkpoint_in: usize,
    /// A sync is due once `seq` reaches this.
    sync_by: u64,
    /// The names of the log and its live mark may not be on disk yet.
    folders_unsynced: bool,
}

impl Journal {
    /// Writes the log of a new thread. The index learns of it from its next writer.
    pub(crate) fn create(files: &ThreadFiles, settings: ThreadSettings) -> Result<()> {
        let written = Self::begin_new(files, settings).and_then(|mut journal| {
            journal.record(Record::Closed)?;
            journal.flush().map(drop)
        });
        // A full disk still has room for a folder and an empty file.
        written.inspect_err(|_| {
            std::fs::remove_dir_all(files.folder()).ok();
            std::fs::remove_file(files.live_mark()).ok();
        })
    }

    /// Like [`Self::create`], but leaves the log open for more.
    pub(crate) fn begin_new(files: &ThreadFiles, settings: ThreadSettings) -> Result<Self> {
        create_private_dir(&files.folder()).doing("create the thread")?;
        let lock = Lock::try_take(files)?.ok_or("it is locked").doing("create the thread")?;
        OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(files.log())
            .doing("create the log")?;
        let mut journal = Self::open(lock)?;
        journal.begin("")?;
        let time = jiff::Timestamp::now().into();
        journal.append(vec![Draft {
            time,
            turn: None,
            body: EventBody::ThreadCreated(settings),
        }])?;
        Ok(journal)
    }

    /// Reads the state, and drops a torn last line. Call [`Self::begin`] before writing.
    pub(crate) fn open(lock: Lock) -> Result<Self> {
        let files = &lock.files;
        let mut reader = LogReader::open(files)?;
        let state = ThreadState::fold(&mut reader)?;
        create_private_dir(&files.home.live()).doing("mark the thread as live")?;
        File::create(files.live_mark()).doing("mark the thread as live")?;
        let file = OpenOptions::new().append(true).open(files.log()).doing("open the log")?;
        if file.metadata().doing("open the log")?.len() > reader.position() {
            file.set_len(reader.position()).doing("drop the log's torn last line")?;
        }
        Ok(Self {
            sanitizer: Sanitizer::new(files.blobs()),
            sync_by: state.next_seq + SEQ_JUMP / 2,
            folders_unsynced: true,
            lock,
            file: Arc::new(file),
            state,
            unwritten: Vec::new(),
            checkpoint_in: CHECKPOINT_AFTER_BYTES,
        })
    }

    /// Takes over from the last writer. `marker` is what this one's processes will have in their environment.
    pub(crate) fn begin(&mut self, marker: &str) -> Result<()> {
        let next_seq = match self.state.writer {
            Some(_) => (self.state.next_seq / SEQ_JUMP + 2) * SEQ_JUMP,
            None => self.state.next_seq.max(1),
        };
        self.record(Record::Opened { format: FORMAT, marker: marker.to_owned(), next_seq })
    }

    pub(crate) fn files(&self) -> &ThreadFiles {
        &self.lock.files
    }

    pub(crate) fn state(&self) -> &ThreadState {
        &self.state
    }

    pub(crate) fn thread(&self) -> Result<Thread> {
        self.state.thread().ok_or_else(|| self.files().not_found())
    }

    /// These are redacted from now on.
    pub(crate) fn add_secrets(&mut self, secrets: &[Secret]) -> Result<()> {
        self.sanitizer.add_secrets(secrets)
    }

    pub(crate) fn append(&mut self, drafts: Vec<Draft>) -> Result<()> {
        for Draft { time, turn, body } in self.sanitizer.clean(drafts)? {
            let event = Event::new(self.state.next_seq, time, self.files().id.clone(), turn, body);
            self.push_event(&event)?;
        }
        Ok(())
    }

    /// Takes an event of another thread's log, with its `seq`, which must be past ours.
    pub(crate) fn adopt(&mut self, mut event: Event) -> Result<()> {
        event.thread = self.files().id.clone();
        self.push_event(&event)
    }

    fn push_event(&mut self, event: &Event) -> Result<()> {
        let length = self.push_line(event)?;
        self.checkpoint_in = self.checkpoint_in.saturating_sub(length);
        self.state.apply_event(event);
        let ends_turn = matches!(event.body, EventBody::TurnEnded(_));
        if ends_turn || self.checkpoint_in == 0 {
            let state = Box::new(self.state.clone());
            let length = self.push_line(&Record::Checkpoint { format: FORMAT, state })?;
            self.checkpoint_in = CHECKPOINT_AFTER_BYTES.max(length * CHECKPOINT_SPACING);
        }
        if ends_turn {
            self.want_sync();
        }
        Ok(())
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        self.sanitizer.text(text)
    }

    pub(crate) fn has_secret(&self, json: &serde_json::Value) -> bool {
        let mut redacted = json.clone();
        self.sanitizer.redact(&mut redacted);
        redacted != *json
    }

    pub(crate) fn store_blob(&self, bytes: &[u8], media_type: &str) -> Result<Blob> {
        let name = format!("{}{}", uuid::Uuid::new_v4(), extension(media_type));
        let blob = Blob::new(name, bytes.len() as u64, media_type);
        let folder = self.files().blobs();
        let stored =
            create_private_dir(&folder).and_then(|()| fs_err::write(folder.join(&blob.id), bytes));
        stored.doing("store a file with the thread").map(|()| blob)
    }

    pub(crate) fn record(&mut self, mut record: Record) -> Result<()> {
        if let Record::Session { session, .. } = &mut record {
            session.resume.state.iter_mut().for_each(|state| self.sanitizer.redact(state));
        }
        self.push_line(&record)?;
        self.state.apply_record(record);
        Ok(())
    }

    /// Writes what was appended, which then survives any process's death. False if there was nothing.
    pub(crate) fn flush(&mut self) -> Result<bool> {
        let lines = std::mem::take(&mut self.unwritten);
        (&*self.file).write_all(&lines).doing("write the log")?;
        Ok(!lines.is_empty())
    }

    pub(crate) fn want_sync(&mut self) {
        self.sync_by = 0;
    }

    /// The blocking work that makes what was flushed survive a power cut, if that is due.
    pub(crate) fn take_sync(&mut self) -> Option<impl FnOnce() -> Result<()> + Send + use<>> {
        if self.state.next_seq < self.sync_by {
            return None;
        }
        self.sync_by = self.state.next_seq + SEQ_JUMP / 2;
        let (file, files) = (Arc::clone(&self.file), self.files());
        let folders = [files.folder(), files.home.threads(), files.home.live()];
        let folders = std::mem::take(&mut self.folders_unsynced).then_some(folders);
        Some(move || {
            file.sync_data().doing("sync the log")?;
            folders
                .iter()
                .flatten()
                .try_for_each(|folder| File::open(folder)?.sync_all())
                .doing("sync the log")
        })
    }

    /// The counterpart of [`Self::begin`], for when nothing is open and no process is left. Blocks.
    pub(crate) fn end(&mut self) -> Result<()> {
        self.record(Record::Closed)?;
        self.flush()?;
        self.want_sync();
        self.take_sync().map_or(Ok(()), |sync| sync())
    }

    /// Brings the index up to date, and gives up the lock. Blocks.
    pub(crate) fn close(self) -> Result<()> {
        if let Some(thread) = self.state.thread() {
            index::put(&self.files().home, &thread)?;
        }
        // The mark makes the next follower look for a runner, and so rejoin the turn.
        if self.state.underway.is_some() {
            return Ok(());
        }
        fs_err::remove_file(self.files().live_mark()).doing("mark the thread as idle")
    }

    /// Gives its length.
    fn push_line(&mut self, line: &impl Serialize) -> Result<usize> {
        let start = self.unwritten.len();
        let mut writer = serde_json::Serializer::with_formatter(&mut self.unwritten, OneLine);
        line.serialize(&mut writer).doing("encode an event")?;
        self.unwritten.push(b'\n');
        Ok(self.unwritten.len() - start)
    }
}

/// Viewers go by a file's name. An agent may name any type, so no part of that gets into the path.
fn extension(media_type: &str) -> &'static str {
    match media_type {
        "image/png" => ".png",
        "image/jpeg" => ".jpg",
        "image/gif" => ".gif",
        "image/webp" => ".webp",
        "image/bmp" => ".bmp",
        "image/svg+xml" => ".svg",
        "application/pdf" => ".pdf",
        _ => "",
    }
}

/// Compact JSON that also escapes what Node, Python or a terminal would take for a line break or a control.
struct OneLine;

impl serde_json::ser::Formatter for OneLine {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        let mut done = 0;
        if !fragment.is_ascii() {
            for (at, found) in fragment.char_indices() {
                if matches!(found, '\u{80}'..='\u{9f}' | '\u{2028}' | '\u{2029}') {
                    write!(writer, "{}\\u{:04x}", &fragment[done..at], u32::from(found))?;
                    done = at + found.len_utf8();
                }
            }
        }
        writer.write_all(&fragment.as_bytes()[done..])
    }
}
