use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A row of `hostler plugin list`, and what is shown before a plugin is installed. It holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct PluginInfo {
    #[new(into)]
    pub id: String,
    /// The folder or git URL that it came from.
    #[new(into)]
    pub source: String,
    pub enabled: bool,
    #[new(default)]
    pub version: Option<String>,
    #[new(default)]
    pub description: Option<String>,
    /// Those that load.
    #[new(default)]
    pub providers: Vec<PluginProvider>,
    #[new(default)]
    pub settings: Vec<PluginSetting>,
    /// Those that its providers run. A pack has none.
    #[new(default)]
    pub programs: Vec<PluginProgram>,
    /// Under the user's home. No agent may read them.
    #[new(default)]
    pub credential_folders: Vec<String>,
    #[new(default)]
    pub icons: Vec<String>,
    #[new(default)]
    pub item_kinds: Vec<String>,
    #[new(default)]
    pub state_kinds: Vec<String>,
    /// The entries that do not load.
    #[new(default)]
    pub problems: Vec<PluginProblem>,
}

/// What one of a plugin's providers receives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct PluginProvider {
    #[new(into)]
    pub name: String,
    #[new(into)]
    pub kind: String,
    /// Where prompts and its key go.
    #[new(default)]
    pub base_url: Option<String>,
    /// The hosts that its program says it talks to.
    #[new(default)]
    pub hosts: Vec<String>,
    /// The user's variables that it gets beyond those that every agent does. `*` is any text.
    #[new(default)]
    pub variables: Vec<String>,
    /// Its `[providers.NAME]` table as the manifest has it, in TOML.
    #[new(into)]
    pub config: String,
}

open_enum! {
    /// What a plugin's setting holds.
    SettingType {
        Text = "text",
        Number = "number",
        Boolean = "boolean",
        Choice = "choice",
        /// It can be set, and never read back.
        Secret = "secret",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct PluginSetting {
    #[new(into)]
    pub name: String,
    #[new(into)]
    pub label: String,
    #[serde(rename = "type")]
    pub kind: SettingType,
    #[new(default)]
    pub choices: Vec<String>,
    /// Null for a secret.
    #[new(default)]
    pub default: Option<String>,
    /// The value in force. Null for a secret.
    #[new(default)]
    pub value: Option<String>,
    /// The user has given it a value.
    #[new(default)]
    pub is_set: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct PluginProgram {
    #[new(into)]
    pub name: String,
    /// With links resolved.
    #[new(into)]
    pub path: String,
    /// Of the content that is allowed.
    #[new(into)]
    pub sha256: String,
    /// It is one of the plugin's own files.
    pub is_own: bool,
    /// The first line of a script.
    #[new(default)]
    pub shebang: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct PluginProblem {
    /// Its key in the manifest, like `providers.mine`.
    #[new(into)]
    pub entry: String,
    #[new(into)]
    pub reason: String,
}
