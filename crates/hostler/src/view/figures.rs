//! Times, counts and costs, in short.

use std::time::Duration;

use hostler_protocol::{Cost, CostSource, Timestamp, Usage};

pub(crate) fn now() -> Timestamp {
    jiff::Timestamp::now().into()
}

pub(super) fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    Duration::from_millis((later.unix_millis() - earlier.unix_millis()).try_into().unwrap_or(0))
}

pub(super) fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}.{}s", duration.subsec_millis() / 100),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub(super) fn ago(time: Timestamp, now: Timestamp) -> String {
    match between(time, now).as_secs() {
        ..60 => "just now".to_owned(),
        seconds @ ..3600 => format!("{}m ago", seconds / 60),
        seconds @ ..86_400 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}

pub(crate) fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn bytes(count: u64) -> String {
    match count {
        ..1000 => format!("{count} B"),
        1000..1_000_000 => format!("{}.{} kB", count / 1000, count / 100 % 10),
        _ => format!("{}.{} MB", count / 1_000_000, count / 100_000 % 10),
    }
}

/// Tokens and cost, each only if it is known.
pub(super) fn usage(usage: &Usage) -> Vec<String> {
    let floor = if usage.partial { "at least " } else { "" };
    let sides: Vec<_> = [(usage.input_tokens, "in"), (usage.output_tokens, "out")]
        .into_iter()
        .filter_map(|(count, side)| Some(format!("{} {side}", tokens(count?))))
        .collect();
    let tokens = (!sides.is_empty()).then(|| format!("tokens: {floor}{}", sides.join(", ")));
    let delegated = usage.delegated.as_deref().map(self::usage).filter(|it| !it.is_empty());
    let delegated = delegated.map(|figures| format!("delegated {}", figures.join(", ")));
    tokens.into_iter().chain(usage.cost.as_ref().map(cost)).chain(delegated).collect()
}

/// An estimate has a `~`, and one that leaves tokens out has a `+`.
pub(super) fn cost(cost: &Cost) -> String {
    let about = if cost.source == CostSource::Reported { "" } else { "~" };
    let more = if cost.partial { "+" } else { "" };
    match cost.usd {
        usd if usd > 0.0 && usd < 0.0001 => format!("{about}<$0.0001{more}"),
        usd @ ..1.0 => format!("{about}${usd:.4}{more}"),
        usd => format!("{about}${usd:.2}{more}"),
    }
}

pub(super) fn tokens(count: u64) -> String {
    match count {
        ..10_000 => count.to_string(),
        10_000..1_000_000 => format!("{}.{}k", count / 1000, count / 100 % 10),
        _ => format!("{}.{}M", count / 1_000_000, count / 100_000 % 10),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_that_nobody_reported_is_left_out() {
        assert!(usage(&Usage::default()).is_empty());
        assert_eq!(usage(&Usage::default().with_output_tokens(0)), ["tokens: 0 out"]);
        let known = Usage::default().with_input_tokens(12_345).with_output_tokens(7);
        assert_eq!(
            usage(&known.with_partial(true).with_cost(Cost::new(0.0123, CostSource::Estimated))),
            ["tokens: at least 12.3k in, 7 out", "~$0.0123"]
        );
        let tiny = Usage::default().with_cost(Cost::new(0.00001, CostSource::Reported));
        assert_eq!(usage(&tiny), ["<$0.0001"]);
    }

    #[test]
    fn durations_keep_two_units() {
        let shown = [1_990, 61_000, 7_260_000].map(|ms| duration(Duration::from_millis(ms)));
        assert_eq!(shown, ["1.9s", "1m 01s", "2h 01m"]);
    }
}
