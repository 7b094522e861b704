//! Earlier prompts, for the history. They come from the logs, so they are redacted, and go with their threads.

use std::path::Path;

use hostler::{Client, ThreadFilter};
use hostler_protocol::{EventBody, ItemKind};

const THREADS: usize = 10;
/// How far back each log is read.
const EVENTS: u64 = 5000;

/// Those of the folder's latest threads, oldest first.
pub(super) async fn prompts(client: &Client, folder: &Path) -> hostler::Result<Vec<String>> {
    let latest = ThreadFilter::default()
        .with_cwd(folder.to_owned())
        .with_delegates(false)
        .with_limit(THREADS);
    let mut prompts = Vec::new();
    for thread in client.threads(&latest).await?.iter().rev() {
        let mut events = client.events(&thread.id, thread.last_seq.saturating_sub(EVENTS)).await?;
        while let Some(logged) = events.next_logged()?.filter(|it| it.event.seq <= thread.last_seq)
        {
            if let EventBody::ItemEnded(ended) = logged.event.body
                && ended.item.kind == ItemKind::Prompt
                && ended.item.parent.is_none()
            {
                prompts.extend(ended.item.fields.text);
            }
        }
    }
    Ok(prompts)
}
