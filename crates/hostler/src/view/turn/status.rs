//! What a turn is doing right now.

use std::time::Duration;

use hostler_protocol::Timestamp;

use super::{Block, TurnView, is_text};
use crate::view::style::{ACCENT, DIM};
use crate::view::{Line, figures, item};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const LIVE_TOOLS: usize = 4;
const LIVE_OUTPUT_ROWS: usize = 3;

impl TurnView {
    /// The latest tools that have not ended, each with the end of its output.
    pub(crate) fn running_tools(&self) -> Vec<Line> {
        let tools: Vec<_> =
            self.open.iter().filter(|open| !is_text(&open.item) && !open.is_heading).collect();
        let mut rows = Vec::new();
        for open in &tools[tools.len().saturating_sub(LIVE_TOOLS)..] {
            let width = self.width.saturating_sub(2 * open.depth);
            let headline = item::running(&open.item, &self.folder, width);
            rows.push(headline.indent(2 * open.depth));
            let tail = item::output_tail(&open.streamed, LIVE_OUTPUT_ROWS, width.saturating_sub(2));
            rows.extend(tail.iter().map(|row| row.indent(2 * open.depth + 2)));
        }
        rows
    }

    /// The tools that run, and the spinner.
    pub(crate) fn live_status(&self, now: Timestamp) -> Vec<Line> {
        let elapsed = self.since.map_or(Duration::ZERO, |since| figures::between(since, now));
        let mut rows = self.running_tools();
        let doing = match () {
            () if self.queued => "Waiting for the thread's earlier turn",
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
