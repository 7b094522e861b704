//! MCP servers, in the forms that agents take, and the names that agents give their tools.

use hostler_provider::{Environment, McpServer, McpTransport};
use serde_json::{Value, json};

/// For `session/new` and its like.
pub(super) fn params(servers: &[McpServer]) -> Vec<Value> {
    let pairs = |values: &Environment| -> Vec<_> {
        values.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
    };
    let named = |server: &McpServer| {
        let mut entry = describe(server, |values| pairs(values).into())?;
        entry["name"] = server.name.clone().into();
        Some(entry)
    };
    servers.iter().filter_map(named).collect()
}

/// The usual `mcpServers` file.
pub(super) fn config(servers: &[McpServer]) -> Value {
    let entry = |server: &McpServer| Some((server.name.clone(), describe(server, |it| json!(it))?));
    json!({"mcpServers": servers.iter().filter_map(entry).collect::<Value>()})
}

fn describe(server: &McpServer, write: impl Fn(&Environment) -> Value) -> Option<Value> {
    match &server.transport {
        McpTransport::Stdio { command, env } => {
            let (program, args) = command.split_first()?;
            Some(json!({"command": program, "args": args, "env": write(env)}))
        }
        McpTransport::Http { url, headers } => {
            Some(json!({"type": "http", "url": url, "headers": write(headers)}))
        }
        _ => None,
    }
}

/// `lab.ping` for `lab_ping`, `lab-ping`, `lab__ping` or `mcp__lab__ping`, if `lab` is one of `servers`.
pub(super) fn tool_name(name: &str, servers: &[String]) -> Option<String> {
    let bare = name.strip_prefix("mcp_").map(|rest| rest.trim_start_matches('_'));
    let split = |server: &'_ String| {
        let rest = name.strip_prefix(server).or_else(|| bare?.strip_prefix(server))?;
        let tool = rest.strip_prefix("__").or_else(|| rest.strip_prefix(['_', '-']))?;
        Some((server.len(), format!("{server}.{tool}")))
    };
    servers.iter().filter_map(split).max().map(|(_, name)| name).filter(|it| !it.contains(' '))
}
