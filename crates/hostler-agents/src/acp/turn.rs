//! Where a turn stands, and its one timer.

use std::collections::VecDeque;
use std::time::Duration;

use hostler_provider::{Output, Prompt, TurnEnd};

/// How long an agent must be silent after its response before the turn ends, and the most that this may add.
const QUIET: Duration = Duration::from_millis(200);
const MAX_DRAIN: Duration = Duration::from_secs(1);
/// A cancel that comes right behind its prompt can find nothing to stop yet, so it is repeated.
const CANCEL_INTERVAL: Duration = Duration::from_millis(400);
const MAX_CANCELS: u32 = 6;
const MAX_FOLLOW_UPS: u32 = 3;

pub(super) enum Stage {
    /// The session is not ready.
    Waiting(Prompt),
    Running,
    /// A cancel was sent this many times.
    Cancelling(u32),
    /// The response is in, and the tail of the text may follow.
    Draining {
        end: TurnEnd,
        deadline: Duration,
    },
}

pub(super) struct Turn {
    pub(super) stage: Stage,
    /// Its text is the agent's account of a compaction.
    pub(super) is_compaction: bool,
    /// The last prompt, if it starts like a command.
    pub(super) command: Option<Prompt>,
    /// The prompts that have no response yet: more than one after a steer.
    pub(super) open_prompts: u32,
    /// Those that the agent does not have yet.
    pub(super) steers: VecDeque<Prompt>,
    /// The agent has shown that it holds the last prompt sent.
    pub(super) held: bool,
    pub(super) was_ever_held: bool,
    /// The agent has said or done something.
    pub(super) has_news: bool,
    /// Something was denied in answer to the last prompt sent.
    pub(super) had_denial: bool,
    /// The agent has neither spoken nor begun a call since that denial.
    pub(super) stopped_at_denial: bool,
    /// Since the last tool call.
    pub(super) retries: u32,
    pub(super) suspect: Option<Suspect>,
    /// How the turn ends, if it was the dialect that cancelled it.
    pub(super) verdict: Option<TurnEnd>,
    follow_ups: u32,
}

/// A chunk that reads like a failure. It is one only if nothing follows it.
pub(super) struct Suspect {
    pub(super) text: String,
    pub(super) message: String,
}

impl Turn {
    pub(super) fn new(prompt: Prompt, is_compaction: bool) -> Self {
        Self {
            stage: Stage::Waiting(prompt),
            is_compaction,
            command: None,
            open_prompts: 0,
            steers: VecDeque::new(),
            held: false,
            was_ever_held: false,
            has_news: false,
            had_denial: false,
            stopped_at_denial: false,
            retries: 0,
            suspect: None,
            verdict: None,
            follow_ups: 0,
        }
    }

    pub(super) fn is_cancelling(&self) -> bool {
        matches!(self.stage, Stage::Cancelling(_))
    }

    /// Gives the prompt that waits, if one does.
    pub(super) fn run(&mut self) -> Option<Prompt> {
        match std::mem::replace(&mut self.stage, Stage::Running) {
            Stage::Waiting(prompt) => Some(prompt),
            other => {
                self.stage = other;
                None
            }
        }
    }

    /// Notes that a cancel was sent.
    pub(super) fn cancel(&mut self, out: &mut Output) {
        let sent = if let Stage::Cancelling(before) = self.stage { before + 1 } else { 1 };
        self.stage = Stage::Cancelling(sent);
        out.set_timer((sent < MAX_CANCELS).then(|| out.now() + CANCEL_INTERVAL));
    }

    pub(super) fn drain(&mut self, end: TurnEnd, out: &mut Output) {
        self.stage = Stage::Draining { end, deadline: out.now() + MAX_DRAIN };
        self.restart_quiet(out);
    }

    pub(super) fn restart_quiet(&self, out: &mut Output) {
        if let Stage::Draining { deadline, .. } = self.stage {
            out.set_timer(Some(deadline.min(out.now() + QUIET)));
        }
    }

    /// Whether the agent gave up at a denial, and has not done so too often.
    pub(super) fn follow_up(&mut self) -> bool {
        self.follow_ups += u32::from(self.stopped_at_denial);
        self.stopped_at_denial && self.follow_ups <= MAX_FOLLOW_UPS
    }

    /// Another prompt follows in the same turn.
    pub(super) fn run_again(&mut self) {
        (self.held, self.had_denial, self.stopped_at_denial) = (false, false, false);
        self.stage = Stage::Running;
    }
}
