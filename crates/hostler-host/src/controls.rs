//! Which controls the host emulates, and how one that nobody provides is refused.

use hostler_protocol::{Capabilities, Control, Support};
use hostler_provider::Declaration;

use crate::error::{Result, mistake};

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
pub(crate) fn narrowed(declared: &Capabilities, session: Option<&Capabilities>) -> Capabilities {
    let mut capabilities = declared.clone();
    if let Some(session) = session {
        capabilities.modes.retain(|mode| session.modes.contains(mode));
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
