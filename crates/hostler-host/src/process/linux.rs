//! The process table, from `/proc`.

use rustix::time::{ClockId, clock_gettime};

use super::Process;

/// Orphans then become our children instead of init's.
pub(crate) fn become_subreaper() -> std::io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// Clock ticks since boot.
pub(crate) fn now() -> u64 {
    let (time, rate) = (clock_gettime(ClockId::Boottime), rustix::param::clock_ticks_per_second());
    time.tv_sec.unsigned_abs() * rate + time.tv_nsec.unsigned_abs() * rate / 1_000_000_000
}

pub(super) fn boot() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned()
}

pub(super) fn all() -> Vec<Process> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| process(entry.file_name().to_str()?.parse().ok()?)).collect()
}

pub(super) fn process(pid: u32) -> Option<Process> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name, in brackets, can hold any byte. proc_pid_stat(5) numbers the fields after it from 3.
    let after_name = std::str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
    let field = |number: usize| after_name.split_ascii_whitespace().nth(number - 3);
    Some(Process {
        pid,
        parent: field(4)?.parse().ok()?,
        started: field(22)?.parse().ok()?,
        is_zombie: field(3)? == "Z",
    })
}

pub(super) fn has_variable(pid: u32, name: &str, value: &str) -> bool {
    let wanted = format!("{name}={value}");
    let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|entry| entry == wanted.as_bytes())
}

pub(super) fn command_line(pid: u32) -> String {
    let words = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&words).trim_end_matches('\0').replace('\0', " ")
}
