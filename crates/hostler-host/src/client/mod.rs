//! The one way to threads: find a runner, send a command, follow events. It holds no state of its own.

mod bells;
mod branches;
mod catalog;
mod controls;
mod create;
mod diff;
mod events;
mod import;
pub(crate) mod link;
mod one_off;
mod permissions;
mod plugins;
mod prune;
mod rejoin;
mod removal;
mod secrets;
mod setup;
mod start;
mod threads;
mod timeline;
mod turn;
mod uploads;
pub(crate) mod watch;

use std::path::{Path, PathBuf};

use hostler_protocol::{
    Answer, Control, Mode, RequestId, Thread, ThreadId, ThreadSettings, TurnId,
};
use hostler_provider::Environment;
use tokio::net::UnixStream;

use self::bells::Bells;
pub use self::events::Events;
use self::link::Call;
pub use self::prune::{Pruned, Skipped};
pub use self::threads::CurrentTurn;
pub use self::turn::{RunningTurn, Step};
use self::watch::LiveWatch;
use crate::error::{Doing, Result, blocking, mistake, request_not_open};
use crate::home::Home;
use crate::input::Upload;
use crate::kinds::Kinds;
use crate::options::TurnOptions;
use crate::plan::{Context, Mandate};
use crate::runner::Launcher;
use crate::store::{Receipt, ThreadFiles};
use crate::wire::{MAX_PROMPT_BYTES, Order, Submission};
use crate::{labels, schema};

/// Without letters that are easily misread. Twelve of them make 60 bits.
const ID_ALPHABET: &[u8] = b"0123456789abcdefghjkmnpqrstvwxyz";
const ID_LENGTH: usize = 12;

/// Starts, follows, answers and cancels turns, on behalf of any front end.
///
/// By default a thread's runner is a task of the caller's Tokio runtime, and dies with it.
#[derive(Clone)]
pub struct Client {
    pub(crate) context: Context,
    launcher: Launcher,
    pub(crate) watch: LiveWatch,
    bells: Bells,
}

/// A prompt that is durably in its thread. Dropping this cancels the turn, unless that is detached.
#[derive(Debug)]
#[non_exhaustive]
pub struct Accepted {
    pub thread: ThreadId,
    pub turn: TurnId,
    /// The turn's events all come after this `seq`.
    pub after: u64,
    _lease: Option<UnixStream>,
}

impl Client {
    /// A client with this process's environment.
    pub fn new(kinds: Kinds) -> Result<Self> {
        Self::in_environment(kinds, Environment::current())
    }

    /// `env` gives `HOSTLER_HOME`, the `PATH` on which agents are found, and keys.
    pub fn in_environment(kinds: Kinds, env: Environment) -> Result<Self> {
        let context = Context { home: Home::locate(&env)?, kinds, config_file: None, env };
        Ok(Self::in_context(context, None))
    }

    pub(crate) fn in_context(context: Context, program: Option<PathBuf>) -> Self {
        let launcher = program.map_or(Launcher::InProcess, Launcher::Program);
        Self { context, launcher, watch: LiveWatch::default(), bells: Bells::default() }
    }

    pub(crate) fn mandate(&self, cwd: &Path, mode: Option<Mode>) -> Result<Mandate> {
        Mandate::outside(self.context.clone(), self.launcher.program(), cwd, mode)
    }

    /// Reads this file, which must exist, in place of the usual one.
    #[must_use]
    pub fn with_config_file(mut self, file: PathBuf) -> Self {
        // The runner is in another folder. A path that cannot be made absolute fails when it is read.
        self.context.config_file = Some(std::path::absolute(&file).unwrap_or(file));
        self
    }

    /// Runs each thread in a process of this hostler, with its providers, so that turns outlive the caller. An
    /// agent with delegation on also runs it, as `hostler mcp`.
    #[must_use]
    pub fn with_runner_program(mut self, program: PathBuf) -> Self {
        self.launcher = Launcher::Program(program);
        self
    }

    /// What a turn would run with, in `thread` or in a new one in `cwd`, after every check that needs no process.
    pub fn settings(
        &self,
        cwd: &Path,
        thread: Option<&Thread>,
        options: &TurnOptions,
    ) -> Result<ThreadSettings> {
        self.context.settings(cwd, thread.map(|thread| &thread.settings), options)
    }

    /// Starts a turn, or queues it behind the running one.
    pub async fn prompt(
        &self,
        id: &ThreadId,
        prompt: &str,
        options: &TurnOptions,
    ) -> Result<Accepted> {
        let current = self.thread(id).await?.settings;
        if options.worktree && current.worktree.is_none() {
            let message = format!("thread {id} has no worktree, and a thread stays in its folder");
            return Err(mistake(
                "no_worktree",
                message,
                "leave out --worktree, or start a new thread",
            ));
        }
        self.submit(id, self.submission(id, &current, Some(prompt), options).await?).await
    }

    pub(crate) async fn submission(
        &self,
        id: &ThreadId,
        current: &ThreadSettings,
        prompt: Option<&str>,
        options: &TurnOptions,
    ) -> Result<Submission> {
        prompt.map_or(Ok(()), check_length)?;
        labels::check("actor", &options.actor)?;
        labels::check("metadata", &options.metadata)?;
        options.output_schema.as_ref().map_or(Ok(()), schema::check_output_schema)?;
        let Context { config_file, env, .. } = self.context.clone();
        let (text, mut files) = (prompt.map(str::to_owned), read_files(&options.files).await?);
        Upload::add_all(&mut files, &options.contents)?;
        if files.iter().any(Upload::is_image) {
            let settings = self.context.settings(current.cwd.as_ref(), Some(current), options)?;
            self.require(&settings, Control::Images).await?;
        }
        let keys = self.context.fetch_all_keys(id, current, options).await?;
        let program = self.launcher.program();
        Ok(Submission { text, files, options: options.clone(), config_file, program, env, keys })
    }

    async fn submit(&self, id: &ThreadId, submission: Submission) -> Result<Accepted> {
        let is_detached = submission.options.detach;
        let call = Call::new(self.files(id)?, Order::Prompt(submission.into()));
        match self.send_rejoining(id, &call, Some((&self.launcher, &self.context.kinds))).await? {
            Some((Some(Receipt::Accepted { turn, after }), stream)) => {
                let _lease = (!is_detached).then_some(stream);
                Ok(Accepted { thread: id.clone(), turn, after, _lease })
            }
            _ => Err("the runner gave no turn").doing("send the prompt"),
        }
    }

    /// Cancels `turn`, or else the running turn and all that wait. Gives those that were open, once they have ended.
    pub async fn cancel(&self, id: &ThreadId, turn: Option<&TurnId>) -> Result<Vec<TurnId>> {
        // Naming the turns makes a resend harmless to any that came since.
        let open = self.state(id).await?.work.turns.into_iter().map(|open| open.id);
        let turns: Vec<_> = open.filter(|open| turn.is_none_or(|turn| turn == open)).collect();
        if !turns.is_empty() {
            let call = Call::new(self.files(id)?, Order::Cancel(turns.clone()));
            self.send_rejoining(id, &call, None).await?;
        }
        Ok(turns)
    }

    /// Answers `request`, or else the one that is open.
    pub async fn answer(
        &self,
        id: &ThreadId,
        request: Option<&RequestId>,
        answer: Answer,
    ) -> Result<RequestId> {
        let request = match request {
            Some(request) => request.clone(),
            None => only_request(self.thread(id).await?)?,
        };
        let call = Call::new(self.files(id)?, Order::Answer(request.clone(), answer));
        // The runner may have died between logging the answer and saying so.
        let is_taken = self.send_rejoining(id, &call, None).await?.is_some()
            || self.state(id).await?.receipt(call.id()).is_some();
        if is_taken { Ok(request) } else { Err(request_not_open(&request)) }
    }

    /// The events after `seq` `after`. Following starts a runner only to rejoin a remote agent's turn.
    pub async fn events(&self, id: &ThreadId, after: u64) -> Result<Events> {
        self.thread(id).await?;
        let (client, files) = (self.clone(), self.files(id)?);
        blocking(move || Events::open(client, files, after)).await
    }

    /// Carries out an order, starting a runner for it if there is none.
    async fn order(&self, id: &ThreadId, order: Order) -> Result<()> {
        let call = Call::new(self.files(id)?, order);
        call.send(Some((&self.launcher, &self.context.kinds))).await.map(drop)
    }

    /// For a prompt that is detached, and so needs no lease.
    pub(crate) async fn deliver(&self, id: &ThreadId, call: &Call) -> Result<Option<Receipt>> {
        let launcher = Some((&self.launcher, &self.context.kinds));
        let sent = self.send_rejoining(id, call, launcher).await?;
        Ok(sent.and_then(|(receipt, _)| receipt))
    }

    pub(crate) fn new_files(&self) -> ThreadFiles {
        ThreadFiles { home: self.context.home.clone(), id: new_thread_id() }
    }

    pub(crate) fn files(&self, id: &ThreadId) -> Result<ThreadFiles> {
        // The id becomes part of paths.
        let files = ThreadFiles { home: self.context.home.clone(), id: id.clone() };
        let is_id = id.as_str().len() == ID_LENGTH
            && id.as_str().bytes().all(|byte| ID_ALPHABET.contains(&byte));
        if is_id && files.folder().exists() { Ok(files) } else { Err(files.not_found()) }
    }
}

fn check_length(prompt: &str) -> Result<()> {
    if prompt.len() <= MAX_PROMPT_BYTES {
        return Ok(());
    }
    let (bytes, limit) = (prompt.len(), MAX_PROMPT_BYTES >> 20);
    let message = format!("the prompt has {bytes} bytes, and the limit is {limit} MiB");
    Err(mistake(
        "prompt_too_large",
        message,
        "put the text in a file, and ask the agent to read it",
    ))
}

async fn read_files(paths: &[PathBuf]) -> Result<Vec<Upload>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let paths = paths.to_vec();
    blocking(move || Upload::read_all(&paths)).await
}

fn new_thread_id() -> ThreadId {
    // The low 62 bits of a version 4 UUID are random.
    let random = uuid::Uuid::new_v4().as_u128();
    let letter = |at: usize| char::from(ID_ALPHABET[(random >> (5 * at)) as usize % 32]);
    ThreadId::new((0..ID_LENGTH).map(letter).collect::<String>())
}

fn only_request(thread: Thread) -> Result<RequestId> {
    let ids: Vec<_> = thread.requests.iter().map(|request| request.id.as_str()).collect();
    let hint = format!("`hostler show {}` tells what the thread is doing", thread.id);
    match ids.as_slice() {
        [only] => Ok(RequestId::new(*only)),
        [] => Err(mistake(
            "request_not_open",
            format!("thread {} waits for no answer", thread.id),
            hint,
        )),
        _ => Err(mistake(
            "several_requests",
            format!("name one of the open requests: {}", ids.join(", ")),
            hint,
        )),
    }
}
