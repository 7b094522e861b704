//! Stored secrets can be set, listed and removed. Nothing gives one back.

use hostler_provider::Secret;

use super::Client;
use crate::error::Result;
use crate::secrets::Secrets;

/// For hostler's own front ends, and not promised to others.
#[doc(hidden)]
impl Client {
    /// Stores or replaces what `{ secret = "NAME" }` stands for in the config, from the next turn on.
    pub fn set_secret(&self, name: &str, value: &Secret) -> Result<()> {
        self.context.set_secret(&Secrets::of(&self.context.home).named(name)?, value)
    }

    pub fn secret_names(&self) -> Result<Vec<String>> {
        Secrets::of(&self.context.home).names()
    }

    /// False if there was none of that name.
    pub fn remove_secret(&self, name: &str) -> Result<bool> {
        Secrets::of(&self.context.home).named(name)?.remove(&self.context.env)
    }
}
