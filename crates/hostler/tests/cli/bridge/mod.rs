//! `kind = "bridge"`: a puppet that says what a test tells it to, and the examples.

mod examples;
mod extensions;
mod queries;
mod recovery;
mod wire;

use std::ops::Deref;

use serde_json::{Value, json};

use crate::support::World;

const PUPPET: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/bridge/puppet.py");
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const ALL_GATES: &str = r#"gates = ["reads", "edits", "commands", "tools"]"#;

/// A world whose default provider, `puppet`, is puppet.py.
struct Puppet(World);

impl Puppet {
    /// `row` has the keys of its row.
    fn new(row: &str, script: &Value) -> Self {
        Self::with_config("", "", row, script)
    }

    /// `top` and `provider` are further config lines.
    fn with_config(top: &str, provider: &str, row: &str, script: &Value) -> Self {
        let world = World::with_config(&format!(
            "default_provider = \"puppet\"\n{top}\n[providers.puppet]\nkind = \"bridge\"\n\
             command = [{PUPPET:?}]\n{provider}\n[providers.puppet.row]\n{row}"
        ));
        let puppet = Self(world);
        puppet.script(script);
        puppet
    }

    fn script(&self, script: &Value) {
        self.write("home/script.json", &script.to_string());
    }

    /// The params of each message with this method. All that it has heard must fit the published schema.
    fn heard(&self, method: &str) -> Vec<Value> {
        let mut messages = fitting("to-bridge", &self.read("home/heard"));
        messages.retain(|message| message["method"] == method);
        messages.into_iter().map(|mut message| message["params"].take()).collect()
    }
}

impl Deref for Puppet {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

fn fitting(schema: &str, lines: &str) -> Vec<Value> {
    let path = format!("{ROOT}/crates/hostler-provider/schema/{schema}.json");
    let schema: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let messages = lines.lines().map(|line| serde_json::from_str(line).unwrap());
    messages.inspect(|message| assert!(validator.is_valid(message), "{message}")).collect()
}

fn says(text: &str) -> Value {
    json!(["text", {"key": "answer", "text": text}])
}

#[track_caller]
fn assert_has(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "{text} lacks {part:?}");
}
