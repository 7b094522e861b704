//! The dialect of a process that only lists or reads stored threads. It loads none, so it writes to none.

use hostler_protocol::{
    ErrorCategory, Failure, ItemFields, ItemKind, ItemStatus, PastSession, Timestamp,
};
use hostler_provider::rpc::{self, Message, Payload, Peer};
use hostler_provider::{
    Command, Dialect, ItemReport, Output, Query, Report, Resume, SessionSetup, TurnEnd,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::open::{self, Given};
use super::rollout::{Aside, Asides};
use super::session::Handled;
use super::threads::Keys;
use super::wire::{Item, ItemBody, Part, Status, Turn};
use super::{failure, translate};
use crate::import::{MAX_SESSIONS, unknown_session, wanted, words};

const THREADS_A_PAGE: usize = 100;
/// Few, since a page must fit in a frame.
const TURNS_A_PAGE: usize = 5;
/// An editor puts its context before this.
const REQUEST_HEADING: &str = "## My request for Codex:";

pub(super) struct Reader {
    setup: SessionSetup,
    peer: Peer<Call>,
    asides: Asides,
    keys: Keys,
}

enum Call {
    Initialize,
    /// With those of the pages before.
    List(Vec<PastSession>),
    Read,
    Turns(PastSession),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    data: Vec<T>,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
struct ThreadReply {
    thread: StoredThread,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredThread {
    id: String,
    cwd: String,
    name: Option<String>,
    preview: Option<String>,
    /// In Unix seconds.
    updated_at: Option<i64>,
}

#[derive(Deserialize)]
struct StoredTurn {
    #[serde(flatten)]
    turn: Turn,
    /// Read one by one, so that a new kind costs only itself.
    items: Vec<Value>,
}

impl From<StoredThread> for PastSession {
    fn from(StoredThread { id, cwd, name, preview, updated_at }: StoredThread) -> Self {
        let time = updated_at.and_then(|it| Timestamp::from_unix_millis(it.checked_mul(1000)?));
        Self::new(id, cwd).with_title(name.or(preview)).with_updated_at(time)
    }
}

impl Dialect for Reader {
    fn start(&mut self, out: &mut Output) {
        self.peer.call(Call::Initialize, "initialize", open::greeting(), out);
    }

    fn handle_command(&mut self, _command: Command, _out: &mut Output) {}

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Handled {
        let is_unknown = |error: &rpc::Error| {
            ["invalid thread id", "thread not loaded"]
                .iter()
                .any(|it| error.message.starts_with(it))
        };
        let failure = match self.peer.receive(frame)? {
            Message::Notification(..) => None,
            Message::Request(id, method, _) => {
                rpc::refuse_method(&id, &method, out);
                None
            }
            Message::Response(Call::Read, Err(error)) if is_unknown(&error) => {
                Some(unknown_session(&self.setup, "in Codex's folder"))
            }
            Message::Response(_, Err(error)) => Some(failure::of_refusal(&error)),
            Message::Response(call, Ok(result)) => (self.on_result(call, result, out).err())
                .map(|_| Failure::new(ErrorCategory::Protocol, "Codex's answer could not be read")),
        };
        failure.into_iter().for_each(|failure| out.report(Report::QueryFailed(failure.into())));
        Ok(())
    }
}

impl Reader {
    pub(super) fn new(setup: &SessionSetup) -> Self {
        let state = setup.resume.as_ref().and_then(|resume| resume.state.as_ref());
        let asides = state.and_then(|state| Asides::deserialize(state).ok()).unwrap_or_default();
        Self { setup: setup.clone(), peer: Peer::default(), asides, keys: Keys::default() }
    }

    fn on_result(&mut self, call: Call, result: Payload<'_>, out: &mut Output) -> Handled {
        match call {
            Call::Initialize => {
                rpc::notify("initialized", json!({}), out);
                if self.setup.query == Some(Query::Sessions) {
                    self.list(Vec::new(), None, out);
                } else {
                    let params = json!({"threadId": wanted(&self.setup)});
                    self.peer.call(Call::Read, "thread/read", params, out);
                }
            }
            Call::List(mut sessions) => {
                let Page::<StoredThread> { data, next_cursor } = result.parse()?;
                sessions.extend(data.into_iter().map(PastSession::from));
                match next_cursor.filter(|_| sessions.len() < MAX_SESSIONS) {
                    None => out.report(Report::Sessions(sessions)),
                    cursor => self.list(sessions, cursor, out),
                }
            }
            Call::Read => {
                let session = PastSession::from(result.parse::<ThreadReply>()?.thread);
                self.setup.cwd = session.cwd.clone().into();
                self.list_turns(session, None, out);
            }
            Call::Turns(session) => {
                let Page { data, next_cursor } = result.parse()?;
                data.into_iter().for_each(|turn| self.report_turn(&session.id, turn, out));
                match next_cursor {
                    None => out.report(Report::Transcript(session)),
                    cursor => self.list_turns(session, cursor, out),
                }
            }
        }
        Ok(())
    }

    fn list(&mut self, so_far: Vec<PastSession>, cursor: Option<String>, out: &mut Output) {
        let params = json!({
            "cwd": self.setup.cwd.to_string_lossy(),
            // Or only those of the default provider, and none of `codex exec`.
            "modelProviders": [],
            "sourceKinds": ["cli", "vscode", "exec", "appServer"],
            "sortKey": "updated_at",
            "limit": THREADS_A_PAGE,
            "cursor": cursor,
        });
        self.peer.call(Call::List(so_far), "thread/list", params, out);
    }

    fn list_turns(&mut self, session: PastSession, cursor: Option<String>, out: &mut Output) {
        let params = json!({
            "threadId": session.id,
            "itemsView": "full",
            "sortDirection": "asc",
            "limit": TURNS_A_PAGE,
            "cursor": cursor,
        });
        self.peer.call(Call::Turns(session), "thread/turns/list", params, out);
    }

    fn report_turn(&mut self, thread: &str, stored: StoredTurn, out: &mut Output) {
        let StoredTurn { turn, items } = stored;
        let Aside { todos, summary } = self.asides.remove(&turn.id).unwrap_or_default();
        for json in items {
            let Ok(Item { status, body, .. }) = Item::deserialize(&json) else {
                out.report(Report::Unhandled(json.to_string()));
                continue;
            };
            if let ItemBody::UserMessage { content, .. } = body {
                out.report(words(self.keys.next(), ItemKind::Prompt, own_words(content)));
            } else if let Some((kind, mut fields)) = translate::item(body, &self.setup) {
                if kind == ItemKind::Compaction {
                    fields.text.clone_from(&summary);
                }
                // An item that has no status reads as in progress too.
                let is_cut = status == Status::InProgress && json.get("status").is_some();
                let status =
                    translate::final_status(if is_cut { Status::Interrupted } else { status });
                let item = ItemReport::new(self.keys.next(), kind).with_status(status);
                out.report(item.with_fields(fields));
            }
        }
        if todos.is_some() {
            let item = ItemReport::new(self.keys.next(), ItemKind::Todos);
            let fields = ItemFields::default().with_todos(todos);
            out.report(item.with_status(ItemStatus::Completed).with_fields(fields));
        }
        let state = serde_json::to_value(Given::of_import(turn.id)).ok();
        out.report(Report::Holds(Resume::new(thread).with_state(state)));
        out.report(match (&turn.error, turn.status) {
            (Some(error), _) => failure::of_turn(error).into(),
            (None, Status::Completed) => TurnEnd::Completed,
            (None, Status::Failed) => failure::unexplained().into(),
            (None, _) => TurnEnd::Cancelled,
        });
    }
}

fn own_words(content: Vec<Part>) -> String {
    let parts = content.into_iter().map(|it| it.text.unwrap_or_else(|| format!("[{}]", it.kind)));
    let text = parts.collect::<Vec<_>>().join("\n");
    match text.split_once(REQUEST_HEADING) {
        Some((context, request)) if context.trim_start().starts_with("# ") => request.trim().into(),
        _ => text,
    }
}
