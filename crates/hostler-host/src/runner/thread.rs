//! Changes to the thread itself, outside any turn.

use hostler_protocol::api::ThreadChange;
use hostler_protocol::{EventBody, Failure, ThreadRewound, ThreadSettings};

use super::Runner;
use super::intake::own_descendant;
use super::server::Caller;
use crate::error::{Result, mistake, thread_busy};
use crate::labels;
use crate::store::{Branch, Receipt, Record};
use crate::wire::{Response, Rewind};

impl Runner {
    /// A change that changes nothing is no event.
    pub(super) fn update_thread(
        &mut self,
        change: impl FnOnce(&mut ThreadSettings),
    ) -> Result<Response> {
        let current = self.journal.thread()?.settings;
        let mut settings = current.clone();
        change(&mut settings);
        if settings.archived && !current.archived {
            if let Some(refusal) = self.refuse_if_busy() {
                return Ok(Err(refusal));
            }
            self.close_session();
        }
        if settings != current {
            self.assembler.emit(None, EventBody::ThreadUpdated(settings));
            self.journal.want_sync();
        }
        Ok(Ok(None))
    }

    pub(super) fn change_thread(
        &mut self,
        change: ThreadChange,
        chosen: Option<Box<ThreadSettings>>,
        caller: &Caller,
    ) -> Result<Response> {
        let mut settings = self.journal.thread()?.settings;
        if let Some(chosen) = chosen {
            if let Some(refusal) = self.refuse_if_busy() {
                return Ok(Err(refusal));
            }
            if caller.is_descendant && chosen.mode.is_wider_than(&settings.mode) {
                return Ok(Err(own_descendant("widen its own permissions")));
            }
            (settings.provider, settings.model) = (chosen.provider, chosen.model);
            (settings.options, settings.mode) = (chosen.options, chosen.mode);
        }
        settings.title = change.title.or(settings.title);
        settings.archived = change.archived.unwrap_or(settings.archived);
        settings.owner = change.owner.or(settings.owner).filter(|owner| !owner.is_empty());
        for (key, value) in change.metadata.unwrap_or_default() {
            match value.is_null() {
                true => settings.metadata.shift_remove(&key),
                false => settings.metadata.insert(key, value),
            };
        }
        match labels::check("metadata", &settings.metadata) {
            Ok(()) => self.update_thread(|it| *it = settings),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    pub(super) fn leave_if_idle(&mut self) -> Response {
        let work = self.assembler.work();
        if !(work.turns.is_empty() && work.items.is_empty() && work.requests.is_empty()) {
            return Err(thread_busy(&self.journal.files().id));
        }
        self.is_leaving = true;
        Ok(None)
    }

    pub(super) fn rewind(&mut self, rewind: Rewind, caller: &Caller) -> Result<Response> {
        let Rewind { to, dropped, from_seq } = rewind;
        let state = self.journal.state();
        if let Some(refusal) = self.refuse_if_busy() {
            return Ok(Err(refusal));
        }
        if state.latest_turn.as_ref().map(|(id, _)| id) != dropped.last() {
            let message = "the thread changed while it was being rewound";
            return Ok(Err(mistake("thread_changed", message, "look at it, and try again")));
        }
        let latest_turn = to.as_ref().map(|turn| (turn.id.clone(), turn.seq));
        let to_turn = to.as_ref().map(|turn| turn.id.clone());
        let mut sessions = to.map(|turn| turn.sessions).unwrap_or_default();
        // Also one whose handle is unchanged: a turn can reach a session that never says so.
        sessions.values_mut().for_each(|held| held.branch = Some(Branch::Rewound));
        self.journal.record(Record::Rewound { dropped: from_seq..state.next_seq, latest_turn })?;
        let reason = "the thread was rewound".to_owned();
        self.journal.record(Record::Sessions { sessions, reason })?;
        self.assembler.emit(None, EventBody::ThreadRewound(ThreadRewound::new(to_turn, dropped)));
        self.close_session();
        self.give_receipt(caller, Receipt::Rewound)
    }

    pub(super) fn refuse_if_busy(&self) -> Option<Box<Failure>> {
        let is_busy = !self.assembler.work().turns.is_empty();
        is_busy.then(|| thread_busy(&self.journal.files().id))
    }
}
