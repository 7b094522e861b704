//! The SDK for hostler's providers. It knows no vendor.
//!
//! A [`Provider`] runs sessions: [`Command`]s go in and [`Report`]s come out. For an agent program, write an
//! [`Agent`] with its [`Dialect`], a state machine without IO, and let [`Engine`] be the provider.
//! [`bridge::serve`] makes a program of any provider, and [`Driver`] runs a dialect in a test.
//!
//! | Step | Types |
//! |---|---|
//! | Before any session, a provider says what it can do | [`Declaration`] |
//! | A session starts | [`SessionSetup`], with any [`McpServer`]s; [`Link`] |
//! | A turn runs | A [`Prompt`] with any [`Image`]s comes in; [`ItemReport`], [`Text`] and [`TurnEnd`] go out |
//! | The agent waits for an answer | [`Ask`], [`Reply`] |
//! | A later process goes on with the session | [`Resume`] |
//! | A process only answers a question | [`Query`], and for an action its [`ActionCall`] |
//!
//! # Later versions
//!
//! They add fields, variants and trait methods with defaults. So build values with `new` and the `with_*` methods,
//! ignore a command that you do not know, and answer such a query with [`Report::QueryFailed`]. Hidden items are
//! hostler's own, and may change in any version.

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
pub use framing::MAX_FRAME_BYTES;
#[doc(hidden)]
pub use framing::json_text;
pub use provider::{Link, Provider, SessionFuture};
pub use report::{Ask, Health, ItemReport, MAX_STATE_BYTES, Report, SessionInfo, Text, TurnEnd};
pub use setup::{
    ActionCall, Environment, McpServer, McpTransport, Query, Resume, Secret, SessionSetup,
};
