//! The verdicts of `hostler check`.

use hostler_check::{Results, Verdict};

use super::Line;
use super::style::{BAD, BOLD, DIM, GOOD, PLAIN, WARN};

const VERDICT_WIDTH: usize = "not run  ".len();

pub(crate) fn start(provider: &str, is_scripted: bool) -> String {
    match is_scripted {
        true => format!("checking `{provider}` on the scripted model"),
        false => format!("checking `{provider}` on its own model, which may cost money"),
    }
}

pub(crate) fn results(results: &Results) -> Vec<Line> {
    let name_width = results.rules.iter().map(|it| it.name.len() + 2).max().unwrap_or(0);
    let mut lines = Vec::new();
    for finding in &results.rules {
        let message = finding.message.as_deref().unwrap_or_default();
        let (style, verdict, (text_style, text)) = match finding.verdict {
            Verdict::Passed => (GOOD, "pass", (DIM, finding.rule)),
            Verdict::Failed => (BAD, "FAIL", (PLAIN, finding.rule)),
            Verdict::NotRun => (WARN, "not run", (PLAIN, message)),
        };
        let row = Line::new(style, &format!("{verdict:VERDICT_WIDTH$}"))
            .with(PLAIN, &format!("{:name_width$}", finding.name));
        lines.push(row.with(text_style, text).hanging(VERDICT_WIDTH + name_width));
        for (label, text) in
            finding.fix.iter().flat_map(|fix| [("seen: ", message), ("fix:  ", fix)])
        {
            let detail = Line::new(BOLD, label).with(PLAIN, text).hanging(label.len());
            lines.push(detail.indent(VERDICT_WIDTH));
        }
    }
    let Results { provider, passed, failed, not_run, .. } = results;
    let sum = format!("{provider}: {passed} passed, {failed} failed, {not_run} not run");
    lines.extend([Line::default(), Line::new(if *failed > 0 { BAD } else { BOLD }, &sum)]);
    lines
}
