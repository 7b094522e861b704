//! The directives that the scripted agent knows.

use std::time::Duration;

use super::peer::RpcError;
use crate::script::{self, Arguments, Deltas, Problem, ScriptError};

const MAX_BYTES: usize = 256 << 20;
const MAX_SNAPSHOTS: usize = 20_000;
const CHUNK_PAUSE: Duration = Duration::from_millis(20);

pub(super) enum Directive {
    Say(Deltas),
    Think(String),
    Recall,
    Env(String),
    Pid,
    Usage(u64),
    Sleep(Duration),

    Ask(String),
    Shell(String),
    Read(String),
    Write { path: String, text: String },
    Tool(Duration),
    Big(usize),
    Snapshots(usize),

    Raw(String),
    Request(String),
    Stderr(usize),
    Error(RpcError),
    Crash,
    Hang,
    Child,
    Orphan,
    Exit,
}

pub(super) fn parse(text: &str) -> Result<Vec<Directive>, ScriptError> {
    let written = script::scan(text);
    if written.is_empty() {
        return Ok(vec![Directive::Say(Deltas::one("ok"))]);
    }
    written.iter().map(|written| written.parse(read)).collect()
}

fn read(verb: &str, arguments: &mut Arguments) -> Result<Directive, Problem> {
    Ok(match verb {
        "say" => Directive::Say(Deltas::one(arguments.rest())),
        "chunks" => Directive::Say(Deltas::listed(arguments.rest().split('|'), CHUNK_PAUSE)),
        "stream" => Directive::Say(Deltas::numbered(arguments)?),
        "clock" => Directive::Say(Deltas::clock(arguments)?),
        "think" => Directive::Think(arguments.text("TEXT")?),
        "recall" => Directive::Recall,
        "env" => Directive::Env(arguments.word("NAME")?),
        "pid" => Directive::Pid,
        "usage" => {
            Directive::Usage(arguments.value("N", "a whole number", |word| word.parse().ok())?)
        }
        "sleep" => Directive::Sleep(arguments.pause()?),
        "ask" => Directive::Ask(arguments.text("COMMAND").unwrap_or_else(|_| "echo hello".into())),
        "shell" => Directive::Shell(arguments.text("COMMAND")?),
        "read" => Directive::Read(arguments.word("PATH")?),
        "write" => Directive::Write { path: arguments.word("PATH")?, text: arguments.rest() },
        "tool" => Directive::Tool(arguments.pause()?),
        "big" => Directive::Big(arguments.count("BYTES", MAX_BYTES)?),
        "snapshots" => Directive::Snapshots(arguments.count("N", MAX_SNAPSHOTS)?),
        "raw" => Directive::Raw(arguments.rest()),
        "request" => Directive::Request(arguments.word("METHOD")?),
        "stderr" => Directive::Stderr(arguments.count("BYTES", MAX_BYTES)?),
        "error" => {
            let code = arguments.value("CODE", "a whole number", |word| word.parse().ok())?;
            Directive::Error(RpcError::new(code, arguments.text("MESSAGE")?))
        }
        "crash" => Directive::Crash,
        "hang" => Directive::Hang,
        "child" => Directive::Child,
        "orphan" => Directive::Orphan,
        "exit" => Directive::Exit,
        _ => return Err(Problem::Unknown),
    })
}
