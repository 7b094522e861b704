//! An agent's stdout gives the same frames however the reads fall.
#![no_main]

use std::time::Duration;

use hostler_provider::{Command, Dialect, Driver, Exit, NotUnderstood, Output, Report};

/// Has the driver report each frame as it is.
struct Deaf;

impl Dialect for Deaf {
    fn start(&mut self, _: &mut Output) {}

    fn handle_command(&mut self, _: Command, _: &mut Output) {}

    fn handle_frame(&mut self, _: &str, _: &mut Output) -> Result<(), NotUnderstood> {
        Err(NotUnderstood)
    }
}

fn frames(bytes: &[u8], read_size: usize) -> Vec<Report> {
    let mut driver = Driver::start(Box::new(Deaf));
    bytes.chunks(read_size).for_each(|read| driver.handle_bytes(Duration::ZERO, read));
    driver.handle_exit(Duration::ZERO, &Exit::new(Some(0), ""));
    driver.take_reports()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert_eq!(frames(bytes, usize::MAX), frames(bytes, bytes.len() % 7 + 1));
});
