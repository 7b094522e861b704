//! hostler as an agent of the Agent Client Protocol, version 1, on a pair of streams. A session is a thread.

mod asks;
mod choices;
mod editor;
mod incoming;
mod input;
mod narrator;
mod outgoing;
mod session;
mod tool_call;

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hostler_host::gateway::Gateway;
use hostler_host::{Client, ThreadFilter};
use hostler_protocol::api::NewThread;
use hostler_protocol::{Thread, ThreadId};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc::{self, error::TrySendError};
use tokio::task::JoinSet;

use self::editor::{Editor, session_of_call};
use self::incoming::{
    InSession, Initialize, ListSessions, Message, Prompt, SetConfigOption, SetMode, Shows,
    Workspace,
};
use self::outgoing::{Error, SessionInfo, SessionList};
use self::session::{Command, Opening, Session, Task};
use crate::stdio::{
    INTERNAL_ERROR, INVALID_REQUEST, Line, Lines, MAX_LINE_BYTES, METHOD_NOT_FOUND, PARSE_ERROR,
};

const MAX_SESSIONS: usize = 256;
/// For each session.
const MAX_WAITING_COMMANDS: usize = 16;
const PAGE: usize = 50;
/// A cancel takes at most 5 s.
const LEAVING_LIMIT: Duration = Duration::from_secs(7);

struct Server {
    gateway: Arc<Gateway>,
    new_thread: NewThread,
    editor: Editor,
    shows: Shows,
    sessions: HashMap<ThreadId, mpsc::Sender<Command>>,
}

/// Serves until `input` or `output` ends, or `stop` comes. The turns that the editor began are then cancelled.
///
/// Each new session is made from `new_thread`, in the editor's folder.
pub async fn serve(
    client: Client,
    new_thread: NewThread,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin + Send + 'static,
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let (editor, writing) = Editor::new(output);
    let (mut writer, mut tasks) = (tokio::spawn(writing), JoinSet::new());
    // It is asked for lists and `max_mode` only. An editor's turns go through the client.
    let gateway = Arc::new(Gateway::new(client, MAX_SESSIONS));
    let server =
        Server { gateway, new_thread, editor, shows: Shows::default(), sessions: HashMap::new() };
    let served = tokio::select! {
        read = server.read(input, &mut tasks) => read,
        written = &mut writer => written?,
        () = stop => Ok(()),
    };
    // Each session ends now that nothing can send it a command, and then the writer does.
    let leaving = async {
        tasks.join_all().await;
        if !writer.is_finished() {
            writer.await.ok();
        }
    };
    tokio::time::timeout(LEAVING_LIMIT, leaving).await.ok();
    served.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )
}

impl Server {
    async fn read(
        mut self,
        input: impl AsyncRead + Unpin,
        tasks: &mut JoinSet<()>,
    ) -> io::Result<()> {
        let mut lines = Lines::new(input, MAX_LINE_BYTES);
        while let Some(line) = lines.next().await? {
            while tasks.try_join_next().is_some() {}
            match read_message(line) {
                Ok(Message { id: Some(id), method: Some(method), params, .. }) => {
                    if let Err(error) = self.request(&id, &method, params, tasks).await {
                        self.editor.refuse(&id, error).await;
                    }
                }
                Ok(Message { id: Some(Value::String(call)), result, .. }) => {
                    self.pass_on(session_of_call(&call), Command::Response { call, result }).await;
                }
                Ok(Message { method: Some(method), params, .. }) if method == "session/cancel" => {
                    let session = parse::<InSession>(&params).ok().map(|it| it.session_id);
                    self.pass_on(session, Command::Cancel).await;
                }
                Ok(_) => {}
                Err(error) => self.editor.refuse(&Value::Null, error).await,
            }
        }
        Ok(())
    }

    /// Unless it fails, the response has been sent, or is left to a session.
    async fn request(
        &mut self,
        id: &Value,
        method: &str,
        params: Value,
        tasks: &mut JoinSet<()>,
    ) -> Result<(), Error> {
        let task = match method {
            "initialize" => {
                self.shows = parse::<Initialize>(&params)?.shows();
                self.editor.respond(id, Ok(introduction())).await;
                return Ok(());
            }
            "session/list" => {
                let list = self.list(parse::<Option<_>>(&params)?.unwrap_or_default()).await;
                self.editor.respond(id, list).await;
                return Ok(());
            }
            "session/new" => return self.open(id, Opening::New, &params, tasks).await,
            "session/load" => return self.open(id, Opening::Load, &params, tasks).await,
            "session/resume" => return self.open(id, Opening::Resume, &params, tasks).await,
            "session/prompt" => Task::Prompt(parse::<Prompt>(&params)?.prompt),
            "session/set_mode" => Task::SetMode(parse::<SetMode>(&params)?.mode_id),
            "session/set_config_option" => Task::SetOption(parse::<SetConfigOption>(&params)?),
            "session/close" => Task::Close,
            _ => {
                return Err(Error::new(
                    METHOD_NOT_FOUND,
                    format!("hostler does not offer {method}"),
                ));
            }
        };
        let (session, closes) =
            (parse::<InSession>(&params)?.session_id, matches!(task, Task::Close));
        self.assign(&session, id, task)?;
        if closes {
            self.sessions.remove(&session);
        }
        Ok(())
    }

    async fn open(
        &mut self,
        id: &Value,
        how: Opening,
        params: &Value,
        tasks: &mut JoinSet<()>,
    ) -> Result<(), Error> {
        let Workspace { cwd, mcp_servers } = parse(params)?;
        let mcp_servers = input::mcp_servers(mcp_servers.unwrap_or_default())?;
        if !cwd.is_absolute() {
            return Err(Error::invalid("`cwd` must be an absolute path"));
        }
        self.sessions.retain(|_, commands| !commands.is_closed());
        if self.sessions.len() >= MAX_SESSIONS {
            let message = format!("{MAX_SESSIONS} sessions are open already; close one");
            return Err(Error::new(INTERNAL_ERROR, message));
        }
        let thread = if how == Opening::New {
            let mut new = self.new_thread.clone();
            new.cwd = Some(cwd.to_string_lossy().into_owned());
            self.gateway.client().create_thread(new, None).await?.0
        } else {
            let thread =
                self.gateway.client().thread(&parse::<InSession>(params)?.session_id).await?;
            check_folder(&thread, &cwd).map(|()| thread)?
        };
        self.sessions.entry(thread.id.clone()).or_insert_with(|| {
            let (sender, commands) = mpsc::channel(MAX_WAITING_COMMANDS);
            let session =
                Session::new(self.gateway.clone(), self.editor.clone(), self.shows, &thread);
            tasks.spawn(session.run(commands));
            sender
        });
        self.assign(&thread.id, id, Task::Open { how, mcp_servers })
    }

    fn assign(&self, session: &ThreadId, id: &Value, task: Task) -> Result<(), Error> {
        let commands = self.sessions.get(session).ok_or_else(|| Error::not_open(session))?;
        commands.try_send(Command::Request { id: id.clone(), task }).map_err(|error| match error {
            TrySendError::Full(_) => {
                Error::new(INTERNAL_ERROR, "too many requests wait for this session; try again")
            }
            TrySendError::Closed(_) => Error::not_open(session),
        })
    }

    /// For what cannot be refused.
    async fn pass_on(&self, session: Option<ThreadId>, command: Command) {
        if let Some(commands) = session.and_then(|id| self.sessions.get(&id)) {
            commands.send(command).await.ok();
        }
    }

    async fn list(&self, ListSessions { cwd, cursor }: ListSessions) -> Result<SessionList, Error> {
        let filter = ThreadFilter::default().with_cwd(cwd).with_delegates(false).with_limit(PAGE);
        let page = self.gateway.threads(filter, cursor.as_deref()).await?;
        let info = |Thread { id, settings, updated_at, .. }| SessionInfo {
            session_id: id,
            cwd: settings.cwd,
            title: settings.title,
            updated_at,
        };
        // Editors make a session whenever their panel opens.
        let used = page.data.into_iter().filter(|thread| !session::is_unused(thread));
        Ok(SessionList { sessions: used.map(info).collect(), next_cursor: page.next_cursor })
    }
}

fn read_message(line: Line) -> Result<Message, Error> {
    let Line::Text(text) = line else {
        return Err(Error::new(
            INVALID_REQUEST,
            format!("a message is over {} MiB", MAX_LINE_BYTES >> 20),
        ));
    };
    match serde_json::from_str(&text) {
        Ok(message) if text.starts_with('{') => Ok(message),
        Err(error) if !error.is_data() => {
            Err(Error::new(PARSE_ERROR, format!("this is no JSON: {error}")))
        }
        _ => Err(Error::new(INVALID_REQUEST, "this is no JSON-RPC message")),
    }
}

fn parse<T: DeserializeOwned>(params: &Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(params)
        .map_err(|error| Error::invalid(format!("bad params: {error}")))
}

fn check_folder(Thread { id, settings, .. }: &Thread, cwd: &Path) -> Result<(), Error> {
    let cwd = cwd.canonicalize().unwrap_or_else(|_| cwd.to_owned());
    match [settings.cwd.as_str(), settings.origin()].map(Path::new).contains(&&*cwd) {
        true => Ok(()),
        false => {
            Err(Error::invalid(format!("session {id} works in {}; open it there", settings.cwd)))
        }
    }
}

/// Version 1 is the answer to any other too, as the protocol has it.
fn introduction() -> Value {
    json!({
        "protocolVersion": 1,
        "agentInfo": {"name": "hostler", "version": env!("CARGO_PKG_VERSION")},
        "agentCapabilities": {
            "loadSession": true,
            "promptCapabilities": {"image": true, "embeddedContext": true},
            "mcpCapabilities": {"http": true},
            "sessionCapabilities": {"list": {}, "resume": {}, "close": {}},
        },
        "authMethods": [],
    })
}
