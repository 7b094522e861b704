//! Running commands.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use encoding_rs::{Decoder, UTF_8};
use hostler_protocol::{Action, ItemFields, ItemKind, TextField};
use hostler_provider::{Child, Text};
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::time::{Instant, sleep_until};

use super::{Outcome, Output, Tools, Use, sandbox};
use crate::api::ToolSpec;

pub(super) const NAME: &str = "shell";

const DEFAULT_SECONDS: u64 = 120;
const MAX_SECONDS: u64 = 3600;
/// How long output is read after the exit, when a background process holds the pipe open.
const DRAIN: Duration = Duration::from_millis(200);
/// Between these two, output is dropped.
const HEAD_BYTES: usize = 4 << 20;
const TAIL_BYTES: usize = 1 << 20;

pub(super) fn spec(has_sandbox: bool) -> ToolSpec {
    let mut description = format!(
        "Runs a shell command in the working folder, with no input. `timeout` is in seconds, {DEFAULT_SECONDS} by default."
    );
    let mut properties =
        crate::api::fields(json!({"command": {"type": "string"}, "timeout": {"type": "integer"}}));
    if has_sandbox {
        description += " It runs in a sandbox, which has no network and can write only in the working and temporary \
            folders. If it needs more, set `unsandboxed`, and the user is asked.";
        properties.insert("unsandboxed".to_owned(), json!({"type": "boolean"}));
    }
    super::spec(NAME, &description, properties.into(), &["command"])
}

#[derive(Deserialize)]
struct Arguments {
    command: String,
    timeout: Option<u64>,
    unsandboxed: Option<bool>,
}

pub(super) async fn run(call: Use<'_>) -> Outcome {
    let Arguments { command, timeout, unsandboxed } = call.arguments()?;
    let seconds = timeout.filter(|it| *it > 0).unwrap_or(DEFAULT_SECONDS).min(MAX_SECONDS);
    let is_sandboxed = call.tools.has_sandbox && unsandboxed != Some(true);
    let cwd = call.tools.setup.cwd.to_string_lossy().into_owned();
    let fields = ItemFields::default().with_command(command.clone()).with_cwd(cwd.clone());
    call.show(ItemKind::Command, fields).await;
    let mut action = Action::command(&command, Some(cwd));
    action.sandboxed = is_sandboxed;
    call.permit(action).await?;

    let (child, pipe) = start(call.tools, &command, is_sandboxed).await?;
    let (status, is_late, text) = follow(&call, child, pipe, Duration::from_secs(seconds)).await?;
    // As a shell tells of a signal.
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    let ending = match code {
        _ if is_late => format!("\n[killed after {seconds} s]"),
        None | Some(0) => String::new(),
        Some(code) => format!("\n[exit code {code}]"),
    };
    let for_model = call.shorten(&text, 1).await? + &ending;
    let mut output = Output::from(for_model).shown_as(if is_late { text + &ending } else { text });
    output.fields.exit_code = code;
    Ok(output)
}

/// Both of its outputs go to one pipe, which keeps their order.
async fn start(
    tools: &Tools,
    line: &str,
    is_sandboxed: bool,
) -> std::io::Result<(Child, pipe::Receiver)> {
    let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
    let (writer, reader) = pipe::pipe()?;
    let writer = writer.into_blocking_fd()?;
    // The user may pass a key on under another name. A stand-in key like `lm-studio` may be part of PATH.
    let env = tools.setup.env.iter();
    let env = env.filter(|(name, value)| *name == "PATH" || tools.redact(value) == *value);
    let mut command = tokio::process::Command::new(shell);
    command.args(["-c", "--", line]).current_dir(&tools.setup.cwd).env_clear().envs(env);
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let children = tools.host.children.clone();
    let child = match is_sandboxed {
        true => sandbox::spawn(&tools.setup, move || children.spawn(&mut command)).await?,
        false => children.spawn(&mut command)?,
    };
    Ok((child, reader))
}

/// Gives how it ended, whether that was by the timeout, and its output.
async fn follow(
    call: &Use<'_>,
    mut child: Child,
    mut pipe: pipe::Receiver,
    limit: Duration,
) -> std::io::Result<(ExitStatus, bool, String)> {
    let (mut capture, mut buffer) = (Capture::new(), vec![0; 64 << 10]);
    let (mut deadline, mut status, mut is_open, mut is_late) =
        (Instant::now() + limit, None, true, false);
    let status = loop {
        if let (Some(status), false) = (status, is_open) {
            break status;
        }
        tokio::select! {
            read = pipe.read(&mut buffer), if is_open => {
                let bytes = &buffer[..read?];
                is_open = !bytes.is_empty();
                let live = capture.add(bytes);
                let delta = Text::new(&call.key, ItemKind::Command, TextField::Output, live);
                call.tools.host.report(delta).await;
            }
            ended = child.wait(), if status.is_none() => {
                (status, deadline) = (Some(ended?), Instant::now() + DRAIN);
            }
            () = sleep_until(deadline) => match status {
                Some(status) => break status,
                None => {
                    child.kill();
                    (is_late, deadline) = (true, deadline + limit);
                }
            },
        }
    };
    Ok((status, is_late, capture.finish()))
}

struct Capture {
    decoder: Decoder,
    head: String,
    tail: String,
    dropped: usize,
}

impl Capture {
    fn new() -> Self {
        let decoder = UTF_8.new_decoder_without_bom_handling();
        Self { decoder, head: String::new(), tail: String::new(), dropped: 0 }
    }

    /// Gives what to show now. No bytes mean the end.
    fn add(&mut self, bytes: &[u8]) -> String {
        let room = self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default();
        let mut text = String::with_capacity(room);
        let _ = self.decoder.decode_to_string(bytes, &mut text, bytes.is_empty());
        if self.head.len() < HEAD_BYTES {
            self.head.push_str(&text);
            return text;
        }
        self.tail.push_str(&text);
        if self.tail.len() > 2 * TAIL_BYTES {
            let cut = self.tail.floor_char_boundary(self.tail.len() - TAIL_BYTES);
            self.tail.drain(..cut);
            self.dropped += cut;
        }
        String::new()
    }

    fn finish(self) -> String {
        match self.dropped {
            0 => self.head + &self.tail,
            dropped => format!("{}\n[{dropped} bytes were dropped]\n{}", self.head, self.tail),
        }
    }
}
