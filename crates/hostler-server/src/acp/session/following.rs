//! What becomes of each event, whoever began its turn.

use hostler_host::{Events, Logged};
use hostler_protocol::{
    Event, EventBody, Failure, Item, ItemKind, Outcome, TurnEnded, TurnId, UsageUpdate,
};
use serde_json::json;

use super::Session;
use crate::acp::outgoing::{Error, Severity, Update, with_hint};
use crate::stdio::INTERNAL_ERROR;

/// A cancel waits for no more events than this.
const BATCH: usize = 256;

impl Session {
    /// Tells the editor of some of what the log has already. True if that was all.
    pub(super) async fn catch_up(&mut self) -> bool {
        for _ in 0..BATCH {
            let Some(logged) =
                self.events.as_mut().map(Events::next_logged).and_then(Result::transpose)
            else {
                self.narrator.show_output();
                // What policy answers is closed in the write that opens it, so these are for a person.
                self.ask_all().await;
                self.send_updates().await;
                return true;
            };
            self.take(logged).await;
        }
        false
    }

    pub(super) async fn take(&mut self, logged: hostler_host::Result<Logged>) {
        match logged {
            Ok(logged) => self.tell(logged.event).await,
            Err(failure) => {
                self.events = None;
                self.withdraw_all().await;
                for (turn, own) in std::mem::take(&mut self.own_turns) {
                    self.client.cancel(&self.id, Some(&turn)).await.ok();
                    self.editor.refuse(&own.request, failure.clone().into()).await;
                }
            }
        }
        self.send_updates().await;
    }

    async fn tell(&mut self, Event { seq, turn, body, .. }: Event) {
        self.told = seq;
        match body {
            EventBody::ItemStarted(it) | EventBody::ItemUpdated(it) | EventBody::ItemEnded(it) => {
                match self.is_own_prompt(turn.as_ref(), &it.item) {
                    true => self.narrator.pass_over_prompt(),
                    false => self.narrator.item(it.item),
                }
            }
            EventBody::ItemDelta(delta) => self.narrator.delta(delta),
            EventBody::RequestOpened(opened) => self.unasked.push((opened.request, turn)),
            EventBody::RequestClosed(closed) => self.close_request(&closed).await,
            EventBody::Notice(notice) => self.narrator.notice(Severity::Warning, notice.message),
            EventBody::Usage(UsageUpdate {
                context_tokens: Some(used),
                context_window: Some(size),
                ..
            }) => self.send(Update::Context { used, size }).await,
            EventBody::ThreadUpdated(settings) => {
                if settings.title != self.title {
                    self.title = settings.title;
                    self.send(Update::Title { title: self.title.clone() }).await;
                }
                self.show_choices().await;
            }
            EventBody::TurnEnded(ended) => {
                if let Some(turn) = turn {
                    self.end_turn(&turn, &ended).await;
                }
            }
            _ => {}
        }
    }

    /// A turn's later prompts are steers, which came from elsewhere.
    fn is_own_prompt(&mut self, turn: Option<&TurnId>, item: &Item) -> bool {
        let own = turn.and_then(|turn| self.own_turns.get_mut(turn));
        item.kind == ItemKind::Prompt
            && own.is_some_and(|own| *own.prompt.get_or_insert(item.id.clone()) == item.id)
    }

    pub(super) async fn end_turn(&mut self, turn: &TurnId, ended: &TurnEnded) {
        let Some(own) = self.own_turns.remove(turn) else {
            return ended.error.iter().for_each(|failure| self.complain(failure));
        };
        let reason = match (&ended.outcome, &ended.error) {
            // The protocol wants this after a cancel, however the turn went.
            _ if own.is_cancelled => Ok("cancelled"),
            (Outcome::Completed, _) => Ok("end_turn"),
            (_, Some(failure)) => Err(Box::new(failure.clone()).into()),
            (Outcome::Cancelled, None) => Ok("cancelled"),
            (outcome, None) => {
                Err(Error::new(INTERNAL_ERROR, format!("the turn ended as {outcome}")))
            }
        };
        self.send_updates().await;
        self.editor.respond(&own.request, reason.map(|reason| json!({"stopReason": reason}))).await;
    }

    pub(super) fn complain(&mut self, failure: &Failure) {
        self.narrator.notice(Severity::Error, with_hint(failure));
    }
}
