//! What spans threads.

use hostler_protocol::api::{Page, WaitingRequest};
use hostler_protocol::{Thread, ThreadId, Timestamp, UsageGroup, UsageTotal};

use super::Gateway;
use crate::error::{Result, blocking, mistake};
use crate::options::{Place, ThreadFilter, place};
use crate::store::{index, ledger};

impl Gateway {
    /// A thread that gets a prompt meanwhile moves to the first page.
    pub async fn threads(
        &self,
        mut filter: ThreadFilter,
        cursor: Option<&str>,
    ) -> Result<Page<Thread>> {
        let limit = filter.limit;
        (filter.past, filter.limit) =
            (cursor.map(read_cursor).transpose()?, limit.saturating_add(1));
        let mut page = Page::new(self.client.threads(&filter).await?);
        if page.data.len() > limit {
            page.data.truncate(limit);
            page.next_cursor = page.data.last().map(place).map(|(time, id)| format!("{time}.{id}"));
        }
        Ok(page)
    }

    /// Those of the thread that has been quiet longest come first. A child's are its parent's too, and are answered there.
    pub async fn waiting_requests(&self, owner: Option<&str>) -> Vec<WaitingRequest> {
        let mut waiting = Vec::new();
        for id in index::ids_in(&self.client.context.home.live()) {
            let Ok(state) = self.client.state(&id).await else { continue };
            let Some(Thread { settings, updated_at, .. }) = state.thread() else { continue };
            let has_parent = settings.delegated_by.is_some_and(|by| by.thread.is_some());
            if has_parent || (owner.is_some() && owner != settings.owner.as_deref()) {
                continue;
            }
            for open in state.work.requests {
                let title = settings.title.clone();
                waiting.push((
                    updated_at,
                    WaitingRequest::new(id.clone(), title, open.turn, open.request),
                ));
            }
        }
        waiting.sort_by_key(|(since, _)| *since);
        waiting.into_iter().map(|(_, request)| request).collect()
    }

    pub async fn usage(
        &self,
        by: UsageGroup,
        split: Option<UsageGroup>,
        since: Option<Timestamp>,
    ) -> Result<Vec<UsageTotal>> {
        let home = self.client.context.home.clone();
        blocking(move || ledger::totals(&home, &by, split.as_ref(), since)).await
    }
}

fn read_cursor(text: &str) -> Result<Place> {
    let place =
        text.split_once('.').and_then(|(time, id)| Some((time.parse().ok()?, ThreadId::new(id))));
    place.ok_or_else(|| {
        mistake("bad_cursor", "that is no cursor of this list", "give a page's `next_cursor`")
    })
}
