//! What ACP rows and `lines` rows share: the keys that say what the program is and how to start it, and the
//! templates, pointers and patterns that their other keys are made of.

mod declaration;
pub(crate) mod failure;
pub(crate) mod launch;
mod mcp;
mod pattern;
pub(crate) mod pick;
mod template;

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use hostler_protocol::Timestamp;
use hostler_provider::BadRow;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

pub(crate) use self::pattern::{Found, Pattern};
use self::template::Entry;
pub(crate) use self::template::{Name, check_names, fill, fill_json, mentions};

/// The fields of [`Base`].
const KEYS: [&str; 19] = [
    "label",
    "program",
    "version",
    "install",
    "update",
    "variables",
    "key_variables",
    "home_variable",
    "home_folder",
    "credential_paths",
    "workspace_settings",
    "sign_in",
    "thinking",
    "catalog",
    "unverified",
    "launch",
    "mcp",
    "outage_after_seconds",
    "subscription",
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Base {
    label: Option<String>,
    program: Option<String>,
    version: Option<Version>,
    install: Option<String>,
    update: Option<String>,
    variables: Vec<String>,
    key_variables: Vec<String>,
    home_variable: Option<String>,
    /// What that variable stands for when it is unset, under the user's home.
    home_folder: String,
    credential_paths: Vec<String>,
    workspace_settings: Vec<String>,
    pub(crate) sign_in: SignIn,
    thinking: Vec<String>,
    catalog: Option<Catalog>,
    unverified: Vec<String>,
    pub(crate) launch: BTreeMap<String, Entry>,
    pub(crate) mcp: mcp::Forms,
    /// For an agent whose retries may not show.
    outage_after_seconds: Option<NonZeroU16>,
    subscription: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Version {
    args: Vec<String>,
    pattern: Pattern,
    minimum: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SignIn {
    pub(crate) hint: Option<String>,
    pub(crate) login: Option<Vec<String>>,
    logout: Option<Vec<String>>,
    /// The id for ACP's `authenticate`.
    pub(crate) method: Option<String>,
    pub(crate) variables: Vec<String>,
    /// Tried on each `NAME=value` that the agent gets anyway.
    pub(crate) environment: Option<Pattern>,
    /// By path under the agent's home, what a signed-in one holds.
    pub(crate) files: BTreeMap<String, Pattern>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Catalog {
    as_of: Timestamp,
    models: Vec<String>,
}

impl Base {
    /// Also gives the keys of the row's own kind. Serde's `flatten` would lose the path of a mistake.
    pub(crate) fn read<Own: DeserializeOwned>(table: Value) -> Result<(Self, Own), BadRow> {
        let entries = if let Value::Object(entries) = table { entries } else { Map::new() };
        let (shared, own) = entries.into_iter().partition(|(key, _)| KEYS.contains(&key.as_str()));
        let own = parse(own).map_err(|mut bad| {
            if bad.path.len() == 1 && bad.problem.starts_with("unknown field") {
                bad.problem.extend(KEYS.map(|key| format!(", `{key}`")));
            }
            bad
        });
        Ok((parse(shared)?, own?))
    }

    /// What the types cannot refuse.
    pub(crate) fn check(&self) -> Result<(), BadRow> {
        if let Some(version) = &self.version {
            at(&["version", "pattern"], version.pattern.check(None))?;
        }
        if let Some(pattern) = &self.sign_in.environment {
            at(&["sign_in", "environment"], pattern.check(None))?;
        }
        for (path, pattern) in &self.sign_in.files {
            at(&["sign_in", "files", path], pattern.check(None))?;
        }
        for (name, entry) in &self.launch {
            at(&["launch", name], entry.check())?;
        }
        self.mcp.check()
    }

    /// Whether the agent can be given this value when it starts.
    pub(crate) fn takes(&self, name: Name) -> bool {
        self.launch.values().any(|entry| entry.names().contains(&name))
    }

    pub(crate) fn takes_servers(&self) -> bool {
        self.takes(Name::McpConfig) || self.takes(Name::McpServers)
    }
}

pub(crate) fn parse<T: DeserializeOwned>(table: Map<String, Value>) -> Result<T, BadRow> {
    serde_path_to_error::deserialize(Value::Object(table)).map_err(|error| {
        let key = |part: &Segment| match part {
            Segment::Seq { index } => index.to_string(),
            other => other.to_string(),
        };
        BadRow::new(error.path().iter().map(key).collect(), error.inner().to_string())
    })
}

/// Says where in the row a problem is.
pub(crate) fn at(path: &[&str], outcome: Result<(), String>) -> Result<(), BadRow> {
    let path = path.iter().map(|&key| key.to_owned()).collect();
    outcome.map_err(|problem| BadRow::new(path, problem))
}

/// Tables are merged key by key, and any other value is replaced.
pub(crate) fn merge(base: &mut Value, changes: Value) {
    match (base, changes) {
        (Value::Object(base), Value::Object(changes)) => {
            for (key, value) in changes {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, changes) => *base = changes,
    }
}
