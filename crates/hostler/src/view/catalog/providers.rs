use hostler_protocol::{Check, CheckOutcome, Diagnosis, ProviderInfo, ProviderStatus, Support};

use super::{joined, words};
use crate::view::reports::{header, sentences_last};
use crate::view::style::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, WARN};
use crate::view::table::{last_column_start, table};
use crate::view::{Line, UNLIMITED_WIDTH};

/// With less room than this beside a provider, its details go below it.
const DETAILS_COLUMNS: usize = 40;

pub(crate) fn providers(providers: &[ProviderInfo], width: usize) -> Vec<Line> {
    let row = |provider: &ProviderInfo| {
        let notes = match provider.status {
            ProviderStatus::Ready => vec![&provider.model, &provider.base_url, &provider.program],
            _ => vec![&provider.reason, &provider.hint],
        };
        let caveats = [
            ("needs an update for", joined(&provider.needs_update, ", ")),
            ("unverified:", joined(&provider.capabilities.unverified, ", ")),
        ];
        let caveats = caveats
            .iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(what, list)| format!("{what} {list}"));
        vec![
            name(provider),
            Line::plain(&provider.kind),
            status(provider),
            Line::plain(provider.version.as_deref().unwrap_or_default()),
            Line::plain(&joined(notes.into_iter().flatten().cloned().chain(caveats), "; ")),
        ]
    };
    let mut rows = vec![header(&["NAME", "KIND", "STATUS", "VERSION", "DETAILS"])];
    rows.extend(providers.iter().map(row));
    if last_column_start(&rows) + DETAILS_COLUMNS <= width {
        return sentences_last(&rows);
    }
    let mut details: Vec<_> = rows.iter_mut().filter_map(Vec::pop).collect();
    details[0] = Line::default();
    if last_column_start(&rows) + "VERSION".len() > width {
        rows.iter_mut().for_each(|row| drop(row.remove(1)));
    }
    let mut lines = Vec::new();
    for (line, details) in table(&rows, UNLIMITED_WIDTH).into_iter().zip(details) {
        lines.push(line);
        lines.extend((!details.is_empty()).then(|| details.hanging(0).indent(2)));
    }
    lines
}

/// One provider, with its capabilities.
pub(crate) fn provider(provider: &ProviderInfo) -> Vec<Line> {
    let can = &provider.capabilities;
    let controls =
        |how: Support| joined(can.controls.iter().filter(|it| *it.1 == how).map(|it| it.0), ", ");
    let flags =
        [("resume", can.resume), ("endpoint", can.endpoint), ("folder_trust", can.folder_trust)];
    let text = |value: &Option<String>| value.clone().unwrap_or_default();
    let facts = [
        ("reason", text(&provider.reason)),
        ("hint", text(&provider.hint)),
        ("kind", format!("{} ({})", provider.kind, provider.label)),
        ("program", text(&provider.program)),
        ("version", text(&provider.version)),
        ("endpoint", text(&provider.base_url)),
        ("hosts", joined(&provider.hosts, ", ")),
        ("actions", joined(provider.actions.iter().map(|action| &action.id), ", ")),
        ("model", text(&provider.model)),
        ("modes", joined(&can.modes, ", ")),
        ("gates", joined(&can.gates, ", ")),
        ("has", joined(flags.iter().filter(|it| it.1).map(|it| it.0), ", ")),
        ("thinking", joined(&can.thinking, ", ")),
        ("native", controls(Support::Native)),
        ("emulated", controls(Support::Emulated)),
        ("needs update", joined(&provider.needs_update, ", ")),
        ("unverified", joined(&can.unverified, ", ")),
    ];
    let mut rows = vec![
        vec![Line::new(DIM, "provider"), name(provider)],
        vec![Line::new(DIM, "status"), status(provider)],
    ];
    let facts = facts.iter().filter(|(_, fact)| !fact.is_empty());
    rows.extend(facts.map(|(name, fact)| vec![Line::new(DIM, name), Line::plain(fact)]));
    sentences_last(&rows)
}

/// Its status, and what to do about it.
pub(crate) fn sentence(provider: &ProviderInfo) -> String {
    let version =
        provider.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    let hint = provider.hint.as_ref().map(|hint| format!(": {hint}")).unwrap_or_default();
    let state = match provider.status {
        ProviderStatus::Unknown => "may be ready".to_owned(),
        _ => format!("is {}", words(provider.status.as_str())),
    };
    format!("`{}`{version} {state}{hint}.", provider.name)
}

/// The names of withheld variables are much the same for all, so only those of the default or named one are shown.
pub(crate) fn diagnoses(diagnoses: &[Diagnosis], is_named: bool) -> Vec<Line> {
    let mut lines = Vec::new();
    for Diagnosis { provider, checks, withheld, .. } in diagnoses {
        lines.push(name(provider).with(PLAIN, ": ").then(&status(provider)));
        let mut rows: Vec<_> = checks.iter().flat_map(check).collect();
        if !withheld.is_empty() && (is_named || provider.default) {
            rows.push(vec![
                Line::default(),
                Line::new(DIM, "withheld"),
                Line::plain(&withheld.join(" ")),
            ]);
        }
        lines.extend(sentences_last(&rows).iter().map(|line| line.indent(2)));
    }
    lines
}

fn check(check: &Check) -> Vec<Vec<Line>> {
    let mark = match check.outcome {
        CheckOutcome::Passed => Line::new(GOOD, "ok  "),
        CheckOutcome::Failed => Line::new(BAD, "FAIL"),
        _ => Line::new(WARN, "?   "),
    };
    let subject = Line::new(DIM, &format!("{:8}", words(check.subject.as_str())));
    let hint = check
        .hint
        .iter()
        .map(|hint| vec![Line::default(), Line::new(ACCENT, "hint"), Line::plain(hint)]);
    [vec![mark, subject, Line::plain(&check.message)]].into_iter().chain(hint).collect()
}

fn name(provider: &ProviderInfo) -> Line {
    Line::new(BOLD, &provider.name).with(DIM, if provider.default { " (default)" } else { "" })
}

fn status(provider: &ProviderInfo) -> Line {
    let style = if provider.status == ProviderStatus::Ready { GOOD } else { WARN };
    Line::new(style, &words(provider.status.as_str()))
}
