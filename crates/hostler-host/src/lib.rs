//! hostler's config, policy, runner, store and client. It names no provider.
//!
//! Not a public API: programs use the `hostler` crate.

mod config;
mod error;
mod home;
mod options;
mod plan;
mod policy;
mod registry;
mod trust;
mod wildcard;

pub use error::Result;
pub use options::{OnRequest, TurnOptions};
pub use registry::Registry;
