//! Whether a provider's key command works outside any thread.

use std::time::Duration;

use hostler_protocol::Failure;

use super::cache::{self, Slot};
use crate::config::{Config, Profile};
use crate::plan::{Context, Credential, Start};

/// A failure is soon forgotten, since it keeps the provider from being the default.
const FRESH_FOR: Duration = Duration::from_secs(60);

impl Context {
    /// Runs the key command, if there is one, and keeps only whether it failed.
    pub(super) async fn probe_key(&self, config: &Config, profile: &Profile) {
        let Ok(start @ Start { credential: Credential::Command(_), .. }) =
            self.start(config, profile)
        else {
            return;
        };
        let at = cache::now();
        let failure = self.probe_access(config, profile, &start).await.err();
        self.key_slot(profile, &start).keep(at, failure);
    }

    /// Why the last probe got no key.
    pub(super) fn key_failure(&self, profile: &Profile, start: &Start) -> Option<Failure> {
        let Credential::Command(_) = start.credential else { return None };
        self.key_slot(profile, start).read().filter(|it| it.is_younger_than(FRESH_FOR))?.value
    }

    fn key_slot(&self, profile: &Profile, start: &Start) -> Slot {
        Slot::of_provider(&self.home, profile, start, "key", None)
    }
}
