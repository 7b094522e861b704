//! Changes of a thread's provider, model, mode and session, and notices.

use hostler_protocol::{
    Notice, NoticeCode, SessionOrigin, SessionStarted, ThreadRewound, ThreadSettings,
};

use super::TurnView;
use crate::view::error::{labelled, note, warning};
use crate::view::figures;
use crate::view::reports::provider_and_model;
use crate::view::style::WARN;

impl TurnView {
    /// The thread's, as far as its events have told.
    pub(crate) fn settings(&self) -> Option<&ThreadSettings> {
        self.settings.as_ref()
    }

    /// For a view that begins after the thread did.
    pub(crate) fn assume(&mut self, settings: ThreadSettings) {
        self.settings = Some(settings);
    }

    pub(super) fn update(&mut self, now: &ThreadSettings, is_in_turn: bool) {
        let before = self.settings.replace(now.clone());
        let provider = provider_and_model(now);
        let mut changes = Vec::new();
        if before.as_ref().is_some_and(|before| provider_and_model(before) != provider) {
            changes.push(format!("with {provider}"));
        }
        // Within a turn only the mode changes, when a plan is approved.
        if before.map_or(is_in_turn, |before| before.mode != now.mode) {
            changes.push(format!("in {} mode", now.mode));
        }
        if !changes.is_empty() {
            self.progress(note(&format!("the thread goes on {}", changes.join(", "))));
        }
    }

    pub(super) fn start_session(&mut self, session: &SessionStarted) {
        let what = match (&session.origin, session.context_lost) {
            (SessionOrigin::Handoff, _) => "a new session was told of the earlier turns",
            (_, true) => "a new session knows nothing of the earlier turns",
            _ => return,
        };
        let reason = session.reason.as_ref().map(|reason| format!(": {reason}"));
        self.progress(note(&format!("{what}{}", reason.unwrap_or_default())));
    }

    pub(super) fn notice(&mut self, Notice { code, message, .. }: &Notice) {
        use NoticeCode::{KeyFromEnvironment, Retry, Unenforced, Untrusted, Withheld};
        match code {
            Retry => self.progress(labelled(WARN, "retrying", message)),
            KeyFromEnvironment | Unenforced | Untrusted | Withheld => {
                if !self.warned.contains(message) {
                    self.warned.push(message.clone());
                    self.progress(warning(message));
                }
            }
            _ => self.progress(warning(message)),
        }
    }

    pub(super) fn rewind(&mut self, rewound: &ThreadRewound) {
        let turns = figures::count(rewound.dropped.len(), "turn");
        self.aside(note(&format!("a rewind took back {turns}")));
    }
}
