//! How an output schema reaches the model. Codex sends every schema as `strict`, and OpenAI refuses the whole
//! request unless it is of a narrow kind.

use hostler_protocol::Mode;
use hostler_provider::SessionSetup;
use serde_json::{Map, Value};

/// Keywords of a strict schema whose values are no schemas.
const PLAIN_KEYWORDS: &[&str] = &[
    "$ref",
    "$schema",
    "additionalProperties",
    "const",
    "description",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maxItems",
    "maximum",
    "minItems",
    "minimum",
    "multipleOf",
    "required",
    "title",
    "type",
];

/// The schema that constrains a turn's answer. A plan could not be written under one.
pub(super) fn enforced<'a>(setup: &'a SessionSetup, mode: &Mode) -> Option<&'a Value> {
    let is_usable = |schema: &&Value| {
        schema.get("type").is_some_and(|it| it == "object")
            && schema.get("anyOf").is_none()
            && is_strict(schema)
    };
    setup.output_schema.as_ref().filter(|_| *mode != Mode::Plan).filter(is_usable)
}

/// For when the schema is not enforced. Other makers' endpoints, such as Ollama's cloud, may ignore it.
pub(super) fn in_words(setup: &SessionSetup) -> Option<String> {
    let is_needed = setup.base_url.is_some() || enforced(setup, &setup.mode).is_none();
    let schema = setup.output_schema.as_ref().filter(|_| is_needed)?;
    Some(format!(
        "Your final answer to the next request, and to that one alone, must be bare JSON that fits this JSON \
         Schema:\n{schema}"
    ))
}

fn is_strict(schema: &Value) -> bool {
    let Some(schema) = schema.as_object() else { return false };
    let has = |keyword: &str| schema.contains_key(keyword);
    let is = |kind: &str| match schema.get("type") {
        Some(Value::Array(kinds)) => kinds.iter().any(|it| it == kind),
        other => other.is_some_and(|it| it == kind),
    };
    let fits = |(keyword, value): (&String, &Value)| match (keyword.as_str(), value) {
        ("properties" | "$defs" | "definitions", Value::Object(all)) => all.values().all(is_strict),
        ("anyOf", Value::Array(all)) => all.iter().all(is_strict),
        ("items", items) => is_strict(items),
        (keyword, _) => PLAIN_KEYWORDS.contains(&keyword),
    };
    let has_a_kind = if has("$ref") { schema.len() == 1 } else { has("type") || has("anyOf") };
    has_a_kind
        && (!is("object") || is_closed(schema))
        && (!is("array") || has("items"))
        && schema.iter().all(fits)
}

/// It requires each of its properties, and allows no other.
fn is_closed(object: &Map<String, Value>) -> bool {
    let keyword = |name| object.get(name);
    match (keyword("properties"), keyword("required"), keyword("additionalProperties")) {
        (Some(Value::Object(all)), Some(Value::Array(required)), Some(Value::Bool(false))) => {
            all.len() == required.len() && all.keys().all(|key| required.iter().any(|it| it == key))
        }
        _ => false,
    }
}
