//! MCP servers: hostler's, which travel on stdin with their secrets, and those of Codex's own config.

use std::collections::BTreeMap;

use hostler_provider::{Environment, McpServer, McpTransport, SessionSetup};
use serde::Serialize;
use serde_with::skip_serializing_none;
use toml::Table;

use super::launch::one;
use super::policy::Policy;
use super::settings::Settings;

/// Marks a server of hostler's that has a namesake in Codex's config.
const RENAMED: &str = "-from-hostler";
/// Otherwise Codex does not ask about a tool that calls itself read-only, or that its config approves.
const ASK: &str = "prompt";

/// Codex would merge two servers of one name, and so give each the other's secrets. hostler's gets another name.
pub(super) fn rename_namesakes(setup: &mut SessionSetup, layers: &[Settings]) {
    for McpServer { name, .. } in &mut setup.mcp_servers {
        if layers.iter().any(|layer| layer.mcp_servers.contains_key(name)) {
            name.push_str(RENAMED);
        }
    }
}

/// The name that the user and the rules know a server by.
pub(super) fn shown_name<'a>(name: &'a str, setup: &SessionSetup) -> &'a str {
    let is_ours = setup.mcp_servers.iter().any(|server| server.name == name);
    name.strip_suffix(RENAMED).filter(|_| is_ours).unwrap_or(name)
}

/// What changes for the servers in Codex's own config: a namesake is off, and the rest ask if the mode says so.
pub(super) fn changes_to_configured(setup: &SessionSetup, layers: &[Settings]) -> Table {
    let mut tools = BTreeMap::<&String, Table>::new();
    for (name, server) in layers.iter().flat_map(|layer| &layer.mcp_servers) {
        let ask = |tool: &String| (tool.clone(), one("approval_mode", ASK).into());
        tools.entry(name).or_default().extend(server.tools.keys().map(ask));
    }
    let mut changes = Table::new();
    for (name, tools) in tools {
        let is_namesake = |ours: &McpServer| ours.name.strip_suffix(RENAMED) == Some(name);
        if setup.without_tools || setup.mcp_servers.iter().any(is_namesake) {
            changes.insert(name.clone(), one("enabled", false).into());
        } else if Policy::of(&setup.mode, setup.ask_always).asks_always() {
            let mut server = one("default_tools_approval_mode", ASK);
            server.insert("tools".to_owned(), tools.into());
            changes.insert(name.clone(), server.into());
        }
    }
    changes
}

#[skip_serializing_none]
#[derive(Serialize)]
pub(super) struct Server<'a> {
    #[serde(flatten)]
    transport: Transport<'a>,
    default_tools_approval_mode: Option<&'static str>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Transport<'a> {
    Stdio { command: &'a str, args: &'a [String], env: &'a Environment },
    Http { url: &'a str, http_headers: &'a Environment },
}

/// hostler's servers, each under its key in a thread's `config`.
pub(super) fn servers(setup: &SessionSetup) -> BTreeMap<String, Server<'_>> {
    let asks = Policy::of(&setup.mode, setup.ask_always).asks_always();
    let servers = setup.mcp_servers.iter().filter(|_| !setup.without_tools).filter_map(|server| {
        let transport = match &server.transport {
            McpTransport::Stdio { command, env, .. } => {
                let (command, args) = command.split_first()?;
                Transport::Stdio { command, args, env }
            }
            McpTransport::Http { url, headers, .. } => {
                Transport::Http { url, http_headers: headers }
            }
            _ => return None,
        };
        let settings = Server { transport, default_tools_approval_mode: asks.then_some(ASK) };
        Some((format!("mcp_servers.{}", server.name), settings))
    });
    servers.collect()
}
