//! Threads, personas and log lines.

use hostler_protocol::{
    Event, EventBody, Outcome, PersonaInfo, RequestOutcome, Thread, ThreadSettings, ThreadStatus,
    Timestamp,
};

use super::style::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, WARN};
use super::table::{last_column_start, table};
use super::{Line, UNLIMITED_WIDTH, figures};

/// Other columns give way until a title has this much room.
const TITLE_COLUMNS: usize = 24;

pub(crate) fn threads(threads: &[Thread], now: Timestamp, width: usize) -> Vec<Line> {
    let row = |thread: &Thread| {
        let settings = &thread.settings;
        let folder = settings.origin().rsplit('/').find(|name| !name.is_empty()).unwrap_or("/");
        vec![
            Line::new(ACCENT, thread.id.as_str()),
            status(thread),
            Line::plain(provider(settings)),
            Line::new(DIM, &figures::ago(thread.updated_at, now)),
            Line::excerpt(DIM, folder, 20),
            Line::excerpt(PLAIN, settings.title.as_deref().unwrap_or_default(), 100),
        ]
    };
    let mut rows = vec![header(&["ID", "STATUS", "PROVIDER", "UPDATED", "FOLDER", "TITLE"])];
    rows.extend(threads.iter().map(row));
    // Folder, provider and time, each by its place once those before it have gone.
    for column in [4, 2, 2] {
        if last_column_start(&rows) + TITLE_COLUMNS > width {
            rows.iter_mut().for_each(|row| drop(row.remove(column)));
        }
    }
    table(&rows, UNLIMITED_WIDTH).into_iter().map(|line| line.truncate(width)).collect()
}

/// `turns` is how many there are to number.
pub(crate) fn thread(thread: &Thread, turns: usize, now: Timestamp) -> Vec<Line> {
    let settings = &thread.settings;
    let facts = [
        ("thread", Some(Line::new(ACCENT, thread.id.as_str()))),
        ("title", settings.title.as_deref().map(Line::plain)),
        ("status", Some(status(thread))),
        ("folder", Some(Line::plain(&settings.cwd))),
        ("branch", settings.worktree.as_ref().map(|it| Line::plain(&it.branch))),
        ("made from", settings.worktree.as_ref().map(|it| Line::plain(&it.origin))),
        ("key", settings.thread_key.as_deref().map(Line::plain)),
        ("persona", settings.persona.as_deref().map(Line::plain)),
        ("provider", Some(Line::plain(&provider_and_model(settings)))),
        ("endpoint", settings.options.base_url.as_deref().map(Line::plain)),
        ("mode", Some(Line::plain(settings.mode.as_str()))),
        ("turns", Some(Line::plain(&turns.to_string()))),
        (
            "fallback",
            settings
                .fallback
                .as_ref()
                .filter(|it| !it.is_empty())
                .map(|it| Line::plain(&it.join(", "))),
        ),
        (
            "used",
            figures::usage(&thread.usage)
                .into_iter()
                .reduce(|all, it| format!("{all} · {it}"))
                .map(|it| Line::plain(&it)),
        ),
        ("updated", Some(Line::plain(&figures::ago(thread.updated_at, now)))),
    ];
    let notes = thread.state.iter().map(|note| {
        let detail = note.detail.as_deref().unwrap_or_default();
        let line = Line::excerpt(PLAIN, &note.title, 200).with(PLAIN, " ");
        (note.kind.as_str(), Some(line.then(&Line::excerpt(DIM, detail, 200))))
    });
    let facts = facts.into_iter().chain(notes);
    let rows = facts.filter_map(|(name, fact)| Some(vec![Line::new(DIM, name), fact?]));
    sentences_last(&rows.collect::<Vec<_>>())
}

pub(crate) fn personas(personas: &[PersonaInfo]) -> Vec<Line> {
    let cell = |text: Option<&str>| text.map_or(Line::new(DIM, "-"), Line::plain);
    let row = |persona: &PersonaInfo| {
        vec![
            Line::new(ACCENT, &persona.name),
            cell(persona.provider.as_deref()),
            cell(persona.model.as_deref()),
            cell(persona.mode.as_ref().map(|mode| mode.as_str())),
            Line::excerpt(PLAIN, persona.description.as_deref().unwrap_or_default(), 400),
        ]
    };
    let mut rows = vec![header(&["NAME", "PROVIDER", "MODEL", "MODE", "DESCRIPTION"])];
    rows.extend(personas.iter().map(row));
    sentences_last(&rows)
}

pub(crate) fn turn_heading(number: usize) -> Line {
    Line::new(DIM, "── ").with(BOLD, &format!("turn {number}")).with(DIM, " ──")
}

/// A table whose last column wraps on a terminal.
pub(super) fn sentences_last(rows: &[Vec<Line>]) -> Vec<Line> {
    let column = last_column_start(rows);
    table(rows, UNLIMITED_WIDTH).into_iter().map(|line| line.hanging(column)).collect()
}

/// One line for any event. `name` is its `type`.
pub(crate) fn event(event: &Event, name: &str, width: usize) -> Line {
    let summary = match &event.body {
        EventBody::ThreadCreated(settings) | EventBody::ThreadUpdated(settings) => {
            format!("{} {} {}", provider_and_model(settings), settings.mode, settings.cwd)
        }
        EventBody::ThreadState(notes) => {
            Vec::from_iter(notes.state.iter().map(|note| note.title.as_str())).join(" · ")
        }
        EventBody::SessionStarted(session) => format!("{} {}", session.provider, session.origin),
        EventBody::TurnQueued(_) | EventBody::TurnStarted(_) => {
            event.turn.as_ref().map(ToString::to_string).unwrap_or_default()
        }
        EventBody::ItemStarted(body)
        | EventBody::ItemUpdated(body)
        | EventBody::ItemEnded(body) => {
            let item = &body.item;
            let text = item.fields.text.as_ref().unwrap_or(&item.title);
            format!("{} {} {} {text}", item.id, item.kind, item.status)
        }
        EventBody::ItemDelta(delta) => format!("{} {:?}", delta.item_id, delta.text),
        EventBody::RequestOpened(opened) => {
            format!("{} {}", opened.request.id, opened.request.title)
        }
        EventBody::RequestClosed(closed) => {
            let answer =
                closed.answer.as_ref().filter(|_| closed.outcome == RequestOutcome::Answered);
            let result = answer.map_or(closed.outcome.as_str(), |answer| answer.decision.as_str());
            let why = closed.reason.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
            format!("{} {result} by {}{why}", closed.request_id, closed.by.kind)
        }
        EventBody::AttemptStarted(attempt) => format!("{} {}", attempt.provider, attempt.purpose),
        EventBody::AttemptEnded(attempt) => format!("{} {}", attempt.provider, attempt.outcome),
        EventBody::Usage(update) => figures::usage(&update.usage).join(" · "),
        EventBody::Notice(notice) => format!("{}: {}", notice.code, notice.message),
        EventBody::ProviderUnhandled(frame) => frame.raw.clone(),
        EventBody::TurnEnded(ended) => match &ended.error {
            Some(error) => format!("{}: {error}", ended.outcome),
            None => ended.outcome.to_string(),
        },
        _ => String::new(),
    };
    let time = jiff::Timestamp::from(event.time);
    let time = match width {
        ..60 => String::new(),
        60..120 => time.strftime("%T%.3fZ ").to_string(),
        _ => format!("{time:.3} "),
    };
    let line = Line::new(DIM, &format!("{:>5} {time}", event.seq));
    let line = line.with(ACCENT, &format!("{name:<15} "));
    let room = width.saturating_sub(line.width()).clamp(8, 400);
    line.then(&Line::excerpt(PLAIN, &summary, room))
}

pub(super) fn header(names: &[&str]) -> Vec<Line> {
    names.iter().map(|name| Line::new(BOLD, name)).collect()
}

/// An idle thread shows how its last turn ended.
pub(super) fn status(thread: &Thread) -> Line {
    match (&thread.status, &thread.last_outcome) {
        (ThreadStatus::Idle, Some(Outcome::Failed)) => Line::new(BAD, "failed"),
        (ThreadStatus::Idle, Some(outcome)) => Line::plain(outcome.as_str()),
        (ThreadStatus::Idle, None) => Line::plain("idle"),
        (ThreadStatus::Running, _) => Line::new(GOOD, "running"),
        (status, _) => Line::new(WARN, &status.as_str().replace('_', " ")),
    }
}

pub(crate) fn provider_and_model(settings: &ThreadSettings) -> String {
    match &settings.model {
        Some(model) => format!("{}:{model}", settings.provider),
        None => provider(settings).to_owned(),
    }
}

/// A thread that was reset has none.
pub(super) fn provider(settings: &ThreadSettings) -> &str {
    if settings.provider.is_empty() { "(default)" } else { &settings.provider }
}
