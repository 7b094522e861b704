//! One `[mcp_servers.NAME]` table.

use std::collections::BTreeMap;

use hostler_protocol::Control;
use hostler_provider::{Environment, McpServer, McpTransport};

use super::Config;
use super::field::{Field, Origin};
use super::table::{Given, Text, command, header, variable};
use super::values::{check_base_url, check_variable};
use crate::error::Result;

const KEYS: &[&str] = &["command", "env", "url", "headers", "enabled"];
const NAME_HINT: &str = "use letters, digits, `-` and `_`";

pub(crate) struct McpTable {
    pub name: String,
    origin: Origin,
    address: Address,
    /// Variables or headers.
    values: BTreeMap<String, Given<Text>>,
}

enum Address {
    Command(Vec<String>),
    Url(String),
}

impl Config {
    /// A turn's own, which is held to the same rules as a table.
    pub(crate) fn add_mcp_server(&mut self, server: &McpServer) -> Result<()> {
        let origin = Origin::flag(&format!("MCP server {}", server.name));
        let (address, values) = match &server.transport {
            _ if !is_word(&server.name) => return Err(origin.error("not a valid name", NAME_HINT)),
            McpTransport::Stdio { command, env, .. } if !command.is_empty() => {
                env.iter().try_for_each(|(name, _)| check_variable(name, &origin).map(drop))?;
                (Address::Command(command.clone()), env)
            }
            McpTransport::Http { url, headers, .. }
                if headers.iter().all(|(name, _)| is_word(name)) =>
            {
                (Address::Url(check_base_url(url, &origin)?), headers)
            }
            _ => return Err(origin.error("it has no program, or a bad header", "correct it")),
        };
        let literal =
            |text: &str| Given { value: Text::Literal(text.into()), origin: origin.clone() };
        let values = values.iter().map(|(name, text)| (name.to_owned(), literal(text))).collect();
        self.mcp_servers.retain(|other| other.name != server.name);
        self.mcp_servers.push(McpTable { name: server.name.clone(), origin, address, values });
        Ok(())
    }
}

fn is_word(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

impl McpTable {
    /// `None` if it is switched off.
    pub(super) fn read(server: &Field) -> Result<Option<Self>> {
        if !is_word(server.name) {
            return Err(server.error("not a valid name", NAME_HINT));
        }
        let (mut words, mut url, mut env, mut headers, mut enabled) =
            (None, None, None, None, true);
        for field in &server.table()? {
            match field.name {
                "command" => words = Some(command(field)?),
                "url" => url = Some(check_base_url(&field.text()?, &field.origin())?),
                "env" => env = Some(field.table()?.iter().map(variable).collect::<Result<_>>()?),
                "headers" => {
                    headers = Some(field.table()?.iter().map(header).collect::<Result<_>>()?)
                }
                "enabled" => enabled = field.boolean()?,
                _ => return Err(field.unknown(KEYS)),
            }
        }
        let (address, values) = match (words, env, url, headers) {
            (Some(words), env, None, None) => (Address::Command(words), env),
            (None, None, Some(url), headers) => (Address::Url(url), headers),
            _ => {
                let hint = "give `command` with any `env`, or else `url` with any `headers`";
                return Err(server.error("a server is either a program or a URL", hint));
            }
        };
        let (name, origin, values) =
            (server.name.to_owned(), server.origin(), values.unwrap_or_default());
        Ok(enabled.then_some(Self { name, origin, address, values }))
    }

    /// What an agent needs in order to use it.
    pub(crate) fn control(&self) -> Control {
        match self.address {
            Address::Command(_) => Control::McpStdio,
            Address::Url(_) => Control::McpHttp,
        }
    }

    /// `env` is the client's. The program is looked for on `path`, since agents differ in where they look.
    pub(crate) fn resolve(&self, env: &Environment, path: &str) -> Result<McpServer> {
        let read = |(name, text): (&String, &Given<Text>)| Ok((name.clone(), text.read(env)?));
        let values: Environment = self.values.iter().map(read).collect::<Result<_>>()?;
        let transport = match &self.address {
            Address::Url(_) if values.iter().any(|(_, value)| value.contains(char::is_control)) => {
                return Err(self
                    .origin
                    .error("a header's value is not one line", "remove its line break"));
            }
            Address::Url(url) => McpTransport::http(url, values),
            Address::Command(words) => {
                let mut command = words.clone();
                if let Some(program) = command.first_mut() {
                    let found = which::which_in(&*program, Some(path), "/").map_err(|_| {
                        let problem = format!("the program `{program}` was not found");
                        self.origin.error(problem, "install it, or switch the server off (`enabled = false` in the config)")
                    })?;
                    *program = found.to_string_lossy().into_owned();
                }
                McpTransport::stdio(command, values)
            }
        };
        Ok(McpServer::new(&self.name, transport))
    }
}
