use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{Output, PATIENCE};

/// A hostler whose output can be read while it runs. It is killed when dropped.
pub(crate) struct Running {
    pub(crate) child: Child,
    lines: Receiver<String>,
    stdout: String,
    stderr: Option<JoinHandle<String>>,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stdout, mut stderr) =
            (BufReader::new(child.stdout.take().unwrap()), child.stderr.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut line = String::new();
            while stdout.read_line(&mut line).unwrap() > 0
                && sender.send(std::mem::take(&mut line)).is_ok()
            {}
        });
        let stderr = thread::spawn(move || {
            let mut text = String::new();
            stderr.read_to_string(&mut text).unwrap();
            text
        });
        Self { child, lines, stdout: String::new(), stderr: Some(stderr) }
    }

    /// `None` at the end of stdout.
    #[track_caller]
    pub(crate) fn next_line(&mut self) -> Option<String> {
        match self.lines.recv_timeout(PATIENCE) {
            Err(RecvTimeoutError::Timeout) => panic!("hostler hangs after:\n{}", self.stdout),
            line => line.ok().inspect(|line| self.stdout.push_str(line)),
        }
    }

    #[track_caller]
    pub(crate) fn await_event(&mut self, mut test: impl FnMut(&Value) -> bool) -> Value {
        while let Some(line) = self.next_line() {
            let event = serde_json::from_str(&line).unwrap();
            if test(&event) {
                return event;
            }
        }
        panic!("the event never came:\n{}", self.stdout)
    }

    #[track_caller]
    pub(crate) fn finish(mut self) -> Output {
        while self.next_line().is_some() {}
        let code = self.child.wait().unwrap().code();
        Output {
            code,
            stdout: std::mem::take(&mut self.stdout),
            stderr: self.stderr.take().unwrap().join().unwrap(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub(crate) fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal).ok();
}

pub(crate) fn is_alive(pid: u32) -> bool {
    command_lines().iter().any(|(found, _)| *found == pid)
}

/// Of every process but zombies.
pub(super) fn command_lines() -> Vec<(u32, String)> {
    let table =
        Command::new("ps").args(["-Aww", "-o", "pid=,state=,args="]).output().unwrap().stdout;
    let row = |line: &str| {
        let (pid, rest) = line.trim_start().split_once(' ')?;
        (!rest.trim_start().starts_with('Z')).then(|| (pid.parse().unwrap(), rest.to_owned()))
    };
    String::from_utf8_lossy(&table).lines().filter_map(row).collect()
}
