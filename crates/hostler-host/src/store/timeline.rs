//! Turns and whole items, read from the log's end, so that the cost does not grow with the thread. All of this blocks.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow::{self, Break, Continue};

use hostler_protocol::api::{EntryBody, Timeline, TimelineEntry, TimelineTurn, Turn, TurnStatus};
use hostler_protocol::{Event, EventBody, Item, ItemId, RequestClosed, RequestId, TurnId};

use super::{LogReader, RawEvent, ThreadFiles, ThreadState};
use crate::error::{Result, mistake};

/// A page takes no further entry once its events are this large.
const PAGE_BYTES: usize = 8 << 20;
const ENTRY_TYPES: [&str; 5] =
    ["item.started", "request.opened", "notice", "session.started", "attempt.started"];
const END_TYPES: [&str; 3] = ["item.ended", "request.closed", "turn.ended"];

/// The last `limit` entries before `seq` `before`, as they stand in `state`.
pub(crate) fn page(
    files: &ThreadFiles,
    state: &ThreadState,
    before: Option<u64>,
    limit: usize,
) -> Result<Timeline> {
    let last_seq = state.last_seq();
    let through = before.map_or(last_seq, |before| before.saturating_sub(1).min(last_seq));
    let mut stretch = Stretch { room: limit.max(1), ..Stretch::default() };
    if before.is_none() {
        stretch.headless.extend(state.work.turns.iter().map(|turn| turn.id.to_string()));
    }
    LogReader::scan_back(files, through, |raw| stretch.take(raw))?;

    let mut fold = Fold::default();
    stretch.events.into_iter().rev().for_each(|event| fold.apply(event));
    fold.take_open_work(state);
    if through < last_seq && fold.lacks_ends() {
        LogReader::after(files, through)?.scan(|raw| {
            if raw.seq <= last_seq && fold.awaits(&raw) {
                raw.decode().into_iter().for_each(|event| fold.apply(event));
            }
            go_on_if(raw.seq < last_seq && fold.lacks_ends())
        })?;
    }
    let mut timeline = Timeline::default();
    (timeline.turns, timeline.last_seq) = (fold.finish(state), last_seq);
    timeline.next_cursor = stretch.has_earlier.then(|| stretch.first_seq.to_string());
    Ok(timeline)
}

pub(crate) fn turn(files: &ThreadFiles, state: &ThreadState, id: &TurnId) -> Result<Turn> {
    let mut events = Vec::new();
    LogReader::scan_back(files, state.last_seq(), |raw| {
        let is_its_own = raw.turn == Some(id.as_str()) && raw.kind.starts_with("turn.");
        events.extend(is_its_own.then(|| raw.decode()).flatten());
        go_on_if(!is_its_own || !is_head(&raw))
    })?;
    let mut fold = Fold::default();
    events.into_iter().rev().for_each(|event| fold.apply(event));
    fold.finish(state).pop().map(|found| found.turn).ok_or_else(|| {
        mistake("turn_not_found", format!("the thread has no turn `{id}`"), "check its id")
    })
}

/// How a request ended, if it has.
pub(crate) fn closed_request(
    files: &ThreadFiles,
    state: &ThreadState,
    id: &RequestId,
) -> Result<Option<RequestClosed>> {
    let mut found = None;
    LogReader::scan_back(files, state.last_seq(), |raw| {
        if raw.kind == "request.closed"
            && let Some(EventBody::RequestClosed(closed)) = raw.decode().map(|event| event.body)
            && closed.request_id == *id
        {
            found = Some(closed);
        }
        go_on_if(found.is_none())
    })?;
    Ok(found)
}

fn go_on_if(condition: bool) -> ControlFlow<()> {
    if condition { Continue(()) } else { Break(()) }
}

fn is_head(raw: &RawEvent) -> bool {
    matches!(raw.kind, "turn.started" | "turn.queued")
}

/// The events that a page is made of, latest first: its own, and then the heads and ends of its turns.
#[derive(Default)]
struct Stretch {
    events: Vec<Event>,
    room: usize,
    bytes: usize,
    first_seq: u64,
    /// The turns on the page whose start has not been found yet.
    headless: HashSet<String>,
    has_earlier: bool,
}

impl Stretch {
    fn take(&mut self, raw: RawEvent) -> ControlFlow<()> {
        let Some(turn) = raw.turn else { return Continue(()) };
        // A turn that was dropped from the queue has only its end to show.
        let shows_turn = ENTRY_TYPES.contains(&raw.kind) || raw.kind == "turn.ended";
        let is_wanted = if is_head(&raw) {
            self.headless.remove(turn)
        } else if self.room == 0 {
            self.has_earlier |= shows_turn;
            raw.kind == "turn.ended" && self.headless.contains(turn)
        } else {
            shows_turn || END_TYPES.contains(&raw.kind)
        };
        if is_wanted {
            self.events.extend(raw.decode());
            self.bytes += raw.json.len();
        }
        if self.room > 0 && shows_turn {
            self.headless.insert(turn.to_owned());
            self.first_seq = raw.seq;
        }
        if self.room > 0 && ENTRY_TYPES.contains(&raw.kind) {
            self.room = if self.bytes < PAGE_BYTES { self.room - 1 } else { 0 };
        }
        go_on_if(!self.has_earlier || !self.headless.is_empty())
    }
}

/// The index of a turn, and of one of its entries.
type Spot = (usize, usize);

#[derive(Default)]
struct Fold {
    turns: Vec<TimelineTurn>,
    by_id: HashMap<TurnId, usize>,
    /// These three hold what has not ended yet.
    open_turns: HashSet<TurnId>,
    items: HashMap<ItemId, Spot>,
    requests: HashMap<RequestId, Spot>,
}

impl Fold {
    fn apply(&mut self, Event { seq, time, turn, body, .. }: Event) {
        let Some(id) = turn else { return };
        let status = match body {
            EventBody::TurnQueued(_) => TurnStatus::Queued,
            _ => TurnStatus::Running,
        };
        if let EventBody::TurnQueued(started) | EventBody::TurnStarted(started) = body {
            let turn = Turn::new(id.clone(), status, seq, time, started);
            match self.by_id.get(&id) {
                // It had a notice while it was queued.
                Some(&at) => self.turns[at].turn = turn,
                None => {
                    self.by_id.insert(id.clone(), self.turns.len());
                    self.open_turns.insert(id);
                    self.turns.push(TimelineTurn::new(turn, Vec::new()));
                }
            }
            return;
        }
        let Some(&at) = self.by_id.get(&id) else { return };
        let spot = (at, self.turns[at].entries.len());
        let body = match body {
            EventBody::ItemStarted(started) => {
                self.items.insert(started.item.id.clone(), spot);
                EntryBody::item(started.item)
            }
            EventBody::RequestOpened(opened) => {
                self.requests.insert(opened.request.id.clone(), spot);
                EntryBody::open_request(opened.request)
            }
            EventBody::Notice(notice) => EntryBody::Notice(notice),
            EventBody::SessionStarted(session) => EntryBody::Session(session),
            EventBody::AttemptStarted(attempt) => EntryBody::Attempt(attempt),
            EventBody::ItemEnded(ended) => return self.settle_item(ended.item),
            EventBody::RequestClosed(how) => {
                if let Some((turn, entry)) = self.requests.remove(&how.request_id)
                    && let EntryBody::Request { closed, .. } =
                        &mut self.turns[turn].entries[entry].body
                {
                    *closed = Some(how.into());
                }
                return;
            }
            EventBody::TurnEnded(ended) => {
                let turn = &mut self.turns[at].turn;
                (turn.status, turn.ended) = (TurnStatus::Ended, Some(ended));
                self.open_turns.remove(&id);
                return;
            }
            _ => return,
        };
        self.turns[at].entries.push(TimelineEntry::new(seq, time, body));
    }

    fn settle_item(&mut self, item: Item) {
        if let Some((turn, entry)) = self.items.remove(&item.id) {
            self.turns[turn].entries[entry].body = EntryBody::item(item);
        }
    }

    /// What is still open has no end to look for, and the state has its deltas folded.
    fn take_open_work(&mut self, state: &ThreadState) {
        state.work.items.iter().for_each(|open| self.settle_item(open.item.clone()));
        self.requests.retain(|id, _| state.work.request(id).is_none());
        let is_current = |id: &TurnId| {
            let is_queued = self.turns[self.by_id[id]].turn.status == TurnStatus::Queued;
            state
                .work
                .turns
                .iter()
                .any(|open| open.id == *id && open.started.is_none() == is_queued)
        };
        self.open_turns.retain(|id| !is_current(id));
    }

    fn lacks_ends(&self) -> bool {
        !(self.open_turns.is_empty() && self.items.is_empty() && self.requests.is_empty())
    }

    /// Whether an event after the page may bear on it.
    fn awaits(&self, raw: &RawEvent) -> bool {
        match raw.kind {
            "item.ended" => !self.items.is_empty(),
            "request.closed" => !self.requests.is_empty(),
            "turn.started" | "turn.ended" => {
                raw.turn.is_some_and(|id| self.by_id.contains_key(&TurnId::new(id)))
            }
            _ => false,
        }
    }

    fn finish(mut self, state: &ThreadState) -> Vec<TimelineTurn> {
        for TimelineTurn { turn, .. } in &mut self.turns {
            turn.rewound = state.dropped.iter().any(|range| range.contains(&turn.seq));
            let own = state.work.requests.iter().filter(|it| it.turn.as_ref() == Some(&turn.id));
            turn.requests = own.map(|open| open.request.clone()).collect();
            if turn.status == TurnStatus::Running && !turn.requests.is_empty() {
                turn.status = TurnStatus::NeedsInput;
            }
        }
        self.turns.sort_by_key(|it| it.turn.status == TurnStatus::Queued);
        self.turns
    }
}
