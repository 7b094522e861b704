use derive_new::new;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A tool that the thread's caller carries out. The agent's call opens a `tool_call` request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct ToolSpec {
    /// Up to 48 letters, digits, `-` and `_`.
    #[new(into)]
    pub name: String,
    /// What the model is told of it.
    #[new(into)]
    #[serde(default)]
    pub description: String,
    /// The JSON Schema of an object. Only calls that fit it reach the caller.
    #[serde(default)]
    pub input_schema: Map<String, Value>,
}
