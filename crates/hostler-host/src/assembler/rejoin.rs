//! Carries a turn's items and requests over to the session that rejoins it.

use hostler_protocol::{Failure, Outcome, TurnId};

use super::{Assembler, Ending};
use crate::store::ProviderKeys;

impl Assembler {
    /// The keys of the items that have started since the last call, and of all open asks.
    pub(crate) fn take_new_keys(&mut self) -> ProviderKeys {
        let asks = self.ask_keys.iter().map(|(id, key)| (id.clone(), key.clone())).collect();
        ProviderKeys { items: std::mem::take(&mut self.new_item_keys), asks }
    }

    /// Requests that no session will be waiting for are closed.
    pub(crate) fn restore_keys(&mut self, ProviderKeys { items, asks }: ProviderKeys) {
        self.item_keys.extend(items);
        self.ask_keys.extend(asks.into_iter().filter(|(id, _)| self.work.request(id).is_some()));
        let open = self.work.requests.iter().map(|open| open.request.id.clone());
        for id in open.filter(|id| !self.ask_keys.contains_key(id)).collect::<Vec<_>>() {
            self.cancel_request(id);
        }
    }

    pub(crate) fn open_ask_keys(&self) -> Vec<String> {
        self.ask_keys.values().cloned().collect()
    }

    /// Closes what a dead runner left, but for this turn with its items and requests.
    pub(crate) fn interrupt_all_but(&mut self, spared: &TurnId, why: &Failure) {
        self.cancel_requests(|turn, _| turn != Some(spared));
        self.close_items(&Outcome::Interrupted, |open| open.turn != *spared);
        let turns = self.work.turns.iter().map(|turn| turn.id.clone());
        for id in turns.filter(|id| id != spared).collect::<Vec<_>>() {
            self.end_turn(&id, Ending { outcome: Outcome::Interrupted, ..why.clone().into() });
        }
    }
}
