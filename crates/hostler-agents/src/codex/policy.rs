//! hostler's modes in Codex's terms.

use std::path::PathBuf;

use hostler_protocol::Mode;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The permission profile of `read-only` and `plan`, which the launch defines.
pub(super) const READING_PROFILE: &str = "hostler-reading";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Policy {
    pub(super) approval: Approval,
    pub(super) sandbox: Sandbox,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Approval {
    /// Asks about every command and patch.
    Untrusted,
    /// Asks to leave the sandbox, and about commands that it thinks dangerous.
    OnRequest,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sandbox {
    Reading,
    WorkspaceWrite,
    DangerFullAccess,
}

/// As a turn takes it, and as Codex reports it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SandboxPolicy {
    #[serde(rename = "type")]
    kind: String,
    #[serde(rename = "writableRoots", skip_serializing_if = "Option::is_none")]
    writable_roots: Option<Vec<PathBuf>>,
    #[serde(flatten)]
    options: Map<String, Value>,
}

impl Policy {
    pub(super) fn of(mode: &Mode, ask_always: bool) -> Self {
        let (approval, sandbox) = match mode {
            Mode::Auto if !ask_always => (Approval::OnRequest, Sandbox::WorkspaceWrite),
            // Under `never`, Codex would refuse `rm -f` outright.
            Mode::Full if !ask_always => (Approval::OnRequest, Sandbox::DangerFullAccess),
            // An approved command that hits a sandbox either fails or is run a second time outside it.
            Mode::Supervised | Mode::AcceptEdits | Mode::Auto | Mode::Full => {
                (Approval::Untrusted, Sandbox::DangerFullAccess)
            }
            _ => (Approval::Untrusted, Sandbox::Reading),
        };
        Self { approval, sandbox }
    }

    pub(super) fn asks_always(self) -> bool {
        self.approval == Approval::Untrusted
    }
}

/// A sandbox as one field of a request.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum SandboxField {
    Permissions(&'static str),
    Sandbox(&'static str),
    SandboxPolicy(SandboxPolicy),
}

impl Sandbox {
    pub(super) fn for_thread(self) -> SandboxField {
        match self {
            Self::Reading => SandboxField::Permissions(READING_PROFILE),
            Self::WorkspaceWrite => SandboxField::Sandbox("workspace-write"),
            Self::DangerFullAccess => SandboxField::Sandbox("danger-full-access"),
        }
    }

    /// Keeps the writable roots and network access that the user configured for this kind of sandbox.
    pub(super) fn for_turn(
        self,
        configured: Option<&SandboxPolicy>,
        writable: &[PathBuf],
    ) -> SandboxField {
        let kind = match self {
            Self::Reading => return self.for_thread(),
            Self::WorkspaceWrite => "workspaceWrite",
            Self::DangerFullAccess => "dangerFullAccess",
        };
        let plain =
            || SandboxPolicy { kind: kind.to_owned(), writable_roots: None, options: Map::new() };
        let configured = configured.filter(|policy| policy.kind == kind);
        let mut policy = configured.cloned().unwrap_or_else(plain);
        if self == Self::WorkspaceWrite && !writable.is_empty() {
            let roots = policy.writable_roots.get_or_insert_default();
            // A resumed thread may report those of its last turn.
            roots.retain(|root| !writable.contains(root));
            roots.extend_from_slice(writable);
        }
        SandboxField::SandboxPolicy(policy)
    }
}
