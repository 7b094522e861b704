//! Reads the body of a reply as it arrives: server-sent events, or one JSON document.

use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::{MAX_FRAME_BYTES, json_text};
use serde_json::Value;

use super::{Api, Assembly, Delta, Reply, failure};
use crate::Result;

/// Events repeat much, so a stream may be longer than its reply.
const MAX_BODY_BYTES: usize = 4 * MAX_FRAME_BYTES;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The body itself says which it is, since servers mislabel it, and some ignore `stream`.
pub(crate) struct Reader {
    api: Api,
    unread: Vec<u8>,
    /// How much of `unread` has no line end.
    searched: usize,
    length: usize,
    stream: Option<Stream>,
}

struct Stream {
    assembly: Box<dyn Assembly>,
    data: String,
    is_error: bool,
    has_gap: bool,
}

impl Reader {
    pub(crate) fn new(api: Api) -> Self {
        Self { api, unread: Vec::new(), searched: 0, length: 0, stream: None }
    }

    pub(crate) fn feed(&mut self, bytes: &[u8], deltas: &mut Vec<Delta>) -> Result<()> {
        self.length += bytes.len();
        if self.length > MAX_BODY_BYTES || self.unread.len() + bytes.len() > MAX_FRAME_BYTES {
            return Err(Failure::new(ErrorCategory::Protocol, "the reply is too large").into());
        }
        self.unread.extend_from_slice(bytes);
        let is_at_start = self.unread.len() == self.length;
        if is_at_start && self.unread.starts_with(BYTE_ORDER_MARK) {
            self.unread.drain(..BYTE_ORDER_MARK.len());
        }
        let starts_as = |field: &&str| self.unread.trim_ascii_start().starts_with(field.as_bytes());
        if self.stream.is_none()
            && ["data:", "event:", "error:", "id:", "retry:", ":"].iter().any(starts_as)
        {
            let assembly = self.api.assembly();
            self.stream =
                Some(Stream { assembly, data: String::new(), is_error: false, has_gap: false });
        }
        let Some(stream) = &mut self.stream else { return Ok(()) };
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &self.unread[self.searched..]) {
            let end = self.searched + end;
            stream.add_line(&json_text(self.unread[start..end].trim_ascii()), deltas)?;
            start = end + 1;
        }
        self.unread.drain(..start);
        self.searched = self.unread.len();
        Ok(())
    }

    pub(crate) fn is_over(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.assembly.is_over())
    }

    /// Fails unless the reply had its proper end.
    pub(crate) fn finish(self) -> Result<Reply> {
        let cut = || Failure::new(ErrorCategory::Network, "the reply broke off before its end");
        let rest = json_text(self.unread.trim_ascii());
        let mut has_gap = false;
        let whole = match self.stream {
            Some(mut stream) => {
                for line in [&*rest, ""] {
                    stream.add_line(line, &mut Vec::new())?;
                }
                has_gap = stream.has_gap;
                stream.assembly.whole().ok_or_else(cut)?
            }
            None => serde_json::from_str(&rest).map_err(|error| match error.is_eof() {
                true => cut(),
                false => failure::of_foreign_body(&rest),
            })?,
        };
        let reply = failure::within(&whole)
            .map_or_else(|| self.api.read(whole), |failure| Err(failure.into()))?;
        if has_gap && !reply.answer.calls.is_empty() {
            let message = "a part of the reply could not be read, so its tool calls may be damaged";
            return Err(Failure::new(ErrorCategory::Protocol, message).into());
        }
        Ok(reply)
    }
}

impl Stream {
    fn add_line(&mut self, line: &str, deltas: &mut Vec<Delta>) -> Result<()> {
        match line.split_once(':').map(|(field, value)| (field, value.trim_start())) {
            Some(("event", name)) => self.is_error = name == "error",
            // llama.cpp once wrote errors in a field of their own.
            Some((field @ ("data" | "error"), data)) => {
                self.is_error |= field == "error";
                self.data.extend([data, "\n"]);
            }
            None if line.is_empty() => return self.end_event(deltas),
            _ => {}
        }
        Ok(())
    }

    fn end_event(&mut self, deltas: &mut Vec<Delta>) -> Result<()> {
        let (data, is_error) = (std::mem::take(&mut self.data), std::mem::take(&mut self.is_error));
        match data.trim() {
            "" => {}
            data if is_error => return Err(failure::of_body(None, data).into()),
            "[DONE]" => self.assembly.add_trailer(),
            data => {
                let event = serde_json::from_str::<Value>(data);
                if let Some(failure) = event.as_ref().ok().and_then(failure::within) {
                    return Err(failure.into());
                }
                if event.and_then(|event| self.assembly.add(&event, deltas)).is_err() {
                    self.has_gap = true;
                    deltas.push(Delta::Unreadable(data.to_owned()));
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_is_dropped_only_at_the_start() {
        let events =
            ["data: {\"choices\": [{\"delta\": {\"content\": \"a\"}}]}\n\n", "data: [DONE]\n\n"];
        let read = |body: String| {
            let mut reader = Reader::new(Api::Chat);
            body.bytes().for_each(|byte| reader.feed(&[byte], &mut Vec::new()).unwrap());
            reader.finish().unwrap()
        };
        let plain = read(events.concat());
        assert_eq!(read(format!("\u{feff}{}", events.concat())), plain);
        assert_eq!(read(events.join("\u{feff}\n")), plain);
    }

    #[test]
    fn a_call_beside_an_unreadable_event_does_not_run() {
        let call = r#"data: {"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "shell", "arguments": "{}"}}]}}]}"#;
        let read = |between: &str| {
            let mut reader = Reader::new(Api::Chat);
            reader
                .feed(format!("{call}\n\n{between}data: [DONE]\n\n").as_bytes(), &mut Vec::new())
                .unwrap();
            reader.finish().is_ok()
        };
        assert_eq!([read(""), read("data: {\"choi\n\n")], [true, false]);
    }
}
