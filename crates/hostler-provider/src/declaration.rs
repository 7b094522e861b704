use derive_new::new;
use derive_setters::Setters;
use hostler_protocol::Capabilities;

/// What must be known of a provider before it starts.
#[derive(Clone, Debug, PartialEq, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Declaration {
    #[new(into)]
    pub label: String,
    pub capabilities: Capabilities,
    pub program: Program,
    /// How to install the program.
    #[new(default)]
    pub install_hint: Option<String>,
    /// How to sign in.
    #[new(default)]
    pub sign_in_hint: Option<String>,
    /// The agent's own variables, as globs. They pass from the user's environment.
    #[new(default)]
    pub variables: Vec<String>,
    /// The maker's usual key variables, best first. They never pass; a signed-out agent gets the first as its key.
    #[new(default)]
    pub key_variables: Vec<String>,
    /// The variable that moves the agent's state folder, which the `home` setting fills.
    #[new(default)]
    pub home_variable: Option<String>,
    /// Where the agent keeps credentials, relative to the user's home. No agent may read them.
    #[new(default)]
    pub credential_paths: Vec<String>,
    /// The files and folders of a workspace that can make the agent run something or change its permissions.
    /// They load only in a trusted folder, and editing them is always asked for.
    #[new(default)]
    pub workspace_settings: Vec<String>,
}

/// The program that a provider runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Program {
    /// It runs none.
    None,
    /// This name, looked up on `PATH` unless the config gives a `command`.
    Named(String),
    /// The config must give a `command`.
    Configured,
}
