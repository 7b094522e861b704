//! A session's entries, in memory and in a JSON Lines file that only grows.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use hostler_provider::Resume;
use serde::Deserialize;
use serde_json::json;

use crate::blocking;
use crate::conversation::Entry;

pub(crate) struct History {
    pub id: String,
    entries: Vec<Entry>,
    path: PathBuf,
    unsaved: Arc<Mutex<Vec<u8>>>,
    /// Held from taking `unsaved` until it is written, so that a cancelled save cannot be overtaken.
    writing: Arc<Mutex<()>>,
}

#[derive(Deserialize)]
struct Position {
    entries: usize,
}

impl History {
    pub(crate) fn new(folder: &Path) -> Self {
        Self::named(folder, uuid::Uuid::new_v4())
    }

    fn named(folder: &Path, id: uuid::Uuid) -> Self {
        let (unsaved, writing) = Default::default();
        let path = folder.join(format!("{id}.jsonl"));
        Self { id: id.to_string(), entries: Vec::new(), path, unsaved, writing }
    }

    /// A fork holds what the session held at the handle. A resume also holds what came before a crash. Blocks.
    pub(crate) fn open(folder: &Path, resume: &Resume, fork: bool) -> io::Result<Self> {
        let mut stored = Self::named(folder, resume.native_id.parse().map_err(io::Error::other)?);
        let Position { entries: held } =
            serde_json::from_value(resume.state.clone().unwrap_or_default())?;
        let bytes = fs_err::read(&stored.path)?;
        let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1);
        let entries = serde_json::Deserializer::from_slice(&bytes[..whole]).into_iter();
        stored.entries = entries.collect::<Result<_, _>>()?;
        if stored.entries.len() < held {
            return Err(io::Error::other("the end of its history is missing"));
        }
        if fork {
            let mut copy = Self::new(folder);
            stored.entries.into_iter().take(held).for_each(|entry| copy.push(entry));
            return Ok(copy);
        }
        fs_err::OpenOptions::new().write(true).open(&stored.path)?.set_len(whole as u64)?;
        Ok(stored)
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// How full the context was after the last call, unless it has been compacted since.
    pub(crate) fn context_tokens(&self) -> Option<u64> {
        self.entries.iter().rev().find_map(|entry| match entry {
            Entry::Model { context_tokens, .. } => Some(*context_tokens),
            Entry::Summary(_) => Some(None),
            _ => None,
        })?
    }

    pub(crate) fn push(&mut self, entry: Entry) {
        let line = format!("{}\n", json!(entry));
        self.unsaved.lock().unwrap_or_else(PoisonError::into_inner).extend(line.as_bytes());
        self.entries.push(entry);
    }

    /// Cancel safe.
    pub(crate) async fn save(&self) -> io::Result<Resume> {
        let (path, unsaved, writing) =
            (self.path.clone(), self.unsaved.clone(), self.writing.clone());
        blocking(move || {
            let _writing = writing.lock();
            let bytes =
                std::mem::take(&mut *unsaved.lock().unwrap_or_else(PoisonError::into_inner));
            path.parent().map_or(Ok(()), fs_err::create_dir_all)?;
            fs_err::OpenOptions::new().create(true).append(true).open(path)?.write_all(&bytes)
        })
        .await?;
        Ok(Resume::new(&self.id).with_state(json!({"entries": self.entries.len()})))
    }
}
