//! Errors, warnings and hints.

use anstyle::Style;
use hostler_protocol::{ErrorCategory, Failure};

use super::Line;
use super::style::{ACCENT, BAD, PLAIN, WARN};

/// The error, its causes, and what to do about it.
pub(crate) fn failure(failure: &Failure) -> Vec<Line> {
    let mut lines = error(&failure.message);
    let status = failure.status.map(|status| format!("HTTP {status}"));
    let endpoint = match (status, &failure.endpoint) {
        (Some(status), Some(endpoint)) => Some(format!("{status} from {endpoint}")),
        (None, Some(endpoint)) if is_about_endpoint(failure) => {
            Some(format!("the endpoint is {endpoint}"))
        }
        (status, _) => status,
    };
    let details = failure
        .details
        .as_deref()
        .map(|details| details.lines().map(super::item::as_printed).collect::<Vec<_>>().join("\n"));
    for cause in [endpoint, details].iter().flatten().filter(|cause| !cause.trim().is_empty()) {
        lines.extend(labelled(BAD, "  cause", cause));
    }
    if let Some(time) = failure.resets_at {
        lines.extend(hint(&format!("the limit resets at {time}")));
    }
    lines.extend(failure.hint.iter().flat_map(|text| hint(text)));
    lines
}

fn is_about_endpoint(failure: &Failure) -> bool {
    use ErrorCategory::{Auth, Network, Overloaded, Quota, RateLimit, Stalled};
    matches!(failure.category, Auth | Network | Overloaded | Quota | RateLimit | Stalled)
}

pub(crate) fn error(text: &str) -> Vec<Line> {
    labelled(BAD, "error", text)
}

pub(crate) fn warning(text: &str) -> Vec<Line> {
    labelled(WARN, "warning", text)
}

pub(crate) fn note(text: &str) -> Vec<Line> {
    labelled(ACCENT, "note", text)
}

pub(crate) fn hint(text: &str) -> Vec<Line> {
    labelled(ACCENT, "hint", text)
}

/// A hint that stays on one line, since it ends in words for a shell.
pub(super) fn hint_to_copy(text: &str) -> Line {
    Line::new(ACCENT.bold(), "hint:").with(PLAIN, " ").with(PLAIN, text)
}

/// Later lines are indented, so that none can pass for a message of its own.
pub(super) fn labelled(style: Style, label: &str, text: &str) -> Vec<Line> {
    let mut lines = text.trim_end().lines();
    let first = Line::new(style.bold(), &format!("{label}:"))
        .with(PLAIN, " ")
        .with(PLAIN, lines.next().unwrap_or_default());
    let column = label.len() + 2;
    let rest = lines.map(|line| Line::plain(line).indent(column));
    std::iter::once(first).chain(rest).map(|line| line.hanging(column)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::plain;

    #[test]
    fn an_error_gives_cause_and_hint() {
        let refused = Failure::new(ErrorCategory::Auth, "the key was refused\x1b]0;x\x07")
            .with_status(401)
            .with_endpoint("http://127.0.0.1:1".to_owned())
            .with_details("\x1b[31mfirst\x1b[0m\r\nsecond\n".to_owned())
            .with_hint("sign in again".to_owned());
        insta::assert_snapshot!(plain(&failure(&refused)), @r"
        error: the key was refused\u{1b}]0;x\u{7}
          cause: HTTP 401 from http://127.0.0.1:1
          cause: first
                 second
        hint: sign in again
        ");
    }
}
