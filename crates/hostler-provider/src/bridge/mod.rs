//! The SDK's commands and reports as JSON-RPC on stdio, so that a provider can be a program in any language.
//!
//! [`serve`] makes such a program of a [`Provider`](crate::Provider). The JSON Schemas of all messages are in this
//! crate's `schema` folder.

mod from_bridge;
mod handshake;
mod host;
mod server;
#[cfg(test)]
mod tests;
mod to_bridge;

use serde::{Deserialize, Serialize};

#[doc(hidden)]
pub use self::host::dialect;
pub use self::server::{serve, serve_one_of};
use crate::rpc::Id;

/// Of the wire. It rises only with a change that an older peer could not ignore.
const VERSION: u32 = 1;

/// A whole JSON-RPC message.
#[derive(Serialize)]
struct Envelope<'a, T> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a Id>,
    #[serde(flatten)]
    body: T,
}

impl<'a, T> Envelope<'a, T> {
    fn new(id: Option<&'a Id>, body: T) -> Self {
        Self { jsonrpc: "2.0", id, body }
    }
}

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
struct NoParams {}
