//! The processes that the agent starts. As with real agents, each has a session of its own, so a
//! signal to the agent's process group does not reach it.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use super::session::Cancel;

const MAX_TEXT_MIB: u64 = 16;
const POLL: Duration = Duration::from_millis(5);

pub(super) struct Ran {
    pub(super) status: ExitStatus,
    /// Stdout and stderr together.
    pub(super) output: String,
}

/// Runs `command` to its end, unless the turn is cancelled or the output passes its limit.
pub(super) fn run(command: &str, cwd: &Path, cancel: &Cancel) -> io::Result<Ran> {
    // A file, because a background process would hold a pipe open after the command has ended.
    let (output, path) = tempfile::NamedTempFile::new()?.into_parts();
    let reader = File::open(&path)?;
    path.close()?;
    let mut shell = detached("sh");
    shell.args(["-c", command]).current_dir(cwd).stdout(output.try_clone()?).stderr(output);
    let mut child = shell.spawn()?;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if cancel.within(POLL) || reader.metadata()?.len() > MAX_TEXT_MIB << 20 {
            // This can only fail if the group has just ended.
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            break child.wait()?;
        }
    };
    Ok(Ran { status, output: read_limited(reader)? })
}

pub(super) fn read_limited(file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    let mut limited = file.take((MAX_TEXT_MIB << 20) + 1);
    limited.read_to_end(&mut bytes)?;
    if limited.limit() == 0 {
        return Err(io::Error::other(format!("the text is over {MAX_TEXT_MIB} MiB")));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub(super) fn start_child() -> io::Result<u32> {
    Ok(detached("sleep").arg("300").spawn()?.id())
}

/// Starts a process whose parent has exited by the time that this returns its id.
pub(super) fn start_orphan() -> io::Result<u32> {
    let script = "sleep 300 >/dev/null & echo $!";
    let printed = detached("sh").args(["-c", script]).stdout(Stdio::piped()).output()?.stdout;
    String::from_utf8_lossy(&printed).trim().parse().map_err(io::Error::other)
}

#[allow(unsafe_code)]
fn detached(program: &str) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // SAFETY: setsid is one async-signal-safe system call, and nothing here allocates.
    unsafe {
        command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
    }
    command
}
