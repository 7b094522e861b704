//! Where `hostler mcp` takes its calls.

use std::path::{Path, PathBuf};

use futures_util::FutureExt;
use hostler_protocol::Mode;
use tokio::net::UnixStream;

use super::{Children, Offer, Pending, ToolCall};
use crate::client::Client;
use crate::error::{Doing, Result, mistake, no_such_tool};
use crate::plan::Mandate;
use crate::store::Receipt;
use crate::wire::{self, Envelope, Order, Response};

/// Carries out the tools of delegation.
pub struct Desk(Kind);

enum Kind {
    /// Only a thread's runner has its client's keys, so the agent's own server passes each call on to it.
    Relay(PathBuf),
    Own(Box<(Mandate, Children)>),
}

impl Desk {
    /// For the agent of the thread that has this socket.
    pub fn relay(socket: PathBuf) -> Self {
        Self(Kind::Relay(socket))
    }

    /// For an agent outside any thread. Children work in `cwd`, within `mode` or else the config's `default_mode`.
    pub fn own(client: &Client, cwd: &Path, mode: Option<Mode>) -> Result<Self> {
        Ok(Self(Kind::Own((client.mandate(cwd, mode)?, Children::default()).into())))
    }

    /// Only a thread can have tools of its caller's.
    pub fn is_relay(&self) -> bool {
        matches!(self.0, Kind::Relay(_))
    }

    pub async fn offer(&self) -> Result<Offer> {
        match &self.0 {
            Kind::Own(own) => own.0.offer(),
            Kind::Relay(socket) => match relay(socket.clone(), Order::ListTools).await? {
                Some(Receipt::Offer(offer)) => Ok(offer),
                _ => Err("the runner gave none").doing("list the tools"),
            },
        }
    }

    /// The result is text for the agent. Dropping the future ends the wait, and not the child.
    pub fn call(&mut self, call: ToolCall) -> impl Future<Output = Result<String>> + Send + use<> {
        let pending = self.begin(call);
        async move { pending?.await }
    }

    fn begin(&mut self, call: ToolCall) -> Result<Pending> {
        let (mandate, children) = match &mut self.0 {
            Kind::Own(own) => &mut **own,
            Kind::Relay(socket) => {
                let result = relay(socket.clone(), Order::CallTool(call)).map(|it| match it? {
                    Some(Receipt::ToolResult(text)) => Ok(text),
                    _ => Err("the runner gave no result").doing("call the tool"),
                });
                return Ok(result.boxed());
            }
        };
        match call {
            ToolCall::StartDelegate(assignment) => {
                Ok(children.start(mandate.clone(), assignment)?.1)
            }
            ToolCall::FollowDelegate(follow) => children.follow(&follow),
            ToolCall::CancelDelegate(follow) => children.cancel(&follow),
            ToolCall::AskTheUser(_) => {
                Err(mistake("no_user", "this server has no user to ask", "ask in your answer"))
            }
            ToolCall::OfCaller { tool, .. } => Err(no_such_tool(&tool)),
        }
    }
}

/// Nothing is sent twice: if the runner has gone, so has the turn that made the call.
async fn relay(socket: PathBuf, order: Order) -> Result<Option<Receipt>> {
    const WHAT: &str = "reach the thread's runner";
    let id = uuid::Uuid::new_v4().to_string();
    let envelope = Envelope { version: wire::VERSION, id, command: Some(order) };
    let mut stream = UnixStream::connect(socket).await.doing(WHAT)?;
    wire::write_line(&mut stream, &envelope).await.doing(WHAT)?;
    let line = wire::read_line(&mut stream).await.doing(WHAT)?;
    serde_json::from_slice::<Response>(&line).doing(WHAT)?
}
