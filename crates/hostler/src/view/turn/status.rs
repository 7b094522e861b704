//! What a turn is doing right now.

use std::time::Duration;

use hostler_protocol::{ItemKind, Timestamp};

use super::{Block, TurnView, is_text};
use crate::view::style::{ACCENT, DIM, PLAIN};
use crate::view::{Line, figures, item};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const LIVE_TOOLS: usize = 4;
const LIVE_OUTPUT_ROWS: usize = 3;
const WAITING_COLUMNS: usize = 400;

impl TurnView {
    /// The latest tools that have not ended, each with the end of its output.
    pub(crate) fn running_tools(&self) -> Vec<Line> {
        let tools = self.open.iter().filter(|open| {
            let item = &open.item;
            !is_text(item) && item.fields.todos.is_none() && !self.headings.contains(&item.id)
        });
        let tools: Vec<_> = tools.collect();
        let mut rows = Vec::new();
        for open in &tools[tools.len().saturating_sub(LIVE_TOOLS)..] {
            let indent = 2 * open.above.len();
            let width = self.width.saturating_sub(indent);
            rows.push(item::running(&open.item, &self.folder, width).indent(indent));
            let tail = item::output_tail(&open.streamed, LIVE_OUTPUT_ROWS, width.saturating_sub(2));
            rows.extend(tail.iter().map(|row| row.indent(indent + 2)));
        }
        rows
    }

    /// The steers that the agent has not yet taken, and the prompts behind the running turn.
    pub(crate) fn waiting_input(&self) -> Vec<Line> {
        let steers = self.open.iter().map(|open| &open.item);
        let steers = steers.filter(|item| item.kind == ItemKind::Prompt && item.parent.is_none());
        let steers = steers.map(|it| ("steering: ", it.fields.text.as_ref().unwrap_or(&it.title)));
        let queued = self.queued.iter().map(|(_, prompt)| ("queued: ", prompt));
        let line = |(label, text): (&str, &String)| {
            let room = self.width.saturating_sub(label.len()).min(WAITING_COLUMNS);
            Line::new(DIM, label).then(&Line::excerpt(PLAIN, text, room))
        };
        steers.chain(queued).map(line).collect()
    }

    /// How much runs in the background, if anything does.
    pub(crate) fn background_work(&self) -> Option<String> {
        let count = self.open.iter().filter(|open| item::is_background_task(&open.item)).count();
        (count > 0).then(|| format!("{} in the background", figures::count(count, "task")))
    }

    /// The tools that run, and the spinner.
    pub(crate) fn live_status(&self, now: Timestamp) -> Vec<Line> {
        let elapsed = self.since.map_or(Duration::ZERO, |since| figures::between(since, now));
        let mut rows = self.running_tools();
        let is_queued = self.running.is_none() && !self.queued.is_empty();
        if !is_queued {
            rows.extend(self.waiting_input());
        }
        let doing = match () {
            () if is_queued => "Waiting for the thread's earlier turn",
            () if !self.requests.is_empty() => "Waiting for an answer",
            () => "Working",
        };
        let frame = SPINNER[elapsed.subsec_millis() as usize / 100];
        let status = format!(" {doing} · {}", figures::duration(elapsed));
        rows.push(Line::new(ACCENT, frame).with(DIM, &status));
        if self.prose.is_some() || self.needs_gap(&Block::Progress) {
            rows.insert(0, Line::default());
        }
        rows
    }
}
