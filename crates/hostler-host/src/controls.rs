//! Which controls the host emulates, and how one that nobody provides is refused.

use hostler_protocol::{Capabilities, Control, Support};
use hostler_provider::Declaration;

use crate::error::{Result, mistake};
use crate::plan::Plan;

/// The first three by a new session with a handoff, and the others by words before the prompt.
const EMULATED: [Control; 5] =
    [Control::Fork, Control::Rewind, Control::Compact, Control::Files, Control::OutputSchema];

pub(crate) fn with_emulated_controls(mut declaration: Declaration) -> Declaration {
    for control in EMULATED {
        declaration.capabilities.controls.entry(control).or_insert(Support::Emulated);
    }
    declaration
}

/// What a session can do, given what it says. It can drop what was declared, and add nothing.
pub(crate) fn narrowed(plan: &Plan, session: Option<&Capabilities>) -> Capabilities {
    let declared = &plan.declaration.capabilities;
    let mut capabilities = declared.clone();
    if let Some(session) = session {
        // It knows nothing of gates that the config gives.
        let own_gates = plan.provider.declaration().capabilities.gates;
        capabilities.modes.retain(|mode| session.modes.contains(mode));
        capabilities.gates.retain(|gate| session.gates.contains(gate) || !own_gates.contains(gate));
        capabilities.resume &= session.resume;
        capabilities.controls.retain(|control, how| {
            if !session.is_native(control) {
                *how = Support::Emulated;
            }
            session.has(control) || EMULATED.contains(control)
        });
    }
    capabilities
}

pub(crate) fn require(provider: &str, has: &Capabilities, control: &Control) -> Result<()> {
    if has.has(control) {
        return Ok(());
    }
    let message = format!("`{provider}` does not support `{control}`");
    Err(mistake("unsupported_control", message, "`hostler providers` shows which providers do"))
}
