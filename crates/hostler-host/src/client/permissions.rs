//! What the user has decided for whole folders: trust, and grants.

use std::path::{Path, PathBuf};

use hostler_protocol::ThreadSettings;

use super::Client;
use crate::error::Result;
use crate::grants::{self, Grant};
use crate::trust;

impl Client {
    /// The folder's own agent settings, if the user has not yet said whether to trust it.
    pub fn undecided_settings(&self, settings: &ThreadSettings) -> Result<Vec<String>> {
        self.context.undecided_settings(settings)
    }

    /// Gives the folder as it was stored, with links resolved.
    pub fn set_trust(&self, folder: &Path, trusted: bool) -> Result<PathBuf> {
        trust::decide(&self.context.home, folder, trusted)
    }

    pub fn trusted_folders(&self) -> Result<Vec<PathBuf>> {
        trust::trusted_folders(&self.context.home)
    }

    /// The rules from answers with scope `always`.
    pub fn grants(&self) -> Result<Vec<Grant>> {
        grants::all(&self.context.home)
    }

    /// It stops holding at once, also in turns that are running. False if it was gone already.
    pub fn remove_grant(&self, grant: &Grant) -> Result<bool> {
        grants::remove(&self.context.home, grant)
    }
}
