//! Turns a provider's reports into events. It alone mints ids, and it keeps the grammar whatever it is fed:
//!
//! - a turn ends once, and nothing of it stays open but background work;
//! - an item starts before its deltas and ends once, whole;
//! - a request closes once, and its ask gets one reply.

mod admission;
mod attempts;
mod items;
mod rejoin;
mod requests;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use hostler_protocol::{
    EventBody, Failure, Item, ItemId, ItemKind, ItemStatus, Notice, NoticeCode, Outcome, RequestId,
    Timestamp, TurnEnded, TurnId, TurnStarted, Unhandled,
};
use hostler_provider::{Reply, Report};
use serde_json::Value;

use crate::input::Input;
use crate::store::{Draft, OpenWork};

/// Of notices and unhandled frames, each, in one turn.
const MAX_REMARKS: u32 = 100;

pub(crate) struct Assembler {
    work: OpenWork,
    /// Never ahead of the log's `seq`, so a later runner can start from that and repeat no id.
    next_id: u64,
    /// Also holds the keys of this turn's ended items, whose later reports are ignored.
    item_keys: HashMap<String, ItemId>,
    /// Those of `item_keys` that the log does not have.
    new_item_keys: Vec<(String, ItemId)>,
    /// Items whose text was replaced rather than extended, so that deltas would mislead.
    diverged: HashSet<ItemId>,
    ask_keys: HashMap<RequestId, String>,
    turn: TurnFlags,
    drafts: Vec<Draft>,
    replies: Vec<(String, Reply)>,
}

#[derive(Default)]
struct TurnFlags {
    is_cancelling: bool,
    notices: u32,
    unhandled: u32,
    limits_told: HashSet<&'static str>,
}

/// How a turn ends.
#[derive(Clone, Debug)]
pub(crate) struct Ending {
    pub(crate) outcome: Outcome,
    pub(crate) error: Option<Failure>,
    pub(crate) output: Option<Value>,
}

impl From<Outcome> for Ending {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, error: None, output: None }
    }
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        Self { outcome: Outcome::Failed, error: Some(failure), output: None }
    }
}

impl Assembler {
    pub(crate) fn new(work: OpenWork, next_seq: u64) -> Self {
        Self {
            work,
            next_id: next_seq,
            item_keys: HashMap::new(),
            new_item_keys: Vec::new(),
            diverged: HashSet::new(),
            ask_keys: HashMap::new(),
            turn: TurnFlags::default(),
            drafts: Vec::new(),
            replies: Vec::new(),
        }
    }

    pub(crate) fn work(&self) -> &OpenWork {
        &self.work
    }

    pub(crate) fn take_drafts(&mut self) -> Vec<Draft> {
        std::mem::take(&mut self.drafts)
    }

    /// What the session is owed for its asks, by their keys.
    pub(crate) fn take_replies(&mut self) -> Vec<(String, Reply)> {
        std::mem::take(&mut self.replies)
    }

    /// Takes the reports that need no decision from the runner.
    pub(crate) fn report(&mut self, report: Report) {
        match report {
            Report::Item(item) => self.report_item(item),
            Report::Text(text) => self.report_text(text),
            Report::AskWithdrawn(key) => self.withdraw_ask(&key),
            Report::Usage(update) => self.report_usage(update),
            Report::Notice(notice) => {
                self.turn.notices = self.turn.notices.saturating_add(1);
                self.remark(self.turn.notices, "further notices", EventBody::Notice(notice));
            }
            Report::Unhandled(raw) => {
                self.turn.unhandled = self.turn.unhandled.saturating_add(1);
                let body = EventBody::ProviderUnhandled(Unhandled::new(raw));
                self.remark(self.turn.unhandled, "further frames that were not understood", body);
            }
            _ => {}
        }
    }

    pub(crate) fn queue_turn(&mut self, queued: TurnStarted) -> TurnId {
        let id = self.new_turn_id();
        self.emit(Some(id.clone()), EventBody::TurnQueued(queued));
        id
    }

    /// Starts a turn that was `queued`, or a new one. No other may be running.
    pub(crate) fn start_turn(
        &mut self,
        queued: Option<TurnId>,
        started: TurnStarted,
        prompt: Option<&Input>,
    ) -> TurnId {
        let id = queued.unwrap_or_else(|| self.new_turn_id());
        self.turn = TurnFlags::default();
        self.emit(Some(id.clone()), EventBody::TurnStarted(started));
        if let Some(prompt) = prompt {
            let item = self.start_prompt(prompt);
            self.end_item(&item, ItemStatus::Completed);
        }
        id
    }

    /// Starts a `prompt` item in the running turn. That of a steer stays open until the agent has taken it.
    pub(crate) fn start_prompt(&mut self, input: &Input) -> ItemId {
        self.start_own_item(ItemKind::Prompt, |item| {
            item.fields.text = Some(input.text.clone());
            item.fields.attachments = Some(input.attachments.clone()).filter(|it| !it.is_empty());
        })
    }

    /// Adds a whole item to the running turn, if there is one.
    pub(crate) fn add_item(&mut self, kind: ItemKind, fill: impl FnOnce(&mut Item)) {
        if self.work.running().is_some() {
            let item = self.start_own_item(kind, fill);
            self.end_item(&item, ItemStatus::Completed);
        }
    }

    /// The model that the running turn's session says it uses.
    pub(crate) fn set_model(&mut self, turn: &TurnId, model: &str) {
        if let Some(turn) = self.work.turn_mut(turn) {
            turn.model = Some(model.to_owned());
        }
    }

    /// Closes the open requests. From here on, what the agent stops is `cancelled`, whatever it calls it.
    pub(crate) fn begin_cancel(&mut self) {
        self.turn.is_cancelling = true;
        self.cancel_requests(|_, _| true);
    }

    /// Does nothing if the turn has ended.
    pub(crate) fn end_turn(&mut self, id: &TurnId, Ending { outcome, error, output }: Ending) {
        if self.work.turn_mut(id).is_none() {
            return;
        }
        let staying =
            if outcome == Outcome::Completed { self.background_items(id) } else { HashSet::new() };
        self.cancel_requests(|turn, item| {
            turn == Some(id) && !item.is_some_and(|item| staying.contains(item))
        });
        self.close_items(&outcome, |open| open.turn == *id && !staying.contains(&open.item.id));
        let Some(turn) = self.work.turn_mut(id).cloned() else { return };

        let last_attempt = attempts::running_attempt(&turn, &outcome, error.as_ref());
        let mut ended = TurnEnded::new(outcome, turn.provider);
        ended.output = output;
        ended.error = error.map(|error| error.with_provider(ended.provider.clone()));
        ended.attempts = turn.attempts.into_iter().chain(last_attempt).collect();
        (ended.text, ended.model, ended.files, ended.usage) =
            (turn.text, turn.model, turn.files, turn.usage);
        if let Some(started) = turn.started {
            ended.duration_ms = millis_since(started);
            self.turn = TurnFlags::default();
            self.forget_ended_items();
        }
        self.emit(Some(id.clone()), EventBody::TurnEnded(ended));
    }

    /// The session is gone, and with it all that it had open. Steers are the turn's, and wait for the next session.
    pub(crate) fn end_session(&mut self, outcome: &Outcome) {
        self.cancel_requests(|_, _| true);
        self.replies.clear();
        let running = self.work.running().map(|turn| turn.id.clone());
        self.close_items(outcome, |open| {
            open.item.kind != ItemKind::Prompt
                || open.item.background
                || Some(&open.turn) != running.as_ref()
        });
        self.item_keys.clear();
        self.new_item_keys.clear();
    }

    /// Closes everything, as after a runner's death.
    pub(crate) fn interrupt(&mut self, why: &Failure) {
        self.end_session(&Outcome::Interrupted);
        for id in self.work.turns.iter().map(|turn| turn.id.clone()).collect::<Vec<_>>() {
            self.end_turn(&id, Ending { outcome: Outcome::Interrupted, ..why.clone().into() });
        }
    }

    /// Emits in the running turn, if there is one.
    pub(crate) fn emit_in_turn(&mut self, body: EventBody) {
        self.emit(self.work.running().map(|turn| turn.id.clone()), body);
    }

    pub(crate) fn emit(&mut self, turn: Option<TurnId>, body: EventBody) {
        let time = now();
        self.work.apply(time, turn.as_ref(), &body);
        match (self.drafts.last_mut().map(|draft| &mut draft.body), &body) {
            (Some(EventBody::ItemDelta(last)), EventBody::ItemDelta(delta))
                if last.item_id == delta.item_id && last.field == delta.field =>
            {
                last.text.push_str(&delta.text);
            }
            _ => self.drafts.push(Draft { time, turn, body }),
        }
    }

    fn remark(&mut self, count: u32, what: &'static str, body: EventBody) {
        if count <= MAX_REMARKS { self.emit_in_turn(body) } else { self.tell_limit(what) }
    }

    /// Says once a turn that `what` was left out.
    fn tell_limit(&mut self, what: &'static str) {
        if self.turn.limits_told.insert(what) {
            let notice = Notice::new(NoticeCode::Limit, format!("left out, past a limit: {what}"));
            self.emit_in_turn(EventBody::Notice(notice));
        }
    }

    fn new_turn_id(&mut self) -> TurnId {
        TurnId::new(self.mint('t'))
    }

    /// Every id is followed by an event of its own, which is what keeps `next_id` behind `seq`.
    fn mint(&mut self, prefix: char) -> String {
        self.next_id += 1;
        format!("{prefix}{}", self.next_id - 1)
    }
}

pub(crate) fn now() -> Timestamp {
    jiff::Timestamp::now().into()
}

fn millis_since(time: Timestamp) -> u64 {
    u64::try_from(now().unix_millis() - time.unix_millis()).unwrap_or(0)
}
