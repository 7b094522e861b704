//! What a row tells the host. A capability follows from the keys that provide it, so the two cannot differ.

use hostler_protocol::{Capabilities, Control, Mode, Support};

use super::{Row, Shape};

/// Any agent must take the first, and may send the second.
const USUAL_CONTROLS: [Control; 2] = [Control::McpStdio, Control::Todos];

impl Row {
    /// The host enforces the modes by answering requests, so only planning needs a mode of the agent's.
    pub(in crate::acp) fn capabilities(&self) -> Capabilities {
        let mut modes = vec![Mode::ReadOnly, Mode::Supervised, Mode::AcceptEdits, Mode::Full];
        if self.modes.plan.is_some() {
            modes.insert(1, Mode::Plan);
        }
        let implied = [
            (Control::Steer, self.steer.is_some()),
            (Control::Compact, self.compact.is_some()),
            (Control::Questions, !self.questions.is_empty()),
            (Control::PlanReview, !self.plans.is_empty()),
        ];
        let native = implied.into_iter().filter_map(|(control, holds)| holds.then_some(control));
        let stated = self.controls.clone().unwrap_or(USUAL_CONTROLS.to_vec());
        let requested = self.requests.values().filter_map(|shape| shape.control());
        self.base
            .capabilities()
            .with_modes(modes)
            .with_gates(self.gates.clone())
            .with_resume(true)
            .supporting(&Support::Emulated, [Control::Steer])
            .supporting(&Support::Native, native.chain(stated).chain(requested))
    }
}

impl Shape {
    fn control(self) -> Option<Control> {
        match self {
            Self::CursorQuestion | Self::GrokQuestion => Some(Control::Questions),
            Self::CursorPlan | Self::GrokPlan => Some(Control::PlanReview),
            Self::GrokForm | Self::Form => Some(Control::Forms),
            Self::CursorTodos => Some(Control::Todos),
            Self::Ignored => None,
        }
    }
}
