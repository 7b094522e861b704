//! The open requests of a turn, and what their ends leave on the screen.

use hostler_protocol::{
    DeciderKind, Decision, Item, ItemKind, Request, RequestClosed, RequestKind, RequestOutcome,
    UnansweredReason,
};

use super::TurnView;
use crate::view::error::labelled;
use crate::view::style::ACCENT;
use crate::view::{Line, request};

impl TurnView {
    /// Those that are still open, oldest first.
    pub(crate) fn requests(&self) -> &[Request] {
        &self.requests
    }

    /// What to do about an open request that is about to close unanswered.
    pub(crate) fn how_to_allow(&self, closed: &RequestClosed) -> Vec<Line> {
        let open = self.requests.iter().find(|request| request.id == closed.request_id);
        open.map(|open| request::how_to_allow(open, !closed.needed_person())).unwrap_or_default()
    }

    /// A diff or plan that this shows is not shown a second time.
    pub(crate) fn describe(&mut self, request: &Request, width: usize) -> Vec<Line> {
        let item = self.review(request);
        request::describe(request, item.as_ref(), &self.folder, &self.blob_path, width)
    }

    /// The item that a request is about.
    fn review(&mut self, request: &Request) -> Option<Item> {
        let id = request.item_id.as_ref()?;
        let Some(open) = self.open_item(id) else {
            return self.last_plan.clone().filter(|plan| plan.id == *id);
        };
        open.was_reviewed = true;
        let mut item = open.item.clone();
        if item.kind == ItemKind::Plan && !open.streamed.is_empty() {
            item.fields.text = Some(open.streamed.clone());
        }
        Some(item)
    }

    pub(super) fn close_request(&mut self, closed: &RequestClosed) {
        let at = self.requests.iter().position(|request| request.id == closed.request_id);
        let Some(request) = at.map(|at| self.requests.remove(at)) else { return };
        let refusal = self.refusal(&request, closed);
        if let Some(open) = request.item_id.as_ref().and_then(|id| self.open_item(id)) {
            open.refusal = refusal;
        }
        let answers = closed.answer.as_ref().and_then(|answer| answer.answers.as_ref());
        for question in &request.questions {
            if let Some(given) = answers.and_then(|answers| answers.get(&question.id)) {
                let text = format!("{} → {}", question.text, given.join(", "));
                self.progress(labelled(ACCENT, "answer", &text));
            }
        }
    }

    /// Why a request's item may not go ahead.
    fn refusal(&self, request: &Request, closed: &RequestClosed) -> Option<String> {
        let verb = match request.kind {
            RequestKind::Plan => "rejected",
            RequestKind::Question | RequestKind::Form => "declined",
            _ => "denied",
        };
        if closed.outcome == RequestOutcome::Unanswered {
            let why = match closed.reason {
                Some(UnansweredReason::Declined) => " by --on-request",
                Some(UnansweredReason::TimedOut) => ": nobody answered in time",
                _ => ": nobody answered",
            };
            return Some(format!("{verb}{why}"));
        }
        let answer = closed.answer.as_ref();
        let answer =
            answer.filter(|it| matches!(it.decision, Decision::Deny | Decision::Dismiss))?;
        Some(match (&closed.by.kind, &closed.by.rule, &answer.message) {
            (DeciderKind::Rule | DeciderKind::Mode, Some(name), _) => {
                format!("{verb} by {} {name}", closed.by.kind)
            }
            (_, _, Some(message)) => format!("{verb}: {message}"),
            _ => verb.to_owned(),
        })
    }
}
