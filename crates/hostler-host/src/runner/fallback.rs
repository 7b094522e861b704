//! Which provider works on a turn: its own, or while that one rests, the next of its chain.

use std::time::Duration;

use hostler_protocol::{
    ErrorCategory, EventBody, Failure, ItemStatus, Notice, NoticeCode, Outcome, Timestamp,
};
use hostler_provider::Report;
use tokio::time::Instant;

use super::Runner;
use super::turns::{Phase, Task, Terms, Turn};
use crate::assembler::{Ending, now};
use crate::error::Result;
use crate::home::Home;
use crate::plan::Plan;
use crate::store::rests::{self, Rest};

/// How long an agent may retry. With the close of its session after that, the switch takes under 10 s.
const RETRY_GRACE: Duration = Duration::from_secs(7);
/// A waiting turn also looks this often, since a rest can end early and the machine can sleep.
const REST_CHECK: Duration = Duration::from_secs(2);
/// A weekly quota comes back within this.
const MAX_WAIT: Duration = Duration::from_secs(8 * 24 * 60 * 60);
const MAX_ATTEMPTS: usize = 100;

#[derive(Default)]
pub(super) struct Routing {
    /// Which of the terms' links has the turn.
    pub(super) link: usize,
    /// Those that have failed since the turn began, or last waited.
    tried: Vec<usize>,
    /// Those that waiting will not mend.
    broken: Vec<usize>,
    attempts: usize,
    last_error: Option<Failure>,
    /// Why the turn came to this link.
    pub(super) reason: Option<String>,
    /// An attempt at its work has failed, and the next must be told what that one did.
    pub(super) was_cut_short: bool,
    waits_until: Option<Timestamp>,
}

/// Where a turn can go next.
enum Next {
    Link(usize),
    Wait(Rest),
    /// With the rest that ends first.
    Nowhere(Option<Rest>),
}

impl Runner {
    pub(super) fn choose_provider(&mut self) -> Result<()> {
        let home = &self.journal.files().home;
        let (Some(turn), Some(terms)) = (&mut self.turn, &self.terms) else { return Ok(()) };
        let at = match next(home, turn, terms) {
            Next::Link(at) => at,
            Next::Wait(rest) => {
                if turn.routing.waits_until.replace(rest.until) != Some(rest.until) {
                    let message = format!("waiting: {}", describe(&rest));
                    let notice = Notice::new(NoticeCode::WaitingForQuota, message)
                        .with_error(all_resting(&rest));
                    self.assembler.emit_in_turn(EventBody::Notice(notice));
                }
                turn.routing.tried.clone_from(&turn.routing.broken);
                turn.phase = Phase::Waiting(Instant::now() + until(rest.until).min(REST_CHECK));
                return Ok(());
            }
            Next::Nowhere(rest) => {
                let failure = rest.as_ref().map(all_resting).or(turn.routing.last_error.take());
                self.assembler.skip_attempt();
                self.end_turn(failure.map_or(Outcome::Failed.into(), Ending::from));
                return Ok(());
            }
        };
        let Some(plan) = terms.links.get(at).cloned() else { return Ok(()) };
        let cause = turn.routing.last_error.take();
        let why = match (&cause, terms.links.get(turn.routing.link)) {
            (Some(error), Some(last)) if at != turn.routing.link => {
                Some(format!("`{}` failed ({})", name(last), error.category))
            }
            (None, _) if at > 0 => rest_of(home, &terms.links, 0).as_ref().map(describe),
            _ => None,
        };
        turn.routing.reason = why.map(|why| format!("{why}, so `{}` takes the turn", name(&plan)));
        if let Some(message) = turn.routing.reason.clone() {
            let mut notice = Notice::new(NoticeCode::Fallback, message);
            notice.error = cause.map(Box::new);
            self.assembler.emit_in_turn(EventBody::Notice(notice));
        }
        (turn.routing.link, turn.routing.waits_until) = (at, None);
        turn.routing.attempts += 1;
        self.begin_with(plan)
    }

    /// Whether another provider might do better with the same request.
    pub(super) fn is_providers_fault(&self, ending: &Ending) -> bool {
        let is_fallback = self.turn.as_ref().is_some_and(|turn| turn.routing.link > 0);
        // A fallback that turns out not to work must not hide those after it.
        let is_broken = |error: &Failure| {
            use ErrorCategory::*;
            let is_answer = error.code.as_deref() == Some("output_mismatch");
            error.status == Some(404)
                || (matches!(error.category, Auth | NotInstalled | Config | Protocol) && !is_answer)
        };
        ending
            .error
            .as_ref()
            .is_some_and(|error| needs_rest(error) || (is_fallback && is_broken(error)))
    }

    pub(super) fn fall_back_or_end(&mut self, mut ending: Ending) -> Result<()> {
        let may_go_on = self.is_providers_fault(&ending);
        let home = &self.journal.files().home;
        let (Some(turn), Some(terms)) = (&mut self.turn, &self.terms) else { return Ok(()) };
        if !turn.routing.tried.contains(&turn.routing.link) {
            turn.routing.tried.push(turn.routing.link);
            match &ending.error {
                Some(error) if needs_rest(error) => {
                    rests::begin(home, &terms.plan.account(), error, now())
                }
                Some(_) => turn.routing.broken.push(turn.routing.link),
                None => rests::end(home, &terms.plan.account()),
            }
        }
        match (may_go_on.then(|| next(home, turn, terms)), &mut ending.error) {
            // Its commands must have stopped before anyone else begins.
            (Some(Next::Link(_) | Next::Wait(_)), _) if self.session.is_some() => {
                self.abandon_session(
                    Phase::Switching(ending),
                    "the agent was closed while its provider rested",
                );
            }
            (Some(Next::Link(_) | Next::Wait(_)), error) => {
                (turn.routing.last_error, turn.phase) = (error.clone(), Phase::NeedsProvider);
                self.end_attempt(&ending)?;
            }
            (Some(Next::Nowhere(Some(rest))), Some(error)) if terms.links.len() > 1 => {
                (error.resets_at, error.hint) = (Some(rest.until), all_resting(&rest).hint);
                self.end_turn(ending);
            }
            _ => self.end_turn(ending),
        }
        Ok(())
    }

    /// Keeps track of whether the agent's model calls are failing.
    pub(super) fn watch_retries(&mut self, report: &Report) {
        let Some(attempt) = self.turn.as_mut().map(|turn| &mut turn.attempt) else { return };
        match report {
            Report::Notice(notice) if notice.code == NoticeCode::Retry => {
                let unknown = || Failure::new(ErrorCategory::Overloaded, &notice.message);
                let known =
                    notice.error.as_deref().filter(|it| it.category != ErrorCategory::Unknown);
                let cause = known.cloned().unwrap_or_else(unknown);
                attempt.stirred_at = None;
                let since = attempt.failing.as_ref().map_or_else(Instant::now, |(since, _)| *since);
                attempt.failing = needs_rest(&cause).then_some((since, cause));
            }
            Report::Item(item) if item.status == ItemStatus::Withdrawn => {}
            Report::Text(_) | Report::Item(_) => (attempt.has_item, attempt.failing) = (true, None),
            _ => {}
        }
    }

    /// When to give up on the provider, if another could take over.
    pub(super) fn outage_deadline(&self) -> Option<(Instant, Failure)> {
        let (turn, plan) = (self.turn.as_ref()?, &self.terms.as_ref()?.plan);
        if !plan.setup.has_fallback || matches!(turn.task, Task::AgentsOwn) || self.is_underway() {
            return None;
        }
        let Some((since, cause)) = &turn.attempt.failing else {
            let limit = plan.outage_after?;
            let message = format!("the agent was silent for {}", humantime::format_duration(limit));
            return Some((
                self.last_activity + limit,
                Failure::new(ErrorCategory::Stalled, message),
            ));
        };
        let is_long = cause.category == ErrorCategory::Quota
            || cause.resets_at.is_some_and(|reset| until(reset) > RETRY_GRACE);
        let grace_from = turn.attempt.stirred_at.unwrap_or(*since);
        Some((if is_long { *since } else { grace_from + RETRY_GRACE }, cause.clone()))
    }
}

fn next(home: &Home, turn: &Turn, terms: &Terms) -> Next {
    let (routing, options) = (&turn.routing, terms.options());
    let has_choice = terms.links.len() > 1 || options.wait_for_quota;
    let insists = !has_choice || options.provider.is_some() || matches!(turn.task, Task::Compact);
    if routing.attempts == 0 && insists {
        return Next::Link(0);
    }
    let rests: Vec<_> = (0..terms.links.len()).map(|at| rest_of(home, &terms.links, at)).collect();
    let free = rests
        .iter()
        .enumerate()
        .position(|(at, rest)| rest.is_none() && !routing.tried.contains(&at));
    let earliest = rests.into_iter().flatten().min_by_key(|rest| rest.until);
    match (free, earliest) {
        (_, earliest) if routing.attempts >= MAX_ATTEMPTS => Next::Nowhere(earliest),
        (Some(at), _) => Next::Link(at),
        (None, Some(rest))
            if options.wait_for_quota && turn.arrived.elapsed() + until(rest.until) < MAX_WAIT =>
        {
            Next::Wait(rest)
        }
        // Its rest was over before its session was.
        (None, None)
            if options.wait_for_quota && routing.last_error.as_ref().is_some_and(needs_rest) =>
        {
            Next::Link(0)
        }
        (None, earliest) => Next::Nowhere(earliest),
    }
}

/// A provider rests whole, unless the chain has it with several models.
fn rest_of(home: &Home, links: &[Plan], at: usize) -> Option<Rest> {
    let account = links.get(at)?.account();
    let is_by_model =
        links.iter().filter(|link| link.account().shares_endpoint(&account)).count() > 1;
    let applies = |rest: &Rest| {
        rest.account == account || (!is_by_model && rest.account.shares_endpoint(&account))
    };
    rests::current(home, &account.provider, now())
        .into_iter()
        .filter(applies)
        .max_by_key(|rest| rest.until)
}

pub(super) fn needs_rest(error: &Failure) -> bool {
    use ErrorCategory::*;
    matches!(error.category, Quota | RateLimit | Overloaded | Network | Stalled)
}

fn until(time: Timestamp) -> Duration {
    Duration::from_millis((time.unix_millis() - now().unix_millis()).try_into().unwrap_or(0))
}

fn name(plan: &Plan) -> String {
    let provider = &plan.settings.provider;
    plan.settings.model.as_ref().map_or(provider.clone(), |model| format!("{provider}:{model}"))
}

fn describe(Rest { account, until, cause, .. }: &Rest) -> String {
    let until = jiff::Timestamp::from(*until).strftime("%F %T UTC");
    format!("`{}` rests until {until} ({cause})", account.provider)
}

fn all_resting(earliest: &Rest) -> Failure {
    let is_limit = matches!(earliest.cause, ErrorCategory::Quota | ErrorCategory::RateLimit);
    let category = if is_limit { earliest.cause.clone() } else { ErrorCategory::Overloaded };
    let hint = format!(
        "{}; --wait-for-quota waits for that, and -p tries a provider now",
        describe(earliest)
    );
    Failure::new(category, "every provider that could take the turn is resting")
        .with_code("all_resting".to_owned())
        .with_resets_at(earliest.until)
        .with_hint(hint)
}
