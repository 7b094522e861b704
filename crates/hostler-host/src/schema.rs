//! Checks answers and forms against JSON Schemas. No reference to a file or URL is followed.

use hostler_protocol::{ErrorCategory, Failure};
use serde_json::Value;

use crate::error::{Result, mistake};

const MAX_SCHEMA_BYTES: usize = 100_000;
const MAX_PROBLEMS: usize = 3;

pub(crate) fn check_output_schema(schema: &Value) -> Result<()> {
    let Some(problem) = problem_in(schema) else { return Ok(()) };
    let hint = "give a JSON Schema whose `$ref`s all point inside it";
    Err(mistake("bad_schema", format!("bad output schema: {problem}"), hint))
}

pub(crate) fn problem_in(schema: &Value) -> Option<String> {
    if !schema.is_object() {
        return Some("it is not a JSON object".to_owned());
    }
    if schema.to_string().len() > MAX_SCHEMA_BYTES {
        return Some("it is over 100,000 bytes".to_owned());
    }
    jsonschema::validator_for(schema).err().map(|error| error.to_string())
}

/// Says what is wrong, and where.
pub(crate) fn validate(schema: &Value, value: &Value) -> Result<(), String> {
    let validator = jsonschema::validator_for(schema).map_err(|error| error.to_string())?;
    let describe = |error: jsonschema::ValidationError<'_>| match error.instance_path().as_str() {
        "" => error.masked().to_string(),
        path => format!("at {path}: {}", error.masked()),
    };
    let problems: Vec<_> = validator.iter_errors(value).take(MAX_PROBLEMS).map(describe).collect();
    if problems.is_empty() { Ok(()) } else { Err(problems.join("; ")) }
}

/// For an agent that takes no schema.
pub(crate) fn in_words(schema: &Value) -> String {
    format!(
        "End this turn with a message that is only JSON, with nothing around it, and fits this JSON Schema:\n{schema}"
    )
}

/// The turn's `output`: what the agent gave apart, or else its last message.
pub(crate) fn output(schema: &Value, given: Option<Value>, message: &str) -> Result<Value> {
    let miss = |problem: String| {
        let message = format!("the answer does not fit the output schema: {problem}");
        Failure::new(ErrorCategory::Protocol, message).with_code("output_mismatch".to_owned())
    };
    let parse = || serde_json::from_str(without_fence(message));
    let value = given.map_or_else(parse, Ok);
    let value = value.map_err(|error| miss(format!("it is not JSON ({error})")))?;
    validate(schema, &value).map_err(miss)?;
    Ok(value)
}

/// Models put JSON in a Markdown code block even when told not to.
fn without_fence(text: &str) -> &str {
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    fenced.map_or(text, |inner| inner.strip_prefix("json").unwrap_or(inner))
}
