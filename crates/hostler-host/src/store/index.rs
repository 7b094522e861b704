//! The SQLite index of threads and their usage. It is only a cache: a missing, damaged or foreign one is rebuilt from the logs.
//!
//! A row is written by the holder of its thread's lock. It may be stale only while the thread has a live mark.

use std::path::Path;
use std::time::Duration;

use fs_err::os::unix::fs::OpenOptionsExt;
use hostler_protocol::{Thread, ThreadId, ThreadStatus};
use rusqlite::types::Type;
use rusqlite::{Connection, ErrorCode, Row, Transaction, TransactionBehavior, params};
use serde::de::DeserializeOwned;

use super::{ThreadFiles, ThreadState, ledger};
use crate::error::{Doing, Result};
use crate::home::Home;
use crate::options::{ThreadFilter, searched_text};

const VERSION: i32 = 7;
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const SCHEMA: &str = "
    DROP TABLE IF EXISTS threads;
    CREATE TABLE threads (
        id TEXT PRIMARY KEY, cwd TEXT NOT NULL, archived INTEGER NOT NULL, prompted_at INTEGER NOT NULL,
        json TEXT NOT NULL, origin TEXT NOT NULL, searched TEXT NOT NULL,
        status TEXT NOT NULL, provider TEXT NOT NULL, owner TEXT, metadata TEXT NOT NULL
    );
    -- In the order of a list, and with what each filter but `delegates` needs, so that they read no other row.
    CREATE INDEX threads_by_time
    ON threads (prompted_at, id, cwd, origin, archived, searched, status, provider, owner, metadata);";

pub(crate) fn put(home: &Home, thread: &Thread) -> Result<()> {
    change_index(home, |index| insert(index, home, thread))
}

pub(crate) fn remove(home: &Home, id: &ThreadId) -> Result<()> {
    change_index(home, |index| {
        index.execute("DELETE FROM attempts WHERE thread = ?", [id.as_str()])?;
        index.execute("DELETE FROM threads WHERE id = ?", [id.as_str()]).map(drop)
    })
}

/// Latest first.
pub(crate) fn list(home: &Home, filter: &ThreadFilter) -> Result<Vec<Thread>> {
    let cwd = filter.cwd.as_deref().map(Path::to_string_lossy);
    let in_folder = if cwd.is_some() { "(cwd = ?1 OR origin = ?1)" } else { "?1 IS NULL" };
    let by_users = if filter.delegates { "" } else { "AND json ->> 'delegated_by' IS NULL" };
    let query = format!(
        "SELECT rowid, metadata FROM threads WHERE {in_folder} AND archived = coalesce(?2, archived) {by_users}
         AND prompted_at <= ?3 AND instr(searched, ?4) AND status = coalesce(?5, status)
         AND provider = coalesce(?6, provider) AND owner IS coalesce(?7, owner)
         ORDER BY prompted_at DESC, id DESC"
    );
    let latest = filter.past.as_ref().map_or(i64::MAX, |it| it.0);
    let search = filter.search.as_deref().unwrap_or_default().to_lowercase();
    let status = filter.status.as_ref().map(ThreadStatus::as_str);
    let values =
        params![cwd, filter.archived, latest, search, status, filter.provider, filter.owner];
    with_index(home, |index| {
        let mut whole = index.prepare("SELECT json FROM threads WHERE rowid = ?")?;
        let mut statement = index.prepare(&query)?;
        let mut rows = statement.query(values)?;
        let mut threads = Vec::new();
        while threads.len() < filter.limit
            && let Some(row) = rows.next()?
        {
            if filter.fits_metadata(&from_json(row, 1)?) {
                let thread = whole.query_row([row.get::<_, i64>(0)?], |row| from_json(row, 0))?;
                threads.extend(Some(thread).filter(|it| filter.passes(it)));
            }
        }
        Ok(threads)
    })
}

/// The ids that name the entries of `folder`; none if it is missing.
pub(crate) fn ids_in(folder: &Path) -> Vec<ThreadId> {
    let names = std::fs::read_dir(folder).into_iter().flatten().flatten();
    names.filter_map(|entry| entry.file_name().into_string().ok()).map(ThreadId::new).collect()
}

/// `work` is one transaction.
pub(super) fn change_index(
    home: &Home,
    work: impl Fn(&Connection) -> rusqlite::Result<()>,
) -> Result<()> {
    with_index(home, |index| {
        let all = Transaction::new_unchecked(index, TransactionBehavior::Immediate)?;
        work(&all).and_then(|()| all.commit())
    })
}

pub(super) fn with_index<T>(
    home: &Home,
    work: impl Fn(&Connection) -> rusqlite::Result<T>,
) -> Result<T> {
    let attempt = || -> Result<rusqlite::Result<T>> {
        // SQLite would make the file readable by all. An existing one is left alone, since closing any
        // descriptor of it drops the locks of this process's other connections.
        match fs_err::OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(home.index_file())
        {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
                Err(error).doing("create the index")
            }
            created => {
                drop(created);
                Ok(open(home).and_then(|index| work(&index)))
            }
        }
    };
    match attempt()? {
        Err(error)
            if matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)
            ) =>
        {
            std::fs::remove_file(home.index_file()).ok();
            attempt()?
        }
        result => result,
    }
    .doing(&format!("use the index {}", home.index_file().display()))
}

/// The default rollback journal suits one short write for each runner, and leaves a single file to delete.
fn open(home: &Home) -> rusqlite::Result<Connection> {
    let mut index = Connection::open(home.index_file())?;
    index.busy_timeout(BUSY_TIMEOUT)?;
    // Or a removed thread's title would stay in the file's free pages.
    index.pragma_update(None, "secure_delete", true)?;
    let version = |index: &Connection| {
        index.pragma_query_value(None, "user_version", |row| row.get::<_, i32>(0))
    };
    if version(&index)? != VERSION {
        let rebuild = index.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if version(&rebuild)? != VERSION {
            rebuild.execute_batch(SCHEMA)?;
            rebuild.execute_batch(ledger::SCHEMA)?;
            for id in ids_in(&home.threads()) {
                // A log that cannot be read says why when it is opened by its id.
                let state = ThreadState::load(&ThreadFiles { home: home.clone(), id });
                state
                    .ok()
                    .and_then(|state| state.thread())
                    .map_or(Ok(()), |thread| insert(&rebuild, home, &thread))?;
            }
            rebuild.pragma_update(None, "user_version", VERSION)?;
        }
        rebuild.commit()?;
    }
    Ok(index)
}

fn insert(index: &Connection, home: &Home, thread: &Thread) -> rusqlite::Result<()> {
    ledger::catch_up(index, home, thread)?;
    let json = to_json(thread)?;
    let row = params![
        thread.id.as_str(),
        thread.settings.cwd,
        thread.settings.archived,
        thread.prompted_at.unix_millis(),
        json,
        thread.settings.origin(),
        searched_text(thread),
        thread.status.as_str(),
        thread.settings.provider,
        thread.settings.owner,
        to_json(&thread.settings.metadata)?
    ];
    let statement = "INSERT OR REPLACE INTO threads VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    index.execute(statement, row).map(drop)
}

fn from_json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into())
    })
}

pub(super) fn to_json(value: &impl serde::Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}
