//! The rows of `hostler wait`.

use std::time::Duration;

use hostler_protocol::{Thread, TurnEnded};

use super::reports::{header, provider, status};
use super::style::{ACCENT, DIM};
use super::table::table;
use super::{Line, UNLIMITED_WIDTH, figures};

/// Each thread comes with the end of its last turn, unless a turn is still open.
pub(crate) fn rows<'a>(
    threads: impl Iterator<Item = (&'a Thread, Option<&'a TurnEnded>)>,
) -> Vec<Line> {
    let cell = |text: Option<String>| text.map_or(Line::new(DIM, "-"), |it| Line::plain(&it));
    let mut rows = vec![header(&["ID", "PROVIDER", "OUTCOME", "TIME", "COST", "BRANCH"])];
    rows.extend(threads.map(|(thread, ended)| {
        vec![
            Line::new(ACCENT, thread.id.as_str()),
            Line::plain(ended.map_or(provider(&thread.settings), |it| &it.provider)),
            status(thread),
            cell(ended.map(|it| figures::duration(Duration::from_millis(it.duration_ms)))),
            cell(ended.and_then(|it| it.usage.cost.as_ref()).map(figures::cost)),
            cell(thread.settings.worktree.as_ref().map(|it| it.branch.clone())),
        ]
    }));
    table(&rows, UNLIMITED_WIDTH)
}
