//! What a provider says of itself. Registration has refused the worst contradictions already.

use std::path::{Component, Path};

use hostler_protocol::{Control, Mode};
use hostler_provider::Report;

use super::Rule;
use crate::evidence::{Evidence, Judgement, Miss, need, require};

pub(super) const RULES: &[Rule] = &[
    Rule {
        name: "declaration.controls",
        asks: "Each declared control exists, and has what it builds on.",
        fix: "Drop the control, or declare what it needs.",
        steps: &[],
        judge: controls,
    },
    Rule {
        name: "declaration.paths",
        asks: "Credential paths and workspace settings are relative, and stay inside their folder.",
        fix: "Write credential paths from the user's home and settings from the workspace, with no `~` or `..`.",
        steps: &[],
        judge: paths,
    },
    Rule {
        name: "declaration.variables",
        asks: "No variable pattern passes the user's whole environment.",
        fix: "Name each variable, or start its pattern with the agent's own prefix.",
        steps: &[],
        judge: variables,
    },
    Rule {
        name: "declaration.narrowed",
        asks: "A session claims no mode or control beyond the declaration.",
        fix: "Declare all that a session may do. A handshake can only take away.",
        steps: &[],
        judge: narrowed,
    },
];

fn controls(evidence: &Evidence<'_>) -> Judgement {
    let can = &evidence.declaration.capabilities;
    for control in can.controls.keys().filter(|control| can.is_native(control)) {
        let problem = match control {
            Control::Other(_) => "is no control",
            Control::Fork | Control::Rewind | Control::Import if !can.resume => "needs `resume`",
            Control::PlanReview if !can.modes.contains(&Mode::Plan) => "needs the mode `plan`",
            _ => continue,
        };
        return Err(Miss::Failed(format!("`{control}` {problem}")));
    }
    Ok(())
}

fn paths(evidence: &Evidence<'_>) -> Judgement {
    let declaration = evidence.declaration;
    let mut paths = declaration.credential_paths.iter().chain(&declaration.workspace_settings);
    paths.try_for_each(|path| {
        let is_plain = Path::new(path).components().all(|it| matches!(it, Component::Normal(_)));
        require(is_plain && !path.is_empty() && !path.starts_with('~'), || {
            format!("`{path}` is not")
        })
    })
}

fn variables(evidence: &Evidence<'_>) -> Judgement {
    evidence.declaration.variables.iter().try_for_each(|pattern| {
        require(!pattern.starts_with('*'), || {
            format!("`{pattern}` passes other programs' variables")
        })
    })
}

fn narrowed(evidence: &Evidence<'_>) -> Judgement {
    let declared = &evidence.declaration.capabilities;
    let mut has_opened = false;
    for report in evidence.reports() {
        let Report::Opened(info) = report else { continue };
        has_opened = true;
        let Some(claimed) = &info.capabilities else { continue };
        let modes =
            claimed.modes.iter().filter(|it| !declared.modes.contains(it)).map(Mode::as_str);
        let controls = claimed.controls.keys().filter(|it| !declared.has(it)).map(Control::as_str);
        let resume = (claimed.resume && !declared.resume).then_some("resume");
        let added: Vec<_> = modes.chain(controls).chain(resume).collect();
        require(added.is_empty(), || format!("a session adds {}", added.join(", ")))?;
    }
    need(has_opened, "no session opened")
}
