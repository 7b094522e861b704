//! Forks and rewinds. Both concern the conversation only: files stay as they are.

use std::collections::HashMap;
use std::path::Path;

use hostler_protocol::{Control, EventBody, Outcome, Parent, Thread, ThreadId, TurnId};

use super::Client;
use crate::assembler::Assembler;
use crate::error::{Doing, Result, blocking, mistake, thread_busy};
use crate::home::create_private_dir;
use crate::store::history::{self, PastTurn};
use crate::store::{Branch, Journal, LogReader, Record, ThreadFiles};
use crate::wire::{Order, Rewind};

impl Client {
    /// The turns that can be forked from or rewound to, oldest first: those that ran, ended and were not rewound.
    pub async fn past_turns(&self, id: &ThreadId) -> Result<Vec<TurnId>> {
        Ok(self.history(id).await?.into_iter().map(|turn| turn.id).collect())
    }

    /// Makes a thread in the same folder with a copy of this one's turns, up to `through` or the last that has ended.
    pub async fn fork(&self, id: &ThreadId, through: Option<&TurnId>) -> Result<Thread> {
        let mut turns = self.history(id).await?;
        if let Some(last) = through {
            turns.truncate(history::count_through(&turns, last)?);
        }
        let last = turns.last().map(|turn| turn.id.clone()).ok_or_else(|| {
            mistake(
                "no_turn",
                format!("thread {id} has no turn to fork from"),
                "wait for one to end",
            )
        })?;
        let settings = self.thread(id).await?.settings;
        self.require(&settings, Control::Fork).await?;
        let settings = settings
            .with_archived(false)
            .with_delegated_by(None)
            .with_thread_key(None)
            .with_parent(Parent::new(id.clone(), last));
        let (source, fork) = (self.files(id)?, self.new_files());
        let fork_id = fork.id.clone();
        let copied = blocking(move || copy(&source, turns, Journal::begin_new(&fork, settings)?));
        if let Err(failure) = copied.await {
            self.remove(&fork_id, true).await.ok();
            return Err(failure);
        }
        self.thread(&fork_id).await
    }

    /// Makes the agent forget the turns after `to`, or with `None` all of them. Gives those turns, which stay in the
    /// log.
    pub async fn rewind(&self, id: &ThreadId, to: Option<&TurnId>) -> Result<Vec<TurnId>> {
        if !self.state(id).await?.work.turns.is_empty() {
            return Err(thread_busy(id));
        }
        self.require(&self.thread(id).await?.settings, Control::Rewind).await?;
        let mut turns = self.history(id).await?;
        let later = turns.split_off(to.map_or(Ok(0), |last| history::count_through(&turns, last))?);
        let dropped: Vec<_> = later.iter().map(|turn| turn.id.clone()).collect();
        if let Some(first) = later.first() {
            let rewind = Rewind { to: turns.pop(), dropped: dropped.clone(), from_seq: first.seq };
            self.order(id, Order::Rewind(rewind)).await?;
        }
        Ok(dropped)
    }

    async fn history(&self, id: &ThreadId) -> Result<Vec<PastTurn>> {
        self.state(id).await?;
        let files = self.files(id)?;
        blocking(move || history::turns(&files)).await
    }
}

/// Deltas are left out, since each item's end has all of it.
fn copy(source: &ThreadFiles, turns: Vec<PastTurn>, mut fork: Journal) -> Result<()> {
    let turns: HashMap<_, _> = turns.into_iter().map(|turn| (turn.id, turn.sessions)).collect();
    let mut reader = LogReader::open(source)?;
    while let Some(event) = reader.next_event()?.map(|logged| logged.event) {
        let Some(sessions) = event.turn.as_ref().and_then(|turn| turns.get(turn)) else { continue };
        match event.body {
            EventBody::ItemDelta(_) | EventBody::ThreadUpdated(_) => continue,
            EventBody::TurnEnded(_) => {
                let mut sessions = sessions.clone();
                for held in sessions.values_mut() {
                    held.branch.get_or_insert_with(|| Branch::ForkedFrom(source.id.clone()));
                }
                let reason = format!("the thread was forked from {}", source.id);
                fork.record(Record::Sessions { sessions, reason })?;
            }
            _ => {}
        }
        fork.adopt(event)?;
        fork.flush()?;
    }
    // Background work goes on in the source alone.
    let mut assembler = Assembler::new(fork.state().work.clone(), fork.state().next_seq);
    assembler.end_session(&Outcome::Interrupted);
    fork.append(assembler.take_drafts())?;
    for folder in [ThreadFiles::blobs, ThreadFiles::native] {
        copy_files(&folder(source), &folder(fork.files())).doing("copy the thread's files")?;
    }
    fork.end()?;
    fork.close()
}

fn copy_files(from: &Path, to: &Path) -> std::io::Result<()> {
    if from.exists() {
        create_private_dir(to)?;
        for entry in fs_err::read_dir(from)? {
            let entry = entry?;
            if entry.file_type()?.is_file() {
                fs_err::copy(entry.path(), to.join(entry.file_name()))?;
            }
        }
    }
    Ok(())
}
