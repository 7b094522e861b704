//! `hostler serve`.

mod spec;
mod turns;
