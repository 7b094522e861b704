//! Providers that are out of quota or down, for all threads. Losing a rest costs one failed attempt, so a file that
//! cannot be read or written is as good as none.

use std::path::PathBuf;
use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, Timestamp};
use serde::{Deserialize, Serialize};

use crate::home::{Home, create_private_dir};

const FIRST_REST: Duration = Duration::from_secs(60);
const LONGEST_GUESS: Duration = Duration::from_secs(60 * 60);
const LONGEST_REST: Duration = Duration::from_secs(32 * 24 * 60 * 60);
const MAX_RESTS_OF_A_PROVIDER: usize = 32;

/// Whose quota a turn draws on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Account {
    pub(crate) provider: String,
    /// A checksum of the endpoint and the thread's `key_env`, since a URL may hold a secret.
    pub(crate) endpoint: String,
    pub(crate) model: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rest {
    pub(crate) account: Account,
    pub(crate) until: Timestamp,
    pub(crate) cause: ErrorCategory,
    /// How many rests it has had since it last worked.
    count: u32,
}

impl Account {
    pub(crate) fn shares_endpoint(&self, other: &Self) -> bool {
        self.provider == other.provider && self.endpoint == other.endpoint
    }
}

/// Those of a provider that are not over.
pub(crate) fn current(home: &Home, provider: &str, now: Timestamp) -> Vec<Rest> {
    load(home, provider).into_iter().filter(|rest| rest.until > now).collect()
}

pub(crate) fn begin(home: &Home, account: &Account, failure: &Failure, now: Timestamp) {
    let mut rests = load(home, &account.provider);
    rests.retain(|rest| after(rest.until, LONGEST_GUESS) > now);
    let count = match rests.extract_if(.., |rest| rest.account == *account).last() {
        // Several threads met the same failure.
        Some(last) if last.until > now => last.count,
        Some(last) => last.count.saturating_add(1),
        None => 0,
    };
    let until = match failure.resets_at.filter(|reset| *reset > now) {
        Some(reset) => reset.min(after(now, LONGEST_REST)),
        None => after(now, (FIRST_REST * (1 << count.min(16))).min(LONGEST_GUESS)),
    };
    rests.insert(
        0,
        Rest { account: account.clone(), until, cause: failure.category.clone(), count },
    );
    rests.truncate(MAX_RESTS_OF_A_PROVIDER);
    save(home, &account.provider, &rests).ok();
}

/// For an account that has just worked. The rests of its other models stay.
pub(crate) fn end(home: &Home, account: &Account) {
    let mut rests = load(home, &account.provider);
    if rests.extract_if(.., |rest| rest.account == *account).count() > 0 {
        save(home, &account.provider, &rests).ok();
    }
}

fn after(time: Timestamp, duration: Duration) -> Timestamp {
    jiff::Timestamp::from(time).checked_add(duration).map_or(time, Timestamp::from)
}

fn path(home: &Home, provider: &str) -> PathBuf {
    home.rests().join(format!("{provider}.json"))
}

fn load(home: &Home, provider: &str) -> Vec<Rest> {
    let bytes = std::fs::read(path(home, provider)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

fn save(home: &Home, provider: &str, rests: &[Rest]) -> std::io::Result<()> {
    create_private_dir(&home.rests())?;
    let draft = home.rests().join(uuid::Uuid::new_v4().to_string());
    std::fs::write(&draft, serde_json::to_vec(rests)?)?;
    std::fs::rename(draft, path(home, provider))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rest_of_unknown_length_doubles_until_the_provider_works() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let account = Account { provider: "p".into(), endpoint: String::new(), model: None };
        let at = |seconds: i64| Timestamp::from_unix_millis(seconds * 1000).unwrap();
        let fail = |now, reset: Option<i64>| {
            let failure = Failure::new(ErrorCategory::Quota, "").with_resets_at(reset.map(at));
            begin(&home, &account, &failure, at(now));
            current(&home, "p", at(now))[0].until.unix_millis() / 1000 - now
        };
        assert_eq!(
            [fail(0, None), fail(1, None), fail(61, None), fail(181, None)],
            [60, 60, 120, 240]
        );
        assert_eq!(fail(500, Some(505)), 5);
        end(&home, &account);
        assert_eq!(fail(600, Some(599)), 60);
    }
}
