//! Runs a `key` command, and tells it whom the key is for. No error shows what it printed.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use hostler_protocol::{ThreadId, ThreadSettings};
use hostler_provider::{Environment, Secret};
use serde::Deserialize;
use tokio::io::AsyncReadExt;

use super::Context;
use super::environment::search_path;
use super::key::clean;
use crate::config::values::check_base_url;
use crate::config::{Config, Given, Origin};
use crate::error::Result;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: usize = 64 * 1024;
const HINT: &str = "run it yourself to see why; hostler never shows its output";

/// What it may print in place of the bare key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Printed {
    key: String,
    base_url: Option<String>,
}

impl Context {
    /// Gives what it printed. With no `thread`, this is a probe.
    ///
    /// Runs in the client, where it can ask on the terminal and leave a helper such as gpg-agent running.
    pub(super) async fn run_key_command(
        &self,
        config: &Config,
        provider: &str,
        Given { value, origin }: &Given<Vec<String>>,
        thread: Option<(&ThreadId, &ThreadSettings)>,
    ) -> Result<String> {
        let settings = thread.map(|(_, settings)| settings);
        let mut env = self.env.clone();
        for (name, value) in [
            ("HOSTLER_KEY_FOR", Some(if thread.is_some() { "thread" } else { "probe" })),
            ("HOSTLER_KEY_PROVIDER", Some(provider)),
            ("HOSTLER_KEY_THREAD", thread.map(|(id, _)| id.as_str())),
            ("HOSTLER_KEY_OWNER", settings.and_then(|it| it.owner.as_deref())),
            ("HOSTLER_KEY_PERSONA", settings.and_then(|it| it.persona.as_deref())),
            ("HOSTLER_KEY_FOLDER", settings.map(|it| it.cwd.as_str())),
        ] {
            // One that the client happens to have would pass for another user's.
            env.remove(name);
            value.inspect(|value| env.set(name, *value));
        }
        let run = tokio::time::timeout(TIME_LIMIT, run(value, &env, config.folder()));
        let late = |_| Err(format!("did not end in {} s", TIME_LIMIT.as_secs()));
        let failed = |problem| origin.missing_key(format!("the key command {problem}"), HINT);
        run.await.unwrap_or_else(late).map_err(failed)
    }
}

/// The key, and any base URL.
pub(super) fn read_output(output: &str, origin: &Origin) -> Result<(Secret, Option<String>)> {
    const PLACE: &str = "the key command's output";
    if !output.trim_start().starts_with('{') {
        return Ok((clean(output, PLACE, origin)?, None));
    }
    let bad = |problem| origin.missing_key(format!("{PLACE} {problem}"), HINT);
    let Printed { key, base_url } = serde_json::from_str(output)
        .map_err(|_| bad(r#"is not like {"key": "…", "base_url": "…"}"#))?;
    let base_url = base_url.map(|url| check_base_url(&url, origin)).transpose();
    let base_url =
        base_url.map_err(|_| bad("has a `base_url` that is no URL, or holds credentials"))?;
    Ok((clean(&key, PLACE, origin)?, base_url))
}

/// The error completes "the key command …".
async fn run(words: &[String], env: &Environment, folder: &Path) -> Result<String, String> {
    let (program, args) = words.split_first().ok_or("is empty")?;
    let mut command = tokio::process::Command::new(program);
    command.args(args).env_clear().envs(env.iter()).env("PATH", search_path(env));
    command.current_dir(folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child =
        command.kill_on_drop(true).spawn().map_err(|why| format!("did not start: {why}"))?;
    let mut stdout = child.stdout.take().ok_or("has no output")?;
    let mut output = Vec::new();
    // Its exit ends the reading too: an agent that it leaves running may hold the pipe open.
    let status = loop {
        tokio::select! {
            biased;
            read = stdout.read_buf(&mut output) => match read {
                Ok(_) if output.len() > MAX_OUTPUT_BYTES => return Err("printed over 64 KiB".into()),
                Ok(0) => break child.wait().await,
                Ok(_) => {}
                Err(error) => break Err(error),
            },
            status = async {
                let status = child.wait().await;
                tokio::time::sleep(Duration::from_millis(100)).await;
                status
            } => break status,
        }
    };
    match status {
        Ok(status) if status.success() => Ok(encoding_rs::UTF_8.decode(&output).0.into_owned()),
        Ok(status) => Err(format!("failed ({status})")),
        Err(error) => Err(format!("failed: {error}")),
    }
}
