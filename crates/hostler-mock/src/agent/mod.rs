//! The scripted agent: ACP version 1 on stdio, with a thread for each running prompt.

mod directive;
mod peer;
mod processes;
mod session;
#[cfg(test)]
mod tests;
mod tool;
mod turn;

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::Scope;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::peer::{Incoming, Peer, RpcError, code};
use self::session::Session;
use self::turn::Turn;

const START_VARIABLE: &str = "HOSTLER_MOCK_START";
const MAX_LINE_MIB: u64 = 128;
const MAX_SESSIONS: usize = 256;

/// Serves ACP on stdin and stdout until stdin ends.
///
/// Some directives and start-up faults end the process, so give it a process of its own.
pub fn run_agent() -> io::Result<()> {
    let start = Start::from_environment()?;
    match start {
        Start::Exit => crash("scripted failure at start"),
        Start::Noise => {
            io::stdout().write_all(b"Welcome to the mock agent!\n")?;
            write_stderr(1 << 20)?;
        }
        _ => {}
    }
    let home = std::env::home_dir().ok_or_else(|| io::Error::other("HOME is not set"))?;
    serve(io::stdin().lock(), &Peer::new(io::stdout()), start, home.join(".hostler-mock"))
}

#[derive(Clone, Copy, PartialEq)]
enum Start {
    Normal,
    Exit,
    Silent,
    Noise,
    SignedOut,
    NoLoad,
}

impl Start {
    fn from_environment() -> io::Result<Self> {
        match &*std::env::var_os(START_VARIABLE).unwrap_or_default().to_string_lossy() {
            "" => Ok(Self::Normal),
            "exit" => Ok(Self::Exit),
            "silent" => Ok(Self::Silent),
            "noise" => Ok(Self::Noise),
            "signed-out" => Ok(Self::SignedOut),
            "no-load" => Ok(Self::NoLoad),
            other => Err(io::Error::other(format!(
                "{START_VARIABLE} must be exit, silent, noise, signed-out or no-load, not {other:?}"
            ))),
        }
    }
}

fn serve(input: impl BufRead, peer: &Peer, start: Start, store: PathBuf) -> io::Result<()> {
    std::thread::scope(|threads| {
        let mut agent = Agent { peer, threads, start, store, sessions: HashMap::new() };
        let outcome = agent.read_all(input);
        // The scope waits for the turns, so that `[[hang]]` outlives stdin and a command does not.
        agent.sessions.values().for_each(|session| session.cancel());
        peer.abandon_requests();
        outcome
    })
}

struct Agent<'scope, 'env> {
    peer: &'env Peer,
    threads: &'scope Scope<'scope, 'env>,
    start: Start,
    store: PathBuf,
    sessions: HashMap<String, Arc<Session>>,
}

#[derive(Deserialize)]
struct NewParams {
    cwd: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LoadParams {
    session_id: String,
    cwd: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PromptParams {
    session_id: String,
    prompt: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CancelParams {
    session_id: String,
}

impl Agent<'_, '_> {
    fn read_all(&mut self, mut input: impl BufRead) -> io::Result<()> {
        loop {
            let mut line = Vec::new();
            let mut limited = input.by_ref().take(MAX_LINE_MIB << 20);
            if limited.read_until(b'\n', &mut line)? == 0 {
                return Ok(());
            }
            if limited.limit() == 0 {
                return Err(io::Error::other(format!("an input line is over {MAX_LINE_MIB} MiB")));
            }
            match serde_json::from_slice(&line) {
                _ if self.start == Start::Silent || line.trim_ascii().is_empty() => {}
                Ok(message) => self.handle(message)?,
                Err(error) => {
                    self.peer.respond(&Value::Null, Err(RpcError::new(code::PARSE, error)))?;
                }
            }
        }
    }

    fn handle(&mut self, message: Incoming) -> io::Result<()> {
        let Incoming { id, method, params, result, error } = message;
        match (id, method.as_deref()) {
            (Some(id), None) => self.peer.deliver(&id, error.map_or(Ok(result), Err)),
            (Some(id), Some("session/prompt")) => {
                if let Err(error) = read(params).and_then(|params| self.prompt(&id, params)) {
                    self.peer.respond(&id, Err(error))?;
                }
            }
            (Some(id), Some(method)) => self.peer.respond(&id, self.call(method, params))?,
            (None, Some("session/cancel")) => {
                let session = read(params).and_then(|p: CancelParams| self.session(&p.session_id));
                if let Ok(session) = session {
                    session.cancel();
                }
            }
            (None, _) => {}
        }
        Ok(())
    }

    fn call(&mut self, method: &str, params: Value) -> Result<Value, RpcError> {
        match method {
            "initialize" => Ok(self.description()),
            "session/new" | "session/load" | "authenticate" if self.start == Start::SignedOut => {
                Err(RpcError::new(code::AUTH_REQUIRED, "Authentication required"))
            }
            "session/new" | "session/load" if self.sessions.len() >= MAX_SESSIONS => {
                Err(RpcError::new(code::INTERNAL, format!("{MAX_SESSIONS} sessions are open")))
            }
            "session/new" => {
                let NewParams { cwd } = read(params)?;
                let id = new_id("mock");
                let session = Session::create(&self.store, &id, cwd)?;
                self.sessions.insert(id.clone(), Arc::new(session));
                Ok(json!({"sessionId": id}))
            }
            "session/load" if self.start != Start::NoLoad => {
                let LoadParams { session_id, cwd } = read(params)?;
                let session = Session::load(&self.store, &session_id, cwd, self.peer)?;
                self.sessions.entry(session_id).or_insert(Arc::new(session));
                Ok(json!({}))
            }
            _ => Err(RpcError::new(code::NO_METHOD, format!("no method {method:?}"))),
        }
    }

    fn description(&self) -> Value {
        let sign_in = (self.start == Start::SignedOut).then(|| {
            let description = format!("Unset {START_VARIABLE}");
            json!({"id": "mock-login", "name": "Mock login", "description": description})
        });
        let can_load = self.start != Start::NoLoad;
        json!({
            "protocolVersion": 1,
            "agentInfo": {"name": "hostler-mock", "version": env!("CARGO_PKG_VERSION")},
            "agentCapabilities": if can_load { json!({"loadSession": true}) } else { json!({}) },
            "authMethods": sign_in.as_slice(),
        })
    }

    fn prompt(&self, id: &Value, params: PromptParams) -> Result<(), RpcError> {
        let session = self.session(&params.session_id)?;
        let cancel = session.begin_turn()?;
        let (peer, id) = (self.peer, id.clone());
        self.threads.spawn(move || {
            Turn { peer, session: &session, cancel }.run(&id, &params.prompt);
        });
        Ok(())
    }

    fn session(&self, id: &str) -> Result<Arc<Session>, RpcError> {
        self.sessions.get(id).cloned().ok_or_else(|| RpcError::no_session(id))
    }
}

fn read<T: DeserializeOwned>(params: Value) -> Result<T, RpcError> {
    serde_json::from_value(params).map_err(|error| RpcError::new(code::BAD_PARAMS, error))
}

/// Unique across processes, since a session goes on in a later one.
fn new_id(prefix: &str) -> String {
    static LAST: Mutex<u128> = Mutex::new(0);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
    let mut last = lock(&LAST);
    *last = now.max(*last + 1);
    format!("{prefix}-{:x}-{:x}", *last, std::process::id())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn write_stderr(bytes: usize) -> io::Result<()> {
    io::stderr().write_all(&vec![b'x'; bytes])
}

fn crash(reason: &str) -> ! {
    let _ = writeln!(io::stderr(), "hostler mock agent: {reason}");
    std::process::exit(1)
}
