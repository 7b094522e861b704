//! The format of a recording: all that a dialect was given, one entry a line. The recorder shares this file.

use std::path::PathBuf;

use hostler_protocol::Mode;
use hostler_provider::{Command, Environment, Exit, Resume, Secret, SessionSetup};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// The milliseconds since the process began, and what came then.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry(pub(crate) u64, pub(crate) Input);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "a recording is short")]
pub(crate) enum Input {
    /// A new process.
    Setup(#[serde(with = "Setup")] SessionSetup),
    Command(Command),
    Frame(Box<RawValue>),
    /// A frame that is not JSON.
    Noise(String),
    Timer,
    Exit(Exit),
}

/// [`SessionSetup`] as it is stored. Its key is always a made-up one.
#[derive(Serialize, Deserialize)]
struct Setup {
    cwd: PathBuf,
    mode: Mode,
    private_dir: PathBuf,
    command: Vec<String>,
    env: Environment,
    model: Option<String>,
    base_url: Option<String>,
    key: Option<String>,
    ask_always: bool,
    trusted: bool,
    background: bool,
    instructions: Option<String>,
    resume: Option<Resume>,
}

impl Setup {
    fn serialize<S: serde::Serializer>(setup: &SessionSetup, to: S) -> Result<S::Ok, S::Error> {
        let setup = setup.clone();
        let stored = Self {
            cwd: setup.cwd,
            mode: setup.mode,
            private_dir: setup.private_dir,
            command: setup.command,
            env: setup.env,
            model: setup.model,
            base_url: setup.base_url,
            key: setup.key.map(|key| key.expose().to_owned()),
            ask_always: setup.ask_always,
            trusted: setup.trusted,
            background: setup.background,
            instructions: setup.instructions,
            resume: setup.resume,
        };
        Serialize::serialize(&stored, to)
    }

    fn deserialize<'de, D: serde::Deserializer<'de>>(from: D) -> Result<SessionSetup, D::Error> {
        let stored: Self = Deserialize::deserialize(from)?;
        Ok(SessionSetup::new(stored.cwd, stored.mode, stored.private_dir)
            .with_command(stored.command)
            .with_env(stored.env)
            .with_model(stored.model)
            .with_base_url(stored.base_url)
            .with_key(stored.key.map(Secret::new))
            .with_ask_always(stored.ask_always)
            .with_trusted(stored.trusted)
            .with_background(stored.background)
            .with_instructions(stored.instructions)
            .with_resume(stored.resume))
    }
}
