//! The dialect of a process that only lists stored sessions, or has one replayed. It sends no prompt.

use std::sync::Arc;

use hostler_protocol::{ErrorCategory, Failure, ItemKind, PastSession};
use hostler_provider::rpc::{self, Message, Payload, Peer};
use hostler_provider::{
    Command, Dialect, MAX_FRAME_BYTES, NotUnderstood, Output, Query, Report, Resume, SessionSetup,
    TurnEnd,
};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::failure::Advice;
use super::handshake;
use super::messages::Messages;
use super::row::Row;
use super::stamp::Stamp;
use super::tool::{News, Source};
use super::tools::Tools;
use super::wire::{Chunk, Notification, SessionPage, StoredSession, UpdateTag};
use crate::import::{MAX_SESSIONS, unknown_session, wanted, words};

pub(super) struct Reader {
    row: Arc<Row>,
    setup: SessionSetup,
    peer: Peer<Call>,
    /// The user's message that is being replayed.
    prompt: Option<UserMessage>,
    is_in_turn: bool,
    messages: Messages,
    tools: Tools,
}

enum Call {
    Initialize,
    /// With those of the pages before.
    List(Vec<PastSession>),
    Load(PastSession),
}

struct UserMessage {
    id: Option<Value>,
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UserChunk {
    message_id: Option<Value>,
    content: UserContent,
}

#[derive(Deserialize)]
struct UserContent {
    text: Option<String>,
    annotations: Option<Annotations>,
}

#[derive(Deserialize)]
struct Annotations {
    audience: Option<Vec<String>>,
}

impl Dialect for Reader {
    fn start(&mut self, out: &mut Output) {
        self.peer.call(Call::Initialize, "initialize", handshake::greeting(&self.row), out);
    }

    fn handle_command(&mut self, _command: Command, _out: &mut Output) {}

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        match self.peer.receive(frame)? {
            Message::Notification(method, params) if method == "session/update" => {
                return self.replay(params, out);
            }
            Message::Notification(..) => {}
            Message::Request(id, method, _) => rpc::refuse_method(&id, &method, out),
            Message::Response(call, result) => {
                let classify = |error| Advice::new(&self.row, &self.setup).classify(&error).into();
                let result = result.map_err(classify);
                if let Err(failure) = result.and_then(|result| self.advance(call, result, out)) {
                    out.report(Report::QueryFailed(failure));
                }
            }
        }
        Ok(())
    }
}

impl Reader {
    pub(super) fn new(row: &Arc<Row>, setup: &SessionSetup) -> Self {
        Self {
            row: Arc::clone(row),
            setup: setup.clone(),
            peer: Peer::default(),
            prompt: None,
            is_in_turn: false,
            messages: Messages::default(),
            tools: Tools::new(row, setup),
        }
    }

    fn advance(
        &mut self,
        call: Call,
        result: Payload<'_>,
        out: &mut Output,
    ) -> Result<(), Box<Failure>> {
        match call {
            Call::Initialize => self.list(Vec::new(), None, out),
            Call::List(mut sessions) => {
                let unreadable = "the agent's list of sessions could not be read";
                let page: SessionPage = (result.parse())
                    .map_err(|_| Failure::new(ErrorCategory::Protocol, unreadable))?;
                let of_folder = page.sessions.into_iter().filter(|it| self.setup.cwd == *it.cwd);
                sessions.extend(of_folder.map(
                    |StoredSession { session_id, cwd, title, updated_at }| {
                        PastSession::new(session_id, cwd)
                            .with_title(title)
                            .with_updated_at(updated_at)
                    },
                ));
                match page.next_cursor.filter(|_| sessions.len() < MAX_SESSIONS) {
                    None if self.setup.query == Some(Query::Sessions) => {
                        out.report(Report::Sessions(sessions));
                    }
                    None => self.load(sessions, out)?,
                    cursor => self.list(sessions, cursor, out),
                }
            }
            Call::Load(session) => {
                self.report_prompt(out);
                if let Some(imported_as_of) = session.updated_at {
                    let state = serde_json::to_value(Stamp::new(imported_as_of)).ok();
                    out.report(Report::Holds(Resume::new(&session.id).with_state(state)));
                }
                self.end_turn(out);
                out.report(Report::Transcript(session));
            }
        }
        Ok(())
    }

    fn list(&mut self, so_far: Vec<PastSession>, cursor: Option<String>, out: &mut Output) {
        let params = json!({"cwd": self.setup.cwd.to_string_lossy(), "cursor": cursor});
        self.peer.call(Call::List(so_far), "session/list", params, out);
    }

    /// Only one of this folder, which is the folder whose settings the launch has kept from loading.
    fn load(&mut self, sessions: Vec<PastSession>, out: &mut Output) -> Result<(), Box<Failure>> {
        let session = sessions.into_iter().find(|session| session.id == wanted(&self.setup));
        let session = session.ok_or_else(|| unknown_session(&self.setup, "of this folder"))?;
        let params = json!({"sessionId": session.id, "cwd": session.cwd, "mcpServers": []});
        self.peer.call(Call::Load(session), "session/load", params, out);
        Ok(())
    }

    fn replay(&mut self, params: Payload<'_>, out: &mut Output) -> Result<(), NotUnderstood> {
        fn read<'a, T: Deserialize<'a>>(params: Payload<'a>) -> Result<T, NotUnderstood> {
            Ok(params.parse::<Notification<'_, T>>()?.update)
        }
        let Notification { session_id, update: UpdateTag { session_update } } = params.parse()?;
        match session_update.as_str() {
            _ if session_id != wanted(&self.setup) => {}
            "user_message_chunk" => self.add_to_prompt(read(params)?, out),
            "agent_message_chunk" | "agent_thought_chunk" => {
                self.begin_answer(out);
                let chunk: Chunk<'_> = read(params)?;
                let id = chunk.message_id.map(RawValue::get);
                self.messages.append(chunk.session_update, id, &chunk.content.text, out)?;
            }
            name @ ("tool_call" | "tool_call_update") => {
                self.begin_answer(out);
                self.messages.interrupt(out);
                let source =
                    if name == "tool_call" { Source::Announcement } else { Source::Update };
                self.tools.update(News::read(&read(params)?, source, &self.row.tools)?, false, out);
            }
            "plan" => {
                self.begin_answer(out);
                self.tools.report_todos(read(params)?, out);
            }
            _ => {}
        }
        Ok(())
    }

    /// What the agent added to a message, such as a file's text, is not meant for the user.
    fn add_to_prompt(
        &mut self,
        UserChunk { message_id: id, content }: UserChunk,
        out: &mut Output,
    ) {
        let audience = content.annotations.and_then(|it| it.audience);
        let is_own = audience.is_none_or(|all| all.iter().any(|role| role == "user"));
        if !is_own || content.text.as_deref() == Some("") {
            return;
        }
        // An image has no text, but a message of nothing else still begins a turn.
        let text = content.text.unwrap_or_default();
        match self.prompt.as_mut().filter(|prompt| prompt.id == id) {
            Some(prompt) if prompt.text.len() < MAX_FRAME_BYTES => prompt.text.push_str(&text),
            Some(_) => {}
            None => {
                self.report_prompt(out);
                self.end_turn(out);
                self.prompt = Some(UserMessage { id, text });
            }
        }
    }

    fn report_prompt(&mut self, out: &mut Output) {
        if let Some(prompt) = self.prompt.take() {
            self.is_in_turn = true;
            let text = if prompt.text.is_empty() { "[attachment]".to_owned() } else { prompt.text };
            out.report(words("prompt", ItemKind::Prompt, text));
        }
    }

    fn begin_answer(&mut self, out: &mut Output) {
        self.report_prompt(out);
        self.is_in_turn = true;
    }

    /// A replay does not say how a turn ended.
    fn end_turn(&mut self, out: &mut Output) {
        if std::mem::take(&mut self.is_in_turn) {
            self.messages.end_turn();
            self.tools.end_turn();
            out.report(TurnEnd::Completed);
        }
    }
}
