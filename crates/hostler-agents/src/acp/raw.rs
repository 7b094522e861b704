//! The usual spellings in what ACP leaves to each agent: `rawInput` and `rawOutput`.

use serde::Deserialize;
use serde_json::Value;

use super::wire::Block;
use crate::row::pick::{texts, values};

/// The whole shell line, or nothing: a part of one would mislead the rules.
pub(super) fn command(input: &Value) -> Option<String> {
    let arguments = match input.get("args") {
        None | Some(Value::Null) => Vec::new(),
        Some(arguments) => Vec::<&str>::deserialize(arguments).ok()?,
    };
    let mut words = match values(input, &["/command", "/cmd"]).next()? {
        Value::String(line) if arguments.is_empty() => return Some(line.clone()),
        Value::String(program) => vec![program.as_str()],
        words => Vec::<&str>::deserialize(words).ok()?,
    };
    words.extend(arguments);
    match words.as_slice() {
        [shell, "-c" | "-lc", line] if is_shell(shell) => Some((*line).to_owned()),
        _ => shlex::try_join(words).ok(),
    }
}

/// A program of the same name in any other folder could be anything.
fn is_shell(program: &str) -> bool {
    let name = ["/bin/", "/usr/bin/"].iter().find_map(|folder| program.strip_prefix(folder));
    matches!(name.unwrap_or(program), "sh" | "bash" | "zsh")
}

pub(super) fn cwd(input: &Value) -> Option<&str> {
    texts(input, &["/cwd", "/workdir", "/working_directory", "/directory", "/dir_path"]).next()
}

pub(super) fn paths(input: &Value) -> impl Iterator<Item = &str> {
    const PLACES: &[&str] = &[
        "/path",
        "/file_path",
        "/filePath",
        "/absolute_path",
        "/dir_path",
        "/target_file",
        "/target_directory",
    ];
    texts(input, PLACES)
}

/// An MCP tool's own content blocks.
pub(super) fn blocks(output: &Value) -> impl Iterator<Item = Block> {
    let blocks = values(output, &["/contents", "/content"]).filter_map(Value::as_array).flatten();
    blocks.filter_map(|block| Block::deserialize(block).ok())
}

pub(super) fn exit_code(output: &Value) -> Option<i32> {
    const PLACES: &[&str] = &[
        "/exitCode",
        "/exit_code",
        "/exit",
        "/returncode",
        "/metadata/exit",
        "/metadata/exit_code",
        "/contents/0/exitCode",
    ];
    values(output, PLACES).find_map(|code| code.as_i64()?.try_into().ok())
}

pub(super) fn output(output: &Value) -> Option<String> {
    let streams = || Some(texts(output, &["/stdout", "/stderr"]).collect::<String>());
    let whole = texts(output, &["", "/output", "/aggregated_output", "/error", "/message"]).next();
    whole.map(str::to_owned).or_else(streams).filter(|text| !text.is_empty())
}
