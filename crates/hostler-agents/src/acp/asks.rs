//! The agent's requests that wait for an answer.

use hostler_protocol::{ItemKind, ItemStatus, Notice, NoticeCode};
use hostler_provider::rpc::{self, Id};
use hostler_provider::{ItemReport, Output, Reply, Report};
use serde_json::{Value, json};

use super::preamble::Denial;
use super::requests::{self, Request};
use super::tool::Tool;
use super::wire::{OptionKind, PermissionOption};

const MAX_OPEN: usize = 64;

enum Open {
    Permission { item: String, subject: String, allow: String, reject: Option<String> },
    Other(Box<Request>),
}

/// What a reply leaves to do, beyond the answer.
pub(super) enum Sequel {
    /// The answer has no place for the reason.
    Denied(Denial),
    /// Words that the model must still get in this turn.
    Remark(String),
    /// Nobody could review the plan, so the turn is over.
    Stop,
}

#[derive(Default)]
pub(super) struct Asks(Vec<(Id, Open)>);

impl Asks {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn ask_permission(
        &mut self,
        id: Id,
        tool: &Tool,
        options: &[PermissionOption],
        out: &mut Output,
    ) {
        let option =
            |kind| Some(options.iter().find(|option| option.kind == kind)?.option_id.clone());
        let reject = option(OptionKind::RejectOnce).or_else(|| option(OptionKind::RejectAlways));
        let (item, subject) = (tool.key.clone(), tool.subject());
        let (code, why) = match option(OptionKind::AllowOnce) {
            Some(allow) if self.0.len() < MAX_OPEN => {
                out.report(tool.ask(id.to_string()));
                return self.0.push((id, Open::Permission { item, subject, allow, reject }));
            }
            Some(_) => (NoticeCode::Limit, format!("{MAX_OPEN} requests are already waiting")),
            // After an `allow_always` the agent would stop asking, and the rules would no longer hold.
            None => (
                NoticeCode::Unsupported,
                "the agent offers no way to allow it just once".to_owned(),
            ),
        };
        out.report(Notice::new(code, format!("refused `{subject}`: {why}")));
        rpc::respond(&id, outcome(reject.as_deref()), out);
    }

    /// `last_message` stands in for a plan that comes without its text.
    pub(super) fn ask(&mut self, id: Id, request: Request, last_message: &str, out: &mut Output) {
        if self.0.len() == MAX_OPEN {
            let message = format!("refused a request: {MAX_OPEN} are already waiting");
            out.report(Notice::new(NoticeCode::Limit, message));
            return rpc::respond(&id, request.answer(&Reply::Cancelled), out);
        }
        request.report(id.to_string(), last_message, out);
        self.0.push((id, Open::Other(request.into())));
    }

    /// Also gives the item that may now run.
    pub(super) fn reply(
        &mut self,
        key: &str,
        reply: &Reply,
        out: &mut Output,
    ) -> (Option<String>, Option<Sequel>) {
        let Some(index) = self.0.iter().position(|(id, _)| id.to_string() == key) else {
            return (None, None);
        };
        let (id, open) = self.0.remove(index);
        rpc::respond(&id, open.answer(reply), out);
        match (open, reply) {
            (Open::Permission { item, .. }, Reply::Allow) => (Some(item), None),
            (Open::Permission { subject, .. }, Reply::Deny(why) | Reply::Unanswered(why)) => {
                let denial = Denial::new(&subject, why, matches!(reply, Reply::Deny(_)));
                (None, Some(Sequel::Denied(denial)))
            }
            (Open::Permission { .. }, _) => (None, None),
            (Open::Other(request), _) => {
                if request.is_plan() {
                    let item = ItemReport::new(requests::plan_item(key), ItemKind::Plan);
                    out.report(item.with_status(ItemStatus::Completed));
                }
                (None, request.sequel(reply))
            }
        }
    }

    pub(super) fn withdraw(&mut self, id: &Id, out: &mut Output) {
        self.withdraw_if(|known, _| known == id, out);
    }

    /// For a call that ended while its request was open.
    pub(super) fn withdraw_for(&mut self, key: &str, out: &mut Output) {
        self.withdraw_if(
            |_, open| matches!(open, Open::Permission { item, .. } if item == key),
            out,
        );
    }

    /// An agent may hold back its next turn until each has an answer.
    pub(super) fn withdraw_all(&mut self, out: &mut Output) {
        self.withdraw_if(|_, _| true, out);
    }

    fn withdraw_if(&mut self, test: impl Fn(&Id, &Open) -> bool, out: &mut Output) {
        for (id, open) in self.0.extract_if(.., |(id, open)| test(id, open)) {
            rpc::respond(&id, open.answer(&Reply::Cancelled), out);
            out.report(Report::AskWithdrawn(id.to_string()));
        }
    }
}

impl Open {
    fn answer(&self, reply: &Reply) -> Value {
        match (self, reply) {
            (Self::Other(request), _) => request.answer(reply),
            (Self::Permission { allow, .. }, Reply::Allow) => outcome(Some(allow)),
            (Self::Permission { reject, .. }, Reply::Deny(_) | Reply::Unanswered(_)) => {
                outcome(reject.as_deref())
            }
            (Self::Permission { .. }, _) => outcome(None),
        }
    }
}

/// The answer to a permission request. With no option, it is `cancelled`.
pub(super) fn outcome(option: Option<&str>) -> Value {
    match option {
        Some(option) => json!({"outcome": {"outcome": "selected", "optionId": option}}),
        None => json!({"outcome": {"outcome": "cancelled"}}),
    }
}
