//! The agent's permission requests that wait for an answer.

use hostler_protocol::{Notice, NoticeCode};
use hostler_provider::rpc::{self, Id};
use hostler_provider::{Output, Reply, Report};
use serde_json::json;

use super::preamble::Denial;
use super::tools::Tool;
use super::wire::{OptionKind, PermissionOption};

const MAX_OPEN: usize = 64;

struct Open {
    id: Id,
    subject: String,
    allow: String,
    reject: Option<String>,
}

#[derive(Default)]
pub(super) struct Permissions(Vec<Open>);

impl Permissions {
    pub(super) fn ask(
        &mut self,
        id: Id,
        tool: &Tool,
        options: &[PermissionOption],
        out: &mut Output,
    ) {
        let option =
            |kind| Some(options.iter().find(|option| option.kind == kind)?.option_id.clone());
        let reject = option(OptionKind::RejectOnce).or_else(|| option(OptionKind::RejectAlways));
        let subject = tool.subject();
        let (code, why) = match option(OptionKind::AllowOnce) {
            Some(allow) if self.0.len() < MAX_OPEN => {
                out.report(tool.ask(id.to_string()));
                return self.0.push(Open { id, subject, allow, reject });
            }
            Some(_) => (NoticeCode::Limit, format!("{MAX_OPEN} requests are already waiting")),
            // After an `allow_always` the agent would stop asking, and the rules would no longer hold.
            None => (
                NoticeCode::Unsupported,
                "the agent offers no way to allow it just once".to_owned(),
            ),
        };
        out.report(Notice::new(code, format!("refused `{subject}`: {why}")));
        answer(&id, reject.as_deref(), out);
    }

    /// Gives what the model has yet to be told, since the answer has no place for it.
    pub(super) fn reply(&mut self, key: &str, reply: &Reply, out: &mut Output) -> Option<Denial> {
        let open = self.take(key)?;
        let (option, reason) = match reply {
            Reply::Allow => (Some(open.allow), None),
            Reply::Deny(reason) | Reply::Unanswered(reason) => (open.reject, Some(reason)),
            _ => (None, None),
        };
        answer(&open.id, option.as_deref(), out);
        reason.map(|reason| Denial::new(&open.subject, reason, matches!(reply, Reply::Deny(_))))
    }

    pub(super) fn withdraw(&mut self, id: &Id, out: &mut Output) {
        if let Some(open) = self.take(&id.to_string()) {
            withdraw(&open, out);
        }
    }

    /// An agent may hold back its next turn until each has an answer.
    pub(super) fn withdraw_all(&mut self, out: &mut Output) {
        self.0.drain(..).for_each(|open| withdraw(&open, out));
    }

    fn take(&mut self, key: &str) -> Option<Open> {
        let index = self.0.iter().position(|open| open.id.to_string() == key)?;
        Some(self.0.remove(index))
    }
}

fn withdraw(open: &Open, out: &mut Output) {
    answer(&open.id, None, out);
    out.report(Report::AskWithdrawn(open.id.to_string()));
}

/// With no option, the outcome is `cancelled`.
pub(super) fn answer(id: &Id, option: Option<&str>, out: &mut Output) {
    let outcome = match option {
        Some(option) => json!({"outcome": "selected", "optionId": option}),
        None => json!({"outcome": "cancelled"}),
    };
    rpc::respond(id, json!({"outcome": outcome}), out);
}
