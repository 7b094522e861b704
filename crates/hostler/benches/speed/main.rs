//! The figures of docs/performance.md, on the scripted agent. Memory is read from /proc, so this needs Linux.
//!
//! `cargo bench -p hostler --bench speed [-- run|serve|scale|growth]`
#![expect(clippy::unwrap_used, clippy::print_stdout)]

mod growth;
mod home;
mod run;
mod scale;
mod serve;
mod server;

use std::time::{Duration, Instant};

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let parts: [(&str, fn()); 4] = [
        ("run", run::measure),
        ("serve", serve::measure),
        ("scale", scale::measure),
        ("growth", growth::measure),
    ];
    for (name, measure) in parts {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            measure();
        }
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let began = Instant::now();
    let _kept = work();
    began.elapsed()
}

/// In milliseconds. A pause before each run lets the last one's runner leave.
fn median(runs: usize, mut run: impl FnMut() -> Duration) -> f64 {
    let paused = (0..runs).inspect(|_| std::thread::sleep(Duration::from_millis(100)));
    let mut times: Vec<_> = paused.map(|_| run()).collect();
    times.sort();
    times[runs / 2].as_secs_f64() * 1e3
}

/// What `[[stream N 0]]` says.
fn words(count: usize) -> String {
    (0..count).map(|number| format!("w{number} ")).collect()
}
