//! What is known of each thread on the connection: the session's own, and one for each sub-agent.

use std::collections::{BTreeMap, VecDeque};

use hostler_protocol::{ItemKind, ItemStatus};
use hostler_provider::{ItemReport, NotUnderstood};

use super::usage::Tokens;

const MAX_THREADS: usize = 1024;
const MAX_OPEN_ITEMS: usize = 1024;
const REMEMBERED_TURNS: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Threads(pub(super) BTreeMap<String, Thread>);

#[derive(Debug, Default)]
pub(super) struct Thread {
    /// Its turn, once that has started. Before then it cannot be interrupted.
    pub(super) turn: Option<String>,
    pub(super) interrupted: bool,
    pub(super) total: Option<Tokens>,
    /// By Codex's id.
    pub(super) open: BTreeMap<String, OpenItem>,
    /// Of a sub-agent: the row of the work in hand.
    pub(super) delegation: Option<Delegation>,
    /// Of a sub-agent: what its rows are called.
    pub(super) title: Option<String>,
    ended_turns: VecDeque<String>,
}

#[derive(Debug)]
pub(super) struct Delegation {
    pub(super) key: String,
    pub(super) background: bool,
    pub(super) last_message: Option<String>,
}

#[derive(Debug)]
pub(super) struct OpenItem {
    pub(super) key: String,
    pub(super) kind: ItemKind,
    pub(super) background: bool,
    /// It was told to stop, and has not said yet that it did.
    pub(super) dying: bool,
    pub(super) streamed_bytes: usize,
    pub(super) part: u64,
    /// A request for approval names neither a patch's paths nor a tool's item.
    pub(super) paths: Vec<String>,
    pub(super) tool: Option<String>,
    pub(super) asked: bool,
}

/// Codex's item ids are the endpoint's, and some endpoints repeat theirs.
#[derive(Debug, Default)]
pub(super) struct Keys(u64);

impl Keys {
    pub(super) fn next(&mut self) -> String {
        self.0 += 1;
        format!("item-{}", self.0)
    }
}

impl Threads {
    pub(super) fn get(&mut self, id: &str) -> Result<&mut Thread, NotUnderstood> {
        if !self.0.contains_key(id) && self.0.len() < MAX_THREADS {
            self.0.insert(id.to_owned(), Thread::default());
        }
        self.0.get_mut(id).ok_or(NotUnderstood)
    }
}

impl Thread {
    /// Whether an event of this turn is news. Any such event shows that the turn has started.
    pub(super) fn enter(&mut self, turn: &str) -> bool {
        if self.turn.as_deref() != Some(turn) {
            if self.ended_turns.iter().any(|ended| ended == turn) {
                return false;
            }
            self.turn = Some(turn.to_owned());
            self.interrupted = false;
        }
        true
    }

    pub(super) fn leave(&mut self) {
        self.ended_turns.truncate(REMEMBERED_TURNS - 1);
        if let Some(turn) = self.turn.take() {
            self.ended_turns.push_front(turn);
        }
    }

    pub(super) fn has_had_a_turn(&self) -> bool {
        !self.ended_turns.is_empty()
    }

    /// Whether it is a sub-agent that an earlier turn left at work.
    pub(super) fn is_background(&self) -> bool {
        self.delegation.as_ref().is_some_and(|delegation| delegation.background)
    }

    pub(super) fn parent(&self) -> Option<String> {
        self.delegation.as_ref().map(|delegation| delegation.key.clone())
    }

    pub(super) fn item(
        &mut self,
        id: &str,
        kind: &ItemKind,
        keys: &mut Keys,
    ) -> Result<&mut OpenItem, NotUnderstood> {
        if !self.open.contains_key(id) && self.open.len() < MAX_OPEN_ITEMS {
            self.open.insert(id.to_owned(), OpenItem::new(keys.next(), kind.clone()));
        }
        self.open.get_mut(id).ok_or(NotUnderstood)
    }
}

impl OpenItem {
    fn new(key: String, kind: ItemKind) -> Self {
        Self {
            key,
            kind,
            background: false,
            dying: false,
            streamed_bytes: 0,
            part: 0,
            paths: Vec::new(),
            tool: None,
            asked: false,
        }
    }

    pub(super) fn is_command_of_this_turn(&self) -> bool {
        self.kind == ItemKind::Command && !self.background
    }

    pub(super) fn report(&self, status: ItemStatus) -> ItemReport {
        ItemReport::new(&self.key, self.kind.clone()).with_status(status)
    }
}
