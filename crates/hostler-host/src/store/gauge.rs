//! How full each provider's session is, folded from a thread's events.

use std::collections::{BTreeMap, BTreeSet};

use hostler_protocol::{
    EventBody, ItemKind, ItemStatus, NoticeCode, Purpose, SessionOrigin, Usage,
};
use serde::{Deserialize, Serialize};

use super::OpenWork;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Gauges {
    pub(crate) by_provider: BTreeMap<String, Gauge>,
    /// The providers of which the user has been told that they lack their metric.
    pub(crate) told: BTreeSet<String>,
    /// The figures that follow a compaction are those of the long conversation that went into it.
    has_just_compacted: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Gauge {
    pub(crate) context_tokens: Option<u64>,
    pub(crate) context_window: Option<u64>,
    /// Of its latest attempt.
    pub(crate) usage: Usage,
}

impl Gauges {
    pub(super) fn apply(&mut self, work: &OpenWork, body: &EventBody) {
        let Some(turn) = work.running().filter(|turn| turn.purpose != Purpose::Summary) else {
            return;
        };
        match body {
            EventBody::Usage(update) if !self.has_just_compacted => {
                let gauge = self.by_provider.entry(turn.provider.clone()).or_default();
                gauge.context_tokens = update.context_tokens.or(gauge.context_tokens);
                gauge.context_window = update.context_window.or(gauge.context_window);
                gauge.usage = turn.attempt_usage.clone();
            }
            EventBody::SessionStarted(session)
                if matches!(session.origin, SessionOrigin::New | SessionOrigin::Handoff) =>
            {
                self.by_provider.remove(&session.provider);
            }
            EventBody::ItemEnded(ended)
                if ended.item.kind == ItemKind::Compaction
                    && ended.item.status == ItemStatus::Completed =>
            {
                self.by_provider.remove(&turn.provider);
                self.has_just_compacted = true;
            }
            EventBody::ItemStarted(_) | EventBody::AttemptStarted(_) => {
                self.has_just_compacted = false
            }
            EventBody::Notice(notice) if notice.code == NoticeCode::MetricMissing => {
                self.told.insert(turn.provider.clone());
            }
            _ => {}
        }
    }
}
