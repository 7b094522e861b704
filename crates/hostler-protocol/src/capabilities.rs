use std::collections::BTreeMap;

use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Thinking;

open_enum! {
    /// What may happen without asking. `NAMES` runs from the narrowest to the widest.
    Mode {
        ReadOnly = "read-only",
        Plan = "plan",
        Supervised = "supervised",
        AcceptEdits = "accept-edits",
        Auto = "auto",
        Full = "full",
    }
}

impl Mode {
    /// A mode that this version does not know counts as wider than all that it does.
    pub fn is_wider_than(&self, other: &Self) -> bool {
        let width = |mode: &Self| {
            Self::NAMES.iter().position(|name| *name == mode.as_str()).unwrap_or(usize::MAX)
        };
        width(self) > width(other)
    }
}

open_enum! {
    /// A class of action that an agent can be made to ask about, every time.
    Gate {
        Reads = "reads",
        Edits = "edits",
        Commands = "commands",
        Tools = "tools",
    }
}

open_enum! {
    /// Something that not every provider can do.
    Control {
        /// Taking more input while a turn runs.
        Steer = "steer",
        Questions = "questions",
        PlanReview = "plan_review",
        /// Passing on an MCP server's form.
        Forms = "forms",
        /// Copying a session as it now stands.
        Fork = "fork",
        /// Copying a session as it stood after an earlier turn.
        Rewind = "rewind",
        Compact = "compact",
        /// Images in a prompt.
        Images = "images",
        /// Other files in a prompt.
        Files = "files",
        Instructions = "instructions",
        McpStdio = "mcp_stdio",
        McpHttp = "mcp_http",
        /// Skill folders beside the agent's own.
        Skills = "skills",
        OutputSchema = "output_schema",
        Todos = "todos",
        /// Sub-agents whose items are nested under their call.
        Subagents = "subagents",
        /// Work that outlives its turn.
        Background = "background",
        /// Listing its own models.
        Models = "models",
        /// Telling how much of a subscription is used.
        Limits = "limits",
        /// Listing and reading the sessions that were begun in its own interface.
        Import = "import",
    }
}

open_enum! {
    /// How a control is provided.
    Support {
        /// By the agent's own means.
        Native = "native",
        /// By hostler.
        Emulated = "emulated",
    }
}

open_enum! {
    /// Something that hostler takes for granted of a provider, unless it says otherwise.
    Lack {
        /// It works somewhere else than in the thread's folder.
        Folder = "folder",
        /// It takes only text. Text files are pasted in.
        Attachments = "attachments",
        /// It reaches no MCP server of ours. Skills are pasted in.
        Mcp = "mcp",
        /// It goes without the config's instructions and skills.
        Preamble = "preamble",
        /// It is asked for no summary or title. A local provider is.
        Summaries = "summaries",
    }
}

/// What a provider, or one session of it, can do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Capabilities {
    pub modes: Vec<Mode>,
    pub gates: Vec<Gate>,
    /// A session can go on in a new process. Without this, each process gets a handoff.
    pub resume: bool,
    /// A turn goes on without its session, and a new session can follow it from where the last one stopped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rejoin: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lacks: Vec<Lack>,
    /// `base_url` and `key` work.
    pub endpoint: bool,
    /// The agent can be kept from running a folder's own hooks and settings.
    pub folder_trust: bool,
    /// A control that is absent is refused.
    pub controls: BTreeMap<Control, Support>,
    /// The kinds of thinking setting that can be sent to it.
    pub thinking: Vec<Thinking>,
    /// The subjects that were built from documents alone, and never ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unverified: Vec<String>,
}

impl Capabilities {
    /// Adds controls.
    #[must_use]
    pub fn supporting(
        mut self,
        how: &Support,
        controls: impl IntoIterator<Item = Control>,
    ) -> Self {
        self.controls.extend(controls.into_iter().map(|control| (control, how.clone())));
        self
    }

    /// Natively or by emulation.
    pub fn has(&self, control: &Control) -> bool {
        self.controls.contains_key(control)
    }

    /// Whether it says that it goes without this.
    pub fn lacks(&self, what: &Lack) -> bool {
        self.lacks.contains(what)
    }

    /// Whether it has the control by the agent's own means.
    pub fn is_native(&self, control: &Control) -> bool {
        self.controls.get(control) == Some(&Support::Native)
    }
}
