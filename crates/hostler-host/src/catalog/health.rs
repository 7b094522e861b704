//! Asks a provider that can tell whether it could take a turn.

use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, ProviderStatus};
use hostler_provider::{Health, Query, Report};

use super::cache::{self, Slot};
use crate::config::{Config, Profile};
use crate::plan::{Context, Start};

const FRESH_FOR: Duration = Duration::from_secs(60);

impl Context {
    /// `None` unless it tells its health, and can be started.
    pub(super) async fn health(
        &self,
        config: &Config,
        profile: &Profile,
        refresh: bool,
    ) -> Option<Health> {
        let (start, slot) = self.health_slot(config, profile)?;
        if let Some(health) = fresh(&slot).filter(|_| !refresh) {
            return Some(health);
        }
        let at = cache::now();
        let pick = |report| if let Report::Health(health) = report { Some(health) } else { None };
        let told = self.query(config, (profile, &start), None, Query::Health, pick).await;
        Some(slot.keep(at, told.unwrap_or_else(|failure| after(*failure))).value)
    }

    /// What it said in the last minute. Starts no process.
    pub(super) fn known_health(&self, config: &Config, profile: &Profile) -> Option<Health> {
        fresh(&self.health_slot(config, profile)?.1)
    }

    fn health_slot(&self, config: &Config, profile: &Profile) -> Option<(Start, Slot)> {
        let start = profile.declaration.tells_health.then(|| self.start(config, profile))?.ok()?;
        let slot = Slot::of_provider(&self.home, profile, &start, "health", None);
        Some((start, slot))
    }
}

fn fresh(slot: &Slot) -> Option<Health> {
    slot.read().filter(|entry| entry.is_younger_than(FRESH_FOR)).map(|entry| entry.value)
}

fn after(failure: Failure) -> Health {
    let status = match failure.category {
        ErrorCategory::Auth => ProviderStatus::SignedOut,
        ErrorCategory::NotInstalled => ProviderStatus::NotInstalled,
        ErrorCategory::Stalled => ProviderStatus::Unknown,
        _ => ProviderStatus::Inactive,
    };
    Health::new(status).with_message(failure.message).with_hint(failure.hint)
}
