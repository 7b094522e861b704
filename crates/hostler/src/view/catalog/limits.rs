use hostler_protocol::{LimitWindow, ProviderLimits, Timestamp};

use super::{joined, words};
use crate::view::reports::{header, sentences_last};
use crate::view::style::{BAD, BOLD, DIM, GOOD, WARN};
use crate::view::{Line, figures};

pub(crate) fn limits(providers: &[ProviderLimits], now: Timestamp) -> Vec<Line> {
    let mut rows = vec![header(&["PROVIDER", "WINDOW", "USED", "DETAILS"])];
    for limits in providers {
        let name = Line::new(BOLD, &limits.provider);
        for window in &limits.windows {
            let resets = window.resets_at.map(|at| resets(at, now)).unwrap_or_default();
            rows.push(vec![
                name.clone(),
                Line::plain(&window.label),
                used(window),
                Line::plain(&resets),
            ]);
        }
        if limits.windows.is_empty() {
            let why = joined(limits.reason.iter().chain(&limits.hint), "; ");
            rows.push(vec![
                name,
                Line::default(),
                Line::new(DIM, &words(limits.status.as_str())),
                Line::plain(&why),
            ]);
        }
    }
    if providers.is_empty() { Vec::new() } else { sentences_last(&rows) }
}

/// Rounded down, so that 100% means that nothing is left.
fn used(window: &LimitWindow) -> Line {
    let Some(percent) = window.used_percent else { return Line::new(DIM, "unknown") };
    let style = match percent {
        ..80.0 => GOOD,
        80.0..100.0 => WARN,
        _ => BAD,
    };
    Line::new(style, &format!("{}%", percent.floor()))
}

fn resets(at: Timestamp, now: Timestamp) -> String {
    let time = jiff::Timestamp::from(at)
        .to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime("%a %F %R %Z")
        .to_string();
    match figures::between(now, at).as_secs().div_ceil(60) {
        0 => format!("reset on {time}"),
        minutes @ 1..1440 => format!("resets in {}h {:02}m, on {time}", minutes / 60, minutes % 60),
        minutes => format!("resets in {}d {}h, on {time}", minutes / 1440, minutes / 60 % 24),
    }
}

#[cfg(test)]
#[test]
fn unknown_is_not_zero_and_nearly_all_is_not_all() {
    use hostler_protocol::LimitStatus;

    let window =
        |label: &str, used: Option<f64>| LimitWindow::new(label, label).with_used_percent(used);
    let windows = vec![window("day", Some(0.0)), window("week", Some(99.9)), window("month", None)];
    let known = ProviderLimits::new("a", LimitStatus::Known).with_windows(windows);
    let out = ProviderLimits::new("b", LimitStatus::SignedOut).with_hint("sign in".to_owned());
    insta::assert_snapshot!(crate::view::plain(&limits(&[known, out], figures::now())), @r"
    PROVIDER  WINDOW  USED        DETAILS
    a         day     0%
    a         week    99%
    a         month   unknown
    b                 signed out  sign in
    ");
}
