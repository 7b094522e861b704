//! Cleans up after a runner that died. Whoever takes the thread's lock next does it. All of this blocks.

use hostler_protocol::{ErrorCategory, Failure};

use crate::assembler::Assembler;
use crate::error::Result;
use crate::process::Family;
use crate::store::{Journal, Lock, ThreadFiles, ThreadState};

/// Opens the log. If its last writer died, that one's processes are ended and its work closed as `interrupted`,
/// but for a turn that is underway elsewhere.
pub(crate) fn open(lock: Lock) -> Result<Journal> {
    let mut journal = Journal::open(lock)?;
    if let Some(writer) = journal.state().writer.clone() {
        tracing::info!(thread = %journal.files().id, "recovering after a runner's death");
        Family { marker: writer.marker, agent: writer.agent, ..Family::default() }.sweep(0);
        std::fs::remove_dir_all(journal.files().private_dir()).ok();
        journal.begin("")?;
        let mut assembler = Assembler::new(journal.state().work.clone(), journal.state().next_seq);
        let why = interruption("the thread's runner died");
        match &journal.state().underway {
            Some(underway) => assembler.interrupt_all_but(&underway.turn, &why),
            None => assembler.interrupt(&why),
        }
        journal.append(assembler.take_drafts())?;
        journal.end()?;
    }
    Ok(journal)
}

pub(crate) fn interruption(message: &str) -> Failure {
    Failure::new(ErrorCategory::Crashed, message)
        .with_hint("the thread is whole, and can take another turn".to_owned())
}

/// Recovers the thread and updates the index. False if somebody holds the thread.
pub(crate) fn settle(files: &ThreadFiles) -> Result<bool> {
    Lock::try_take(files)?.map_or(Ok(false), |lock| open(lock)?.close().map(|()| true))
}

/// The thread's state, after recovery if its runner has died.
pub(crate) fn current_state(files: &ThreadFiles) -> Result<ThreadState> {
    let state = ThreadState::load(files)?;
    let may_be_stale = state.writer.is_some() || files.live_mark().exists();
    // On a full disk, what is there can still be read.
    if may_be_stale && settle(files) != Ok(false) { ThreadState::load(files) } else { Ok(state) }
}
