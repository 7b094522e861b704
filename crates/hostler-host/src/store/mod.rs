//! What hostler keeps on disk. Each thread's log is the truth, and all else can be made again from it.

mod claim;
mod folder_map;
mod gauge;
pub(crate) mod history;
pub(crate) mod index;
mod journal;
mod key;
pub(crate) mod ledger;
mod lock;
mod memo;
pub(crate) mod own_sessions;
mod raw;
mod reader;
mod record;
pub(crate) mod rests;
pub(crate) mod slim;
pub(crate) mod slots;
mod state;
pub(crate) mod state_file;
pub(crate) mod timeline;
mod underway;
mod work;

pub(crate) use claim::Claim;
pub(crate) use folder_map::FolderMap;
pub(crate) use gauge::{Gauge, Gauges};
pub(crate) use journal::Journal;
pub(crate) use key::ThreadKey;
pub(crate) use lock::Lock;
pub(crate) use memo::Memo;
pub use raw::RawEvent;
pub(crate) use reader::LogReader;
pub use reader::Logged;
pub(crate) use record::Record;
pub(crate) use state::{Branch, HeldSession, Receipt, Sessions, ThreadState};
pub(crate) use underway::{ProviderKeys, StoredTerms, Underway};
pub(crate) use work::{Draft, OpenItem, OpenTurn, OpenWork};

use std::path::PathBuf;

use hostler_protocol::{Failure, ThreadId};

use crate::error::mistake;
use crate::home::Home;

/// The files of one thread.
#[derive(Clone, Debug)]
pub(crate) struct ThreadFiles {
    pub(crate) home: Home,
    pub(crate) id: ThreadId,
}

impl ThreadFiles {
    pub(crate) fn folder(&self) -> PathBuf {
        self.home.thread(&self.id)
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.folder().join("log.jsonl")
    }

    pub(crate) fn blobs(&self) -> PathBuf {
        self.folder().join("blobs")
    }

    /// Files for the live session's agent.
    pub(crate) fn private_dir(&self) -> PathBuf {
        self.folder().join("agent")
    }

    /// What providers keep of the thread, such as a model's own form of the conversation.
    pub(crate) fn native(&self) -> PathBuf {
        self.folder().join("native")
    }

    /// Outside the thread's folder, which no agent may read.
    pub(crate) fn uploads(&self) -> PathBuf {
        self.home.state.join("uploads").join(self.id.as_str())
    }

    /// Exists from before the log is written until the index has caught up.
    pub(crate) fn live_mark(&self) -> PathBuf {
        self.home.live().join(self.id.as_str())
    }

    pub(crate) fn not_found(&self) -> Box<Failure> {
        thread_not_found(self.id.as_str())
    }
}

pub(crate) fn thread_not_found(id: &str) -> Box<Failure> {
    mistake(
        "thread_not_found",
        format!("there is no thread `{id}`"),
        "`hostler threads` lists them",
    )
}
