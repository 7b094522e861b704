//! The process table where there is no `/proc`, as on macOS. Tested on Linux only.

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::Process;

/// There is no such thing here, so orphans are found by their marker alone.
pub(crate) fn become_subreaper() -> std::io::Result<()> {
    Ok(())
}

/// Seconds since 1970.
pub(crate) fn now() -> u64 {
    jiff::Timestamp::now().as_second().unsigned_abs()
}

/// Start times on that clock need no boot to tell them apart.
pub(super) fn boot() -> String {
    String::new()
}

pub(super) fn all() -> Vec<Process> {
    let system = read(ProcessesToUpdate::All, ProcessRefreshKind::nothing());
    system.iter().flat_map(|system| system.processes().values()).map(describe).collect()
}

pub(super) fn process(pid: u32) -> Option<Process> {
    let pid = Pid::from_u32(pid);
    read(ProcessesToUpdate::Some(&[pid]), ProcessRefreshKind::nothing())?.process(pid).map(describe)
}

pub(super) fn has_variable(pid: u32, name: &str, value: &str) -> bool {
    let (pid, wanted) = (Pid::from_u32(pid), format!("{name}={value}"));
    let environment = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    let system = read(ProcessesToUpdate::Some(&[pid]), environment);
    let process = system.as_ref().and_then(|system| system.process(pid));
    process.is_some_and(|process| process.environ().iter().any(|entry| *entry == *wanted))
}

pub(super) fn command_line(pid: u32) -> String {
    let pid = Pid::from_u32(pid);
    let arguments = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    let system = read(ProcessesToUpdate::Some(&[pid]), arguments);
    let words = system.iter().flat_map(|system| system.process(pid)).flat_map(|it| it.cmd());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

fn read(which: ProcessesToUpdate<'_>, what: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, what.without_tasks());
    Some(system)
}

fn describe(process: &sysinfo::Process) -> Process {
    Process {
        pid: process.pid().as_u32(),
        parent: process.parent().map_or(0, Pid::as_u32),
        started: process.start_time(),
        is_zombie: process.status() == ProcessStatus::Zombie,
    }
}
