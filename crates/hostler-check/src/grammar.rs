//! Checks that a thread's events keep the contract. It shares no code with the assembler that it judges.

use std::collections::{HashMap, HashSet};

use hostler_protocol::{Event, EventBody, Item, ItemId, ItemStatus, Outcome, RequestId, TurnId};

/// The first event that breaks the grammar.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("at seq {seq}: {rule}")]
pub struct Violation {
    pub seq: u64,
    pub rule: &'static str,
}

/// Checks all the events of a thread that has come to rest, so nothing may be left open.
pub fn grammar(events: &[Event]) -> Result<(), Violation> {
    let mut grammar = Grammar::default();
    for event in events {
        grammar.step(event).map_err(|rule| Violation { seq: event.seq, rule })?;
    }
    let is_at_rest =
        grammar.open_turns.is_empty() && grammar.items.is_empty() && grammar.requests.is_empty();
    require(is_at_rest, "every turn, item and request ends")
        .map_err(|rule| Violation { seq: grammar.seq, rule })
}

#[derive(Default)]
struct Grammar {
    seq: u64,
    ids: HashSet<String>,
    open_turns: HashSet<TurnId>,
    running: Option<TurnId>,
    items: HashMap<ItemId, OpenItem>,
    requests: HashMap<RequestId, (Option<TurnId>, Option<ItemId>)>,
}

struct OpenItem {
    turn: Option<TurnId>,
    background: bool,
}

type Verdict = Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

impl Grammar {
    fn step(&mut self, event: &Event) -> Verdict {
        require(event.seq > self.seq && event.seq < 1 << 53, "seq rises and stays below 2^53")?;
        self.seq = event.seq;
        let turn = &event.turn;
        let named_turn = || turn.clone().ok_or("a turn's event names its turn");
        match &event.body {
            EventBody::TurnQueued(_) => self.open_turn(named_turn()?),
            EventBody::TurnStarted(_) => {
                require(self.running.replace(named_turn()?).is_none(), "one turn runs at a time")?;
                if self.open_turns.contains(&named_turn()?) {
                    Ok(())
                } else {
                    self.open_turn(named_turn()?)
                }
            }
            EventBody::TurnEnded(ended) => self.end_turn(named_turn()?, &ended.outcome),
            EventBody::ItemStarted(started) => self.start_item(turn, &started.item),
            EventBody::ItemDelta(delta) => self.open_item(turn, &delta.item_id).map(drop),
            EventBody::ItemUpdated(updated) => {
                self.open_item(turn, &updated.item.id)?.background = updated.item.background;
                require(updated.item.status == ItemStatus::Running, "only item.ended ends an item")
            }
            EventBody::ItemEnded(ended) => {
                self.open_item(turn, &ended.item.id)?;
                self.items.remove(&ended.item.id);
                require(
                    ended.item.status != ItemStatus::Running,
                    "an ended item has a final status",
                )
            }
            EventBody::RequestOpened(opened) => {
                let request = &opened.request;
                require(
                    *turn == self.running || self.is_background(&request.item_id),
                    "a request is in a live turn",
                )?;
                self.requests.insert(request.id.clone(), (turn.clone(), request.item_id.clone()));
                self.claim(request.id.as_str())
            }
            EventBody::RequestClosed(closed) => {
                let opened_in = self.requests.remove(&closed.request_id).map(|(turn, _)| turn);
                require(opened_in.as_ref() == Some(turn), "a request closes once, in its own turn")
            }
            _ => require(
                turn.is_none() || *turn == self.running,
                "an ended turn gets no more events",
            ),
        }
    }

    fn claim(&mut self, id: &str) -> Verdict {
        require(self.ids.insert(id.to_owned()), "an id is used once")
    }

    fn open_turn(&mut self, turn: TurnId) -> Verdict {
        self.claim(turn.as_str())?;
        self.open_turns.insert(turn);
        Ok(())
    }

    fn end_turn(&mut self, id: TurnId, outcome: &Outcome) -> Verdict {
        require(self.open_turns.remove(&id), "a turn ends once, after it began")?;
        self.running.take_if(|running| *running == id);
        let turn = Some(id);
        let may_stay = |item: &OpenItem| item.background && *outcome == Outcome::Completed;
        let items_closed = self.items.values().all(|item| item.turn != turn || may_stay(item));
        let requests_closed =
            self.requests.values().all(|(of, item)| *of != turn || self.is_background(item));
        require(items_closed && requests_closed, "only background work outlives its turn")
    }

    fn start_item(&mut self, turn: &Option<TurnId>, item: &Item) -> Verdict {
        let is_live = turn.is_some() && (*turn == self.running || self.is_background(&item.parent));
        require(is_live, "an item starts in a running turn, or under background work")?;
        require(
            item.parent.as_ref().is_none_or(|parent| self.ids.contains(parent.as_str())),
            "a parent comes first",
        )?;
        require(
            item.status == ItemStatus::Running && !item.title.is_empty(),
            "an item starts running, with a title",
        )?;
        self.items
            .insert(item.id.clone(), OpenItem { turn: turn.clone(), background: item.background });
        self.claim(item.id.as_str())
    }

    fn open_item(
        &mut self,
        turn: &Option<TurnId>,
        id: &ItemId,
    ) -> Result<&mut OpenItem, &'static str> {
        self.items
            .get_mut(id)
            .filter(|item| item.turn == *turn)
            .ok_or("an item changes only while open, in its turn")
    }

    fn is_background(&self, id: &Option<ItemId>) -> bool {
        id.as_ref().and_then(|id| self.items.get(id)).is_some_and(|item| item.background)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn check(names: &str) -> Result<(), &'static str> {
        let item =
            |status| json!({"id": "i", "kind": "tool", "title": "t", "icon": "", "status": status});
        let body = |name| match name {
            "start" => json!({"type": "turn.started", "origin": "user"}),
            "open" => json!({"type": "item.started", "item": item("running")}),
            "delta" => {
                json!({"type": "item.delta", "item_id": "i", "kind": "tool", "field": "output", "text": "x"})
            }
            "close" => json!({"type": "item.ended", "item": item("completed")}),
            _ => serde_json::to_value(EventBody::TurnEnded(hostler_protocol::TurnEnded::new(
                Outcome::Completed,
                "p",
            )))
            .unwrap(),
        };
        let event = |(seq, name): (u64, _)| {
            let mut event: Value = body(name);
            let envelope =
                json!({"seq": seq, "time": "2026-01-01T00:00:00Z", "thread": "a", "turn": "t"});
            event.as_object_mut().unwrap().extend(envelope.as_object().unwrap().clone());
            serde_json::from_value(event).unwrap()
        };
        grammar(&(1..).zip(names.split(' ')).map(event).collect::<Vec<_>>())
            .map_err(|violation| violation.rule)
    }

    #[test]
    fn broken_histories_are_caught() {
        assert_eq!(check("start open delta close end"), Ok(()));
        for (names, rule) in [
            ("start", "every turn, item and request ends"),
            ("start start", "one turn runs at a time"),
            ("start end end", "a turn ends once, after it began"),
            ("start end start", "an id is used once"),
            ("start open end", "only background work outlives its turn"),
            ("start delta", "an item changes only while open, in its turn"),
            ("start open close close", "an item changes only while open, in its turn"),
            ("start end open", "an item starts in a running turn, or under background work"),
        ] {
            assert_eq!(check(names), Err(rule), "{names}");
        }
    }
}
