//! A registry's index. An entry that cannot be read is kept with its reason, and the others load.

use std::collections::BTreeMap;

use hostler_protocol::{ErrorCategory, Failure};
use serde::Deserialize;
use serde_json::Value;

use super::{fetch, is_id};
use crate::config::values::suggest;
use crate::error::{Result, mistake};

pub(super) struct Index {
    pub url: String,
    /// By id.
    pub entries: BTreeMap<String, Result<Entry, String>>,
}

#[derive(Deserialize)]
struct Document {
    agents: Vec<Value>,
}

#[derive(Deserialize)]
pub(super) struct Entry {
    pub name: String,
    pub version: String,
    pub description: Option<String>,
    pub license: Option<String>,
    distribution: Distribution,
}

#[derive(Deserialize)]
struct Distribution {
    /// By platform. Only ours is read.
    #[serde(default)]
    binary: BTreeMap<String, Value>,
    npx: Option<Package>,
    uvx: Option<Package>,
}

#[derive(Deserialize)]
pub(super) struct Binary {
    pub archive: String,
    pub sha256: Option<String>,
    pub cmd: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Package {
    package: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

/// How an agent can be had on this platform.
pub(super) enum Offer {
    Download(Binary),
    /// Through a package runner, which only the user's own config may start.
    Package {
        command: Vec<String>,
        env: BTreeMap<String, String>,
    },
}

impl Index {
    pub(super) async fn fetch(url: &str) -> Result<Self> {
        let document: Document =
            serde_json::from_str(&fetch::text(url).await?).map_err(|error| {
                Failure::new(
                    ErrorCategory::Protocol,
                    format!("{url} is no registry's index: {error}"),
                )
            })?;
        let mut entries = BTreeMap::new();
        for agent in document.agents {
            let id = agent.get("id").and_then(Value::as_str).unwrap_or_default().to_owned();
            let entry = match serde_json::from_value(agent) {
                _ if !is_id(&id) => Err("its id is not made of a-z, 0-9 and `-`".to_owned()),
                _ if entries.contains_key(&id) => Err("the registry lists it twice".to_owned()),
                read => read.map_err(unreadable),
            };
            entries.insert(id, entry);
        }
        Ok(Self { url: url.to_owned(), entries })
    }

    pub(super) fn entry(&self, id: &str) -> Result<&Entry> {
        match self.entries.get(id) {
            Some(entry) => entry.as_ref().map_err(|problem| unavailable(id, problem)),
            None => Err(mistake(
                "unknown_agent",
                format!("{} lists no agent `{id}`", self.url),
                suggest(id, self.entries.keys().map(String::as_str)),
            )),
        }
    }
}

impl Entry {
    /// The error says why there is none.
    pub(super) fn offer(&self) -> Result<Offer, String> {
        let Distribution { binary, npx, uvx } = &self.distribution;
        if let Some(binary) = binary.get(&platform()) {
            return Binary::deserialize(binary).map(Offer::Download).map_err(unreadable);
        }
        let (runner, Package { package, args, env }) = match (npx, uvx) {
            (Some(package), _) => (&["npx", "--yes"][..], package),
            (_, Some(package)) => (&["uvx"][..], package),
            _ => return Err(format!("it has no build for {}", platform())),
        };
        let runner = runner.iter().map(|word| (*word).to_owned());
        let command = runner.chain([package.clone()]).chain(args.clone()).collect();
        Ok(Offer::Package { command, env: env.clone() })
    }
}

pub(super) fn unavailable(id: &str, problem: &str) -> Box<Failure> {
    let message = format!("`{id}` cannot be installed: {problem}");
    mistake("agent_unavailable", message, "`hostler registry list` tells which agents can")
}

fn unreadable(error: serde_json::Error) -> String {
    format!("its entry cannot be read ({error})")
}

fn platform() -> String {
    use std::env::consts::{ARCH, OS};
    format!("{}-{ARCH}", if OS == "macos" { "darwin" } else { OS })
}
