//! A failure may say what would mend it. The runner acts on one such hint in a turn, so no provider can make it loop.

use hostler_protocol::{ErrorCategory, EventBody, Notice, NoticeCode, Recovery};

use super::Runner;
use super::fallback::needs_rest;
use super::rotation::Step;
use super::turns::{Phase, Task};
use crate::assembler::Ending;
use crate::error::Result;

impl Runner {
    /// True if the turn goes on with the same provider. Otherwise the attempt is to be concluded as `ending` now says.
    pub(super) fn follow_hint(&mut self, ending: &mut Ending) -> Result<bool> {
        let turn = self.turn.as_mut().filter(|turn| !turn.has_followed_hint);
        let (Some(turn), Some(error)) = (turn, &mut ending.error) else { return Ok(false) };
        let may_repeat = matches!((&turn.task, &turn.step), (Task::Prompt(_), Step::Work));
        let remedy = match error.recovery {
            Some(Recovery::SignIn) => {
                (turn.has_followed_hint, error.category) = (true, ErrorCategory::Auth);
                self.restart_reason = Some("the agent was restarted for a new sign-in".to_owned());
                self.close_session();
                return Ok(false);
            }
            Some(Recovery::RestUntil) => {
                turn.has_followed_hint = true;
                if !needs_rest(error) {
                    (error.category, error.retryable) = (ErrorCategory::RateLimit, true);
                }
                return Ok(false);
            }
            Some(Recovery::Restart) if may_repeat => "the agent is restarted",
            Some(Recovery::SessionLost) if may_repeat => "the turn goes on in a new session",
            Some(Recovery::Unarchive) if may_repeat => {
                "the agent is restarted, to unarchive its session"
            }
            _ => return Ok(false),
        };
        if self.session.is_some() {
            // The end of the session brings the attempt here again.
            self.abandon_session(
                Phase::Switching(ending.clone()),
                "the agent asked to be restarted",
            );
            return Ok(true);
        }
        turn.has_followed_hint = true;
        let error = error.clone();
        let Some(plan) = self.terms.as_ref().map(|terms| terms.plan.clone()) else {
            return Ok(false);
        };
        self.end_attempt(ending)?;
        let notice = Notice::new(NoticeCode::Recovery, format!("{remedy}: {error}"));
        self.assembler.emit_in_turn(EventBody::Notice(notice.with_error(error.clone())));
        self.prepare_attempt(plan, Step::Work);
        if let Some(attempt) = self.turn.as_mut().map(|turn| &mut turn.attempt) {
            attempt.unarchives = error.recovery == Some(Recovery::Unarchive);
            attempt.lost = (error.recovery == Some(Recovery::SessionLost))
                .then(|| format!("the agent lost the earlier session: {error}"));
        }
        Ok(true)
    }
}
