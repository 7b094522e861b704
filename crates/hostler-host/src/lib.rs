//! hostler's config, policy, runner, store and client. It names no provider.
//!
//! Not a public API: programs use the `hostler` crate.

mod error;
mod home;
mod options;

pub use error::Result;
pub use options::{OnRequest, TurnOptions};
