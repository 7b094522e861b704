//! A turn's usage, from figures whose meaning differs from agent to agent.

use hostler_protocol::{Cost, CostSource, Usage, UsageUpdate};

use super::row::Counting;
use super::wire::{self, Tokens};

pub(super) struct Meter {
    counting: Option<Counting>,
    /// With [`Counting::Process`], the figures as last told.
    told: [Option<u64>; 5],
    /// The session's cost when the turn began, and as last told.
    base_usd: f64,
    total_usd: f64,
    /// The tokens to come cover one model call. If the row does not say what they cover, that is known only in a
    /// session's first call.
    in_first_call: bool,
    turn: UsageUpdate,
}

impl Meter {
    pub(super) fn new(counting: Option<Counting>, is_new_session: bool, total_usd: f64) -> Self {
        Self {
            counting,
            told: [None; 5],
            base_usd: total_usd,
            total_usd,
            in_first_call: is_new_session || counting.is_some(),
            turn: UsageUpdate::new(Usage::default()),
        }
    }

    pub(super) fn total_usd(&self) -> f64 {
        self.total_usd
    }

    /// The agent will call its model again.
    pub(super) fn another_call(&mut self) {
        self.in_first_call = false;
    }

    pub(super) fn end_turn(&mut self) {
        *self = Self { told: self.told, ..Self::new(self.counting, false, self.total_usd) };
    }

    /// Takes a total that no turn of this process has added to.
    pub(super) fn rebase(&mut self, update: &wire::UsageUpdate) {
        if let Some(total) = usd(update) {
            (self.base_usd, self.total_usd) = (total, total);
        }
    }

    pub(super) fn update(&mut self, update: &wire::UsageUpdate) -> UsageUpdate {
        if let Some(total) = usd(update) {
            if total < self.total_usd {
                // The agent counts from zero again.
                self.base_usd -= self.total_usd;
            }
            self.total_usd = total;
            // Rounded, or 0.25 - 0.1 would show its binary tail.
            let spent = ((total - self.base_usd) * 1e10).round() / 1e10;
            self.turn.usage.cost = Some(Cost::new(spent, CostSource::Reported));
        }
        self.turn.context_tokens = update.used.or(self.turn.context_tokens);
        self.turn.context_window = update.size.or(self.turn.context_window);
        self.turn.clone()
    }

    /// `None` for zeros, which is how some agents say that they do not know.
    pub(super) fn add(&mut self, tokens: &Tokens) -> Option<UsageUpdate> {
        let (input, output) = Some(inclusive(tokens)).filter(|counts| *counts != (0, 0))?;
        let (read, written) = (tokens.cached_read_tokens, tokens.cached_write_tokens);
        let mut figures = [Some(input), Some(output), read, written, tokens.thought_tokens];
        if self.counting == Some(Counting::Process) {
            let before = std::mem::replace(&mut self.told, figures);
            // A total that fell has started again.
            if figures[0] >= before[0] {
                for (figure, before) in figures.iter_mut().zip(before) {
                    *figure = figure.map(|total| total.saturating_sub(before.unwrap_or(0)));
                }
            }
        }
        let usage = &mut self.turn.usage;
        let sums = [
            &mut usage.input_tokens,
            &mut usage.output_tokens,
            &mut usage.cache_read_tokens,
            &mut usage.cache_write_tokens,
            &mut usage.reasoning_tokens,
        ];
        for (sum, more) in sums.into_iter().zip(figures) {
            *sum = more.map(|more| more.saturating_add(sum.unwrap_or(0))).or(*sum);
        }
        let is_whole = matches!(self.counting, Some(Counting::Prompt | Counting::Process));
        usage.partial = !is_whole && !self.in_first_call;
        Some(self.turn.clone())
    }
}

fn usd(update: &wire::UsageUpdate) -> Option<f64> {
    let cost = update.cost.as_ref().filter(|cost| cost.currency.eq_ignore_ascii_case("usd"))?;
    Some(cost.amount).filter(|amount| (0.0..1e12).contains(amount))
}

/// Input with its cached tokens, and output with its thoughts. The total shows whether the agent left them out.
fn inclusive(tokens: &Tokens) -> (u64, u64) {
    let (input, output) = (tokens.input_tokens, tokens.output_tokens);
    let cached = tokens
        .cached_read_tokens
        .unwrap_or(0)
        .saturating_add(tokens.cached_write_tokens.unwrap_or(0));
    let thoughts = tokens.thought_tokens.unwrap_or(0);
    let (more_input, more_output) = (input.saturating_add(cached), output.saturating_add(thoughts));
    [(input, output), (more_input, output), (input, more_output), (more_input, more_output)]
        .into_iter()
        .find(|(input, output)| input.checked_add(*output) == tokens.total_tokens)
        .unwrap_or((
            if cached > input { more_input } else { input },
            if thoughts > output { more_output } else { output },
        ))
}
