use std::collections::HashSet;
use std::io;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

/// The processes that somebody waits for. The host reaps any other child that it has adopted.
#[derive(Clone, Debug, Default)]
pub struct Children(Arc<Mutex<HashSet<u32>>>);

impl Children {
    /// Starts `command` in a process group of its own.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let mut awaited = self.lock();
        let mut inner = command.process_group(0).spawn()?;
        let pid = inner.id().ok_or_else(|| io::Error::other("the new process has no id"))?;
        awaited.insert(pid);
        let (stdin, stdout, stderr) =
            (inner.stdin.take(), inner.stdout.take(), inner.stderr.take());
        Ok(Child { stdin, stdout, stderr, inner, pid, children: self.clone() })
    }

    #[doc(hidden)]
    pub fn contains(&self, pid: u32) -> bool {
        self.lock().contains(&pid)
    }

    fn lock(&self) -> MutexGuard<'_, HashSet<u32>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A process whose group is killed if it is dropped before it has been waited for.
#[derive(Debug)]
pub struct Child {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    inner: tokio::process::Child,
    pid: u32,
    children: Children,
}

impl Child {
    /// Also the id of its group.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Cancel safe.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.inner.wait().await
    }

    /// Sends SIGTERM to the group.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    /// Sends SIGKILL to the group.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    /// Once the leader is reaped its id may be anyone's, so the rest of the group is left to the host's sweep.
    fn signal(&self, signal: Signal) {
        if let Some(group) = self.inner.id().and_then(|pid| Pid::from_raw(pid.cast_signed())) {
            kill_process_group(group, signal).ok();
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
        self.children.lock().remove(&self.pid);
    }
}
