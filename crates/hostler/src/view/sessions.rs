//! The sessions that can be imported.

use hostler_protocol::{PastSession, Timestamp};

use super::reports::header;
use super::style::{ACCENT, DIM, PLAIN};
use super::table::{last_column_start, table};
use super::{Line, UNLIMITED_WIDTH, figures};

/// An id is never cut or wrapped, since it is there to be copied.
pub(crate) fn list(sessions: &[PastSession], now: Timestamp, width: usize) -> Vec<Line> {
    let row = |session: &PastSession| {
        let updated = session.updated_at.map(|time| figures::ago(time, now)).unwrap_or_default();
        let title = Line::excerpt(PLAIN, session.title.as_deref().unwrap_or_default(), 100);
        vec![Line::new(ACCENT, &session.id), Line::new(DIM, &updated), title]
    };
    let heading = (!sessions.is_empty()).then(|| header(&["SESSION", "UPDATED", "TITLE"]));
    let rows: Vec<_> = heading.into_iter().chain(sessions.iter().map(row)).collect();
    let width = width.max(last_column_start(&rows));
    table(&rows, UNLIMITED_WIDTH).into_iter().map(|line| line.truncate(width)).collect()
}
