//! When a session is too full to go on with.

use crate::store::Gauge;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rotation {
    pub enabled: bool,
    pub metric: Metric,
    /// A share of the model's window.
    pub threshold: f64,
    /// How many of the latest messages stay as they were.
    pub keep: usize,
    /// `PROVIDER` or `PROVIDER:MODEL`; by default the provider itself.
    pub summarizer: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Metric {
    /// What the last model call held.
    ContextFill,
    /// These three are of the last turn, over all its calls.
    Input,
    CacheRead,
    CacheTotal,
}

pub(crate) struct Reading {
    /// The provider does not report the metric, so this is of input tokens.
    pub is_stand_in: bool,
    pub tokens: u64,
    pub window: u64,
    pub is_too_full: bool,
}

impl Default for Rotation {
    fn default() -> Self {
        Self {
            enabled: true,
            metric: Metric::ContextFill,
            threshold: 0.75,
            keep: 10,
            summarizer: None,
        }
    }
}

impl Metric {
    pub(crate) const ALL: [(&str, Self); 4] = [
        ("context_fill", Self::ContextFill),
        ("input", Self::Input),
        ("cache_read", Self::CacheRead),
        ("cache_total", Self::CacheTotal),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::ALL.iter().find(|(_, metric)| *metric == self).map_or("", |(name, _)| name)
    }
}

impl Rotation {
    /// `None` if rotation is off, or there is nothing to go by. `window` comes before the one that the agent tells.
    pub(crate) fn read(&self, gauge: &Gauge, window: Option<u64>) -> Option<Reading> {
        let window =
            window.or(gauge.context_window).filter(|window| self.enabled && *window > 0)?;
        let (read, written) = (gauge.usage.cache_read_tokens, gauge.usage.cache_write_tokens);
        let wanted = match self.metric {
            Metric::ContextFill => gauge.context_tokens,
            Metric::Input => gauge.usage.input_tokens,
            Metric::CacheRead => read,
            Metric::CacheTotal => read.into_iter().chain(written).reduce(u64::saturating_add),
        };
        let tokens = wanted.or(gauge.usage.input_tokens)?;
        let is_too_full = tokens as f64 >= self.threshold * window as f64;
        Some(Reading { is_stand_in: wanted.is_none(), tokens, window, is_too_full })
    }
}

#[cfg(test)]
mod tests {
    use hostler_protocol::Usage;

    use super::*;

    #[test]
    fn each_metric_reads_its_own_figure_or_else_the_input() {
        let usage = Usage::default().with_input_tokens(80);
        let cached = usage.clone().with_cache_read_tokens(70).with_cache_write_tokens(5);
        let full = Gauge { context_tokens: Some(10), context_window: Some(100), usage: cached };
        let read = |gauge: &Gauge| {
            Metric::ALL.map(|(_, metric)| {
                let it = Rotation { metric, ..Rotation::default() }.read(gauge, None).unwrap();
                (it.tokens, it.is_too_full, it.is_stand_in)
            })
        };
        assert_eq!(
            read(&full),
            [(10, false, false), (80, true, false), (70, false, false), (75, true, false)]
        );
        let bare = Gauge { context_tokens: None, usage, ..full };
        assert_eq!(read(&bare).map(|it| it.2), [true, false, true, true]);
        assert!(!Rotation::default().read(&bare, Some(1000)).unwrap().is_too_full);
    }
}
