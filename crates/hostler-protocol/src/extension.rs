use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

/// Something that a plugin keeps with a thread, and has shown beside it.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct ThreadNote {
    /// `PLUGIN/NAME`. A thread has one note of a kind at most.
    #[new(into)]
    pub kind: String,
    #[new(into)]
    pub title: String,
    /// Plain text.
    #[new(default)]
    pub detail: Option<String>,
    /// The name of an icon: an item kind's, or `PLUGIN/NAME`.
    #[new(default)]
    pub icon: Option<String>,
    /// It fits the schema of its kind.
    #[new(default)]
    pub data: Option<Value>,
}

/// The body of `thread.state`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct ThreadNotes {
    /// All that the thread now has.
    pub state: Vec<ThreadNote>,
}

/// Something that a provider does when it is asked to, outside any thread.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct ProviderAction {
    #[new(into)]
    pub id: String,
    #[new(into)]
    pub label: String,
    #[new(default)]
    pub description: Option<String>,
    /// The name of an icon: an item kind's, or `PLUGIN/NAME`.
    #[new(default)]
    pub icon: Option<String>,
    /// The JSON Schema of its values, as a form has one. Without it, the action takes none.
    #[new(default)]
    pub schema: Option<Value>,
}

/// What came of a provider's action.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct ActionResult {
    /// Plain text.
    #[new(into)]
    pub message: String,
    /// A page for the user to open, always `http` or `https`.
    #[new(default)]
    pub url: Option<String>,
}
