//! hostler's front ends for other programs. They own no state.
//!
//! Not a public API: programs use the `hostler` crate.

pub mod acp;
pub mod console;
pub mod http;
pub mod mcp;
mod stdio;
