//! JSON-RPC, one message a line, as the MCP and ACP front ends speak it.

use std::io;

use hostler_provider::json_text;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INVALID_PARAMS: i64 = -32602;
pub(crate) const INTERNAL_ERROR: i64 = -32603;

/// Room for the longest prompt and its files, in base64.
pub(crate) const MAX_LINE_BYTES: usize = 4 * hostler_host::MAX_PROMPT_BYTES;

#[derive(Debug, PartialEq)]
pub(crate) enum Line {
    Text(String),
    /// It was skipped, up to its end.
    TooLong,
}

pub(crate) struct Lines<R> {
    input: BufReader<R>,
    limit: usize,
    partial: Vec<u8>,
    is_skipping: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(crate) fn new(input: R, limit: usize) -> Self {
        Self { input: BufReader::new(input), limit, partial: Vec::new(), is_skipping: false }
    }

    /// The next one that is not blank. Cancel safe.
    pub(crate) async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            let room = (self.limit + 1).saturating_sub(self.partial.len()) as u64;
            (&mut self.input).take(room).read_until(b'\n', &mut self.partial).await?;
            let bytes = std::mem::take(&mut self.partial);
            if bytes.len() > self.limit && !bytes.ends_with(b"\n") {
                self.is_skipping = true;
                continue;
            }
            if std::mem::take(&mut self.is_skipping) {
                return Ok(Some(Line::TooLong));
            }
            match json_text(&bytes).trim_start_matches('\u{feff}').trim() {
                "" if bytes.is_empty() => return Ok(None),
                "" => {}
                text => return Ok(Some(Line::Text(text.to_owned()))),
            }
        }
    }
}

pub(crate) fn encode(message: &impl Serialize) -> io::Result<String> {
    let line = serde_json::to_string(message)? + "\n";
    // Node's readline also splits on these two.
    Ok(line.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_line_past_the_limit_is_skipped_and_the_next_is_whole() {
        let input = "\u{feff}a\r\n\n12345678\n123456789\n12345678901234567890\nlast";
        let (mut lines, mut found) = (Lines::new(input.as_bytes(), 8), Vec::new());
        while let Some(line) = lines.next().await.unwrap() {
            found.push(line);
        }
        let text = |text: &str| Line::Text(text.to_owned());
        assert_eq!(
            found,
            [text("a"), text("12345678"), Line::TooLong, Line::TooLong, text("last")]
        );
    }
}
