//! Idempotency keys. Each is a file that holds what the first call with it gave.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Claim;
use super::key::hash;
use crate::error::{Doing, Result, mistake};
use crate::home::Home;

const MAX_KEY_BYTES: usize = 255;
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
/// The file whose age tells when old keys were last deleted.
const SWEEP_MARK: &str = "swept";

/// While one is held, other calls with its key wait.
pub(crate) struct Memo {
    file: PathBuf,
    fingerprint: String,
    /// The same for each repeat of the call.
    pub(crate) command_id: String,
    _claim: Claim,
}

#[derive(Serialize, Deserialize)]
struct Note<T> {
    fingerprint: String,
    result: T,
}

impl Memo {
    /// A key means nothing outside its `scope`.
    pub(crate) async fn take(
        home: &Home,
        scope: &str,
        key: Option<&str>,
        call: &impl Serialize,
    ) -> Result<Option<Self>> {
        let Some(key) = key else { return Ok(None) };
        if key.is_empty() || key.len() > MAX_KEY_BYTES {
            let message = format!("the idempotency key has {} bytes", key.len());
            return Err(mistake("bad_idempotency_key", message, "give one of 1 to 255 bytes"));
        }
        let mut call = serde_json::to_value(call).doing("encode the call")?;
        call.sort_all_objects();
        let (name, fingerprint) = (hash(&format!("{scope} {key}")), hash(&call.to_string()));
        let (file, folder) = (home.idempotency_keys().join(&name), home.idempotency_keys());
        let _claim = Claim::take(&file).await.doing("claim the idempotency key")?;
        if !is_fresh(&folder.join(SWEEP_MARK)) {
            tokio::task::spawn_blocking(move || sweep(&folder));
        }
        let command_id = hash(&format!("{name} {fingerprint}"));
        Ok(Some(Self { file, fingerprint, command_id, _claim }))
    }

    pub(crate) fn recall<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let text = fs_err::read(&self.file).doing("read the idempotency key")?;
        match serde_json::from_slice::<Note<T>>(&text) {
            Ok(note) if note.fingerprint != self.fingerprint => Err(mistake(
                "idempotency_key_reused",
                "this idempotency key came with another body before",
                "give each call a key of its own",
            )),
            note => Ok(note.ok().map(|note| note.result)),
        }
    }

    pub(crate) fn keep(&self, result: &impl Serialize) -> Result<()> {
        const WHAT: &str = "save the idempotency key";
        let note = Note { fingerprint: self.fingerprint.clone(), result };
        fs_err::write(&self.file, serde_json::to_vec(&note).doing(WHAT)?).doing(WHAT)
    }

    /// Frees the key, after a call that was refused.
    pub(crate) fn forget(self) {
        std::fs::remove_file(&self.file).ok();
    }
}

fn is_fresh(file: &Path) -> bool {
    let changed = file.metadata().and_then(|it| it.modified());
    changed.is_ok_and(|time| !time.elapsed().is_ok_and(|age| age > KEPT_FOR))
}

fn sweep(folder: &Path) {
    std::fs::write(folder.join(SWEEP_MARK), "\n").ok();
    for file in std::fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()) {
        if !is_fresh(&file)
            && let Ok(Some(_claim)) = Claim::try_take(&file)
        {
            std::fs::remove_file(&file).ok();
        }
    }
}
