use hostler_protocol::{
    Attempt, AttemptStarted, EventBody, Failure, ItemKind, Outcome, Purpose, Usage, UsageUpdate,
};

use super::{Assembler, Ending, TurnFlags, millis_since};
use crate::store::OpenTurn;

impl Assembler {
    /// A first attempt by the thread's own provider and model goes without saying.
    pub(crate) fn start_attempt(&mut self, attempt: AttemptStarted) {
        let Some(turn) = self.work.running() else { return };
        let is_plain = turn.attempt_started.is_some()
            && (&turn.provider, &turn.model) == (&attempt.provider, &attempt.model)
            && turn.purpose == Purpose::Work
            && attempt.purpose == Purpose::Work;
        if !is_plain {
            self.emit_in_turn(EventBody::AttemptStarted(attempt));
        }
    }

    /// Ends the running attempt, and not its turn.
    pub(crate) fn end_attempt(&mut self, Ending { outcome, error, .. }: &Ending) {
        let Some(turn) = self.work.running() else { return };
        let (id, attempt) = (turn.id.clone(), running_attempt(turn, outcome, error.as_ref()));
        self.cancel_requests(|turn, _| turn == Some(&id));
        self.close_items(outcome, |open| open.turn == id && open.item.kind != ItemKind::Prompt);
        self.turn = TurnFlags::default();
        self.forget_ended_items();
        if let Some(attempt) = attempt {
            self.emit_in_turn(EventBody::AttemptEnded(attempt));
        }
    }

    /// For a turn that is about to end before any provider got it.
    pub(crate) fn skip_attempt(&mut self) {
        self.work.turns.iter_mut().for_each(|turn| turn.attempt_started = None);
    }

    /// All that the running turn's child threads have used.
    pub(crate) fn report_delegated(&mut self, delegated: Usage) {
        let Some(turn) = self.work.running() else { return };
        let update = UsageUpdate::new(turn.usage.clone().with_delegated(Box::new(delegated)))
            .with_attempt(Box::new(turn.attempt_usage.clone()));
        self.emit_in_turn(EventBody::Usage(update));
    }

    /// A provider tells of its own attempt, and the event of the whole turn.
    pub(super) fn report_usage(&mut self, mut update: UsageUpdate) {
        let Some(turn) = self.work.running() else { return };
        update.usage.delegated = None;
        let own = update.usage.clone();
        turn.attempts.iter().for_each(|attempt| update.usage.add(&attempt.usage));
        update.usage.delegated.clone_from(&turn.usage.delegated);
        update.attempt = (own != update.usage).then(|| own.into());
        self.emit_in_turn(EventBody::Usage(update));
    }
}

pub(super) fn running_attempt(
    turn: &OpenTurn,
    outcome: &Outcome,
    error: Option<&Failure>,
) -> Option<Attempt> {
    let (provider, model, purpose) =
        (turn.provider.clone(), turn.model.clone(), turn.purpose.clone());
    let mut attempt = Attempt::new(provider, model, purpose, outcome.clone());
    attempt.duration_ms = millis_since(turn.attempt_started?);
    attempt.usage = turn.attempt_usage.clone();
    attempt.error = error.map(|error| error.clone().with_provider(turn.provider.clone()));
    Some(attempt)
}
