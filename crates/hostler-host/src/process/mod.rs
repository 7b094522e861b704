//! Finds and ends what an agent started, also after it left its process group or its runner died.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hostler_provider::Children;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use serde::{Deserialize, Serialize};
use tokio::sync::RwLock;

pub(crate) use self::system::{become_subreaper, now};

/// Set for every agent, to the marker of its runner.
pub(crate) const MARKER_VARIABLE: &str = "HOSTLER_MARKER";
/// Set to 1 for runner processes, so that one thread's sweep spares another's runner.
pub(crate) const RUNNER_VARIABLE: &str = "HOSTLER_RUNNER";

const TERM_GRACE: Duration = Duration::from_millis(250);
const SWEEP_LIMIT: Duration = Duration::from_millis(600);
const SWEEP_PAUSE: Duration = Duration::from_millis(10);
const MAX_ANCESTORS: usize = 256;

/// Tells a process from a later one with the same pid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProcessId {
    pid: u32,
    started: u64,
    boot: String,
}

impl ProcessId {
    pub(crate) fn of(pid: u32) -> Option<Self> {
        system::process(pid).map(|process| Self {
            pid,
            started: process.started,
            boot: system::boot(),
        })
    }
}

#[derive(Clone, Copy, Debug)]
struct Process {
    pid: u32,
    parent: u32,
    /// On the clock of [`now`].
    started: u64,
    is_zombie: bool,
}

/// The processes of one runner.
#[derive(Clone, Debug, Default)]
pub(crate) struct Family {
    pub(crate) marker: String,
    /// The agent of a runner that has died.
    pub(crate) agent: Option<ProcessId>,
    /// This process is the runner and nothing else, so all its children belong.
    pub(crate) is_own_process: bool,
    /// Those that are still waited for. A sweep spares them and theirs.
    pub(crate) awaited: Children,
    /// Read while the runner acts as a client, which waits for its own processes, such as a key command.
    pub(crate) errands: Arc<RwLock<()>>,
}

pub(crate) fn is_under_a_runner() -> bool {
    lineage(std::process::id()).any(|it| system::has_variable(it.pid, RUNNER_VARIABLE, "1"))
}

impl Family {
    pub(crate) fn includes(&self, pid: u32) -> bool {
        lineage(pid).any(|process| self.is_head(&process))
    }

    /// Leaves out what belongs to the runner of another thread.
    pub(crate) fn includes_directly(&self, pid: u32) -> bool {
        lineage(pid)
            .take_while(|process| !system::has_variable(process.pid, RUNNER_VARIABLE, "1"))
            .any(|process| self.is_head(&process))
    }

    fn is_head(&self, process: &Process) -> bool {
        self.awaited.contains(process.pid) || self.is_root(process)
    }

    /// Ends the members that started at or after `since`: TERM, then KILL. Blocks for a bounded time.
    pub(crate) fn sweep(&self, since: u64) {
        let began = Instant::now();
        // A member whose parent dies in the sweep may have nothing else that shows it to be one.
        let mut seen = HashSet::new();
        while began.elapsed() < SWEEP_LIMIT {
            let members: Vec<_> =
                self.members(&seen).into_iter().filter(|member| member.started >= since).collect();
            if members.is_empty() {
                break;
            }
            for member in members {
                let is_new = seen.insert((member.pid, member.started));
                let is_late = began.elapsed() >= TERM_GRACE;
                if let Some(pid) =
                    Pid::from_raw(member.pid.cast_signed()).filter(|_| is_new || is_late)
                {
                    kill_process(pid, if is_late { Signal::KILL } else { Signal::TERM }).ok();
                }
            }
            std::thread::sleep(SWEEP_PAUSE);
        }
    }

    pub(crate) fn command_lines(&self) -> Vec<String> {
        self.members(&HashSet::new()).iter().map(|it| system::command_line(it.pid)).collect()
    }

    /// Waits for the dead children that nobody else waits for.
    pub(crate) fn reap_adopted(&self) {
        let own = std::process::id();
        for child in
            system::all().into_iter().filter(|process| process.parent == own && process.is_zombie)
        {
            if !self.awaited.contains(child.pid) {
                Pid::from_raw(child.pid.cast_signed())
                    .map(|pid| waitpid(Some(pid), WaitOptions::NOHANG));
            }
        }
    }

    fn members(&self, seen: &HashSet<(u32, u64)>) -> Vec<Process> {
        let mut children: HashMap<u32, Vec<Process>> = HashMap::new();
        let all = system::all();
        all.iter().for_each(|process| children.entry(process.parent).or_default().push(*process));
        let with_descendants = |mut open: Vec<Process>, enters: &dyn Fn(&Process) -> bool| {
            let mut found = HashMap::new();
            while let Some(process) = open.pop() {
                if enters(&process) && found.insert(process.pid, process).is_none() {
                    open.extend(children.get(&process.pid).into_iter().flatten());
                }
            }
            found
        };
        let among = |test: &dyn Fn(&Process) -> bool| all.iter().copied().filter(test).collect();
        let spared =
            with_descendants(among(&|process| self.awaited.contains(process.pid)), &|_| true);
        let roots = among(&|process| {
            seen.contains(&(process.pid, process.started)) || self.is_root(process)
        });
        let belongs = |process: &Process| {
            process.pid != std::process::id()
                && !spared.contains_key(&process.pid)
                && !system::has_variable(process.pid, RUNNER_VARIABLE, "1")
        };
        with_descendants(roots, &belongs)
            .into_values()
            .filter(|process| !process.is_zombie)
            .collect()
    }

    fn is_root(&self, process: &Process) -> bool {
        (self.is_own_process && process.parent == std::process::id())
            || self.agent.as_ref().is_some_and(|id| {
                id.pid == process.pid && ProcessId::of(id.pid).as_ref() == Some(id)
            })
            || (!self.marker.is_empty()
                && system::has_variable(process.pid, MARKER_VARIABLE, &self.marker))
    }
}

/// A process, and then its ancestors.
fn lineage(pid: u32) -> impl Iterator<Item = Process> {
    std::iter::successors(system::process(pid), |process| system::process(process.parent))
        .take(MAX_ANCESTORS)
}

#[cfg(all(test, target_os = "linux"))]
mod portable;

#[cfg(all(test, target_os = "linux"))]
#[test]
fn the_portable_process_table_agrees_with_proc() {
    let began = portable::now();
    let mut child = std::process::Command::new("sleep").arg("60").env("A", "b").spawn().unwrap();
    let (found, expected) =
        (portable::process(child.id()).unwrap(), system::process(child.id()).unwrap());
    let has = |value| portable::has_variable(child.id(), "A", value);
    // The environment shows only once the new program is loaded.
    let shows = (0..500).inspect(|_| std::thread::sleep(SWEEP_PAUSE)).any(|_| has("b"));
    let (is_listed, has_other) = (portable::all().iter().any(|it| it.pid == child.id()), has("c"));
    let command_lines = [portable::command_line(child.id()), system::command_line(child.id())];
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((found.parent, found.is_zombie), (expected.parent, false));
    assert_eq!(command_lines, ["sleep 60"; 2]);
    assert!(shows && is_listed && !has_other && found.started.abs_diff(began) < 60);
    assert!(portable::become_subreaper().is_ok() && portable::boot().is_empty());
}
