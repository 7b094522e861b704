//! MCP servers, in the form that ACP gives them, and the names that agents give their tools.

use hostler_provider::{Environment, McpServer, McpTransport};
use serde_json::{Value, json};

/// For `session/new` and its like.
pub(super) fn params(servers: &[McpServer]) -> Vec<Value> {
    let pairs = |values: &Environment| -> Vec<_> {
        values.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
    };
    let named = |McpServer { name, transport, .. }: &McpServer| match transport {
        McpTransport::Stdio { command, env, .. } => {
            let (program, args) = command.split_first()?;
            Some(json!({"command": program, "args": args, "env": pairs(env), "name": name}))
        }
        McpTransport::Http { url, headers, .. } => {
            Some(json!({"type": "http", "url": url, "headers": pairs(headers), "name": name}))
        }
        _ => None,
    };
    servers.iter().filter_map(named).collect()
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
