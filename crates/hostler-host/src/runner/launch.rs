//! The two ways to start a runner: as a task of the caller's, or as a process of its own.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use fs_err::OpenOptions;
use fs_err::os::unix::fs::OpenOptionsExt;
use hostler_protocol::{Failure, ThreadId};
use tokio::io::AsyncReadExt;
use tokio::signal::unix::{SignalKind, signal};

use super::{Runner, memory};
use crate::error::{Doing, Result};
use crate::home::Home;
use crate::kinds::Kinds;
use crate::process::{RUNNER_VARIABLE, become_subreaper};
use crate::store::ThreadFiles;

/// A program given to `Client::with_runner_program` calls [`runner_main`] when this is its first argument.
pub const RUNNER_ARGUMENT: &str = "__runner";

/// The level of hostler's own log. With it set, a runner process has a file in its thread's folder as stderr.
pub const LOG_VARIABLE: &str = "HOSTLER_LOG";

/// A runner that finds a longer file starts it anew.
const MAX_TRACE_BYTES: u64 = 8 << 20;
const START_LIMIT: Duration = Duration::from_secs(30);
const HELPER_PATIENCE: Duration = Duration::from_millis(500);
const MAX_REFUSAL_BYTES: u64 = 64 << 10;

#[derive(Clone, Debug)]
pub(crate) enum Launcher {
    InProcess,
    Program(PathBuf),
}

impl Launcher {
    pub(crate) fn program(&self) -> Option<PathBuf> {
        if let Self::Program(program) = self { Some(program.clone()) } else { None }
    }

    /// Returns when the runner listens, or has found that another has the thread.
    pub(crate) async fn launch(&self, files: &ThreadFiles, kinds: &Kinds) -> Result<()> {
        let Self::Program(program) = self else {
            if let Some(runner) = Runner::start(files.clone(), kinds.clone(), false).await? {
                tokio::spawn(runner.run(std::future::pending()));
            }
            return Ok(());
        };
        let mut command = tokio::process::Command::new(program);
        command
            .arg(RUNNER_ARGUMENT)
            .arg(files.id.as_str())
            .arg(&files.home.state)
            .arg(&files.home.config);
        // For all but its own tracing, each prompt brings its client's variables.
        command.env_clear().envs(tracing_variables()).env(RUNNER_VARIABLE, "1").current_dir("/");
        let stderr = std::env::var_os(LOG_VARIABLE).and_then(|_| open_trace(files).ok());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(stderr.unwrap_or(Stdio::null()));
        let what = format!("start {} as the thread's runner", program.display());
        let stdout =
            command.spawn().doing(&what)?.stdout.take().ok_or("it has no stdout").doing(&what)?;
        // It closes its stdout when it is ready, after writing why if it cannot be.
        let (mut stdout, mut refusal) = (stdout.take(MAX_REFUSAL_BYTES), Vec::new());
        tokio::time::timeout(START_LIMIT, stdout.read_to_end(&mut refusal))
            .await
            .doing(&what)?
            .doing(&what)?;
        if refusal.is_empty() {
            Ok(())
        } else {
            Err(serde_json::from_slice::<Failure>(&refusal).doing(&what)?.into())
        }
    }
}

fn tracing_variables() -> impl Iterator<Item = (OsString, OsString)> {
    let is_otel = |name: &OsString| name.as_encoded_bytes().starts_with(b"OTEL_");
    let exports = std::env::vars_os().any(|(name, _)| is_otel(&name));
    let is_for_https = |name: &OsString| {
        let name = name.to_string_lossy().to_uppercase();
        name.ends_with("_PROXY") || name.starts_with("SSL_CERT_")
    };
    std::env::vars_os().filter(move |(name, _)| {
        name == LOG_VARIABLE || is_otel(name) || (exports && is_for_https(name))
    })
}

fn open_trace(files: &ThreadFiles) -> std::io::Result<Stdio> {
    let path = files.folder().join("runner.log");
    let file = OpenOptions::new().create(true).append(true).mode(0o600).open(path)?;
    if file.metadata()?.len() > MAX_TRACE_BYTES {
        file.set_len(0)?;
    }
    Ok(file.into_file().into())
}

/// The whole life of a runner process. Call it first thing in `main`, before any file is opened: it closes them all.
/// Then it calls `set_up`, which is also the place to install a `tracing` subscriber.
pub fn runner_main(set_up: impl FnOnce() -> Result<Kinds>) -> ExitCode {
    // SAFETY: nothing in this process owns a descriptor above stderr yet. One left open here, such as a pipe of
    // the shell that ran the client, would keep its reader waiting for as long as the runner lives.
    #[expect(unsafe_code)]
    unsafe {
        close_fds::close_open_fds(3, &[]);
    }
    // A helper thread syncs the end of each turn, so its leaving shows that the runner has come to rest.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(2)
        .thread_keep_alive(HELPER_PATIENCE)
        .on_thread_stop(memory::give_back)
        .build();
    match runtime
        .doing("start the runner")
        .and_then(|runtime| runtime.block_on(run_as_process(set_up()?)))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            serde_json::to_writer(std::io::stdout(), &failure).ok();
            std::io::stdout().flush().ok();
            ExitCode::FAILURE
        }
    }
}

async fn run_as_process(kinds: Kinds) -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(2).collect();
    let [id, state, config] =
        arguments.try_into().map_err(|_| "wrong arguments").doing("start the runner")?;
    let home = Home { state: state.into(), config: config.into() };
    let files = ThreadFiles { home, id: ThreadId::new(id.to_string_lossy()) };
    rustix::process::setsid().doing("leave the terminal's session")?;
    become_subreaper().doing("become a subreaper")?;
    let listen = |kind| signal(kind).doing("listen for signals");
    let (mut terminate, mut interrupt) =
        (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    let mut child_died = listen(SignalKind::child())?;

    let Some(runner) = Runner::start(files, kinds, true).await? else { return Ok(()) };
    let null = OpenOptions::new().write(true).open("/dev/null").doing("close stdout")?;
    rustix::stdio::dup2_stdout(null.file()).doing("close stdout")?;
    let family = runner.family.clone();
    tokio::spawn(async move {
        while child_died.recv().await.is_some() {
            let _no_errand = family.errands.write().await;
            family.reap_adopted();
        }
    });
    let stop = async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    let family = runner.family.clone();
    let result = runner.run(stop).await;
    family.reap_adopted();
    result
}
