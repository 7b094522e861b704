use hostler_protocol::{ActionResult, ProviderAction};

use super::joined;
use crate::view::Line;
use crate::view::reports::{header, sentences_last};
use crate::view::style::{ACCENT, BOLD};

pub(crate) fn actions(provider: &str, actions: &[ProviderAction]) -> Vec<Line> {
    if actions.is_empty() {
        return vec![Line::remark(&format!("`{provider}` offers no action."))];
    }
    let row = |action: &ProviderAction| {
        let properties = action.schema.as_ref().and_then(|it| it.get("properties")?.as_object());
        let about = [&action.label].into_iter().chain(&action.description);
        vec![
            Line::new(BOLD, &action.id),
            Line::plain(&joined(properties.into_iter().flat_map(|it| it.keys()), ", ")),
            Line::plain(&joined(about, ": ")),
        ]
    };
    let mut rows = vec![header(&["ACTION", "VALUES", "DETAILS"])];
    rows.extend(actions.iter().map(row));
    sentences_last(&rows)
}

pub(crate) fn action_result(result: &ActionResult) -> Vec<Line> {
    let message = result.message.lines().map(|line| Line::plain(line).hanging(0));
    message.chain(result.url.iter().map(|url| Line::new(ACCENT, url))).collect()
}
