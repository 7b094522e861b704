//! The conformance bench behind `hostler check`. docs/check.md is the manual. Not a public API.
//!
//! A [`Bench`] plays the host's part against a provider, and notes all that happens in a [`Recording`]. The rules
//! judge nothing else, so a live check and one from a file are the same code.

mod bench;
mod evidence;
mod grammar;
mod recording;
mod replay;
mod results;
mod rules;
mod step;

pub use bench::Bench;
pub use grammar::{Violation, grammar};
use hostler_protocol::{ErrorCategory, Failure};
pub use recording::Recording;
pub use results::{Finding, Results, Verdict};
pub use rules::{Rule, Selection};

type Result<T, E = Box<Failure>> = std::result::Result<T, E>;

fn could_not(what: &str, cause: impl std::fmt::Display) -> Box<Failure> {
    Failure::new(ErrorCategory::Unknown, format!("could not {what}: {cause}")).into()
}

fn mistake(code: &str, message: String, hint: &str) -> Box<Failure> {
    let failure = Failure::new(ErrorCategory::Config, message);
    failure.with_code(code.to_owned()).with_hint(hint.to_owned()).into()
}
