//! What is there: which providers work, their models and their limits. docs/catalog.md is the manual.
//!
//! Only a [`Lookup`] starts programs or asks servers. Planning reads what the last one left in the cache.

mod actions;
mod cache;
mod chores;
mod discovery;
mod doctor;
mod health;
mod key_probe;
mod limits;
mod local_server;
mod models;
mod models_url;
mod probe;
mod query;
mod status;

use std::path::PathBuf;

use derive_setters::Setters;
use futures_util::{StreamExt, stream};

pub use self::chores::{Chore, ChoreKind};
pub(crate) use self::models::{DEFAULT_MODEL, KnownModels};
use crate::config::{Config, Profile};
use crate::error::Result;
use crate::plan::{Context, Start, profile};

/// Each may be a program of some hundred megabytes.
const MAX_AT_ONCE: usize = 4;

/// Which providers to ask, and how.
#[derive(Clone, Debug, Default, PartialEq, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Lookup {
    /// Only this one.
    pub provider: Option<String>,
    /// The workspace, for providers whose models depend on it.
    pub cwd: Option<PathBuf>,
    /// Ask again, however fresh the last answer is.
    pub refresh: bool,
}

impl Lookup {
    fn profiles<'a>(&self, config: &'a Config) -> Result<Vec<&'a Profile>> {
        match &self.provider {
            Some(name) => Ok(vec![profile(config, name)?]),
            None => Ok(config.profiles.iter().collect()),
        }
    }
}

impl Context {
    /// The named provider, or else all that are installed and set up.
    fn startable<'a>(
        &self,
        config: &'a Config,
        lookup: &Lookup,
    ) -> Result<Vec<(&'a Profile, Result<Start>)>> {
        let all = lookup.profiles(config)?.into_iter().map(|it| (it, self.start(config, it)));
        let is_wanted = |(profile, start): &(&Profile, Result<Start>)| {
            let is_set_up = start.is_ok() && !profile.declaration.is_by_name_only;
            lookup.provider.is_some() || (is_set_up && !self.is_a_guess(profile))
        };
        Ok(all.filter(is_wanted).collect())
    }
}

/// Gives the results in the order of `tasks`.
async fn side_by_side<T>(tasks: Vec<impl Future<Output = T>>) -> Vec<T> {
    let numbered = tasks.into_iter().enumerate().map(|(at, task)| numbered(at, task));
    let running = stream::iter(numbered.collect::<Vec<_>>()).buffer_unordered(MAX_AT_ONCE);
    let mut results: Vec<_> = running.collect().await;
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}

async fn numbered<T>(at: usize, task: impl Future<Output = T>) -> (usize, T) {
    (at, task.await)
}
