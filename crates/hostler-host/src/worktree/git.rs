//! Runs the `git` program.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use hostler_provider::Environment;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::error::{Doing, Result, mistake};
use crate::plan::search_path;

const TIME_LIMIT: Duration = Duration::from_secs(600);
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// They would point git at another repository. A hook that runs hostler has them set.
const LOCATIONS: &[&str] = &[
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];
/// The repository's own programs are not for hostler to start.
const NO_HOOKS: &[&str] = &["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];

#[derive(Clone)]
pub(crate) struct Git {
    program: PathBuf,
    folder: PathBuf,
    env: Environment,
}

pub(super) struct Ended {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Git {
    /// `env` is the client's.
    pub(crate) fn in_folder(folder: impl Into<PathBuf>, env: &Environment) -> Result<Self> {
        let program = which::which_in("git", Some(search_path(env)), "/").map_err(|_| {
            mistake("no_git", "this needs `git`, which is not on the PATH", "install git")
        })?;
        let mut env = env.clone();
        LOCATIONS.iter().for_each(|name| env.remove(name));
        Ok(Self { program, folder: folder.into(), env })
    }

    pub(crate) fn with(mut self, variable: &str, path: impl AsRef<Path>) -> Self {
        self.env.set(variable, path.as_ref().to_string_lossy());
        self
    }

    /// What it prints, without the last newline. `what` completes "could not …".
    pub(super) async fn text(&self, what: &str, args: &[&str]) -> Result<String> {
        Ok(line(&self.bytes(what, args).await?))
    }

    pub(crate) async fn bytes(&self, what: &str, args: &[&str]) -> Result<Vec<u8>> {
        let ended = self.run(args).await?;
        if ended.code == Some(0) { Ok(ended.stdout) } else { Err(ended.stderr).doing(what) }
    }

    /// The commit that `name` stands for, if any.
    pub(super) async fn commit(&self, name: &str) -> Result<Option<String>> {
        let ended = self.run(&["rev-parse", "--verify", "--quiet", name]).await?;
        match ended.code {
            Some(0) => Ok(Some(line(&ended.stdout))),
            Some(1) => Ok(None),
            _ => Err(ended.stderr).doing("read the repository"),
        }
    }

    pub(super) async fn run(&self, args: &[impl AsRef<OsStr>]) -> Result<Ended> {
        let mut child = Command::new(&self.program)
            .args(NO_HOOKS)
            .args(args)
            .env_clear()
            .envs(self.env.iter())
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .doing("start git")?;
        let (stdout, stderr) = (read_all(child.stdout.take()), read_all(child.stderr.take()));
        let all = async { tokio::try_join!(stdout, stderr, child.wait()) };
        let all = tokio::time::timeout(TIME_LIMIT, all).await.doing("wait for git")?;
        let (stdout, stderr, status) = all.doing("run git")?;
        let stderr = line(&stderr).trim_start_matches("fatal: ").to_owned();
        Ok(Ended { code: status.code(), stdout, stderr })
    }
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe
        && pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await? as u64 == MAX_OUTPUT_BYTES
    {
        return Err(std::io::Error::other("it printed 256 MiB, which is the limit"));
    }
    Ok(bytes)
}

fn line(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into_owned()
}
