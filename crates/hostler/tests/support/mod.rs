//! Runs the real binary in a world of its own: an empty environment, a throwaway home and no terminal.

mod output;
mod process;
#[allow(dead_code, reason = "each suite uses a part")]
pub(crate) mod server;

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) use self::output::{Events, Output};
pub(crate) use self::process::{Running, is_alive, signal};

pub(crate) const HOSTLER: &str = env!("CARGO_BIN_EXE_hostler");
pub(crate) const PNG: &[u8] = include_bytes!("red.png");
/// Only a broken hostler makes a test wait this long.
const PATIENCE: Duration = Duration::from_secs(90);

/// When it is dropped, its threads are checked against the grammar and removed.
pub(crate) struct World {
    root: TempDir,
    variables: Vec<(String, String)>,
}

impl World {
    pub(crate) fn with_config(config: &str) -> Self {
        // Codex takes /tmp for scratch space, which its sandbox leaves open.
        let root = tempfile::tempdir_in(fs::canonicalize("/var/tmp").unwrap()).unwrap();
        let mut world = Self { root, variables: Vec::new() };
        for folder in ["home", "state", "work"] {
            fs::create_dir(world.path(folder)).unwrap();
        }
        world.write("state/config.toml", config);
        world.set("PATH", "/usr/bin:/bin");
        // The tester's own model server is none of a test's business.
        world.set("HOSTLER_FIND_SERVERS", "0");
        // Nor is the official registry. This is no address, so nothing is asked.
        world.set("HOSTLER_REGISTRY_URL", "none");
        world.set("HOME", world.path("home").to_str().unwrap());
        world.set("HOSTLER_HOME", world.path("state").to_str().unwrap());
        world
    }

    /// Under the root, which has `home`, `state` (hostler's home) and `work` (the current folder).
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Empty if there is no such file.
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.to_owned(), value.to_owned()));
    }

    /// The library, with runners as processes.
    pub(crate) fn client(&self) -> hostler::Client {
        let env = self.variables.iter().cloned().collect();
        let client = hostler::Client::in_environment(hostler::kinds().unwrap(), env).unwrap();
        client.with_runner_program(HOSTLER.into())
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        self.command_of(HOSTLER.as_ref(), args)
    }

    pub(crate) fn command_of(&self, program: &Path, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(args)
            .env_clear()
            .envs(self.variables.clone())
            .current_dir(self.path("work"))
            .stdin(Stdio::null());
        // SAFETY: setsid is async-signal-safe. It keeps the tester's own terminal out of reach.
        #[expect(unsafe_code)]
        unsafe {
            command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
        }
        command
    }

    pub(crate) fn spawn(&self, args: &[&str]) -> Running {
        Running::start(&mut self.command(args))
    }

    pub(crate) fn hostler(&self, args: &[&str]) -> Output {
        self.spawn(args).finish()
    }

    /// What a command that succeeds prints as JSON.
    #[track_caller]
    pub(crate) fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.hostler(args).exits(0).stdout).unwrap()
    }

    /// `hostler run --json`.
    pub(crate) fn run(&self, args: &[&str]) -> Output {
        self.hostler(&[&["run", "--json"], args].concat())
    }

    /// Gives the thread's id.
    pub(crate) fn detach(&self, args: &[&str]) -> String {
        self.hostler(&[&["run", "--detach"], args].concat()).exits(0).stdout.trim().to_owned()
    }

    pub(crate) fn log(&self, thread: &str) -> Events {
        self.hostler(&["log", "--json", thread]).exits(0).events()
    }

    /// Follows the thread from its start, up to the first event that passes `test`.
    pub(crate) fn await_event(&self, thread: &str, test: impl FnMut(&Value) -> bool) -> Value {
        self.spawn(&["log", "--json", "--follow", thread]).await_event(test)
    }

    /// The pid of the thread's runner.
    pub(crate) fn runner(&self, thread: &str) -> Option<u32> {
        process::command_lines()
            .into_iter()
            .find(|(_, line)| line.contains(&format!("__runner {thread}")))
            .map(|it| it.0)
    }

    /// Fails if any file of hostler's, or any process's arguments, hold `secret`.
    pub(crate) fn assert_nowhere(&self, secret: &str) {
        let mut open = vec![self.path("state")];
        while let Some(path) = open.pop() {
            open.extend(
                fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()),
            );
            let content = fs::read(&path).unwrap_or_default();
            assert!(
                !String::from_utf8_lossy(&content).contains(secret),
                "{} has the secret",
                path.display()
            );
        }
        self.assert_in_no_arguments(secret);
    }

    pub(crate) fn assert_in_no_arguments(&self, secret: &str) {
        let mut lines = process::command_lines();
        lines.retain(|(pid, line)| line.contains(secret) && self.may_own(*pid));
        assert_eq!(lines, []);
    }

    /// Other tests run meanwhile, and some put the same words in arguments on purpose.
    fn may_own(&self, pid: u32) -> bool {
        let root = self.root.path();
        let variables = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        !cfg!(target_os = "linux")
            || String::from_utf8_lossy(&variables).contains(root.to_str().unwrap())
            || fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd.starts_with(root))
    }

    /// Runs git in the current folder, and gives what it prints.
    #[track_caller]
    pub(crate) fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(args).env_clear().envs(self.variables.clone()).current_dir(self.path("work"));
        Running::start(git.stdin(Stdio::null())).finish().exits(0).stdout.trim().to_owned()
    }

    /// Makes the current folder a repository with one commit, of all that it has and a file `old`.
    pub(crate) fn make_repository(&self) {
        self.write("work/old", "1\n");
        self.git(&["init", "-b", "main"]);
        self.git(&["config", "user.name", "Test"]);
        self.git(&["config", "user.email", "test@example.com"]);
        self.git(&["add", "."]);
        self.git(&["commit", "-m", "first"]);
    }

    pub(crate) fn thread_ids(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("state/threads")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        for thread in self.thread_ids() {
            if !std::thread::panicking() {
                // Stopping its runner brings the thread to rest.
                self.runner(&thread).inspect(|pid| signal(*pid, rustix::process::Signal::TERM));
                eventually("the runner leaves", || self.runner(&thread).is_none());
                let events: Vec<_> = serde_json::from_value(self.log(&thread).0.into()).unwrap();
                assert_eq!(hostler_check::grammar(&events), Ok(()));
            }
            self.command(&["rm", "--force", &thread]).output().unwrap();
        }
    }
}

/// Arguments for a directive, whose strings may hold the script of another model.
pub(crate) fn nested(arguments: &Value) -> String {
    arguments.to_string().replace("[[", r"\u005b\u005b").replace("]]", r"\u005d\u005d")
}

/// Has the scripted model start a child thread.
pub(crate) fn delegate(arguments: &Value) -> String {
    format!("[[tool start_delegate {}]]", nested(arguments))
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
