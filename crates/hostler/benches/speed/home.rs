//! A throwaway home whose default provider is the scripted agent.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

const HOSTLER: &str = env!("CARGO_BIN_EXE_hostler");

pub(crate) struct Home(TempDir);

impl Home {
    pub(crate) fn new() -> Self {
        let home = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        let config = format!(
            "default_provider = 'fake'\n[providers.fake]\nkind = 'acp'\ncommand = [{HOSTLER:?}, 'mock', 'agent']"
        );
        fs::write(home.path().join("config.toml"), config).unwrap();
        home
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn log(&self, thread: &str) -> PathBuf {
        self.path().join("threads").join(thread).join("log.jsonl")
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(HOSTLER);
        command.args(args).env_clear().env("HOME", self.path()).env("HOSTLER_HOME", self.path());
        command.current_dir(self.path()).stdin(Stdio::null());
        command
    }

    /// Gives stdout.
    pub(crate) fn hostler(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// A new thread whose turn has ended, and whose runner stays.
    pub(crate) fn live_thread(&self, prompt: &str) -> String {
        let thread = self.hostler(&["run", "--detach", prompt]).trim().to_owned();
        self.hostler(&["wait", &thread]);
        thread
    }

    pub(crate) fn runners(&self) -> Vec<u32> {
        let pids = fs::read_dir("/proc").unwrap().flatten();
        let is_runner = |pid: &u32| {
            let line = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            line.contains("__runner") && line.contains(self.path().to_str().unwrap())
        };
        pids.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .filter(is_runner)
            .collect()
    }

    pub(crate) fn stop_runners(&self) {
        for pid in self.runners() {
            kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), Signal::TERM).ok();
        }
        while !self.runners().is_empty() {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.stop_runners();
    }
}

/// The number after `field` in a file under /proc.
pub(crate) fn figure(file: impl AsRef<Path>, field: &str) -> f64 {
    let text = fs::read_to_string(file).unwrap();
    let rest = text.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

pub(crate) fn peak_megabytes(pid: u32) -> f64 {
    figure(format!("/proc/{pid}/status"), "VmHWM:") / 1024.0
}
