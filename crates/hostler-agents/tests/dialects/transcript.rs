//! A session in few words. The recorder shares this file.

use serde::Serialize;
use serde_json::Value;

const MAX_STRING_CHARS: usize = 400;

/// One line of JSON without its quoted keys and null fields, and with long strings cut.
pub(crate) fn brief(value: &impl Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => brief_fields(&fields),
        Ok(other) => brief_value(&other),
        Err(error) => format!("not JSON: {error}"),
    }
}

fn brief_fields(fields: &serde_json::Map<String, Value>) -> String {
    let shown = fields.iter().filter(|(name, value)| !value.is_null() && *name != "jsonrpc");
    let shown = shown.map(|(name, value)| format!("{name}: {}", brief_value(value)));
    shown.collect::<Vec<_>>().join(", ")
}

fn brief_value(value: &Value) -> String {
    match value {
        Value::Object(fields) => format!("{{{}}}", brief_fields(fields)),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(brief_value).collect::<Vec<_>>().join(", "))
        }
        Value::String(text) if text.chars().count() > MAX_STRING_CHARS => {
            let head: String = text.chars().take(MAX_STRING_CHARS).collect();
            format!("{}… ({} bytes)", Value::from(head), text.len())
        }
        other => other.to_string(),
    }
}
