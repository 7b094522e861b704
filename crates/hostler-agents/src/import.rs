//! What the dialects share in reading a session that was begun elsewhere.

use hostler_protocol::{ErrorCategory, Failure, ItemFields, ItemKind, ItemStatus};
use hostler_provider::{ItemReport, SessionSetup};

/// Of one folder.
pub(crate) const MAX_SESSIONS: usize = 1000;

/// The id of the session whose transcript is asked for.
pub(crate) fn wanted(setup: &SessionSetup) -> &str {
    setup.resume.as_ref().map_or("", |resume| &resume.native_id)
}

/// `place` completes "there is no session ID …".
pub(crate) fn unknown_session(setup: &SessionSetup, place: &str) -> Failure {
    Failure::new(ErrorCategory::Config, format!("there is no session `{}` {place}", wanted(setup)))
        .with_code("session_not_found".to_owned())
}

/// An item that is only text.
pub(crate) fn words(key: impl Into<String>, kind: ItemKind, text: String) -> ItemReport {
    let fields = ItemFields::default().with_text(text);
    ItemReport::new(key, kind).with_status(ItemStatus::Completed).with_fields(fields)
}
