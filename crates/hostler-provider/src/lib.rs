//! The SDK for hostler's providers. It knows no vendor.
//!
//! A [`Provider`] runs sessions: [`Command`]s go in and [`Report`]s come out. For an agent program, write an
//! [`Agent`] with its [`Dialect`], a state machine without IO, and let [`Engine`] be the provider.

pub mod bridge;
mod children;
mod command;
mod declaration;
mod dialect;
pub mod diff;
mod driver;
mod engine;
mod framing;
mod provider;
mod report;
pub mod rpc;
mod setup;
#[doc(hidden)]
pub mod tap;

pub use children::{Child, Children};
pub use command::{Command, Image, Prompt, Reply};
pub use declaration::{BadRow, Catalog, Declaration, Identity, Program, SignIn};
pub use dialect::{Agent, Dialect, Exit, Launch, NotUnderstood, Output};
pub use driver::Driver;
pub use engine::Engine;
pub use framing::{MAX_FRAME_BYTES, json_text};
pub use provider::{Link, Provider, SessionFuture};
pub use report::{Ask, Health, ItemReport, MAX_STATE_BYTES, Report, SessionInfo, Text, TurnEnd};
pub use setup::{
    ActionCall, Environment, McpServer, McpTransport, Query, Resume, Secret, SessionSetup,
};
