//! Images. The codecs write those that are left in.

use hostler_protocol::{ErrorCategory, Failure};

use crate::conversation::{Message, Part};

/// What all three APIs take.
pub(crate) const TYPES: &[&str] = &["image/png", "image/jpeg", "image/gif", "image/webp"];
/// Anthropic takes 5 MiB of base64.
pub(crate) const MAX_BASE64_BYTES: usize = 5 << 20;

/// For a model that sees none: those of tools, and of turns with another model.
pub(crate) fn leave_out(messages: &mut [Message]) {
    for message in messages {
        let Message::User { results, parts } = message else { continue };
        for part in results.iter_mut().flat_map(|result| &mut result.parts).chain(parts) {
            if matches!(part, Part::Image(_)) {
                *part = Part::Text("[an image, which this model cannot see]".to_owned());
            }
        }
    }
}

pub(crate) fn refusal(model: &str) -> Failure {
    Failure::new(ErrorCategory::InvalidRequest, format!("`{model}` is not known to take images"))
        .with_code("unsupported_control".to_owned())
        .with_hint(
            "if it does, set `capabilities.images = true` in its provider's table".to_owned(),
        )
}
