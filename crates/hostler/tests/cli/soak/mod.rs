//! Processes are killed at random. The seed fixes the choices, and the scheduler adds its own.

#[cfg(target_os = "linux")]
mod many_threads;
mod one_thread;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}
