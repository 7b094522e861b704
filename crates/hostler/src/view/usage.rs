//! Totals of tokens and cost.

use std::time::Duration;

use hostler_protocol::{CostSource, UsageGroup, UsageTotal};

use super::reports::header;
use super::style::BOLD;
use super::table::table;
use super::{Line, figures};

pub(crate) fn totals(by: &UsageGroup, totals: &[UsageTotal], width: usize) -> Vec<Line> {
    if totals.is_empty() {
        return vec![Line::remark("No turn has ended in that time.")];
    }
    let mut all = UsageTotal::new(None);
    let mut rows = vec![header(&[
        &by.as_str().to_uppercase(),
        "TURNS",
        "TIME",
        "INPUT",
        "CACHED",
        "OUTPUT",
        "COST",
    ])];
    for total in totals {
        all.usage.add(&total.usage);
        all.duration_ms = all.duration_ms.saturating_add(total.duration_ms);
        rows.push(row(
            Line::plain(total.key.as_deref().unwrap_or("unknown")),
            &total.turns.to_string(),
            total,
        ));
    }
    rows.extend((totals.len() > 1).then(|| row(Line::new(BOLD, "total"), "", &all)));
    let mut lines = table(&rows, width);
    if let Some(cost) = &all.usage.cost {
        let notes = [
            (cost.source != CostSource::Reported).then(|| "~ is an estimate.".to_owned()),
            cost.partial.then(|| "+ leaves out tokens with no known price.".to_owned()),
            (cost.subscription_usd > 0.0)
                .then(|| format!("Subscriptions cover ${:.2} of it.", cost.subscription_usd)),
        ];
        lines.extend(
            notes
                .into_iter()
                .flatten()
                .reduce(|all, note| format!("{all} {note}"))
                .map(|it| Line::remark(&it)),
        );
    }
    lines
}

fn row(key: Line, turns: &str, UsageTotal { usage, duration_ms, .. }: &UsageTotal) -> Vec<Line> {
    let counts = [usage.input_tokens, usage.cache_read_tokens, usage.output_tokens];
    let figures = counts
        .into_iter()
        .map(|count| count.map(figures::tokens))
        .chain([usage.cost.as_ref().map(figures::cost)]);
    let known = [turns.to_owned(), figures::duration(Duration::from_millis(*duration_ms))];
    let cells =
        known.into_iter().chain(figures.map(|figure| figure.unwrap_or_else(|| "-".to_owned())));
    std::iter::once(key).chain(cells.map(|cell| Line::plain(&cell))).collect()
}
