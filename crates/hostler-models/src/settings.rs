//! An endpoint's own keys in its provider's table.

use hostler_provider::BadRow;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::features::Abilities;

pub(crate) const KEYS: &[&str] = &[
    "body",
    "capabilities",
    "max_steps",
    "replay_reasoning",
    "retries",
    "stream",
    "tool_output_cap",
];

/// The conversation, and how the reply comes.
const FIXED_FIELDS: &[&str] = &["messages", "input", "stream"];

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub body: Map<String, Value>,
    pub capabilities: Abilities,
    pub max_steps: std::num::NonZeroU32,
    pub replay_reasoning: bool,
    pub retries: u8,
    pub stream: bool,
    pub tool_output_cap: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            body: Map::new(),
            capabilities: Abilities::default(),
            max_steps: std::num::NonZeroU32::MIN.saturating_add(199),
            replay_reasoning: true,
            retries: 4,
            stream: true,
            tool_output_cap: 4000,
        }
    }
}

impl Settings {
    pub(crate) fn read(keys: &Map<String, Value>) -> Result<Self, BadRow> {
        let settings: Self = serde_path_to_error::deserialize(Value::Object(keys.clone()))
            .map_err(|error| {
                let path = error.path().iter().map(ToString::to_string).collect();
                BadRow::new(path, in_plain_words(&error.inner().to_string()))
            })?;
        match FIXED_FIELDS.iter().find(|name| settings.body.contains_key(**name)) {
            Some(name) => Err(BadRow::new(
                vec!["body".to_owned(), (*name).to_owned()],
                "`body` cannot replace the conversation or the stream mode",
            )),
            None => Ok(settings),
        }
    }
}

/// Leaves out the value, which serde quotes.
fn in_plain_words(problem: &str) -> String {
    let wanted = match problem.rsplit_once(", expected ").map_or(problem, |(_, wanted)| wanted) {
        "a nonzero u32" => "a number above 0",
        "u8" => "a number from 0 to 255",
        "usize" => "a number from 0 up",
        "a boolean" => "true or false",
        "a map" | "struct Abilities" => "a table",
        other => other,
    };
    let unknown = if problem.starts_with("unknown field") { "unknown key; " } else { "" };
    format!("{unknown}expected {wanted}")
}

/// Tables are merged key by key, and any other value is replaced.
pub(crate) fn merge(into: &mut Map<String, Value>, over: &Map<String, Value>) {
    for (key, value) in over {
        match (into.get_mut(key), value) {
            (Some(Value::Object(inner)), Value::Object(value)) => merge(inner, value),
            _ => drop(into.insert(key.clone(), value.clone())),
        }
    }
}
