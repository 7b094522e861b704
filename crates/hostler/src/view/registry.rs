//! The agents of the ACP registry.

use hostler_host::acp_registry::{Agent, Download};

use super::Line;
use super::reports::{header, sentences_last};
use super::style::{ACCENT, BAD, GOOD, PLAIN, WARN};

const DESCRIPTION_COLUMNS: usize = 200;

pub(crate) fn list(agents: &[Agent]) -> Vec<Line> {
    let row = |agent: &Agent| {
        let about = match &agent.problem {
            Some(problem) => Line::excerpt(BAD, problem, DESCRIPTION_COLUMNS),
            None => {
                let text = agent.description.as_ref().or(agent.name.as_ref());
                Line::excerpt(PLAIN, text.map_or("", String::as_str), DESCRIPTION_COLUMNS)
            }
        };
        let version = agent.version.as_ref().or(agent.installed.as_ref().map(|it| &it.version));
        let version = Line::excerpt(PLAIN, version.map_or("", String::as_str), 20);
        vec![Line::excerpt(ACCENT, &agent.id, 64), version, status(agent), about]
    };
    if agents.is_empty() {
        return Vec::new();
    }
    let heading = header(&["ID", "VERSION", "STATUS", "DESCRIPTION"]);
    let mut lines =
        sentences_last(&[heading].into_iter().chain(agents.iter().map(row)).collect::<Vec<_>>());
    let by_config: Vec<_> = agents.iter().filter_map(|it| it.config.as_deref()).collect();
    if !by_config.is_empty() {
        let lead = "For one that needs npx or uvx, add its line to the config:";
        lines.extend([Line::default(), Line::remark(lead), Line::plain("[providers]")]);
        lines.extend(by_config.into_iter().map(Line::plain));
    }
    lines
}

fn status(agent: &Agent) -> Line {
    let (status, has_hash) = match &agent.installed {
        Some(it) if agent.version.as_ref().is_some_and(|newest| *newest != it.version) => {
            (Line::excerpt(WARN, &format!("{} installed", it.version), 30), it.verified)
        }
        Some(it) => (Line::new(GOOD, "installed"), it.verified),
        None if agent.archive.is_some() => (Line::plain("available"), agent.sha256.is_some()),
        None if agent.config.is_some() => (Line::plain("by config"), true),
        None => (Line::new(BAD, "unavailable"), true),
    };
    if has_hash { status } else { status.with(WARN, ", no hash") }
}

/// What the user agrees to.
pub(crate) fn unhashed(Download { agent, .. }: &Download) -> Vec<Line> {
    vec![
        Line::plain(&format!(
            "The registry has no hash for {}, so this cannot be checked:",
            agent.id
        ))
        .hanging(0),
        Line::new(WARN, "┃ ").with(PLAIN, agent.archive.as_deref().unwrap_or_default()),
        Line::remark("It will run as you."),
    ]
}

pub(crate) fn installed(agent: &Agent) -> Line {
    let Some(it) = &agent.installed else { return Line::plain(&agent.provider) };
    let mark = if it.verified { "" } else { " (no hash)" };
    let kept = it.previous_version.as_ref().map(|version| format!(" {version} is kept."));
    Line::plain(&format!(
        "{} is at {}{mark}.{}",
        agent.provider,
        it.version,
        kept.unwrap_or_default()
    ))
}
