//! Providers, their checks, their models and their limits.

mod actions;
mod limits;
mod models;
mod providers;

pub(crate) use self::actions::{action_result, actions};
pub(crate) use self::limits::limits;
pub(crate) use self::models::{model_remarks, models};
pub(crate) use self::providers::{diagnoses, provider, providers, sentence};

/// A wire name, as words.
fn words(name: &str) -> String {
    name.replace('_', " ")
}

fn joined(items: impl IntoIterator<Item = impl ToString>, between: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(between)
}
