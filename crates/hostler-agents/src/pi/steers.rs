//! A turn's steers. Pi keeps its queue past an abort and past a run's end, so what is left must be cleared.

use std::collections::VecDeque;

use hostler_protocol::{Notice, NoticeCode};
use hostler_provider::{Output, Prompt, Report};

use super::outgoing::{Input, Request};
use super::wire::{Disposition, Response};

/// Starts the id of a steer's request.
pub(super) const ID_PREFIX: &str = "steer:";

/// The host limits how many wait.
#[derive(Default)]
pub(super) struct Steers {
    /// Held until the run has begun, since one that Pi queues before that would go ahead of the prompt.
    unsent: Vec<Prompt>,
    /// Their ids, in the order in which Pi will take them.
    sent: VecDeque<String>,
    queue_length: usize,
}

impl Steers {
    pub(super) fn hold(&mut self, steer: Prompt) {
        self.unsent.push(steer);
    }

    pub(super) fn send(&mut self, out: &mut Output) {
        for Prompt { id, text, preface, images, .. } in self.unsent.drain(..) {
            let text = preface.into_iter().chain([text]).collect::<Vec<_>>().join("\n\n");
            Request::Steer(Input::new(&text, &images)).send(&format!("{ID_PREFIX}{id}"), out);
            self.sent.push_back(id);
        }
    }

    pub(super) fn response(&mut self, id: &str, response: &Response, out: &mut Output) {
        let is_queued = response.data.disposition == Some(Disposition::Queued);
        let Some(position) = self.sent.iter().position(|sent| sent == id) else {
            // An extension held it up until its turn was over.
            if is_queued && self.sent.is_empty() && self.queue_length > 0 {
                Request::ClearQueue.tell(out);
            }
            return;
        };
        if !is_queued {
            self.sent.remove(position);
            out.report(match &response.error {
                Some(error) => Notice::new(NoticeCode::Provider, error).into(),
                None => Report::Steered(id.to_owned()),
            });
        }
    }

    /// The queue shrinks when Pi puts a steer into the conversation.
    pub(super) fn queue_changed(&mut self, length: usize, out: &mut Output) {
        if length < std::mem::replace(&mut self.queue_length, length)
            && let Some(id) = self.sent.pop_front()
        {
            out.report(Report::Steered(id));
        }
    }

    /// For when the queue is cleared anyway.
    pub(super) fn forget(&mut self) {
        self.unsent.clear();
        self.sent.clear();
    }

    pub(super) fn clear(&mut self, out: &mut Output) {
        if !self.sent.is_empty() {
            Request::ClearQueue.tell(out);
        }
        self.forget();
    }
}
