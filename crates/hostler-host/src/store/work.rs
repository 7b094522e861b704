//! What is open in a thread, folded from its events.

use hostler_protocol::{
    Attempt, EventBody, Item, ItemId, ItemKind, ItemStatus, NoticeCode, Purpose, Request,
    RequestId, TextField, Timestamp, TurnId, Usage,
};
use serde::{Deserialize, Serialize};

const MAX_FILES_IN_TURN: usize = 10_000;

/// An event that has no `seq` yet.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    pub(crate) time: Timestamp,
    pub(crate) turn: Option<TurnId>,
    pub(crate) body: EventBody,
}

/// The assembler folds what it emits into one of these, and the log's state folds what was written into another.
/// So a dead runner's work is closed by the same code as a live one's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct OpenWork {
    /// In the order in which they were accepted.
    pub(crate) turns: Vec<OpenTurn>,
    /// In the order in which they started.
    pub(crate) items: Vec<OpenItem>,
    pub(crate) requests: Vec<OpenRequest>,
    items_started: u64,
    provider: String,
    model: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OpenTurn {
    pub(crate) id: TurnId,
    /// Of its latest attempt, as are `model` and `purpose`.
    pub(crate) provider: String,
    pub(crate) model: Option<String>,
    pub(crate) purpose: Purpose,
    /// `None` while it is queued.
    pub(crate) started: Option<Timestamp>,
    /// `None` while no attempt runs.
    pub(crate) attempt_started: Option<Timestamp>,
    pub(crate) attempt_usage: Usage,
    /// Those that have ended.
    pub(crate) attempts: Vec<Attempt>,
    pub(crate) waits_for_quota: bool,
    pub(crate) usage: Usage,
    pub(crate) files: Vec<String>,
    pub(crate) text: String,
    text_order: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OpenItem {
    pub(crate) turn: TurnId,
    /// With its deltas so far.
    pub(crate) item: Item,
    order: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OpenRequest {
    pub(crate) turn: Option<TurnId>,
    pub(crate) request: Request,
}

impl OpenItem {
    pub(crate) fn field(&mut self, field: &TextField) -> &mut Option<String> {
        if *field == TextField::Text {
            &mut self.item.fields.text
        } else {
            &mut self.item.fields.output
        }
    }
}

impl OpenWork {
    pub(crate) fn running(&self) -> Option<&OpenTurn> {
        self.turns.iter().find(|turn| turn.started.is_some())
    }

    /// What the running turn's `text` would be if it ended now.
    pub(crate) fn last_message(&self) -> &str {
        let Some(turn) = self.running() else { return "" };
        let later = self.items.iter().filter(|it| it.turn == turn.id && it.order > turn.text_order);
        later.filter_map(|open| answer_in(&open.item)).next_back().unwrap_or(&turn.text)
    }

    pub(crate) fn turn_mut(&mut self, id: &TurnId) -> Option<&mut OpenTurn> {
        self.turns.iter_mut().find(|turn| turn.id == *id)
    }

    pub(crate) fn item(&self, id: &ItemId) -> Option<&OpenItem> {
        self.items.iter().rfind(|open| open.item.id == *id)
    }

    pub(crate) fn item_mut(&mut self, id: &ItemId) -> Option<&mut OpenItem> {
        self.items.iter_mut().rfind(|open| open.item.id == *id)
    }

    pub(crate) fn request(&self, id: &RequestId) -> Option<&OpenRequest> {
        self.requests.iter().find(|open| open.request.id == *id)
    }

    pub(crate) fn apply(&mut self, time: Timestamp, turn: Option<&TurnId>, body: &EventBody) {
        match (body, turn) {
            (EventBody::ThreadCreated(settings) | EventBody::ThreadUpdated(settings), _) => {
                (self.provider, self.model) = (settings.provider.clone(), settings.model.clone());
            }
            (EventBody::RequestOpened(opened), _) => {
                self.requests
                    .push(OpenRequest { turn: turn.cloned(), request: opened.request.clone() });
            }
            (EventBody::RequestClosed(closed), _) => {
                self.requests.retain(|open| open.request.id != closed.request_id)
            }
            (EventBody::ItemDelta(delta), _) => {
                if let Some(open) = self.item_mut(&delta.item_id) {
                    open.field(&delta.field).get_or_insert_default().push_str(&delta.text);
                }
            }
            (EventBody::ItemUpdated(updated), _) => {
                if let Some(open) = self.item_mut(&updated.item.id) {
                    let before = std::mem::replace(&mut open.item, updated.item.clone()).fields;
                    (open.item.fields.text, open.item.fields.output) = (before.text, before.output);
                }
            }
            (EventBody::ItemEnded(ended), _) => self.end_item(&ended.item),
            (EventBody::ItemStarted(started), Some(turn)) => {
                self.items_started += 1;
                self.items.push(OpenItem {
                    turn: turn.clone(),
                    item: started.item.clone(),
                    order: self.items_started,
                });
            }
            (EventBody::TurnQueued(_), Some(id)) => self.accept_turn(id),
            (EventBody::TurnEnded(_), Some(id)) => self.turns.retain(|turn| turn.id != *id),
            (EventBody::TurnStarted(_), Some(id)) => {
                self.accept_turn(id);
                self.update_turn(id, |turn| {
                    (turn.started, turn.attempt_started) = (Some(time), Some(time))
                });
            }
            (EventBody::AttemptStarted(attempt), Some(id)) => self.update_turn(id, |turn| {
                (turn.provider, turn.model) = (attempt.provider.clone(), attempt.model.clone());
                (turn.purpose, turn.attempt_started) = (attempt.purpose.clone(), Some(time));
                (turn.waits_for_quota, turn.text) = (false, String::new());
            }),
            (EventBody::AttemptEnded(attempt), Some(id)) => self.update_turn(id, |turn| {
                turn.attempts.push(attempt.clone());
                (turn.attempt_started, turn.attempt_usage) = (None, Usage::default());
            }),
            (EventBody::Notice(notice), Some(id)) if notice.code == NoticeCode::WaitingForQuota => {
                self.update_turn(id, |turn| {
                    (turn.waits_for_quota, turn.attempt_started) = (true, None)
                });
            }
            (EventBody::SessionStarted(session), Some(id)) if session.model.is_some() => {
                self.update_turn(id, |turn| turn.model.clone_from(&session.model));
            }
            (EventBody::Usage(update), Some(id)) => self.update_turn(id, |turn| {
                turn.usage = update.usage.clone();
                turn.attempt_usage = update.attempt.as_deref().unwrap_or(&update.usage).clone();
            }),
            _ => {}
        }
    }

    fn accept_turn(&mut self, id: &TurnId) {
        let (provider, model) = (self.provider.clone(), self.model.clone());
        if let Some(queued) = self.turn_mut(id) {
            // It has changed the thread's settings only now.
            (queued.provider, queued.model) = (provider, model);
        } else {
            self.turns.push(OpenTurn {
                id: id.clone(),
                provider,
                model,
                purpose: Purpose::Work,
                started: None,
                attempt_started: None,
                attempt_usage: Usage::default(),
                attempts: Vec::new(),
                waits_for_quota: false,
                usage: Usage::default(),
                files: Vec::new(),
                text: String::new(),
                text_order: 0,
            });
        }
    }

    fn update_turn(&mut self, id: &TurnId, change: impl FnOnce(&mut OpenTurn)) {
        self.turn_mut(id).map(change);
    }

    fn end_item(&mut self, item: &Item) {
        let Some(position) = self.items.iter().rposition(|open| open.item.id == item.id) else {
            return;
        };
        let open = self.items.remove(position);
        let Some(turn) = self.turn_mut(&open.turn) else { return };
        if let Some(text) = answer_in(item).filter(|_| open.order > turn.text_order) {
            (turn.text, turn.text_order) = (text.to_owned(), open.order);
        }
        if item.status == ItemStatus::Completed {
            let changes = item.fields.changes.iter().flatten();
            for path in
                changes.flat_map(|change| std::iter::once(&change.path).chain(&change.moved_to))
            {
                if turn.files.len() < MAX_FILES_IN_TURN && !turn.files.contains(path) {
                    turn.files.push(path.clone());
                }
            }
        }
    }
}

fn answer_in(item: &Item) -> Option<&str> {
    let is_answer = matches!(item.kind, ItemKind::Message | ItemKind::Plan)
        && item.parent.is_none()
        && item.status != ItemStatus::Withdrawn;
    item.fields.text.as_deref().filter(|text| is_answer && !text.trim().is_empty())
}
