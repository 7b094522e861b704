//! A turn as the host sees it. Prompts and results are not one to one: a steer joins the run under way or gets
//! one of its own, and background work starts runs too, even ahead of a prompt.

use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::TurnEnd;

use super::failure::Failures;
use super::wire::TurnResult;

#[derive(Default)]
pub(super) struct Turn {
    /// `None` if the agent began the turn.
    prompt: Option<String>,
    /// The prompt and steers that Claude Code is not done with, oldest first.
    awaited: Vec<String>,
    /// By its results so far.
    outcome: Option<TurnEnd>,
    /// Claude Code has taken the prompt from its queue.
    pub started: bool,
    pub has_compacted: bool,
    /// Why it is being stopped.
    pub stopping: Option<TurnEnd>,
}

impl Turn {
    pub(super) fn of_prompt(id: &str) -> Self {
        Self { prompt: Some(id.to_owned()), awaited: vec![id.to_owned()], ..Self::default() }
    }

    pub(super) fn add_steer(&mut self, id: &str) {
        self.awaited.push(id.to_owned());
    }

    pub(super) fn awaits(&self, id: &str) -> bool {
        self.awaited.iter().any(|awaited| awaited == id)
    }

    pub(super) fn is_steer(&self, id: &str) -> bool {
        self.prompt.as_deref() != Some(id)
    }

    /// Gives the turn's end, if that was all that it waited for.
    pub(super) fn take_result(
        &mut self,
        result: &TurnResult,
        failures: &Failures,
    ) -> Option<TurnEnd> {
        if !self.claim(result) {
            return None;
        }
        // A steer that is a `/command` does not make up for a failure.
        if self.outcome.is_none() || result.local_command.is_none() {
            self.outcome = Some(self.judge(result, failures));
        }
        self.outcome.clone().filter(|_| self.awaited.is_empty())
    }

    /// Claude Code is done with a prompt that no `result` has named. Gives the turn's end, if that was the last.
    pub(super) fn take_dropped(&mut self, id: &str, end: TurnEnd) -> Option<TurnEnd> {
        self.awaited.retain(|awaited| awaited != id);
        let end = self.stopping.clone().or_else(|| self.outcome.clone()).unwrap_or(end);
        self.awaited.is_empty().then_some(end)
    }

    /// Whether the result is this turn's.
    fn claim(&mut self, result: &TurnResult) -> bool {
        let before = self.awaited.len();
        if before == 0 {
            return true;
        }
        let did_something =
            result.is_error || result.num_turns > 0 || result.local_command.is_some();
        if result.user_message_uuids.is_empty() && result.origin.is_none() && did_something {
            self.awaited.remove(0);
        }
        self.awaited.retain(|id| !result.user_message_uuids.contains(id));
        self.awaited.len() < before
    }

    fn judge(&self, result: &TurnResult, failures: &Failures) -> TurnEnd {
        match &self.stopping {
            Some(end) if result.is_aborted() || *end == TurnEnd::Cancelled => end.clone(),
            _ if result.is_aborted() => TurnEnd::Cancelled,
            _ if result.is_error => failures.explain(result).into(),
            // A failed `/compact` is a success with the error as its text.
            _ if result.local_command.as_deref() == Some("compact") && !self.has_compacted => {
                let why = result.result.as_deref().unwrap_or_default();
                Failure::new(ErrorCategory::Unknown, format!("Claude Code did not compact: {why}"))
                    .into()
            }
            _ => TurnEnd::Completed,
        }
    }
}
