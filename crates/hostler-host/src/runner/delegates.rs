//! The running turn's child threads. Their tool calls, requests and usage show in the turn, which outlasts them.

use std::collections::{BTreeMap, HashMap};

use hostler_protocol::{
    Answer, EventBody, Item, ItemFields, ItemId, ItemKind, ItemStatus, Outcome, Request, RequestId,
    ThreadId, Usage,
};
use hostler_provider::{Ask, ItemReport, Reply, Report, Text};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::Runner;
use super::server::Caller;
use super::turns::{Phase, Terms};
use crate::assembler::Assembler;
use crate::delegation::{Assignment, Children, News, Pending, Tidings};
use crate::error::{Result, mistake};
use crate::plan::Mandate;
use crate::process::Family;

const MAX_DELEGATES_IN_TURN: usize = 100;
const MAX_UNREAD_NEWS: usize = 16;
const MAX_TITLE_BYTES: usize = 80;

pub(super) struct Delegates {
    pub(super) children: Children,
    pub(super) news: mpsc::Receiver<News>,
    /// All of this turn's, by number.
    mirrors: BTreeMap<u64, Mirror>,
    /// Where this thread is itself a child: the process of its parent's runner.
    pub(super) parent_pid: Option<u32>,
}

/// What the turn shows of one child.
#[derive(Default)]
struct Mirror {
    thread: Option<ThreadId>,
    /// The child's open requests, and those of this thread that stand for them.
    requests: HashMap<RequestId, RequestId>,
    usage: Usage,
    has_ended: bool,
}

impl Delegates {
    pub(super) fn new(family: &Family) -> Self {
        let (sender, news) = mpsc::channel(MAX_UNREAD_NEWS);
        let children = Children::of_runner(sender, family.errands.clone());
        Self { children, news, mirrors: BTreeMap::new(), parent_pid: None }
    }

    /// Cancels those that still run. False once there is none.
    pub(super) fn recall(&self) -> bool {
        self.children.stop_all();
        self.mirrors.values().any(|mirror| !mirror.has_ended)
    }

    pub(super) fn forget(&mut self) {
        self.children.forget_all();
        self.mirrors.clear();
    }

    /// Their own delegates included.
    fn usage(&self) -> Usage {
        let mut total = Usage::default();
        for Mirror { usage, .. } in self.mirrors.values() {
            total.add(&usage.clone().with_delegated(None));
            usage.delegated.iter().for_each(|nested| total.add(nested));
        }
        total
    }
}

impl Runner {
    pub(super) fn mandate(&self, Terms { plan, planner, .. }: &Terms) -> Mandate {
        let grants = self.journal.state().grants.iter().cloned().collect();
        let mut mandate = planner.mandate(plan, &self.journal.files().id, grants);
        mandate.options.budget = self.budget_left(plan);
        mandate
    }

    pub(super) fn start_delegate(
        &mut self,
        mandate: Mandate,
        assignment: Assignment,
    ) -> Result<Pending> {
        if self.delegates.mirrors.len() >= MAX_DELEGATES_IN_TURN {
            let message = format!("a turn can have {MAX_DELEGATES_IN_TURN} delegates in all");
            return Err(mistake("too_many_delegates", message, "do the rest yourself"));
        }
        let (number, result) = self.delegates.children.start(mandate, assignment)?;
        self.delegates.mirrors.insert(number, Mirror::default());
        Ok(result)
    }

    /// Children belong to the attempt that started them. True while the turn must wait for one to stop.
    pub(super) fn waits_for_delegates(&self) -> bool {
        let is_running = self.turn.as_ref().is_some_and(|it| matches!(it.phase, Phase::Running));
        !is_running && self.delegates.recall()
    }

    pub(super) fn handle_news(&mut self, News { number, tidings }: News) {
        let Some(mirror) = self.delegates.mirrors.get_mut(&number) else { return };
        let (assembler, key) = (&mut self.assembler, format!("hostler.delegate.{number}"));
        let used_before = mirror.usage.clone();
        match tidings {
            Tidings::Started { thread, provider, task } => {
                let line = task.trim().lines().next().unwrap_or_default();
                let line = &line[..line.floor_char_boundary(MAX_TITLE_BYTES)];
                let title = format!("{provider} ({thread}): {line}");
                mirror.thread = Some(thread.clone());
                let fields = ItemFields::default().with_thread(thread);
                let item = ItemReport::new(key, ItemKind::Delegation).with_title(title);
                assembler.report(item.with_fields(fields).into());
            }
            Tidings::Events(events) => {
                events.into_iter().for_each(|event| mirror.show(event.body, &key, assembler))
            }
            Tidings::Ended(progress) => {
                (mirror.has_ended, mirror.usage) = (true, progress.usage);
                mirror.requests.drain().for_each(|(_, own)| assembler.cancel_request(own));
                let status = match progress.outcome {
                    Some(Outcome::Completed) => ItemStatus::Completed,
                    Some(Outcome::Cancelled) => ItemStatus::Cancelled,
                    Some(Outcome::Interrupted) => ItemStatus::Interrupted,
                    _ => ItemStatus::Failed,
                };
                let output = progress.error.map(|error| error.message).or(progress.text);
                if assembler.is_open(&key) {
                    let item = ItemReport::new(key, ItemKind::Delegation).with_status(status);
                    let fields = ItemFields::default().with_output(output);
                    assembler.report(item.with_fields(fields).into());
                }
            }
        }
        if mirror.usage != used_before {
            self.assembler.report_delegated(self.delegates.usage());
            self.turn.iter_mut().for_each(|turn| turn.is_budget_check_due = true);
        }
        self.last_activity = Instant::now();
    }

    /// Sends the user's answer on to the child whose request this is.
    pub(super) fn pass_answer_to_child(&self, id: &RequestId, answer: &Answer) {
        let asker = self.delegates.mirrors.values().find_map(|mirror| {
            let (theirs, _) = mirror.requests.iter().find(|(_, own)| *own == id)?;
            Some((mirror.thread.clone()?, theirs.clone()))
        });
        let (Some((thread, request)), Some(terms)) = (asker, &self.terms) else { return };
        let (client, answer) = (self.mandate(terms).client(), answer.clone());
        tokio::spawn(async move {
            // Nobody could answer it again, so a child that is still waiting would wait in vain.
            if let Err(failure) = client.answer(&thread, Some(&request), answer).await
                && failure.code.as_deref() != Some("request_not_open")
            {
                client.cancel(&thread, None).await.ok();
            }
        });
    }

    /// The parent's agent is no descendant of this runner, so only the parent's runner is trusted to pass an answer on.
    pub(super) fn check_answerer(&self, caller: &Caller) -> Result<()> {
        let has_parent = self.terms.as_ref().is_some_and(|terms| terms.options().has_parent);
        if !has_parent || caller.pid == self.delegates.parent_pid {
            return Ok(());
        }
        let parent = self.journal.thread()?.settings.delegated_by.and_then(|it| it.thread);
        let hint = format!(
            "`hostler show {}` has it",
            parent.map(|it| it.to_string()).unwrap_or_default()
        );
        Err(mistake(
            "answer_in_parent",
            "a delegate's request is answered in its parent thread",
            hint,
        ))
    }
}

impl Mirror {
    /// `key` is that of the child's `delegation` item.
    fn show(&mut self, body: EventBody, key: &str, assembler: &mut Assembler) {
        let key_of = |item: &ItemId| format!("{key}.{item}");
        match body {
            EventBody::Usage(update) => self.usage = update.usage,
            // The attempt has ended, and closed all that it showed.
            _ if !assembler.is_open(key) => {}
            EventBody::ItemStarted(it) | EventBody::ItemUpdated(it) | EventBody::ItemEnded(it)
                if is_shown(&it.item.kind) =>
            {
                let Item { id, kind, title, status, parent, fields, .. } = it.item;
                let parent = parent.as_ref().map_or_else(|| key.to_owned(), key_of);
                let item = ItemReport::new(key_of(&id), kind).with_title(title).with_parent(parent);
                assembler.report(item.with_status(status).with_fields(fields).into());
            }
            // It is reviewed before it has ended.
            EventBody::ItemDelta(it) if it.kind == ItemKind::Plan => {
                let text = Text::new(key_of(&it.item_id), it.kind, it.field, it.text);
                assembler.report(Report::Text(text));
            }
            EventBody::RequestOpened(opened) => {
                let Request {
                    id,
                    kind,
                    item_id,
                    action,
                    reason,
                    rules,
                    questions,
                    schema,
                    thread,
                    ..
                } = opened.request;
                let mut ask = Ask::question("", questions).with_item(item_id.as_ref().map(key_of));
                (ask.kind, ask.action, ask.reason, ask.schema) = (kind, action, reason, schema);
                let own = assembler.open_hosts_request(ask, rules, thread.or(self.thread.clone()));
                self.requests.extend(own.map(|own| (id, own)));
            }
            EventBody::RequestClosed(mut closed) => {
                if let Some(own) = self.requests.remove(&closed.request_id) {
                    (closed.request_id, closed.command_id) = (own, None);
                    assembler.close_request(closed, Reply::Cancelled);
                }
            }
            _ => {}
        }
    }
}

/// A child's words, to-dos and compactions stay in its own thread.
fn is_shown(kind: &ItemKind) -> bool {
    use ItemKind::*;
    matches!(kind, Command | FileChange | FileRead | Search | Web | Tool | Plan | Delegation)
}
