//! Follows one turn, for a program that wants no more than that.

use hostler_protocol::{Answer, Event, EventBody, Request, RequestId, TurnEnded};

use super::{Accepted, Client, Events};
use crate::error::Result;

/// A turn that is being followed. Dropping this cancels it, unless it is detached.
pub struct RunningTurn {
    client: Client,
    accepted: Accepted,
    events: Events,
    /// Opened, and neither closed nor handed out.
    waiting: Vec<Request>,
    ended: Option<TurnEnded>,
}

/// What a turn did next.
#[derive(Debug)]
#[non_exhaustive]
pub enum Step {
    Event(Box<Event>),
    /// Policy has left this request to the caller. It comes after its `request.opened`.
    Asks(Box<Request>),
}

impl Client {
    /// For any other events, and for a turn that somebody else began, see [`events`](Self::events).
    pub async fn follow(&self, accepted: Accepted) -> Result<RunningTurn> {
        let events = self.events(&accepted.thread, accepted.after).await?;
        Ok(RunningTurn { client: self.clone(), accepted, events, waiting: Vec::new(), ended: None })
    }
}

impl RunningTurn {
    /// `None` after `turn.ended`, which comes however the turn went. Cancel safe.
    pub async fn next(&mut self) -> Result<Option<Step>> {
        while self.ended.is_none() {
            // What policy answers is closed in the write that opens it.
            let event = match self.events.next_logged()? {
                Some(logged) => logged.event,
                None if self.waiting.is_empty() => self.events.next().await?.event,
                None => return Ok(Some(Step::Asks(self.waiting.remove(0).into()))),
            };
            if event.turn.as_ref() != Some(&self.accepted.turn) {
                continue;
            }
            match &event.body {
                EventBody::RequestOpened(opened) => self.waiting.push(opened.request.clone()),
                EventBody::RequestClosed(closed) => {
                    self.waiting.retain(|request| request.id != closed.request_id);
                }
                EventBody::TurnEnded(ended) => self.ended = Some(ended.clone()),
                _ => {}
            }
            return Ok(Some(Step::Event(event.into())));
        }
        Ok(None)
    }

    /// False if the request has closed meanwhile, as when somebody else answered it.
    pub async fn answer(&self, request: &RequestId, answer: Answer) -> Result<bool> {
        let thread = &self.accepted.thread;
        let Err(refusal) = self.client.answer(thread, Some(request), answer).await else {
            return Ok(true);
        };
        let is_open = self.client.thread(thread).await?.requests.iter().any(|it| it.id == *request);
        if is_open { Err(refusal) } else { Ok(false) }
    }

    /// Waits for the end, and answers nothing meanwhile. A turn that failed is no `Err`: it has an `error`.
    pub async fn end(mut self) -> Result<TurnEnded> {
        loop {
            if let Some(ended) = self.ended {
                return Ok(ended);
            }
            self.next().await?;
        }
    }
}
