//! An output schema, which Claude Code makes the input of a tool named StructuredOutput.

use serde_json::Value;

/// `None` for what the Messages API refuses as a tool's input.
pub(super) fn for_tool(schema: &Value) -> Option<Value> {
    let mut schema = schema.as_object()?.clone();
    // Its validator knows draft 7 alone, and refuses a schema that names another.
    schema.shift_remove("$schema");
    let is_combined = ["allOf", "anyOf", "oneOf"].iter().any(|key| schema.contains_key(*key));
    (schema.get("type")? == "object" && !is_combined).then(|| schema.into())
}

/// Claude Code also leaves the tool out, and says nothing, if its validator does not like the schema.
pub(super) fn instructions(schema: &Value) -> String {
    format!(
        "If you have no StructuredOutput tool, end each turn with a message that is only JSON and fits this JSON Schema:\n{schema}"
    )
}
