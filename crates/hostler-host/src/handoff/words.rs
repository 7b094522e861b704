//! Items as lines of text that are safe to hand to an agent.

use hostler_protocol::{Item, ItemKind, ItemStatus};

const OUTPUT_BYTES: usize = 600;
const BAR: &str = "  | ";

pub(super) fn describe(item: &Item) -> Option<String> {
    let text = item
        .fields
        .text
        .as_deref()
        .filter(|_| item.parent.is_none() && item.status != ItemStatus::Withdrawn);
    Some(match item.kind {
        // A steer that never reached the agent.
        ItemKind::Prompt if item.status != ItemStatus::Completed => return None,
        ItemKind::Prompt => {
            let files = item.fields.attachments.iter().flatten();
            let files: String = files.map(|file| format!("\n(Attached: {})", file.path)).collect();
            format!("User: {}{files}", text?)
        }
        ItemKind::Message => format!("Assistant: {}", text?),
        ItemKind::Plan => format!("Assistant's plan: {}", text?),
        ItemKind::Reasoning | ItemKind::Compaction | ItemKind::Todos => return None,
        ItemKind::Command => {
            let command = item.fields.command.as_ref().unwrap_or(&item.title);
            let exit =
                item.fields.exit_code.map(|code| format!(", exit code {code}")).unwrap_or_default();
            format!("Command ({}{exit}): {command}{}", item.status, quoted_output(item))
        }
        ItemKind::FileChange => {
            let changes = item
                .fields
                .changes
                .iter()
                .flatten()
                .map(|change| format!("{} {}", change.kind, change.path));
            format!("File change ({}): {}", item.status, changes.collect::<Vec<_>>().join(", "))
        }
        // These can be done again.
        ItemKind::FileRead | ItemKind::Search => format!("Looked at: {}", item.title),
        ItemKind::Extension => {
            let detail = item.fields.detail.as_deref().unwrap_or_default();
            let detail = &detail[..detail.floor_char_boundary(OUTPUT_BYTES)];
            format!("Tool ({}): {}\n{detail}", item.status, item.title)
        }
        _ => format!("Tool ({}): {}{}", item.status, item.title, quoted_output(item)),
    })
}

/// The end of what a tool gave back, each line behind a bar.
fn quoted_output(item: &Item) -> String {
    let output = item.fields.output.as_deref().unwrap_or_default().trim_end();
    let start = output.ceil_char_boundary(output.len().saturating_sub(OUTPUT_BYTES));
    let cut = (start > 0 || item.blob.is_some()).then_some("(Some output is left out.)");
    let lines = output[start..].split(['\n', '\r']).filter(|line| !line.is_empty());
    cut.into_iter().chain(lines).flat_map(|line| ["\n", BAR, line]).collect()
}

/// Keeps the start and the end.
pub(super) fn shorten(text: &str, bytes: usize) -> String {
    const CUT: &str = "\n(Some text is left out here.)\n";
    if text.len() <= bytes {
        return text.to_owned();
    }
    let half = bytes.saturating_sub(CUT.len()) / 2;
    let (before, tail) = text.split_at(text.ceil_char_boundary(text.len() - half));
    // The rest of a line of output must not pass for our own words.
    let line = &text[before.rfind('\n').map_or(0, |end| end + 1)..];
    let mark = if line.starts_with(BAR) { BAR } else { "" };
    [&text[..text.floor_char_boundary(half)], CUT, mark, tail].concat()
}

/// Escapes what agent programs act on before a model sees it, `@path` mentions and `[[…]]` markup, and our own
/// closing tag. A `/command` counts only at the very start of a prompt, where a handoff has its opening.
pub(super) fn defang(text: &str) -> String {
    let (mut safe, mut previous) = (String::with_capacity(text.len()), ' ');
    for character in text.chars() {
        if (character == '@' && !previous.is_alphanumeric())
            || (character == '[' && previous == '[')
        {
            safe.push('\\');
        }
        safe.push(character);
        previous = character;
    }
    safe.replace("</handoff>", "<\\/handoff>")
}
