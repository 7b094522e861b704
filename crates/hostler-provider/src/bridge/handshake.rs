//! The first exchange, in which a bridge may take back some of what was declared for it.

use hostler_protocol::{Capabilities, Control, ErrorCategory, Failure, Gate, Mode, Support};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::VERSION;
use crate::{McpTransport, SessionSetup};

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Initialize {
    /// Of the wire.
    pub(super) version: u32,
    /// The row's `provider`: which of the program's providers is meant.
    pub(super) provider: Option<String>,
    /// What the row says that it can do.
    pub(super) declared: Abilities,
}

/// The result of `initialize`. It can only narrow what was declared, and a key that is left out stays as it was.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Handshake {
    /// Of the wire: 1.
    pub(super) version: u32,
    #[serde(flatten)]
    pub(super) abilities: Abilities,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Abilities {
    modes: Option<Vec<Mode>>,
    gates: Option<Vec<Gate>>,
    controls: Option<Vec<Control>>,
    resume: Option<bool>,
    rejoin: Option<bool>,
}

impl Abilities {
    pub(super) fn of(can: &Capabilities) -> Self {
        Self {
            modes: Some(can.modes.clone()),
            gates: Some(can.gates.clone()),
            controls: Some(can.controls.keys().cloned().collect()),
            resume: Some(can.resume),
            rejoin: Some(can.rejoin),
        }
    }

    /// `base`, with what is given here in place of its own.
    pub(super) fn over(self, base: &Capabilities) -> Capabilities {
        let mut can = base.clone();
        can.modes = self.modes.unwrap_or(can.modes);
        can.gates = self.gates.unwrap_or(can.gates);
        can.resume = self.resume.unwrap_or(can.resume);
        can.rejoin = self.rejoin.unwrap_or(can.rejoin);
        if let Some(controls) = self.controls {
            can.controls = controls.into_iter().map(|it| (it, Support::Native)).collect();
        }
        can
    }
}

impl Handshake {
    /// What the bridge says that it can do.
    pub(super) fn accept(self, declared: &Capabilities) -> Result<Capabilities, Box<Failure>> {
        if self.version == VERSION {
            return Ok(self.abilities.over(declared));
        }
        let message =
            format!("the bridge speaks version {}, and hostler version {VERSION}", self.version);
        let hint = "update whichever is older".to_owned();
        Err(Failure::new(ErrorCategory::Protocol, message).with_hint(hint).into())
    }
}

/// What both can do.
pub(super) fn common(one: &Capabilities, other: &Capabilities) -> Capabilities {
    let mut both = one.clone();
    both.modes.retain(|it| other.modes.contains(it));
    both.gates.retain(|it| other.gates.contains(it));
    both.controls.retain(|it, _| other.has(it));
    both.resume &= other.resume;
    both.rejoin &= other.rejoin;
    both
}

/// The names of what `one` has and `other` has not.
pub(super) fn beyond(one: &Capabilities, other: &Capabilities) -> Vec<String> {
    let modes = one.modes.iter().filter(|it| !other.modes.contains(it)).map(Mode::as_str);
    let gates = one.gates.iter().filter(|it| !other.gates.contains(it)).map(Gate::as_str);
    let controls = one.controls.keys().filter(|it| !other.has(it)).map(Control::as_str);
    let flags = [(one.resume && !other.resume, "resume"), (one.rejoin && !other.rejoin, "rejoin")];
    let flags = flags.into_iter().filter_map(|(is_beyond, name)| is_beyond.then_some(name));
    modes.chain(gates).chain(controls).chain(flags).map(|name| format!("`{name}`")).collect()
}

/// Refuses a session that was planned on something which the handshake took back.
pub(super) fn check_setup(
    setup: &SessionSetup,
    declared: &Capabilities,
    can: &Capabilities,
) -> Result<(), Box<Failure>> {
    if !can.modes.contains(&setup.mode) {
        return Err(taken_back(&format!("the mode `{}`", setup.mode)));
    }
    let forbids_changes = matches!(setup.mode, Mode::ReadOnly | Mode::Plan);
    let is_relied_on = |gate: &Gate| {
        setup.ask_always || (forbids_changes && matches!(gate, Gate::Edits | Gate::Commands))
    };
    let mut dropped = declared.gates.iter().filter(|gate| !can.gates.contains(gate));
    if let Some(gate) = dropped.find(|gate| is_relied_on(gate) && !setup.unenforced) {
        return Err(taken_back(&format!("the gate `{gate}`")));
    }
    let servers = setup.mcp_servers.iter().map(|server| match server.transport {
        McpTransport::Stdio { .. } => Control::McpStdio,
        McpTransport::Http { .. } => Control::McpHttp,
    });
    let others = [
        setup.instructions.as_ref().map(|_| Control::Instructions),
        setup.output_schema.as_ref().map(|_| Control::OutputSchema),
        setup.skill_folders.first().map(|_| Control::Skills),
    ];
    let mut needed = servers.chain(others.into_iter().flatten());
    match needed.find(|control| declared.has(control) && !can.has(control)) {
        Some(control) => Err(taken_back(&format!("the control `{control}`"))),
        None => Ok(()),
    }
}

pub(super) fn taken_back(what: &str) -> Box<Failure> {
    let message = format!("the turn needs {what}, which the bridge took back in its handshake");
    Failure::new(ErrorCategory::Config, message)
        .with_code("narrowed".to_owned())
        .with_hint("do without it, or use another provider".to_owned())
        .into()
}
