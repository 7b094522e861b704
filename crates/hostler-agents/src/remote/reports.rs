//! The far hostler's events as reports. Its ids are the keys.

use std::path::Path;

use hostler_protocol::{
    ErrorCategory, Failure, Item, Notice, NoticeCode, Outcome, Request, TurnEnded, UsageUpdate,
};
use hostler_provider::{Ask, ItemReport, TurnEnd};

use super::api::far_hint;

/// It is never a background item, since nothing follows the far thread between turns.
pub(super) fn item(item: Item) -> ItemReport {
    let mut fields = item.fields;
    // No thread here has that id.
    fields.thread = None;
    // Its kind is a far plugin's, so only its words come across.
    (fields.extension, fields.data) = (None, None);
    ItemReport::new(item.id.as_str(), item.kind)
        .with_status(item.status)
        .with_title(item.title)
        .with_parent(item.parent.map(|parent| parent.to_string()))
        .with_fields(fields)
}

/// Paths in the far `folder` become relative, which is how rules name them.
pub(super) fn ask(mut request: Request, folder: &str) -> Ask {
    for path in request.action.iter_mut().flat_map(|action| &mut action.paths) {
        let inner = Path::new(path).strip_prefix(folder).ok().and_then(Path::to_str);
        if let Some(inner) = inner.filter(|inner| !inner.is_empty() && !inner.starts_with('~')) {
            *path = inner.to_owned();
        }
    }
    Ask::question(request.id.as_str(), request.questions)
        .with_kind(request.kind)
        .with_item(request.item_id.map(|item| item.to_string()))
        .with_action(request.action)
        .with_reason(request.reason)
        .with_schema(request.schema)
}

/// What far delegates use counts as the turn's own. With no window, nothing here rotates the conversation.
pub(super) fn usage(update: UsageUpdate) -> UsageUpdate {
    let mut usage = update.usage;
    if let Some(delegated) = usage.delegated.take() {
        usage.add(&delegated);
    }
    UsageUpdate::new(usage).with_context_tokens(update.context_tokens)
}

/// A code that would be taken for the state of our own turn is not kept.
pub(super) fn notice(mut notice: Notice) -> Option<Notice> {
    use NoticeCode::*;
    match notice.code {
        // The host tells of that itself.
        SteerLost => return None,
        Retry | ModeNarrowed | Unenforced | Untrusted | Withheld | OptionChanged | Limit => {}
        _ => notice.code = Provider,
    }
    notice.message = format!("remote: {}", notice.message);
    Some(notice)
}

pub(super) fn reconnecting(failure: &Failure) -> Notice {
    Notice::new(NoticeCode::Reconnecting, format!("{failure}; trying again"))
}

pub(super) fn end(ended: TurnEnded) -> TurnEnd {
    if ended.outcome == Outcome::Completed {
        return TurnEnd::Completed;
    }
    let unexplained =
        || Failure::new(ErrorCategory::Unknown, format!("the turn was {}", ended.outcome));
    let mut failure = ended.error.unwrap_or_else(unexplained);
    failure.message = format!("`{}` at the remote hostler: {failure}", ended.provider);
    failure.hint = failure.hint.map(far_hint);
    // The far hostler has acted on it already.
    failure.recovery = None;
    failure.into()
}
