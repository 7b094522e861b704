//! The format of a recording: all that a dialect was given, one entry a line. The recorder shares this file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hostler_protocol::Mode;
use hostler_provider::{
    Command, Environment, Exit, McpServer, Query, Resume, Secret, SessionSetup,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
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
    #[serde(default)]
    state_dir: PathBuf,
    #[serde(default)]
    options: BTreeMap<String, String>,
    #[serde(default)]
    context_window: Option<u64>,
    #[serde(default)]
    mcp_servers: Vec<McpServer>,
    #[serde(default)]
    skill_folders: Vec<PathBuf>,
    #[serde(default)]
    output_schema: Option<Value>,
    #[serde(default)]
    fork: bool,
    #[serde(default)]
    query: Option<Query>,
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
            state_dir: setup.state_dir,
            options: setup.options,
            context_window: setup.context_window,
            mcp_servers: setup.mcp_servers,
            skill_folders: setup.skill_folders,
            output_schema: setup.output_schema,
            fork: setup.fork,
            query: setup.query,
        };
        Serialize::serialize(&stored, to)
    }

    fn deserialize<'de, D: serde::Deserializer<'de>>(from: D) -> Result<SessionSetup, D::Error> {
        let stored: Self = Deserialize::deserialize(from)?;
        Ok(SessionSetup::new(stored.cwd, stored.mode, stored.private_dir, stored.state_dir)
            .with_options(stored.options)
            .with_context_window(stored.context_window)
            .with_mcp_servers(stored.mcp_servers)
            .with_skill_folders(stored.skill_folders)
            .with_output_schema(stored.output_schema)
            .with_fork(stored.fork)
            .with_query(stored.query)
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
