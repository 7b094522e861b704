//! The host's own words in a prompt, for an agent that has no field for them.

use std::hash::{DefaultHasher, Hash, Hasher};

/// Tells whether a session already holds a text.
pub(crate) fn checksum(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

/// The tag keeps a leading `/` from being a command, and a word joiner keeps `@path` from being a mention. The
/// blank line is for agents that join blocks with nothing between them.
pub(crate) fn inert(tag: &str, text: &str) -> String {
    let guard = |word| if is_mention(word) { ["\u{2060}", word] } else { ["", word] };
    let text: String = text.split_inclusive(char::is_whitespace).flat_map(guard).collect();
    format!("<{tag}>\n{text}\n</{tag}>\n\n")
}

fn is_mention(word: &str) -> bool {
    word.strip_prefix('@')
        .is_some_and(|rest| rest.starts_with(|c: char| c != '@' && !c.is_whitespace()))
}
