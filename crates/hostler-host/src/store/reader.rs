//! Reads a log that may be growing. It needs no lock, since only whole lines count and a file's lines never change.

use std::io::ErrorKind;
use std::ops::ControlFlow;
use std::os::unix::fs::MetadataExt;

use fs_err::File;
use fs_err::os::unix::fs::FileExt;
use hostler_protocol::Event;
use serde::Deserialize;

use super::record::{CHECKPOINT_PREFIX, FORMAT, RECORD_PREFIX, Versioned};
use super::{RawEvent, Record, ThreadFiles, ThreadState};
use crate::error::{Doing, Result};

const BLOCK_BYTES: usize = 64 << 10;

/// An event, with its line as it is stored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Logged {
    pub event: Event,
    /// Relay this, so that what this version does not know is passed on.
    pub json: String,
}

pub(super) enum Line {
    Event(Box<Event>),
    Record(Record),
    /// A record of this later format.
    Newer(u32),
    Damaged,
}

#[derive(Debug)]
pub(crate) struct LogReader {
    file: File,
    /// Whole lines, ending at `end` in the file.
    buffer: Vec<u8>,
    consumed: usize,
    end: u64,
    after: u64,
    /// Lines from here on were written since it was opened, so they have had no time to be damaged.
    fresh_from: u64,
    /// Set for a reader that goes on in the new file when a prune replaces the log.
    follows: Option<Box<ThreadFiles>>,
}

impl LogReader {
    pub(crate) fn open(files: &ThreadFiles) -> Result<Self> {
        match File::open(files.log()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(files.not_found()),
            opened => Ok(Self {
                file: opened.doing("read the log")?,
                buffer: Vec::new(),
                consumed: 0,
                end: 0,
                after: 0,
                fresh_from: u64::MAX,
                follows: None,
            }),
        }
    }

    /// A reader of the events after `seq`, found by bisection.
    pub(crate) fn after(files: &ThreadFiles, seq: u64) -> Result<Self> {
        let mut reader = Self::open(files)?;
        reader.fresh_from = reader.length()?;
        let (mut low, mut high) = (0, if seq == 0 { 0 } else { reader.fresh_from });
        while high.saturating_sub(low) > BLOCK_BYTES as u64 {
            let middle = low + (high - low) / 2;
            reader.seek(middle);
            reader.next_raw()?;
            match reader.next_seq()? {
                Some(found) if found <= seq => low = reader.position(),
                _ => high = middle,
            }
        }
        reader.seek(low);
        (reader.after, reader.follows) = (seq, Some(files.clone().into()));
        Ok(reader)
    }

    /// `None` at the end of what is written so far.
    pub(crate) fn next_event(&mut self) -> Result<Option<Logged>> {
        let after = self.after;
        while let Some(line) = self.next_raw()? {
            if !line.starts_with(RECORD_PREFIX)
                && let Ok(json) = std::str::from_utf8(line)
                && let Ok(event) = serde_json::from_str::<Event>(json)
                && event.seq > after
            {
                return Ok(Some(Logged { event, json: json.to_owned() }));
            }
        }
        Ok(None)
    }

    /// Like [`Self::next_event`], but parses only the lines whose `type` is wanted.
    pub(crate) fn next_event_of(&mut self, is_wanted: fn(&[u8]) -> bool) -> Result<Option<Event>> {
        let after = self.after;
        while let Some(line) = self.next_raw()? {
            if event_type(line).is_some_and(is_wanted)
                && let Ok(event) = serde_json::from_slice::<Event>(line)
                && event.seq > after
            {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    /// Shows `visit` the events that are written so far, until it breaks off. True if it did.
    pub(crate) fn scan(
        &mut self,
        mut visit: impl FnMut(RawEvent) -> ControlFlow<()>,
    ) -> Result<bool> {
        let after = self.after;
        loop {
            // The first line of a new read may be from the file that has replaced this one.
            let is_fresh = self.position() >= self.fresh_from && self.consumed < self.buffer.len();
            let Some(line) = self.next_raw()? else { return Ok(false) };
            let raw = if is_fresh { RawEvent::unchecked(line) } else { RawEvent::of(line) };
            if raw.is_some_and(|raw| raw.seq > after && visit(raw).is_break()) {
                return Ok(true);
            }
        }
    }

    /// Shows `visit` the events up to `seq`, latest first, until it breaks off. Damage shows only on decoding.
    pub(crate) fn scan_back(
        files: &ThreadFiles,
        seq: u64,
        mut visit: impl FnMut(RawEvent) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut reader = Self::after(files, seq)?;
        reader.scan(|_| ControlFlow::Break(()))?;
        // `rest` is the end of a line that starts before `end`.
        let (mut end, mut rest) = (reader.position(), Vec::new());
        while end > 0 {
            let start = end.saturating_sub(BLOCK_BYTES.max(rest.len()) as u64);
            let mut block = vec![0; (end - start) as usize];
            reader.file.read_exact_at(&mut block, start).doing("read the log")?;
            block.append(&mut rest);
            let first = if start == 0 { Some(0) } else { memchr::memchr(b'\n', &block) };
            let first = first.unwrap_or(block.len());
            let events =
                block[first..].rsplit(|byte| *byte == b'\n').filter_map(RawEvent::unchecked);
            if events.filter(|raw| raw.seq <= seq).try_for_each(&mut visit).is_break() {
                break;
            }
            block.truncate(first);
            (end, rest) = (start, block);
        }
        Ok(())
    }

    pub(super) fn next_line(&mut self) -> Result<Option<Line>> {
        Ok(self.next_raw()?.map(|line| {
            if !line.starts_with(RECORD_PREFIX) {
                return serde_json::from_slice(line).map_or(Line::Damaged, Line::Event);
            }
            match serde_json::from_slice(line) {
                Ok(Versioned { format }) if format > FORMAT => Line::Newer(format),
                _ => serde_json::from_slice(line).map_or(Line::Damaged, Line::Record),
            }
        }))
    }

    /// Goes to the last checkpoint that is whole, or else to the start.
    pub(super) fn seek_last_checkpoint(&mut self) -> Result<()> {
        let needle = [b"\n", CHECKPOINT_PREFIX].concat();
        let mut end = self.length()?;
        let mut block = vec![0; BLOCK_BYTES + needle.len() - 1];
        while end > 0 {
            let start = end.saturating_sub(BLOCK_BYTES as u64);
            let length = self.file.read_at(&mut block, start).doing("read the log")?;
            for found in memchr::memmem::rfind_iter(&block[..length], &needle) {
                let line_start = start + found as u64 + 1;
                self.seek(line_start);
                if matches!(self.next_line()?, Some(Line::Record(_) | Line::Newer(_))) {
                    self.seek(line_start);
                    return Ok(());
                }
            }
            end = start;
        }
        self.seek(0);
        Ok(())
    }

    /// Where the next line starts.
    pub(super) fn position(&self) -> u64 {
        self.end - (self.buffer.len() - self.consumed) as u64
    }

    fn length(&self) -> Result<u64> {
        Ok(self.file.metadata().doing("read the log")?.len())
    }

    pub(super) fn seek(&mut self, offset: u64) {
        self.buffer.clear();
        (self.consumed, self.end) = (0, offset);
    }

    fn next_seq(&mut self) -> Result<Option<u64>> {
        #[derive(Deserialize)]
        struct Numbered {
            seq: u64,
        }
        while let Some(line) = self.next_raw()? {
            if let Ok(Numbered { seq }) = serde_json::from_slice(line) {
                return Ok(Some(seq));
            }
        }
        Ok(None)
    }

    pub(super) fn next_raw(&mut self) -> Result<Option<&[u8]>> {
        if self.consumed == self.buffer.len() {
            self.fill().doing("read the log")?;
            if self.buffer.is_empty() && self.is_replaced() {
                self.move_to_replacement()?;
            }
        }
        let rest = &self.buffer[self.consumed..];
        let line = memchr::memchr(b'\n', rest).map(|end| &rest[..end]);
        self.consumed += line.map_or(0, |line| line.len() + 1);
        Ok(line)
    }

    fn is_replaced(&self) -> bool {
        let inodes = |files: &ThreadFiles| {
            Some((std::fs::metadata(files.log()).ok()?.ino(), self.file.metadata().ok()?.ino()))
        };
        self.follows.as_deref().and_then(inodes).is_some_and(|(named, open)| named != open)
    }

    /// Goes on after the last event that was read from this file.
    fn move_to_replacement(&mut self) -> Result<()> {
        // The file may have grown just before it was replaced.
        self.fill().doing("read the log")?;
        let Some(files) = self.follows.take_if(|_| self.buffer.is_empty()) else { return Ok(()) };
        let last = ThreadState::fold(self)?.next_seq.saturating_sub(1).max(self.after);
        *self = Self::after(&files, last)?;
        let follows = self.follows.take();
        let mut start = self.position();
        while self.next_seq()?.is_some_and(|seq| seq <= last) {
            start = self.position();
        }
        self.seek(start);
        self.follows = follows;
        self.fill().doing("read the log")
    }

    /// Keeps no part of an unfinished line, because recovery may cut it off and write another in its place.
    fn fill(&mut self) -> std::io::Result<()> {
        self.seek(self.end);
        let left = self.file.metadata()?.len().saturating_sub(self.end) as usize;
        // A follower that has caught up holds no buffer.
        let mut wanted = BLOCK_BYTES.min(left);
        self.buffer.shrink_to(wanted);
        while wanted > 0 {
            self.buffer.resize(wanted, 0);
            let length = self
                .file
                .read_at(&mut self.buffer, self.end)
                .inspect_err(|_| self.buffer.clear())?;
            let whole = memchr::memrchr(b'\n', &self.buffer[..length]).map_or(0, |last| last + 1);
            if whole > 0 || length < wanted || wanted == left {
                self.buffer.truncate(whole);
                self.end += whole as u64;
                break;
            }
            wanted = left.min(wanted * 2);
        }
        Ok(())
    }
}

/// An event's `type`, without parsing it. No text comes before that in a line.
pub(super) fn event_type(line: &[u8]) -> Option<&[u8]> {
    const TYPE_KEY: &[u8] = br#""type":""#;
    let at = memchr::memmem::find(line, TYPE_KEY).filter(|_| !line.starts_with(RECORD_PREFIX))?;
    line[at + TYPE_KEY.len()..].split(|byte| *byte == b'"').next()
}
