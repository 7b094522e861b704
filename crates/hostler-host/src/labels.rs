//! Limits on what a caller says of a thread or a turn.

use serde::Serialize;

use crate::error::{Result, mistake};

/// A thread's is repeated in every checkpoint.
const MAX_BYTES: usize = 16 << 10;

/// `field` is the caller's name for `value`.
pub(crate) fn check(field: &str, value: &impl Serialize) -> Result<()> {
    if serde_json::to_vec(value).is_ok_and(|json| json.len() <= MAX_BYTES) {
        return Ok(());
    }
    let message = format!("`{field}` is over 16 KiB");
    Err(mistake("field_too_large", message, "keep the rest in a store of your own"))
}

/// For text that goes into an agent's arguments and config files, where it must not pass for a flag, or for a
/// reference such as `{file:…}` or `$NAME`.
pub(crate) fn check_plain(field: &str, text: &str) -> Result<()> {
    if !text.starts_with('-') && !text.contains(|it: char| it.is_control() || "{$".contains(it)) {
        return Ok(());
    }
    let message = format!("`{field}` starts with `-`, or has `{{`, `$` or a control character");
    Err(mistake(&format!("bad_{field}"), message, "give it as plain text"))
}
