//! The user's MCP servers. Only this module knows rmcp.

mod connection;
mod result;

use std::time::Duration;

use futures_util::future::join_all;
use hostler_protocol::{Action, NoticeCode};
use hostler_provider::SessionSetup;
use rmcp::model::{CallToolRequestParams, Tool};
use serde_json::json;
use tokio::time::timeout;

use self::connection::Connection;
use super::{Outcome, Refusal, Use};
use crate::api::ToolSpec;
use crate::session::host::Host;

const START_LIMIT: Duration = Duration::from_secs(30);
/// A form may wait for a person within it.
const CALL_LIMIT: Duration = Duration::from_secs(3600);
/// OpenAI's limit for a function.
const MAX_NAME_CHARS: usize = 64;

#[derive(Default)]
pub(super) struct Servers {
    running: Vec<Server>,
    /// They would make every turn wait.
    failed: Vec<String>,
}

struct Server {
    name: String,
    connection: Connection,
    tools: Vec<Tool>,
}

pub(super) struct Offered<'a> {
    /// As the model calls it.
    name: String,
    server: &'a Server,
    tool: &'a Tool,
}

impl Servers {
    /// Starts again those that have ended, as they do with a cancel of the turn that started them.
    pub(super) async fn connect(&mut self, setup: &SessionSetup, host: &Host) {
        self.running.retain(|server| server.connection.is_open());
        let is_due = |name: &String| {
            !self.failed.contains(name) && !self.running.iter().any(|it| it.name == *name)
        };
        let due: Vec<_> = setup.mcp_servers.iter().filter(|server| is_due(&server.name)).collect();
        let starts = due.iter().map(|it| timeout(START_LIMIT, Connection::open(it, setup, host)));
        for (server, started) in due.iter().zip(join_all(starts.collect::<Vec<_>>()).await) {
            let name = server.name.clone();
            match started
                .unwrap_or_else(|_| Err(format!("no answer in {} s", START_LIMIT.as_secs())))
            {
                Ok((connection, tools)) => self.running.push(Server { name, connection, tools }),
                Err(why) => {
                    let message = format!("the MCP server `{name}` did not start: {why}");
                    host.notice(NoticeCode::Provider, message).await;
                    self.failed.push(name);
                }
            }
        }
        self.running.sort_by(|a, b| a.name.cmp(&b.name));
    }

    pub(super) async fn close(self) {
        join_all(self.running.into_iter().map(|server| server.connection.close())).await;
    }

    pub(super) fn specs(&self) -> Vec<ToolSpec> {
        let spec = |Offered { name, tool, .. }| {
            let mut schema = (*tool.input_schema).clone();
            // MCP lets a tool without arguments leave this out, and OpenAI does not.
            schema.entry("properties").or_insert(json!({}));
            let description = tool.description.as_deref().unwrap_or_default().to_owned();
            ToolSpec { name, description, schema: schema.into() }
        };
        self.offered().into_iter().map(spec).collect()
    }

    pub(super) fn find(&self, name: &str) -> Option<Offered<'_>> {
        self.offered().into_iter().find(|offered| offered.name == name)
    }

    /// `server__tool`, in the letters that the APIs take, and with a number if that makes two alike.
    fn offered(&self) -> Vec<Offered<'_>> {
        let (mut offered, mut taken) = (Vec::new(), std::collections::HashSet::new());
        for server in &self.running {
            for tool in &server.tools {
                let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
                let whole = format!("{}__{}", server.name, tool.name);
                let mut name: String = whole.chars().map(plain).take(MAX_NAME_CHARS).collect();
                if !taken.insert(name.clone()) {
                    name = format!("{name:.56}_{}", offered.len());
                }
                offered.push(Offered { name, server, tool });
            }
        }
        offered
    }
}

impl Offered<'_> {
    pub(super) async fn call(self, call: Use<'_>) -> Outcome {
        let name = format!("{}.{}", self.server.name, self.tool.name);
        call.show_as(&name).await;
        call.permit(Action::tool(name)).await?;
        let mut request = CallToolRequestParams::new(self.tool.name.clone());
        request.arguments = Some(call.input.clone());
        let result = timeout(CALL_LIMIT, self.server.connection.call(request)).await;
        let result = result.unwrap_or_else(|_| Err("it gave no result in an hour".to_owned()));
        result::read(&call, result.map_err(|why| Refusal(format!("The tool failed: {why}")))?).await
    }
}
