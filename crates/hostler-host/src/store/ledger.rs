//! What each attempt used, in the index. All of this blocks.

use std::collections::{BTreeMap, HashSet};

use hostler_protocol::{
    EventBody, Thread, ThreadId, Timestamp, TurnId, Usage, UsageGroup, UsageTotal,
};
use rusqlite::{Connection, params};

use super::index::{change_index, ids_in, to_json, with_index};
use super::{LogReader, ThreadFiles, ThreadState};
use crate::error::{Doing, Result, mistake};
use crate::home::Home;

/// A row whose `seq` is 0 stands for a turn that still runs.
pub(super) const SCHEMA: &str = "
    DROP TABLE IF EXISTS attempts;
    CREATE TABLE attempts (
        thread TEXT NOT NULL, seq INTEGER NOT NULL, number INTEGER NOT NULL, time INTEGER NOT NULL,
        turn TEXT NOT NULL, provider TEXT NOT NULL, model TEXT, duration_ms INTEGER NOT NULL, usage TEXT NOT NULL,
        PRIMARY KEY (thread, seq, number)
    );
    CREATE INDEX attempts_by_time ON attempts (time);";
const INSERT: &str = "INSERT OR REPLACE INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";

struct Row {
    thread: String,
    seq: i64,
    time: i64,
    provider: String,
    model: Option<String>,
    duration_ms: i64,
    usage: String,
}

/// Enters the turns that have ended since the last time.
pub(super) fn catch_up(index: &Connection, home: &Home, thread: &Thread) -> rusqlite::Result<()> {
    let id = thread.id.as_str();
    let entered = "SELECT coalesce(max(seq), 0) FROM attempts WHERE thread = ?";
    let entered: i64 = index.query_row(entered, [id], |row| row.get(0))?;
    let files = ThreadFiles { home: home.clone(), id: thread.id.clone() };
    // A log that cannot be read says why when it is opened by its id.
    let Ok(mut reader) = LogReader::after(&files, entered.cast_unsigned()) else { return Ok(()) };
    while let Ok(Some(event)) = reader.next_event_of(|kind| kind == b"turn.ended") {
        let (EventBody::TurnEnded(ended), Some(turn)) = (&event.body, &event.turn) else {
            continue;
        };
        let running = "DELETE FROM attempts WHERE thread = ? AND seq = 0 AND turn = ?";
        index.execute(running, [id, turn.as_str()])?;
        // A fork's copies are older than the fork.
        for (number, attempt) in
            (0..).zip(&ended.attempts).filter(|_| event.time > thread.created_at)
        {
            let (seq, time) = (event.seq.cast_signed(), event.time.unix_millis());
            let (duration, usage) = (attempt.duration_ms.cast_signed(), to_json(&attempt.usage)?);
            let (provider, model) = (&attempt.provider, &attempt.model);
            index.execute(
                INSERT,
                params![id, seq, number, time, turn.as_str(), provider, model, duration, usage],
            )?;
        }
    }
    Ok(())
}

/// Of ended turns. Days and threads come latest first, and the others by their tokens.
pub(crate) fn totals(
    home: &Home,
    by: &UsageGroup,
    split: Option<&UsageGroup>,
    since: Option<Timestamp>,
) -> Result<Vec<UsageTotal>> {
    if let Some(name) = split.into_iter().chain([by]).find(|it| matches!(it, UsageGroup::Other(_)))
    {
        let hint = format!("the choices are: {}", UsageGroup::NAMES.join(", "));
        return Err(mistake("bad_query", format!("usage is not added up by `{name}`"), hint));
    }
    if !home.threads().exists() {
        return Ok(Vec::new());
    }
    catch_up_with_live_threads(home)?;
    let rows = rows(home, since)?;
    add_up(rows.iter().filter(|row| row.seq > 0).collect(), by, split)
}

fn add_up(rows: Vec<&Row>, by: &UsageGroup, split: Option<&UsageGroup>) -> Result<Vec<UsageTotal>> {
    let (zone, mut groups) = (jiff::tz::TimeZone::system(), BTreeMap::<_, Vec<_>>::new());
    for row in rows {
        let key = match by {
            UsageGroup::Provider => Some(row.provider.clone()),
            UsageGroup::Model => row.model.clone(),
            UsageGroup::Thread => Some(row.thread.clone()),
            _ => jiff::Timestamp::from_millisecond(row.time)
                .ok()
                .map(|it| zone.to_datetime(it).date().to_string()),
        };
        groups.entry(key).or_default().push(row);
    }
    let mut totals = Vec::new();
    for (key, rows) in groups {
        let (mut total, mut counted) = (UsageTotal::new(key), HashSet::new());
        for row in &rows {
            total.turns += u64::from(counted.insert((&row.thread, row.seq)));
            total.duration_ms = total.duration_ms.saturating_add(row.duration_ms.cast_unsigned());
            total.usage.add(&serde_json::from_str(&row.usage).doing("read the index")?);
        }
        let latest = rows.iter().map(|row| row.time).max();
        total.parts = split.map_or(Ok(Vec::new()), |split| add_up(rows.clone(), split, None))?;
        totals.push((latest, total));
    }
    match by {
        UsageGroup::Provider | UsageGroup::Model => totals.sort_by_key(|(_, it)| it.usage.tokens()),
        _ => totals.sort_by_key(|(latest, _)| *latest),
    }
    Ok(totals.into_iter().rev().map(|(_, total)| total).collect())
}

/// Enters what a running turn has used so far, and gives what all threads have used since local midnight.
pub(crate) fn today(
    home: &Home,
    thread: &ThreadId,
    turn: &TurnId,
    so_far: &Usage,
) -> Result<Usage> {
    let now = jiff::ZonedDateTime::now();
    let own = so_far.clone().with_delegated(None);
    with_index(home, |index| {
        let (time, model) = (now.timestamp().as_millisecond(), None::<&str>);
        index.execute(
            INSERT,
            params![thread.as_str(), 0, 0, time, turn.as_str(), "", model, 0, to_json(&own)?],
        )
    })?;
    let midnight = now.start_of_day().doing("find the start of the day")?.timestamp();
    let mut total = Usage::default();
    for row in rows(home, Some(midnight.into()))? {
        total.add(&serde_json::from_str(&row.usage).doing("read the index")?);
    }
    Ok(total)
}

pub(crate) fn catch_up_with_live_threads(home: &Home) -> Result<()> {
    let load = |id| ThreadState::load(&ThreadFiles { home: home.clone(), id }).ok()?.thread();
    let threads: Vec<_> = ids_in(&home.live()).into_iter().filter_map(load).collect();
    change_index(home, |index| threads.iter().try_for_each(|thread| catch_up(index, home, thread)))
}

fn rows(home: &Home, since: Option<Timestamp>) -> Result<Vec<Row>> {
    let query = "SELECT thread, seq, time, provider, model, duration_ms, usage FROM attempts WHERE time >= ?";
    let read = |row: &rusqlite::Row| {
        let (thread, seq, time, provider, model, duration_ms, usage) = row.try_into()?;
        Ok(Row { thread, seq, time, provider, model, duration_ms, usage })
    };
    let since = since.map_or(i64::MIN, Timestamp::unix_millis);
    with_index(home, |index| index.prepare(query)?.query_map([since], read)?.collect())
}
