//! Counts a turn's calls, and how full the context is.

use std::time::Duration;

use hostler_protocol::{Notice, NoticeCode, Usage, UsageUpdate};
use hostler_provider::Report;

const NEARLY_FULL_PERCENT: u64 = 85;
/// Text takes about four. Far more than that, and the server has dropped some.
const MAX_BYTES_PER_TOKEN: u64 = 12;
const MIN_SUSPECT_BYTES: u64 = 16_000;

pub(super) struct Meter {
    context_window: Option<u64>,
    pub context_tokens: Option<u64>,
    /// Those of this turn that began and have not ended well.
    pub open_calls: u32,
    /// The input of the call before, while the next one repeats it.
    repeated: Option<u64>,
    calls: Vec<Usage>,
    has_warned: bool,
}

impl Meter {
    pub(super) fn new(context_window: Option<u64>, context_tokens: Option<u64>) -> Self {
        Self {
            context_window,
            context_tokens,
            open_calls: 0,
            repeated: None,
            calls: Vec::new(),
            has_warned: false,
        }
    }

    pub(super) fn is_nearly_full(&self) -> bool {
        let fill = self.context_tokens.zip(self.context_window);
        fill.is_some_and(|(tokens, window)| {
            tokens > window.saturating_mul(NEARLY_FULL_PERCENT) / 100
        })
    }

    /// `sent` is the size of the request's plain text.
    pub(super) fn count(&mut self, mut call: Usage, took: Duration, sent: usize) -> Vec<Report> {
        call.duration_ms = Some(u64::try_from(took.as_micros().div_ceil(1000)).unwrap_or(u64::MAX));
        call.tokens_per_second = speed(&call);
        call.partial = call.input_tokens.is_none() || call.output_tokens.is_none();
        let repeated =
            std::mem::replace(&mut self.repeated, call.input_tokens).zip(call.input_tokens);
        call.estimated_cache_read_tokens = repeated
            .filter(|_| call.cache_read_tokens.is_none())
            .map(|(before, now)| before.min(now));
        self.context_tokens =
            call.input_tokens.map(|input| input.saturating_add(call.output_tokens.unwrap_or(0)));
        self.calls.push(call.clone().with_raw(None));
        let warning = call.input_tokens.and_then(|read| self.check_input(read, sent as u64));
        warning
            .map(Report::from)
            .into_iter()
            .chain([self.so_far().with_call(Box::new(call)).into()])
            .collect()
    }

    /// The next call shares no beginning with the last.
    pub(super) fn start_afresh(&mut self) {
        (self.context_tokens, self.repeated) = (None, None);
    }

    /// The last figures, if a call has failed or been cancelled since.
    pub(super) fn end_turn(&mut self) -> Option<UsageUpdate> {
        let update = (self.open_calls > 0).then(|| self.so_far());
        (self.open_calls, self.calls, self.has_warned) = (0, Vec::new(), false);
        update
    }

    /// Ollama cuts a prompt to its context size, and says nothing.
    fn check_input(&mut self, read: u64, sent: u64) -> Option<Notice> {
        let is_suspect =
            sent >= MIN_SUSPECT_BYTES && (1..sent / MAX_BYTES_PER_TOKEN).contains(&read);
        (is_suspect && !std::mem::replace(&mut self.has_warned, true)).then(|| {
            let message = format!(
                "the endpoint counted {read} input tokens for about {} that were sent, so it may have cut the \
                 conversation; give the model a larger context",
                sent / 4
            );
            Notice::new(NoticeCode::Provider, message)
        })
    }

    fn so_far(&self) -> UsageUpdate {
        let sum = |figure: fn(&Usage) -> Option<u64>| {
            self.calls.iter().filter_map(figure).reduce(u64::saturating_add)
        };
        // Without every call's cost there is no total.
        let costs: Option<Vec<_>> = self.calls.iter().map(|call| call.cost.clone()).collect();
        let cost = costs.into_iter().flatten().reduce(|mut total, cost| {
            total.usd += cost.usd;
            total
        });
        let mut usage = Usage::default()
            .with_input_tokens(sum(|call| call.input_tokens))
            .with_cache_read_tokens(sum(|call| call.cache_read_tokens))
            .with_estimated_cache_read_tokens(sum(|call| call.estimated_cache_read_tokens))
            .with_cache_write_tokens(sum(|call| call.cache_write_tokens))
            .with_output_tokens(sum(|call| call.output_tokens))
            .with_reasoning_tokens(sum(|call| call.reasoning_tokens))
            .with_duration_ms(sum(|call| call.duration_ms))
            .with_cost(cost)
            .with_partial(self.open_calls > 0 || self.calls.iter().any(|call| call.partial));
        usage.tokens_per_second = speed(&usage);
        UsageUpdate::new(usage)
            .with_context_tokens(self.context_tokens)
            .with_context_window(self.context_window)
    }
}

fn speed(usage: &Usage) -> Option<f64> {
    let (tokens, millis) = (usage.output_tokens?, usage.duration_ms.filter(|it| *it > 0)?);
    Some((tokens as f64 * 10_000.0 / millis as f64).round() / 10.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_count_is_estimated_apart_and_only_where_none_is_given() {
        let total = |cached: Option<u64>| {
            let mut meter = Meter::new(None, None);
            for input in [100, 150, 30] {
                let call = Usage::default().with_input_tokens(input).with_cache_read_tokens(cached);
                meter.count(call, Duration::ZERO, 0);
            }
            let usage = meter.so_far().usage;
            (usage.cache_read_tokens, usage.estimated_cache_read_tokens)
        };
        assert_eq!([total(None), total(Some(5))], [(None, Some(130)), (Some(15), None)]);
    }
}
