//! Limits on what a caller says of a thread or a turn. A thread's is repeated in every checkpoint.

use serde::Serialize;

use crate::error::{Result, mistake};

const MAX_BYTES: usize = 16 << 10;

/// `field` is the caller's name for `value`.
pub(crate) fn check(field: &str, value: &impl Serialize) -> Result<()> {
    if serde_json::to_vec(value).is_ok_and(|json| json.len() <= MAX_BYTES) {
        return Ok(());
    }
    let message = format!("`{field}` is over 16 KiB");
    Err(mistake("field_too_large", message, "keep the rest in a store of your own"))
}
