//! What a `run` reads: its prompt, from the argument, stdin or both, and its output schema.

use std::io::{self, BufRead, IsTerminal, Read};
use std::path::Path;
use std::time::Duration;

use hostler_host::MAX_PROMPT_BYTES;
use tokio::sync::oneshot;

use super::exit::{Result, Stop};
use crate::view::{Line, Screen};

const PATIENCE: Duration = Duration::from_secs(2);

pub(super) async fn prompt(
    argument: Option<&str>,
    no_stdin: bool,
    screen: &mut Screen,
) -> Result<String> {
    let argument = argument.filter(|argument| *argument != "-");
    let is_typed = io::stdin().is_terminal();
    if no_stdin || is_typed && argument.is_some() {
        return join(argument, b"");
    }
    let (patience, complaint) = match argument {
        Some(_) => {
            (PATIENCE, "Waiting for stdin, to add it to the prompt; pass --no-stdin to skip it.")
        }
        None if is_typed => (Duration::ZERO, "Type the prompt, then Ctrl-D on a line of its own."),
        None => (PATIENCE, "Waiting for the prompt on stdin."),
    };
    let (began, has_begun) = oneshot::channel();
    let reading = tokio::task::spawn_blocking(move || {
        let mut stdin = io::stdin().lock();
        stdin.fill_buf()?;
        let _ = began.send(());
        let mut bytes = Vec::new();
        stdin.take(MAX_PROMPT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    });
    if tokio::time::timeout(patience, has_begun).await.is_err() {
        screen.say(&Line::remark(complaint));
    }
    match reading.await.unwrap_or_else(|error| Err(io::Error::other(error))) {
        Ok(bytes) => {
            let prompt = join(argument, &bytes)?;
            // Not refused, since a diff or a log may have a few such bytes.
            if encoding_rs::UTF_8.decode(&bytes).2 {
                screen.say(&Line::remark(
                    "Some of stdin is not UTF-8, and was replaced by \u{fffd}.",
                ));
            }
            Ok(prompt)
        }
        Err(error) => {
            Err(Stop::usage(format!("could not read stdin: {error}"), "pass --no-stdin to skip it"))
        }
    }
}

pub(super) fn schema(path: &Path) -> Result<serde_json::Value> {
    let refuse = |cause: String| {
        Stop::usage(
            format!("cannot read the schema {}: {cause}", path.display()),
            "give a file that holds a JSON Schema",
        )
    };
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path)
        .and_then(|it| it.take(MAX_PROMPT_BYTES as u64).read_to_end(&mut bytes));
    read.map_err(|error| refuse(error.to_string()))?;
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|error| refuse(error.to_string()))
}

fn join(argument: Option<&str>, stdin: &[u8]) -> Result<String> {
    let (piped, ..) = encoding_rs::UTF_8.decode(stdin);
    let parts = [argument.unwrap_or_default(), &piped];
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.trim().is_empty()).collect();
    let prompt = parts.join("\n\n");
    if prompt.len().max(stdin.len()) > MAX_PROMPT_BYTES {
        let message = format!("the prompt is longer than {MAX_PROMPT_BYTES} bytes");
        return Err(Stop::usage(message, "save it in a file, and ask the agent to read that"));
    }
    if prompt.is_empty() {
        return Err(Stop::usage("the prompt is empty", "give it as an argument, or on stdin"));
    }
    Ok(prompt)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stdin_follows_the_argument() {
        assert_eq!(join(Some("review"), b"+a\n").unwrap(), "review\n\n+a\n");
        assert_eq!(join(Some("review"), b"\n").unwrap(), "review");
        assert_eq!(join(None, b"\xef\xbb\xbfhi").unwrap(), "hi");
        assert_eq!(join(None, b"\xff\xfeh\0i\0").unwrap(), "hi");
    }

    #[test]
    fn an_empty_or_oversized_prompt_is_refused() {
        assert!(join(Some(" "), b"\n").is_err());
        let most = vec![b'a'; MAX_PROMPT_BYTES];
        assert!(join(None, &most).is_ok());
        assert!(join(Some("and"), &most).is_err());
    }
}
