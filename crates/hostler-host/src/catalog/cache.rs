//! Answers that are worth keeping, a small file each. One that cannot be read or written is simply asked for again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hostler_protocol::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::config::Profile;
use crate::home::{Home, create_private_dir};
use crate::plan::{Credential, Start};
use crate::wildcard::Wildcard;

/// The place of one answer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    path: PathBuf,
    /// A digest of all that the answer depends on.
    basis: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry<T> {
    basis: u64,
    /// When it was asked for.
    pub at: Timestamp,
    pub value: T,
}

impl<T> Entry<T> {
    /// One from the future is not, so a clock that was set back does no harm.
    pub(super) fn is_younger_than(&self, limit: Duration) -> bool {
        let age = u64::try_from(now().unix_millis() - self.at.unix_millis());
        age.is_ok_and(|millis| Duration::from_millis(millis) < limit)
    }
}

impl Slot {
    /// For what a program says of itself. Providers that run the same one share it.
    pub(super) fn of_program(home: &Home, command: &[String], basis: impl Hash) -> Self {
        let path = home.cache().join(format!("program-{:x}.json", digest(command)));
        Self { path, basis: digest((stamp(command), basis)) }
    }

    /// For what depends on a provider's program, settings and account.
    pub(super) fn of_provider(
        home: &Home,
        profile: &Profile,
        start: &Start,
        subject: &str,
        folder: Option<&Path>,
    ) -> Self {
        let declaration = &profile.declaration;
        let own = declaration
            .variables
            .iter()
            .chain(&declaration.home_variable)
            .chain(profile.env.keys());
        let own: Vec<_> = own.map(String::as_str).chain(["HOME"]).map(Wildcard::new).collect();
        let env: Vec<_> =
            start.env.iter().filter(|(name, _)| own.iter().any(|it| it.matches(name))).collect();
        let account = match &start.credential {
            Credential::Own(state) => format!("{state:?}"),
            Credential::Placeholder => String::new(),
            Credential::Named(key) | Credential::Usual { key, .. } => key.expose().to_owned(),
            Credential::Command(command) => command.value.join(" "),
        };
        let urls = (&start.base_url, profile.models_url.as_ref().map(|url| &url.value));
        let program = (&profile.kind.name, &profile.rows, &start.command, stamp(&start.command));
        let file = format!("{subject}-{:x}.json", digest(folder));
        Self {
            path: provider_folder(home, &profile.name).join(file),
            basis: digest((program, env, account, urls, Vec::from_iter(start.headers.iter()))),
        }
    }

    pub(super) fn read<T: DeserializeOwned>(&self) -> Option<Entry<T>> {
        let entry: Entry<T> = serde_json::from_slice(&fs_err::read(&self.path).ok()?).ok()?;
        Some(entry).filter(|entry| entry.basis == self.basis)
    }

    /// Keeps what was asked for `at` that time, unless the answer to a later question is there already.
    pub(super) fn keep<T: Serialize + DeserializeOwned>(
        &self,
        at: Timestamp,
        value: T,
    ) -> Entry<T> {
        if let Some(later) = self.read().filter(|other| other.at > at && other.at <= now()) {
            return later;
        }
        let entry = Entry { basis: self.basis, at, value };
        self.write(&entry).ok();
        entry
    }

    fn write(&self, entry: &impl Serialize) -> io::Result<()> {
        let folder = self.path.parent().unwrap_or(Path::new("/"));
        create_private_dir(folder)?;
        let draft = tempfile::NamedTempFile::new_in(folder)?;
        fs_err::write(draft.path(), serde_json::to_vec(entry)?)?;
        Ok(draft.persist(&self.path).map(drop)?)
    }
}

/// Drops all that is known of a provider's account.
pub(super) fn forget(home: &Home, provider: &str) {
    fs_err::remove_dir_all(provider_folder(home, provider)).ok();
}

pub(super) fn now() -> Timestamp {
    jiff::Timestamp::now().into()
}

fn provider_folder(home: &Home, provider: &str) -> PathBuf {
    home.cache().join(format!("provider-{provider}"))
}

/// It changes when the program is replaced. npm gives every file the same time of modification, but not of change.
fn stamp(command: &[String]) -> Option<impl Hash> {
    let file = fs_err::metadata(command.first()?).ok()?;
    Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
