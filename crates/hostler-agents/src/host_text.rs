//! The host's own words in a prompt, for an agent that has no field for them.

/// Tells whether a session already holds a text. It is stored, so it is FNV-1a: the standard hasher may change
/// between releases of Rust.
pub(crate) fn checksum(text: &str) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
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
