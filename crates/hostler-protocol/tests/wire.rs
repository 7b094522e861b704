#![cfg(test)]

use std::path::Path;

use hostler_protocol::{
    Answer, Diagnosis, Event, EventBody, Failure, ItemKind, Mode, ModelList, ProviderConfig,
    ProviderInfo, ProviderLimits, Thread,
};
use schemars::schema_for;
use serde_json::{Value, json};

#[test]
fn committed_schemas_are_fresh() {
    let schemas = [
        ("action-result", schema_for!(hostler_protocol::ActionResult)),
        ("answer", schema_for!(Answer)),
        ("diagnosis", schema_for!(Diagnosis)),
        ("error", schema_for!(Failure)),
        ("event", schema_for!(Event)),
        ("limits", schema_for!(ProviderLimits)),
        ("models", schema_for!(ModelList)),
        ("persona", schema_for!(hostler_protocol::PersonaInfo)),
        ("plugin", schema_for!(hostler_protocol::PluginInfo)),
        ("provider", schema_for!(ProviderInfo)),
        ("provider-config", schema_for!(ProviderConfig)),
        ("session", schema_for!(hostler_protocol::PastSession)),
        ("thread", schema_for!(Thread)),
        ("usage", schema_for!(hostler_protocol::UsageTotal)),
    ];
    for (name, schema) in schemas {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schema/{name}.json"));
        let fresh = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, &fresh).unwrap();
        }
        let committed = std::fs::read_to_string(&path).unwrap_or_default();
        assert!(
            committed == fresh,
            "{name}.json is stale: run `UPDATE_SCHEMAS=1 cargo test -p hostler-protocol`"
        );
    }
}

fn round_trip(wire: &Value) -> Event {
    let event: Event = serde_json::from_value(wire.clone()).unwrap();
    assert_eq!(&serde_json::to_value(&event).unwrap(), wire);
    event
}

#[test]
fn an_unknown_event_keeps_its_json() {
    let wire = json!({"seq": 7, "time": "2026-01-02T03:04:05.678Z", "thread": "a", "type": "x.y", "deep": {"n": [1]}});
    assert!(matches!(round_trip(&wire).body, EventBody::Other(_)));
}

#[test]
fn an_unknown_name_is_kept() {
    let item = json!({"id": "i1", "kind": "hologram", "title": "t", "icon": "h", "status": "glowing", "text": "x"});
    let wire = json!({"seq": 7, "time": "2026-01-02T03:04:05Z", "thread": "a", "type": "item.ended", "item": item});
    let EventBody::ItemEnded(ended) = round_trip(&wire).body else { panic!("not an item") };
    assert_eq!(ended.item.kind, ItemKind::Other("hologram".into()));
}

#[test]
fn an_unknown_mode_is_the_widest() {
    assert!(Mode::from("anything").is_wider_than(&Mode::Full));
    assert!(Mode::Supervised.is_wider_than(&Mode::Plan));
    assert!(!Mode::Auto.is_wider_than(&Mode::Auto));
}
