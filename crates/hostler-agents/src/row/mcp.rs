//! How one MCP server is written in an agent's own settings.

use hostler_provider::{BadRow, McpServer, McpTransport};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{at, check_names, fill_json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Forms {
    pub(crate) stdio: Option<Value>,
    pub(crate) http: Option<Value>,
}

/// Those of the usual `mcpServers` file.
impl Default for Forms {
    fn default() -> Self {
        Self {
            stdio: Some(json!({"command": "{command}", "args": "{args}", "env": "{env}"})),
            http: Some(json!({"type": "http", "url": "{url}", "headers": "{headers}"})),
        }
    }
}

impl Forms {
    pub(super) fn check(&self) -> Result<(), BadRow> {
        let check =
            |form: &Option<Value>, names| form.iter().try_for_each(|it| check_names(it, names));
        at(&["mcp", "stdio"], check(&self.stdio, &["command", "args", "env"]))?;
        at(&["mcp", "http"], check(&self.http, &["url", "headers"]))
    }

    /// A table by their names.
    pub(super) fn describe(&self, servers: &[McpServer]) -> Value {
        let entry = |server: &McpServer| {
            let (form, values) = match &server.transport {
                McpTransport::Stdio { command, env, .. } => {
                    let (program, args) = command.split_first()?;
                    (&self.stdio, json!({"command": program, "args": args, "env": env}))
                }
                McpTransport::Http { url, headers, .. } => {
                    (&self.http, json!({"url": url, "headers": headers}))
                }
                _ => return None,
            };
            Some((server.name.clone(), fill_json(form.as_ref()?, &values)))
        };
        servers.iter().filter_map(entry).collect()
    }
}
