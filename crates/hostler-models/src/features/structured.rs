//! Structured output. The schema is always given in words too, and the host checks the answer.

use serde_json::{Value, json};

use crate::api::{self, Api, Body};

pub(crate) fn in_words(schema: &Value) -> String {
    format!("Your final message must be only JSON that fits this JSON Schema:\n{schema}")
}

pub(super) fn fields(api: Api, schema: &Value) -> Body {
    let strict = is_closed(schema);
    // Every API refuses some other schemas, and the words still hold.
    if schema.get("type").is_none_or(|kind| kind != "object") || (api == Api::Messages && !strict) {
        return Body::new();
    }
    api::fields(match api {
        Api::Messages => {
            json!({"output_config": {"format": {"type": "json_schema", "schema": schema}}})
        }
        Api::Responses => json!({"text": {"format": {
            "type": "json_schema", "name": "answer", "schema": schema, "strict": strict,
        }}}),
        Api::Chat => json!({"response_format": {
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": schema, "strict": strict},
        }}),
    })
}

/// Every object in it requires all of its properties, and allows no others.
fn is_closed(schema: &Value) -> bool {
    match schema {
        Value::Array(schemas) => schemas.iter().all(is_closed),
        Value::Object(keywords) => {
            let size = |keyword| match keywords.get(keyword) {
                Some(Value::Object(names)) => names.len(),
                Some(Value::Array(names)) => names.len(),
                _ => 0,
            };
            let is_object = keywords.get("type").is_some_and(|kind| kind == "object");
            let allows_no_other = keywords.get("additionalProperties") == Some(&json!(false));
            (!is_object || (allows_no_other && size("properties") == size("required")))
                && keywords.values().all(is_closed)
        }
        _ => true,
    }
}
