//! Failures of the model's endpoint. Their class decides exit codes, rests and fallback.

use hostler_protocol::ErrorCategory::{self, *};
use hostler_protocol::NoticeCode;
use hostler_provider::{Command, Report, TurnEnd};

use super::Rule;
use crate::evidence::{Evidence, Judgement, Miss, describe, excerpt, require};
use crate::step::Step;

pub(super) const RULES: &[Rule] = &[
    Rule {
        name: "error.request",
        asks: "A 400 fails the turn, and is not taken for an outage.",
        fix: "Fail the turn as `invalid_request`. Do not report the error's text as an answer.",
        steps: &[Step::BadRequest],
        judge: |evidence| is_classed(evidence, Step::BadRequest, &[InvalidRequest, Unknown]),
    },
    Rule {
        name: "error.server",
        asks: "A 500 is `overloaded`.",
        fix: "Fail the turn as `overloaded`, or report a `retry` notice with that error.",
        steps: &[Step::ServerError],
        judge: |evidence| is_classed(evidence, Step::ServerError, &[Overloaded]),
    },
    Rule {
        name: "error.limit",
        asks: "A 429 is `rate_limit` or `quota`.",
        fix: "Fail the turn with one of the two. With `has_fallback`, never wait for a quota.",
        steps: &[Step::RateLimit],
        judge: |evidence| is_classed(evidence, Step::RateLimit, &[RateLimit, Quota]),
    },
    Rule {
        name: "error.auth",
        asks: "A 401 is `auth`.",
        fix: "Fail the turn as `auth`, so that hostler asks for a sign-in or a key.",
        steps: &[Step::RefusedKey],
        judge: |evidence| is_classed(evidence, Step::RefusedKey, &[Auth]),
    },
    Rule {
        name: "error.recovers",
        asks: "After a failed turn, the next one works.",
        fix: "Forget a turn's failure when it ends.",
        steps: &[Step::BadRequest, Step::AfterErrors],
        judge: |evidence| evidence.answers(Step::AfterErrors),
    },
];

fn is_classed(evidence: &Evidence<'_>, step: Step, classes: &[ErrorCategory]) -> Judgement {
    let act = evidence.act(step)?;
    let retry = act.reports().find_map(|report| match report {
        Report::Notice(notice) if notice.code == NoticeCode::Retry => Some(notice),
        _ => None,
    });
    let failure = match (act.end(), retry.map(|notice| &notice.error)) {
        (Some(TurnEnd::Failed(failure)), None) => failure,
        (_, Some(Some(failure))) if failure.category != Unknown => failure,
        (Some(TurnEnd::Failed(failure)), Some(_)) => failure,
        // The host takes a retry with no cause for an outage.
        (_, Some(_)) if classes.contains(&Overloaded) => return Ok(()),
        (_, Some(_)) => return Err(Miss::NotRun("it retries, and does not say why".to_owned())),
        _ if act.sent_in_turn(|command| *command == Command::Cancel) => {
            return Err(Miss::NotRun("it retries without a sign, as it declares".to_owned()));
        }
        _ => {
            let completed = || format!("the turn completed with {}", excerpt(&act.answer()));
            return Err(Miss::Failed(act.trouble().unwrap_or_else(completed)));
        }
    };
    require(classes.contains(&failure.category), || format!("it reported: {}", describe(failure)))
}
