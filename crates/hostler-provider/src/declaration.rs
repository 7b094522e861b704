use std::time::Duration;

use derive_new::new;
use derive_setters::Setters;
use hostler_protocol::{Capabilities, Control, ModelInfo, OptionInfo, ProviderAction, Timestamp};

/// What must be known of a provider before it starts.
#[derive(Clone, Debug, PartialEq, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Declaration {
    #[new(into)]
    pub label: String,
    pub capabilities: Capabilities,
    pub program: Program,
    /// How to tell the program from a namesake, and learn its version.
    #[new(default)]
    pub identity: Option<Identity>,
    /// The maker's shell command that installs the program.
    #[new(default)]
    pub install_command: Option<String>,
    /// The maker's shell command that updates it, if that is another.
    #[new(default)]
    pub update_command: Option<String>,
    /// How to sign in.
    #[new(default)]
    pub sign_in_hint: Option<String>,
    /// The arguments with which the program signs the user in, on a terminal.
    #[new(default)]
    pub login_args: Option<Vec<String>>,
    #[new(default)]
    pub logout_args: Option<Vec<String>>,
    /// Its models, for when it cannot list them.
    #[new(default)]
    pub catalog: Option<Catalog>,
    /// The options of a model that no catalog knows.
    #[new(default)]
    pub options: Vec<OptionInfo>,
    /// A folder's settings can change the models that it lists.
    #[new(default)]
    pub models_per_workspace: bool,
    /// Its own sign-in is a subscription, whose use costs nothing more.
    #[new(default)]
    pub subscription: bool,
    /// It tells what a turn costs, unless it has another `base_url`.
    #[new(default)]
    pub reports_cost: bool,
    /// For an agent that retries without a sign: with a fallback, silence this long counts as an outage.
    #[new(default)]
    pub outage_after: Option<Duration>,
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
    /// Keys of its own, which stand straight in a provider's table. [`with_row`](crate::Provider::with_row) gets them.
    #[new(default)]
    pub config_keys: Vec<String>,
    /// It speaks to a model itself. So it needs a `base_url`, takes `headers`, and is the default only if no agent is.
    #[new(default)]
    pub is_bare_endpoint: bool,
    /// The name of an icon: an item kind's, or one of its plugin's.
    #[new(default)]
    pub icon: Option<String>,
    /// The hosts that it connects to, for the user to know.
    #[new(default)]
    pub hosts: Vec<String>,
    /// What it can be asked to do by [`Query::Action`](crate::Query::Action).
    #[new(default)]
    pub actions: Vec<ProviderAction>,
    /// It answers [`Query::Health`](crate::Query::Health).
    #[new(default)]
    pub tells_health: bool,
    /// The models, limits and costs that it tells are those of whichever endpoint and key it is given, not its maker's.
    #[new(default)]
    pub speaks_for_endpoint: bool,
    /// It is never the default, and is asked for its models or limits only by name.
    #[new(default)]
    pub is_by_name_only: bool,
    /// It asks about nothing, and keeps each of its modes by its own means, such as flags. No deny rule can hold.
    #[new(default)]
    pub never_asks: bool,
    /// Its program runs one turn and exits. So the host closes each session after a turn, and resumes it for the next.
    #[new(default)]
    pub is_per_turn: bool,
    /// The most that it takes as a prompt. The host keeps a handoff well within this.
    #[new(default)]
    pub max_prompt_bytes: Option<usize>,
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

/// A quick run of the program that opens no session.
#[derive(Clone, Debug, PartialEq, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Identity {
    /// They follow the program, in place of the rest of its `command`.
    pub args: Vec<String>,
    /// A regular expression to find in what it prints. The first group is the version, as numbers and dots.
    #[new(into)]
    pub pattern: String,
    /// Below this version, the program is too old.
    #[new(default)]
    pub minimum: Option<String>,
    /// Controls that need a newer version than that.
    #[new(default)]
    pub minimum_for: Vec<(Control, String)>,
}

/// A list of models that ships with a provider.
#[derive(Clone, Debug, PartialEq, new)]
#[non_exhaustive]
pub struct Catalog {
    /// When the list was true. A newer list replaces an older one.
    pub as_of: Timestamp,
    pub models: Vec<ModelInfo>,
}

/// Whether an agent has credentials of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SignIn {
    SignedIn,
    SignedOut,
    /// They have run out, and the agent cannot renew them.
    Expired,
    /// They may be where hostler cannot look, such as in a keychain.
    Unknown,
}

/// Why a config's `row` is refused.
#[derive(Clone, Debug, PartialEq, new)]
#[non_exhaustive]
pub struct BadRow {
    /// The keys that lead to the wrong value, from the row's own table.
    pub path: Vec<String>,
    #[new(into)]
    pub problem: String,
}

impl BadRow {
    pub(crate) fn not_taken() -> Self {
        Self::new(Vec::new(), "this kind takes no `row`")
    }
}
