//! How much of each subscription is used.

use std::time::Duration;

use hostler_protocol::{Control, ErrorCategory, LimitStatus, LimitWindow, ProviderLimits};
use hostler_provider::{Query, Report, SignIn};

use super::cache::{self, Entry, Slot};
use super::status::sign_in_hint;
use super::{Lookup, side_by_side};
use crate::config::{Config, Profile};
use crate::error::Result;
use crate::plan::{Context, Credential, Start};

const FRESH_FOR: Duration = Duration::from_secs(60);
const MAX_WINDOWS: usize = 64;

impl Context {
    pub(crate) async fn limits(&self, lookup: &Lookup) -> Result<Vec<ProviderLimits>> {
        let config = self.config()?;
        let mut tasks = Vec::new();
        for (profile, start) in self.startable(&config, lookup)? {
            tasks.push(self.limits_of(&config, profile, start?, lookup.refresh));
        }
        Ok(side_by_side(tasks).await)
    }

    async fn limits_of(
        &self,
        config: &Config,
        profile: &Profile,
        start: Start,
        refresh: bool,
    ) -> ProviderLimits {
        let with = |status, reason: &str| {
            ProviderLimits::new(&profile.name, status).with_reason(reason.to_owned())
        };
        let signed_out =
            |reason| with(LimitStatus::SignedOut, reason).with_hint(sign_in_hint(profile, false));
        let can_tell = profile.declaration.capabilities.has(&Control::Limits);
        match start.credential {
            Credential::Own(SignIn::SignedOut) => return signed_out("it is not signed in"),
            Credential::Own(SignIn::Expired) => return signed_out("its sign-in has expired"),
            Credential::Own(_) if can_tell => {}
            _ if can_tell && profile.declaration.speaks_for_endpoint => {}
            Credential::Own(_) => return with(LimitStatus::Unknown, "it cannot tell its limits"),
            _ => {
                return with(
                    LimitStatus::Unknown,
                    "it uses a key or another endpoint, not a subscription",
                );
            }
        }
        match self.windows(config, profile, &start, refresh).await {
            Ok(entry) if entry.value.is_empty() => {
                with(LimitStatus::Unknown, "it told of no limit").with_as_of(entry.at)
            }
            Ok(entry) => ProviderLimits::new(&profile.name, LimitStatus::Known)
                .with_windows(entry.value)
                .with_as_of(entry.at),
            Err(failure) if failure.category == ErrorCategory::Auth => signed_out(&failure.message),
            Err(failure) => with(LimitStatus::Unknown, &failure.message).with_hint(failure.hint),
        }
    }

    async fn windows(
        &self,
        config: &Config,
        profile: &Profile,
        start: &Start,
        refresh: bool,
    ) -> Result<Entry<Vec<LimitWindow>>> {
        let (slot, now) =
            (Slot::of_provider(&self.home, profile, start, "limits", None), cache::now());
        let holds = |entry: &Entry<Vec<LimitWindow>>| {
            let has_reset = |window: &LimitWindow| {
                window.resets_at.is_some_and(|at| entry.at < at && at <= now)
            };
            !refresh && entry.is_younger_than(FRESH_FOR) && !entry.value.iter().any(has_reset)
        };
        if let Some(entry) = slot.read().filter(holds) {
            return Ok(entry);
        }
        let pick = |report| if let Report::Limits(windows) = report { Some(windows) } else { None };
        let mut windows = self.query(config, (profile, start), None, Query::Limits, pick).await?;
        windows.truncate(MAX_WINDOWS);
        for window in &mut windows {
            window.used_percent =
                window.used_percent.filter(|it| *it >= 0.0).map(|it| it.min(100.0));
        }
        Ok(slot.keep(now, windows))
    }
}
