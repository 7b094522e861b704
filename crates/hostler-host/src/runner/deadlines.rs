//! How long the running turn waits for what.

use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure};
use tokio::time::Instant;

use super::Runner;
use super::turns::{Phase, Turn};

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(120);

pub(super) enum Deadline {
    Timeout(Duration),
    Handshake(Duration),
    Silence(Duration),
    /// Another provider could take over, and this one has failed for too long.
    Outage(Box<Failure>),
    /// A rest may be over.
    Rest,
    CancelGrace,
}

impl Runner {
    pub(super) fn turn_deadline(&self) -> Option<(Instant, Deadline)> {
        let (turn, terms) = (self.turn.as_ref()?, self.terms.as_ref()?);
        let own = match turn.phase {
            Phase::Cancelling(_, until) => return Some((until, Deadline::CancelGrace)),
            Phase::Cancelled(_) | Phase::Closing(_) | Phase::Recalling(_) => return None,
            Phase::Waiting(until) => Some((until, Deadline::Rest)),
            Phase::Running if self.assembler.work().requests.is_empty() => {
                self.agent_deadline(turn)
            }
            _ => None,
        };
        let limit = terms.options().timeout;
        let timeout =
            limit.and_then(|it| Some((turn.arrived.checked_add(it)?, Deadline::Timeout(it))));
        own.into_iter().chain(timeout).min_by_key(|(at, _)| *at)
    }

    fn agent_deadline(&self, turn: &Turn) -> Option<(Instant, Deadline)> {
        let (stall, session) = (self.terms.as_ref()?.plan.timeouts.stall, self.session.as_ref()?);
        if session.info.is_none() {
            let limit = stall.min(HANDSHAKE_LIMIT);
            return Some((session.began + limit, Deadline::Handshake(limit)));
        }
        if self.assembler.is_tool_running() && !turn.attempt.has_skipped_frame {
            return None;
        }
        let silence = (self.last_activity + stall, Deadline::Silence(stall));
        let outage = self.outage_deadline().map(|(at, cause)| (at, Deadline::Outage(cause.into())));
        Some(outage.filter(|(at, _)| *at < silence.0).unwrap_or(silence))
    }

    pub(super) fn check_turn_deadline(&mut self) {
        let due = self.turn_deadline().filter(|(at, _)| *at <= Instant::now());
        let (Some((_, deadline)), Some(turn)) = (due, &mut self.turn) else { return };
        let show = humantime::format_duration;
        let stalled = |message: String, hint: &str| {
            Failure::new(ErrorCategory::Stalled, message).with_hint(hint.to_owned())
        };
        let failure = match deadline {
            Deadline::Timeout(limit) => return self.stop_turn(timed_out(limit).into()),
            Deadline::Rest => {
                turn.phase = Phase::NeedsProvider;
                return;
            }
            Deadline::CancelGrace => {
                if let Phase::Cancelling(ending, _) = &turn.phase {
                    let closing = Phase::Closing(ending.clone());
                    self.abandon_session(
                        closing,
                        "the agent was ended because it did not stop its turn",
                    );
                }
                return;
            }
            Deadline::Outage(failure) => *failure,
            Deadline::Handshake(limit) => stalled(
                format!("the agent did not open a session within {}", show(limit)),
                "check that the provider's `command` speaks the protocol of its `kind`",
            ),
            Deadline::Silence(limit) => stalled(
                format!("the agent was silent for {}", show(limit)),
                "if it needs longer, raise `stall_timeout` in the config",
            ),
        };
        // Work that may still go on elsewhere is given to nobody else.
        let phase = if self.is_underway() { Phase::Closing } else { Phase::Switching };
        self.abandon_session(phase(failure.into()), "the agent was ended because it had stalled");
    }
}

pub(super) fn timed_out(limit: Duration) -> Failure {
    let limit = humantime::format_duration(limit);
    Failure::new(ErrorCategory::Timeout, format!("the turn was stopped at its timeout of {limit}"))
}
