//! A turn's events as rows: those that are final, and those that may still change.

mod prose;
mod status;
#[cfg(test)]
mod tests;

use std::time::Duration;

use hostler_protocol::{
    DeciderKind, Decision, Event, EventBody, Item, ItemDelta, ItemId, ItemKind, ItemStatus,
    NoticeCode, Outcome, Request, RequestClosed, RequestId, RequestOutcome, SessionOrigin,
    TextField, ThreadId, Timestamp, TurnEnded,
};

use self::prose::Prose;
use super::error::{self, labelled};
use super::markdown::Markdown;
use super::style::{ACCENT, BAD, DIM, GOOD, WARN};
use super::{Line, Stream, figures, item};

const LIVE_OUTPUT_BYTES: usize = 4096;
const MAX_DEPTH: usize = 8;
/// An item that starts past this many open ones shows only when it ends.
const MAX_OPEN_ITEMS: usize = 1024;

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
    width: usize,
    open: Vec<OpenItem>,
    /// A plan may be put to the user after its item has ended.
    last_plan: Option<Item>,
    requests: Vec<Request>,
    /// The top-level message or reasoning that is being shown as it comes.
    prose: Option<Prose>,
    since: Option<Timestamp>,
    queued: bool,
    last_block: Option<Block>,
    rows: Vec<(Stream, Line)>,
}

struct OpenItem {
    item: Item,
    depth: usize,
    /// What deltas brought: all of a text, or the end of an output.
    streamed: String,
    /// Its line stands above its children.
    is_heading: bool,
    was_reviewed: bool,
    refusal: Option<String>,
}

/// Rows that belong together. A blank row goes between two blocks.
#[derive(Clone, PartialEq)]
enum Block {
    Text(ItemId),
    Progress,
    End,
}

impl TurnView {
    pub(crate) fn new(detail: Detail, folder: &str, width: usize) -> Self {
        Self {
            detail,
            shows_prompt: false,
            folder: folder.to_owned(),
            width,
            open: Vec::new(),
            last_plan: None,
            requests: Vec::new(),
            prose: None,
            since: None,
            queued: false,
            last_block: None,
            rows: Vec::new(),
        }
    }

    /// For a reader who did not just type the prompt.
    pub(crate) fn with_prompt(self) -> Self {
        Self { shows_prompt: true, ..self }
    }

    pub(crate) fn resize(&mut self, width: usize) {
        self.width = width;
    }

    /// The rows that have become final. Top-level messages are for stdout.
    pub(crate) fn take_rows(&mut self) -> Vec<(Stream, Line)> {
        std::mem::take(&mut self.rows)
    }

    /// Those that are still open, oldest first.
    pub(crate) fn requests(&self) -> &[Request] {
        &self.requests
    }

    /// The item that a request is about, whose diff or plan is then not shown a second time.
    pub(crate) fn review(&mut self, request: &Request) -> Option<Item> {
        let id = request.item_id.as_ref()?;
        let Some(open) = self.open_item(id) else {
            return self.last_plan.clone().filter(|plan| plan.id == *id);
        };
        open.was_reviewed = true;
        let mut item = open.item.clone();
        if item.kind == ItemKind::Plan && !open.streamed.is_empty() {
            item.fields.text = Some(open.streamed.clone());
        }
        Some(item)
    }

    pub(crate) fn handle(&mut self, event: &Event) {
        match &event.body {
            EventBody::TurnQueued(_) => (self.since, self.queued) = (Some(event.time), true),
            EventBody::TurnStarted(_) => (self.since, self.queued) = (Some(event.time), false),
            EventBody::SessionStarted(session) if session.origin == SessionOrigin::Handoff => {
                let reason = session.reason.as_ref().map(|reason| format!(": {reason}"));
                let text = "a new session was told of the earlier turns".to_owned();
                self.progress(0, labelled(ACCENT, "note", &(text + &reason.unwrap_or_default())));
            }
            EventBody::ItemStarted(started) => self.track(&started.item),
            EventBody::ItemUpdated(updated) => self.track(&updated.item),
            EventBody::ItemDelta(delta) => self.append(delta),
            EventBody::ItemEnded(ended) => self.end_item(&ended.item),
            EventBody::RequestOpened(opened) => self.requests.push(opened.request.clone()),
            EventBody::RequestClosed(closed) => self.close_request(closed),
            EventBody::Notice(notice) if notice.code == NoticeCode::Retry => {
                self.progress(0, labelled(WARN, "retrying", &notice.message));
            }
            EventBody::Notice(notice) => self.progress(0, error::warning(&notice.message)),
            EventBody::TurnEnded(ended) => self.end_turn(&event.thread, ended),
            _ => {}
        }
    }

    /// Rows that go with the tools' lines, and show even if nothing else does.
    pub(crate) fn advise(&mut self, rows: Vec<Line>) {
        match self.detail {
            Detail::Nothing => self.rows.extend(rows.into_iter().map(|row| (Stream::Err, row))),
            _ => self.progress(0, rows),
        }
    }

    fn open_item(&mut self, id: &ItemId) -> Option<&mut OpenItem> {
        self.open.iter_mut().rfind(|open| open.item.id == *id)
    }

    fn opened(&mut self, item: &Item) -> OpenItem {
        let parent = item.parent.as_ref().map(|id| self.open_item(id).map_or(0, |open| open.depth));
        OpenItem {
            item: item.clone(),
            depth: parent.map_or(0, |depth| (depth + 1).min(MAX_DEPTH)),
            streamed: String::new(),
            is_heading: false,
            was_reviewed: false,
            refusal: None,
        }
    }

    fn track(&mut self, item: &Item) {
        if let Some(open) = self.open_item(&item.id) {
            open.item = item.clone();
        } else if self.open.len() < MAX_OPEN_ITEMS {
            if item.parent.is_none() {
                self.settle();
            }
            let open = self.opened(item);
            self.open.push(open);
        }
    }

    fn append(&mut self, delta: &ItemDelta) {
        if self.detail < Detail::Full && delta.kind != ItemKind::Plan {
            return;
        }
        let Some(open) = self.open_item(&delta.item_id) else { return };
        if is_text(&open.item) && open.depth > 0 {
            // Children may write at the same time, so each is shown whole at its end.
            return;
        }
        open.streamed.push_str(&delta.text);
        if delta.field != TextField::Text {
            let excess = open.streamed.len().saturating_sub(LIVE_OUTPUT_BYTES);
            open.streamed.drain(..open.streamed.floor_char_boundary(excess));
        } else if is_text(&open.item) {
            self.stream(&delta.item_id, delta.kind == ItemKind::Reasoning, &delta.text);
        }
    }

    fn end_item(&mut self, item: &Item) {
        let open = match self.open.iter().position(|open| open.item.id == item.id) {
            Some(index) => self.open.remove(index),
            None => self.opened(item),
        };
        if item.kind == ItemKind::Plan {
            self.last_plan = Some(item.clone());
        }
        if self.detail == Detail::Nothing || is_text(item) && self.detail < Detail::Full {
            return;
        }
        let width = self.width.saturating_sub(2 * open.depth);
        let text = item.fields.text.as_deref().unwrap_or_default();
        self.show_parent(item);
        if item.kind == ItemKind::Prompt {
            if self.shows_prompt {
                self.emit(Block::Text(item.id.clone()), Stream::Err, item::prompt(text, width));
            }
        } else if !is_text(item) {
            let mut rows = vec![item::ended(item, open.refusal.as_deref(), &self.folder, width)];
            if self.detail == Detail::Full {
                rows.extend(item::body(item, open.was_reviewed, &self.folder, width));
            }
            self.progress(open.depth, rows);
        } else if open.depth == 0 {
            self.end_prose(item, text, &open.streamed);
        } else if item.status != ItemStatus::Withdrawn {
            self.progress(open.depth, Markdown::render(DIM, text, width));
        }
    }

    /// Puts a delegation's line above its first child, and likewise for those above it.
    fn show_parent(&mut self, child: &Item) {
        let parent = child.parent.as_ref().and_then(|id| self.open_item(id));
        let Some(parent) = parent.filter(|parent| !parent.is_heading) else { return };
        parent.is_heading = true;
        let (parent, depth) = (parent.item.clone(), parent.depth);
        self.show_parent(&parent);
        let width = self.width.saturating_sub(2 * depth);
        self.progress(depth, vec![item::running(&parent, &self.folder, width)]);
    }

    fn close_request(&mut self, closed: &RequestClosed) {
        let item_id = self.request(&closed.request_id).and_then(|request| request.item_id.clone());
        self.requests.retain(|request| request.id != closed.request_id);
        if let Some(open) = item_id.and_then(|id| self.open_item(&id)) {
            open.refusal = refusal(closed);
        }
    }

    pub(crate) fn request(&self, id: &RequestId) -> Option<&Request> {
        self.requests.iter().find(|request| request.id == *id)
    }

    fn end_turn(&mut self, thread: &ThreadId, ended: &TurnEnded) {
        self.settle();
        let style = match ended.outcome {
            Outcome::Completed => GOOD,
            Outcome::Failed => BAD,
            _ => WARN,
        };
        let duration = figures::duration(Duration::from_millis(ended.duration_ms));
        let mut rows = ended.error.as_ref().map(error::failure).unwrap_or_default();
        let mut row =
            Line::new(style, ended.outcome.as_str()).with(DIM, &format!(" in {duration}"));
        for fact in [format!("thread {thread}")].into_iter().chain(figures::usage(&ended.usage)) {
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

    fn progress(&mut self, depth: usize, rows: Vec<Line>) {
        let rows = rows.iter().map(|row| row.indent(2 * depth)).collect();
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
        self.rows.extend(rows.into_iter().map(|row| (stream, row)));
    }

    fn needs_gap(&self, block: &Block) -> bool {
        self.detail == Detail::Full && self.last_block.as_ref().is_some_and(|last| last != block)
    }
}

fn is_text(item: &Item) -> bool {
    matches!(item.kind, ItemKind::Prompt | ItemKind::Message | ItemKind::Reasoning)
}

/// Why a request's item may not go ahead.
fn refusal(closed: &RequestClosed) -> Option<String> {
    if closed.outcome == RequestOutcome::Unanswered {
        return Some("denied: nobody answered".to_owned());
    }
    let answer = closed.answer.as_ref().filter(|answer| answer.decision == Decision::Deny)?;
    Some(match (&closed.by.kind, &closed.by.rule, &answer.message) {
        (DeciderKind::Rule | DeciderKind::Mode, Some(name), _) => {
            format!("denied by {} {name}", closed.by.kind)
        }
        (_, _, Some(message)) => format!("denied: {message}"),
        _ => "denied".to_owned(),
    })
}
