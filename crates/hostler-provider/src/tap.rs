//! How `hostler check` listens between a program and its dialect. Not a public API.

use std::fmt::Debug;
use std::time::Duration;

use crate::{Command, Exit, SessionSetup};

/// One thing that a dialect is given.
#[derive(Clone, Copy, Debug)]
pub enum Traffic<'a> {
    Started(&'a SessionSetup),
    Command(&'a Command),
    Frame(&'a str),
    Timer,
    Exit(&'a Exit),
}

pub trait Tap: Debug + Send + Sync {
    fn note(&self, now: Duration, traffic: Traffic<'_>);

    /// May add lines of its own to those that go to the program.
    fn before_write(&self, bytes: &mut Vec<u8>);
}
