//! A turn's events as rows: those that are final, and those that may still change.

mod changes;
mod items;
mod prose;
mod requests;
mod status;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::time::Duration;

use hostler_protocol::{
    Blob, Event, EventBody, Item, ItemId, ItemKind, Outcome, Request, ThreadId, ThreadSettings,
    Timestamp, Todo, TurnEnded, TurnId, TurnOrigin,
};
use serde_json::Value;

use self::items::OpenItem;
use self::prose::Prose;
use super::error;
use super::style::{BAD, DIM, GOOD, PLAIN, WARN};
use super::{Line, Stream, figures};

/// How much of a turn is shown.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Detail {
    /// Requests are still tracked.
    Nothing,
    /// A line for each tool and notice, and for the end.
    Progress,
    /// Also messages, reasoning, output and diffs.
    Full,
}

pub(crate) struct TurnView {
    detail: Detail,
    shows_prompt: bool,
    /// The thread's folder, which is left out of paths.
    folder: String,
    blob_path: Box<dyn Fn(&Blob) -> PathBuf>,
    width: usize,
    open: Vec<OpenItem>,
    /// A plan may be put to the user after its item has ended.
    last_plan: Option<Item>,
    todos: Vec<Todo>,
    requests: Vec<Request>,
    /// The top-level message or reasoning that is being shown as it comes.
    prose: Option<Prose>,
    running: Option<Running>,
    /// The turns that wait, with their prompts.
    queued: Vec<(Option<TurnId>, String)>,
    since: Option<Timestamp>,
    /// A further prompt in this turn is a steer.
    has_prompt: bool,
    settings: Option<ThreadSettings>,
    /// What has been said about the provider, and would be again with each of its sessions.
    warned: Vec<String>,
    last_block: Option<Block>,
    /// The delegations under which the last row stands, outermost first.
    headings: Vec<ItemId>,
    rows: Vec<(Stream, Line)>,
}

struct Running(Option<TurnId>);

/// Rows that belong together. A blank row goes between two blocks.
#[derive(Clone, PartialEq)]
enum Block {
    Text(ItemId),
    Progress,
    End,
    Aside,
}

impl TurnView {
    pub(crate) fn new(
        detail: Detail,
        folder: &str,
        blob_path: impl Fn(&Blob) -> PathBuf + 'static,
        width: usize,
    ) -> Self {
        Self {
            detail,
            shows_prompt: false,
            folder: folder.to_owned(),
            blob_path: Box::new(blob_path),
            width,
            open: Vec::new(),
            last_plan: None,
            todos: Vec::new(),
            requests: Vec::new(),
            prose: None,
            running: None,
            queued: Vec::new(),
            since: None,
            has_prompt: false,
            settings: None,
            warned: Vec::new(),
            last_block: None,
            headings: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// For a reader who does not have the prompt on the screen.
    pub(crate) fn show_prompts(&mut self) {
        self.shows_prompt = true;
    }

    /// Goes on with the view of another thread, on the same screen.
    pub(crate) fn change_to(&mut self, other: Self) {
        *self = Self { last_block: self.last_block.take(), ..other };
    }

    pub(crate) fn resize(&mut self, width: usize) {
        self.width = width;
    }

    /// The rows that have become final. Top-level messages are for stdout.
    pub(crate) fn take_rows(&mut self) -> Vec<(Stream, Line)> {
        std::mem::take(&mut self.rows)
    }

    /// Whether a turn runs or waits.
    pub(crate) fn is_busy(&self) -> bool {
        self.running.is_some() || !self.queued.is_empty()
    }

    pub(crate) fn handle(&mut self, event: &Event) {
        match &event.body {
            EventBody::ThreadCreated(settings) => self.settings = Some(settings.clone()),
            EventBody::ThreadUpdated(settings) => self.update(settings, event.turn.is_some()),
            EventBody::ThreadRewound(rewound) => self.rewind(rewound),
            EventBody::SessionStarted(session) => self.start_session(session),
            EventBody::TurnQueued(turn) => {
                let prompt = turn.input.clone().unwrap_or("compact the conversation".to_owned());
                self.queued.push((event.turn.clone(), prompt));
                self.since = self.since.or(Some(event.time));
            }
            EventBody::TurnStarted(turn) => {
                self.queued.retain(|(id, _)| *id != event.turn);
                (self.running, self.since) = (Some(Running(event.turn.clone())), Some(event.time));
                self.has_prompt = turn.origin == TurnOrigin::Agent;
                if self.has_prompt {
                    self.progress(error::note("the agent began a turn by itself"));
                }
            }
            EventBody::ItemStarted(started) => self.track(&started.item),
            EventBody::ItemUpdated(updated) => self.track(&updated.item),
            EventBody::ItemDelta(delta) => self.append(delta),
            EventBody::ItemEnded(ended) => self.end_item(&ended.item),
            EventBody::RequestOpened(opened) => self.requests.push(opened.request.clone()),
            EventBody::RequestClosed(closed) => self.close_request(closed),
            EventBody::Notice(notice) => self.notice(notice),
            EventBody::TurnEnded(ended) => {
                let waiting = self.queued.extract_if(.., |(id, _)| *id == event.turn).next();
                self.running.take_if(|running| running.0 == event.turn);
                match waiting.filter(|_| self.running.is_some()) {
                    // Its last line would pass for that of the running turn.
                    Some((_, prompt)) => self.drop_prompt(&prompt, ended),
                    None => self.end_turn(&event.thread, ended),
                }
            }
            _ => {}
        }
    }

    /// Rows that go with the tools' lines, and show even if nothing else does.
    pub(crate) fn advise(&mut self, rows: Vec<Line>) {
        match self.detail {
            Detail::Nothing => self.rows.extend(rows.into_iter().map(|row| (Stream::Err, row))),
            _ => self.progress(rows),
        }
    }

    /// Rows that are no part of a turn, set apart from all around them.
    pub(crate) fn aside(&mut self, rows: Vec<Line>) {
        self.settle();
        self.last_block = self.last_block.take().map(|_| Block::End);
        self.emit(Block::Aside, Stream::Err, rows);
    }

    fn drop_prompt(&mut self, prompt: &str, ended: &TurnEnded) {
        let label = Line::new(WARN, "dropped from the queue: ");
        let prompt = Line::excerpt(PLAIN, prompt, self.width.saturating_sub(label.width()));
        let why = ended.error.as_ref().map(error::failure).unwrap_or_default();
        self.progress([vec![label.then(&prompt)], why].concat());
    }

    fn end_turn(&mut self, thread: &ThreadId, ended: &TurnEnded) {
        self.settle();
        // An agent may give its structured answer apart from any message.
        let told = serde_json::from_str::<Value>(&ended.text).ok();
        if let Some(output) = ended.output.as_ref().filter(|it| told.as_ref() != Some(it))
            && self.detail == Detail::Full
        {
            let rows = format!("{output:#}").lines().map(Line::plain).collect();
            self.emit(Block::Aside, Stream::Out, rows);
        }
        let style = match ended.outcome {
            Outcome::Completed => GOOD,
            Outcome::Failed => BAD,
            _ => WARN,
        };
        let duration = figures::duration(Duration::from_millis(ended.duration_ms));
        let mut rows = ended.error.as_ref().map(error::failure).unwrap_or_default();
        let mut row =
            Line::new(style, ended.outcome.as_str()).with(DIM, &format!(" in {duration}"));
        let facts = [format!("thread {thread}")].into_iter().chain(figures::usage(&ended.usage));
        for fact in facts.chain(self.background_work()) {
            let longer = row.clone().with(DIM, " · ").with(DIM, &fact);
            if longer.width() <= self.width {
                row = longer;
            } else {
                rows.push(std::mem::replace(&mut row, Line::new(DIM, &fact)));
            }
        }
        rows.push(row);
        self.emit(Block::End, Stream::Err, rows);
    }

    fn progress(&mut self, rows: Vec<Line>) {
        self.emit(Block::Progress, Stream::Err, rows);
    }

    fn emit(&mut self, block: Block, stream: Stream, rows: Vec<Line>) {
        if rows.is_empty() || self.detail == Detail::Nothing {
            return;
        }
        if self.needs_gap(&block) {
            self.rows.push((stream, Line::default()));
        }
        self.last_block = Some(block);
        self.headings.clear();
        self.rows.extend(rows.into_iter().map(|row| (stream, row)));
    }

    fn needs_gap(&self, block: &Block) -> bool {
        self.detail == Detail::Full && self.last_block.as_ref().is_some_and(|last| last != block)
    }
}

fn is_text(item: &Item) -> bool {
    matches!(item.kind, ItemKind::Prompt | ItemKind::Message | ItemKind::Reasoning)
}
