//! What a turn costs, and the budgets that stop it.

use hostler_protocol::{Budget, ErrorCategory, Failure, NoticeCode, Usage, UsageUpdate};
use hostler_provider::Report;

use super::Runner;
use crate::error::{Result, blocking};
use crate::plan::Plan;
use crate::store::ledger;

impl Runner {
    pub(super) fn handle_usage(&mut self, mut update: UsageUpdate) {
        let (Some(turn), Some(terms)) = (&mut self.turn, &self.terms) else { return };
        let (plan, attempt) = (&terms.plan, &mut turn.attempt);
        let model = self.assembler.work().running().and_then(|turn| turn.model.clone());
        let mut price = || {
            let known = attempt.price.take().filter(|(named, _)| *named == model);
            let names = model.iter().chain(&plan.setup.model).map(String::as_str);
            let found = known.unwrap_or_else(|| (model.clone(), plan.pricing.price(names)));
            attempt.price.insert(found).1.clone()
        };
        for usage in update.call.as_deref_mut().into_iter().chain([&mut update.usage]) {
            usage.cost = plan.pricing.cost(usage, update.context_tokens, &mut price);
        }
        turn.is_budget_check_due = true;
        // An agent may tell how full its context is long before it tells any tokens.
        let told = update.call.as_deref().or(update.usage.tokens().map(|_| &update.usage)).cloned();
        self.assembler.report(Report::Usage(update));
        told.iter().for_each(|usage| self.warn_if_uncounted(usage));
        // At once, so that what the agent asks in the same breath is not allowed.
        self.own_budget_used_up().into_iter().for_each(|failure| self.stop_turn(failure.into()));
    }

    /// Stops the running turn if a budget is used up.
    pub(super) async fn check_budgets(&mut self) -> Result<()> {
        let (Some(turn), Some(terms)) =
            (self.turn.as_mut().filter(|it| it.is_budget_check_due), &self.terms)
        else {
            return Ok(());
        };
        turn.is_budget_check_due = false;
        let (id, day, has_begun) = (turn.id.clone(), terms.plan.budgets.day, turn.has_begun());
        let mut failure = self.own_budget_used_up();
        if day != Budget::default() {
            self.log()?;
            self.journal.flush()?;
            self.server.wake_followers();
            let (files, used) = (self.journal.files().clone(), self.used_by_turn());
            let today = blocking(move || {
                if !has_begun {
                    ledger::catch_up_with_live_threads(&files.home)?;
                }
                ledger::today(&files.home, &files.id, &id, &used)
            });
            let today = today.await.map(|today| used_up("today's", &day, &today, has_begun));
            failure = failure.or(today.unwrap_or_else(|unknown| Some(*unknown)));
        }
        failure.into_iter().for_each(|failure| self.stop_turn(failure.into()));
        Ok(())
    }

    fn own_budget_used_up(&self) -> Option<Failure> {
        let (budgets, has_begun) =
            (self.terms.as_ref()?.plan.budgets, self.turn.as_ref()?.has_begun());
        let used = self.used_by_turn();
        let mut by_thread = self.journal.state().usage();
        by_thread.add(&used);
        used_up("the turn's", &budgets.turn, &used, has_begun)
            .or_else(|| used_up("the thread's", &budgets.thread, &by_thread, has_begun))
    }

    /// What the budgets of the turn and the thread leave for a delegate.
    pub(super) fn budget_left(&self, Plan { budgets, .. }: &Plan) -> Budget {
        let used = self.used_by_turn();
        let mut by_thread = self.journal.state().usage();
        by_thread.add(&used);
        let both = [(budgets.turn, spent(&used)), (budgets.thread, spent(&by_thread))];
        let usd = both.iter().filter_map(|(limit, (usd, _))| Some((limit.usd? - usd).max(0.0)));
        let tokens = both
            .iter()
            .filter_map(|(limit, (_, tokens))| Some(limit.tokens?.saturating_sub(*tokens)));
        Budget::default().with_usd(usd.reduce(f64::min)).with_tokens(tokens.min())
    }

    fn used_by_turn(&self) -> Usage {
        self.assembler.work().running().map(|turn| turn.usage.clone()).unwrap_or_default()
    }

    /// Says once in a turn that these figures lack what a budget goes by.
    pub(super) fn warn_if_uncounted(&mut self, usage: &Usage) {
        let (Some(turn), Some(terms)) = (&mut self.turn, &self.terms) else { return };
        let budgets = [terms.plan.budgets.turn, terms.plan.budgets.thread, terms.plan.budgets.day];
        let why = if usage.tokens().is_none() && budgets != [Budget::default(); 3] {
            "told no tokens; a Chat Completions endpoint may need `capabilities.stream_usage`"
        } else if usage.cost.is_none() && budgets.iter().any(|it| it.usd.is_some()) {
            "used tokens of a kind that has no rate, which `[prices]` in the config can give"
        } else {
            return;
        };
        if !std::mem::replace(&mut turn.is_told_of_unpriced, true) {
            let name = &terms.plan.settings.provider;
            self.notify(
                NoticeCode::Unpriced,
                format!("a budget cannot stop this turn: `{name}` {why}"),
            );
        }
    }

    pub(super) fn warn_if_unpriced(&mut self, plan: &Plan) {
        let Plan { budgets, pricing, setup, .. } = plan;
        let has_limit =
            [budgets.turn, budgets.thread, budgets.day].iter().any(|it| it.usd.is_some());
        let is_told = plan.declaration.reports_cost
            && (setup.base_url.is_none() || plan.declaration.speaks_for_endpoint);
        let why = if !has_limit {
            return;
        } else if pricing.is_subscription {
            "runs on a subscription"
        } else if is_told || pricing.price(setup.model.as_deref().into_iter()).is_some() {
            return;
        } else if setup.model.is_some() {
            "has a model with no known price, which `[prices]` in the config can give"
        } else {
            "is given no model, so its price is not known beforehand"
        };
        let name = &plan.settings.provider;
        self.turn.iter_mut().for_each(|turn| turn.is_told_of_unpriced = true);
        self.notify(
            NoticeCode::Unpriced,
            format!("a budget in dollars may not stop this turn: `{name}` {why}"),
        );
    }
}

/// Dollars that are billed, and tokens, with those of delegates.
fn spent(usage: &Usage) -> (f64, u64) {
    let mut all = usage.clone();
    usage.delegated.iter().for_each(|delegated| all.add(delegated));
    let usd = all.cost.as_ref().map_or(0.0, |cost| cost.usd - cost.subscription_usd);
    (usd, all.tokens().unwrap_or(0))
}

/// Work that has begun may use a budget to its last token, and no work begins after that.
fn used_up(whose: &str, budget: &Budget, usage: &Usage, has_begun: bool) -> Option<Failure> {
    let (usd, tokens) = spent(usage);
    let (limit, used) = match *budget {
        // A budget of nothing still lets free work run.
        Budget { usd: Some(limit), .. }
            if usd > limit || (usd == limit && usd > 0.0 && !has_begun) =>
        {
            (format!("${limit}"), format!("${usd:.4}"))
        }
        Budget { tokens: Some(limit), .. } if tokens > limit || (tokens == limit && !has_begun) => {
            (format!("{limit} tokens"), tokens.to_string())
        }
        _ => return None,
    };
    let failure = Failure::new(
        ErrorCategory::Budget,
        format!("{whose} budget of {limit} is used up, with {used}"),
    );
    Some(
        failure.with_hint(
            "raise it with --budget-usd or --budget-tokens, or under `[budget]` in the config"
                .to_owned(),
        ),
    )
}
