use std::path::Path;

use schemars::{JsonSchema, schema_for};

use super::from_bridge::{Notification, Response};
use super::to_bridge::ToBridge;

/// A line from a bridge to hostler: a JSON-RPC 2.0 notification or response, or a batch that is logged whole.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is wanted")]
enum FromBridge {
    Notification(Notification),
    Response(Response),
    Batch(Vec<Notification>),
}

#[test]
fn committed_schemas_are_fresh() {
    let written = schemars::generate::SchemaSettings::default().for_serialize().into_generator();
    let schemas = [
        ("to-bridge", written.into_root_schema_for::<ToBridge>()),
        ("from-bridge", schema_for!(FromBridge)),
    ];
    for (name, schema) in schemas {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schema/{name}.json"));
        let fresh = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, &fresh).unwrap();
        }
        assert!(
            std::fs::read_to_string(&path).unwrap_or_default() == fresh,
            "{name}.json is stale: run `UPDATE_SCHEMAS=1 cargo test -p hostler-provider`"
        );
    }
}
