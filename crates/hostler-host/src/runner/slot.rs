//! Holds a detached turn back while `max_concurrent` others run.

use std::time::Duration;

use hostler_protocol::NoticeCode;
use tokio::time::Instant;

use super::Runner;
use crate::error::{Doing, Result};
use crate::store::slots::Ticket;

const CHECK_PERIOD: Duration = Duration::from_millis(200);

pub(super) struct Slot {
    ticket: Ticket,
    limit: usize,
    next_check: Instant,
}

impl Runner {
    /// Joins the line if this thread is not in it. True if its turn has come.
    pub(super) fn claim_slot(&mut self, limit: usize) -> Result<bool> {
        let ticket = match self.slot.take() {
            Some(slot) => slot.ticket,
            None => Ticket::take(&self.journal.files().home).doing("wait for a slot")?,
        };
        let ahead = ticket.ahead().doing("wait for a slot")?;
        self.slot = Some(Slot { ticket, limit, next_check: Instant::now() + CHECK_PERIOD });
        if ahead >= limit {
            self.notify(
                NoticeCode::WaitingForSlot,
                format!("waiting behind {ahead}, since `max_concurrent` is {limit}"),
            );
        }
        Ok(ahead < limit)
    }

    /// A line that cannot be read lets the claim go ahead, which then says why.
    pub(super) fn is_waiting_for_slot(&mut self) -> bool {
        self.slot.as_mut().is_some_and(|slot| {
            Instant::now() < slot.next_check || {
                slot.next_check = Instant::now() + CHECK_PERIOD;
                slot.ticket.ahead().is_ok_and(|ahead| ahead >= slot.limit)
            }
        })
    }

    pub(super) fn slot_check(&self) -> Option<Instant> {
        self.slot.as_ref().filter(|_| self.turn.is_none()).map(|slot| slot.next_check)
    }
}
