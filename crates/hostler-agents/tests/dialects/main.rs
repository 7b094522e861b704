//! Tests of the dialects: recordings of the real agents, and frames written by hand.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod agents;
mod harness;
mod recording;
mod replay;
mod transcript;

mod acp;

mod claude;
mod claude_launch;

mod codex;

mod import;

mod lines;

mod pi;
