//! Extensions' dialogs: the gate's are approvals, and the others questions. Each gets one answer.

use std::collections::BTreeMap;
use std::time::Duration;

use hostler_protocol::{Notice, NoticeCode, Question, QuestionOption};
use hostler_provider::{Ask, NotUnderstood, Output, Reply, Report};
use serde_json::json;

use super::calls::Calls;
use super::extension::{self, Verdict};
use super::outgoing::{DialogAnswer, Request};
use super::wire::{UiMethod, UiRequest};

const MAX_OPEN: usize = 256;
const QUESTION_ID: &str = "1";
const YES: &str = "Yes";

#[derive(Default)]
pub(super) struct Dialogs {
    open: BTreeMap<String, Dialog>,
}

struct Dialog {
    kind: Kind,
    deadline: Option<Duration>,
}

enum Kind {
    Gate,
    Confirm,
    Text,
}

impl Dialogs {
    pub(super) fn open(
        &mut self,
        request: UiRequest,
        calls: &mut Calls,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        let UiRequest { id, timeout, method } = request;
        if self.open.len() >= MAX_OPEN {
            out.report(Notice::new(NoticeCode::Limit, "dismissed a dialog: too many are waiting"));
            dismiss(&id, out);
            return Ok(());
        }
        let Some((kind, ask)) = ask(&id, method, calls, out) else {
            dismiss(&id, out);
            return Err(NotUnderstood);
        };
        let timeout = timeout.filter(|milliseconds| *milliseconds > 0.0);
        let wait = timeout.and_then(|it| Duration::try_from_secs_f64(it / 1000.0).ok());
        let deadline = wait.and_then(|wait| out.now().checked_add(wait));
        self.open.insert(id, Dialog { kind, deadline });
        out.report(ask);
        self.expire(out);
        Ok(())
    }

    pub(super) fn reply(&mut self, id: &str, reply: Reply, out: &mut Output) {
        let Some(Dialog { kind, .. }) = self.open.remove(id) else { return };
        let verdict = |verdict: Verdict<'_>| DialogAnswer::Value(json!(verdict).to_string());
        let answer = match (kind, reply) {
            (Kind::Gate, Reply::Allow) => verdict(Verdict::Allow),
            (Kind::Gate, Reply::Deny(why) | Reply::Unanswered(why)) => verdict(Verdict::Deny(&why)),
            (Kind::Confirm, Reply::Answers(answers)) => {
                DialogAnswer::Confirmed(answers.values().flatten().eq([YES]))
            }
            (Kind::Text, Reply::Answers(answers)) => {
                DialogAnswer::Value(answers.into_values().flatten().collect())
            }
            _ => return dismiss(id, out),
        };
        Request::ExtensionUiResponse(answer).send(id, out);
    }

    /// Withdraws those that Pi has given up on, and sets the timer for the next.
    pub(super) fn expire(&mut self, out: &mut Output) {
        let now = out.now();
        for (id, _) in self.open.extract_if(.., |_, it| it.deadline.is_some_and(|at| at <= now)) {
            out.report(Report::AskWithdrawn(id));
        }
        out.set_timer(self.open.values().filter_map(|dialog| dialog.deadline).min());
    }
}

pub(super) fn dismiss(id: &str, out: &mut Output) {
    Request::ExtensionUiResponse(DialogAnswer::Cancelled(true)).send(id, out);
}

fn ask(id: &str, method: UiMethod, calls: &mut Calls, out: &mut Output) -> Option<(Kind, Ask)> {
    let (kind, title, more, labels) = match method {
        UiMethod::Input { title, placeholder } if title == extension::NAME => {
            let (item, action) = calls.show(serde_json::from_str(&placeholder?).ok()?, out)?;
            return Some((Kind::Gate, Ask::approval(id, action).with_item(item)));
        }
        UiMethod::Input { title, placeholder } => (Kind::Text, title, placeholder, Vec::new()),
        UiMethod::Select { title, options } => (Kind::Text, title, None, options),
        UiMethod::Confirm { title, message } => {
            (Kind::Confirm, title, message, vec![YES.to_owned(), "No".to_owned()])
        }
        _ => return None,
    };
    let lines: Vec<_> = [title].into_iter().chain(more).filter(|it| !it.is_empty()).collect();
    let question = Question::new(QUESTION_ID, lines.join("\n"))
        .with_free_text(labels.is_empty())
        .with_options(labels.into_iter().map(QuestionOption::new).collect::<Vec<_>>());
    Some((kind, Ask::question(id, vec![question])))
}
