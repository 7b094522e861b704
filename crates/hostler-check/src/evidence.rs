//! A recording as the rules see it.

use hostler_host::specimen::Specimen;
use hostler_protocol::{Failure, ItemKind, ItemStatus, TextField};
use hostler_provider::{Command, Declaration, Provider, Report, Resume, SessionInfo, TurnEnd};

use crate::recording::{Entry, Header, Recording};
use crate::replay::{Delivery, replay};
use crate::step::Step;

const EXCERPT_BYTES: usize = 200;

/// Why a rule is not passed.
#[derive(Debug)]
pub(crate) enum Miss {
    Failed(String),
    NotRun(String),
}

pub(crate) type Judgement<T = ()> = Result<T, Miss>;

pub(crate) fn require(holds: bool, problem: impl FnOnce() -> String) -> Judgement {
    if holds { Ok(()) } else { Err(Miss::Failed(problem())) }
}

pub(crate) fn need(holds: bool, why_not: &str) -> Judgement {
    if holds { Ok(()) } else { Err(Miss::NotRun(why_not.to_owned())) }
}

/// The head of its JSON.
pub(crate) fn excerpt(value: &(impl serde::Serialize + ?Sized)) -> String {
    let json = serde_json::to_string(value).unwrap_or_default();
    let head = &json[..json.floor_char_boundary(EXCERPT_BYTES)];
    if head.len() < json.len() { format!("{head}…") } else { json }
}

pub(crate) struct Evidence<'a> {
    pub declaration: &'a Declaration,
    pub provider: &'a dyn Provider,
    pub header: &'a Header,
    pub recorded: &'a [Vec<Entry>],
    /// The same, but with the reports that the dialect now makes, if there is one. So a recording tests an edit.
    pub sessions: Vec<Vec<Entry>>,
}

/// One step's part of a session.
#[derive(Clone, Copy)]
pub(crate) struct Act<'a> {
    pub entries: &'a [Entry],
    pub session: &'a [Entry],
}

impl<'a> Evidence<'a> {
    pub(crate) fn new(specimen: &'a Specimen, recording: &'a Recording) -> Self {
        let provider = &*specimen.provider;
        let anew =
            |it: &Vec<_>| replay(provider, it, Delivery::Whole).unwrap_or_else(|_| it.clone());
        Self {
            declaration: &specimen.declaration,
            provider,
            header: &recording.header,
            recorded: &recording.sessions,
            sessions: recording.sessions.iter().map(anew).collect(),
        }
    }

    pub(crate) fn acts(&self) -> impl Iterator<Item = (Step, Act<'_>)> {
        self.sessions.iter().flat_map(|session| {
            let parts = session.chunk_by(|_, next| !matches!(next, Entry::Step(_)));
            parts.filter_map(|entries| match entries.first() {
                Some(Entry::Step(step)) => Some((*step, Act { entries, session })),
                _ => None,
            })
        })
    }

    pub(crate) fn act(&self, step: Step) -> Judgement<Act<'_>> {
        self.acts().filter(|(it, _)| *it == step).last().map(|(_, act)| act).ok_or_else(|| {
            let why = self.header.skipped.get(&step).map(String::as_str);
            Miss::NotRun(why.unwrap_or("the recording lacks its step").to_owned())
        })
    }

    /// For a rule that only builds on this step's turn.
    pub(crate) fn completed(&self, step: Step) -> Judgement<Act<'_>> {
        let act = self.act(step)?;
        act.trouble().map_or(Ok(act), |trouble| Err(Miss::NotRun(trouble)))
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.sessions.iter().flatten()
    }

    pub(crate) fn reports(&self) -> impl Iterator<Item = &Report> {
        self.entries().filter_map(Entry::report)
    }

    /// A miss is the provider's fault only on the scripted model: its own may not have done as it was asked.
    pub(crate) fn expect(&self, holds: bool, problem: impl FnOnce() -> String) -> Judgement {
        match require(holds, problem) {
            Err(Miss::Failed(problem)) if !self.header.scripted => {
                Err(Miss::NotRun(format!("{problem}, which may be its model's choice")))
            }
            judgement => judgement,
        }
    }

    /// The step's turn completes, with the answer that it asked for.
    pub(crate) fn answers(&self, step: Step) -> Judgement {
        let answer = self.act(step)?.completes()?.answer();
        require(!self.header.scripted || answer.trim() == step.word(), || {
            format!("the answer is {}, not {}", excerpt(&answer), excerpt(&step.word()))
        })
    }
}

impl<'a> Act<'a> {
    pub(crate) fn reports(self) -> impl DoubleEndedIterator<Item = &'a Report> {
        self.entries.iter().filter_map(Entry::report)
    }

    pub(crate) fn end(self) -> Option<&'a TurnEnd> {
        self.reports().find_map(|report| match report {
            Report::TurnEnded(end) => Some(end),
            _ => None,
        })
    }

    /// Why the session ended by itself in this step.
    pub(crate) fn crash(self) -> Option<&'a Failure> {
        self.entries.iter().find_map(|entry| match entry {
            Entry::Ended(failure) => failure.as_deref(),
            _ => None,
        })
    }

    /// Why its turn has no end in time.
    pub(crate) fn no_end(self) -> Option<String> {
        let is_over = |entry: &&Entry| {
            matches!(entry, Entry::Late | Entry::Ended(_))
                || matches!(entry.report(), Some(Report::TurnEnded(_) | Report::Lost(_)))
        };
        match self.entries.iter().find(is_over) {
            Some(Entry::Report(report)) => match &**report {
                Report::Lost(why) => Some(format!("the session was reported lost: {why}")),
                _ => None,
            },
            Some(Entry::Ended(Some(failure))) => {
                Some(format!("the session ended in the turn: {}", describe(failure)))
            }
            Some(Entry::Late) => Some("the turn did not end in time".to_owned()),
            _ => Some("the turn has no end".to_owned()),
        }
    }

    /// Why its turn did not complete.
    pub(crate) fn trouble(self) -> Option<String> {
        self.no_end().or_else(|| match self.end()? {
            TurnEnd::Completed => None,
            TurnEnd::Failed(failure) => Some(format!("the turn failed: {}", describe(failure))),
            _ => Some("the turn was reported as cancelled".to_owned()),
        })
    }

    pub(crate) fn ends(self) -> Judgement<Self> {
        self.no_end().map_or(Ok(self), |problem| Err(Miss::Failed(problem)))
    }

    pub(crate) fn completes(self) -> Judgement<Self> {
        self.trouble().map_or(Ok(self), |problem| Err(Miss::Failed(problem)))
    }

    /// Whether the bench sent such a command while the turn still ran.
    pub(crate) fn sent_in_turn(self, is_it: impl Fn(&Command) -> bool) -> bool {
        let is_running = |entry: &&Entry| !matches!(entry.report(), Some(Report::TurnEnded(_)));
        let mut running = self.entries.iter().take_while(is_running);
        running.any(|entry| matches!(entry, Entry::Sent(command) if is_it(command)))
    }

    pub(crate) fn answer(self) -> String {
        answer(self.reports())
    }

    pub(crate) fn opened(self) -> Option<&'a SessionInfo> {
        self.session.iter().find_map(|entry| match entry.report() {
            Some(Report::Opened(info)) => Some(info),
            _ => None,
        })
    }

    /// What its session was started with.
    pub(crate) fn handle(self) -> Option<&'a Resume> {
        match self.session.first() {
            Some(Entry::Began(handle)) => handle.as_ref(),
            _ => None,
        }
    }

    pub(crate) fn runs(self) -> impl DoubleEndedIterator<Item = usize> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Runs(count) => Some(*count),
            _ => None,
        })
    }
}

/// The text of all messages that were not taken back.
pub(crate) fn answer<'a>(reports: impl Iterator<Item = &'a Report>) -> String {
    let mut messages: Vec<(&str, String)> = Vec::new();
    for report in reports {
        let (key, is_whole, text) = match report {
            Report::Text(it) if it.kind == ItemKind::Message && it.field == TextField::Text => {
                (&it.key, false, it.text.as_str())
            }
            Report::Item(it) if it.kind == ItemKind::Message => match &it.fields.text {
                _ if it.status == ItemStatus::Withdrawn => (&it.key, true, ""),
                Some(text) => (&it.key, true, text.as_str()),
                None => continue,
            },
            _ => continue,
        };
        match messages.iter_mut().rfind(|(known, _)| known == key) {
            Some((_, message)) if is_whole => text.clone_into(message),
            Some((_, message)) => message.push_str(text),
            None => messages.push((key, text.to_owned())),
        }
    }
    messages.into_iter().map(|(_, text)| text).collect()
}

pub(crate) fn describe(failure: &Failure) -> String {
    let last_line = failure.details.as_deref().and_then(|details| details.lines().next_back());
    let details = last_line.map(|line| format!("; {}", excerpt(line))).unwrap_or_default();
    let message = &failure.message[..failure.message.floor_char_boundary(2 * EXCERPT_BYTES)];
    format!("{message} ({}{details})", failure.category)
}
