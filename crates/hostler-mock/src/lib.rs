//! A scripted model and a scripted agent, for testing without an account.
//!
//! Both do what `[[directives]]` in the prompt tell them; `docs/mock.md` lists those. [`Model`] is
//! an HTTP endpoint that real agents can talk to. [`run_agent`] is an ACP agent that fails on demand.

mod agent;
mod mcp;
mod model;
mod script;

pub use agent::run_agent;
pub use mcp::run_mcp_server;
pub use model::{Model, ModelOptions, fingerprint};
