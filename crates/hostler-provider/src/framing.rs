//! Cuts a byte stream into lines of text that a JSON parser accepts.

use std::borrow::Cow;

/// The longest line that an agent may send. A longer one is skipped.
pub const MAX_FRAME_BYTES: usize = 64 << 20;

#[derive(Debug, PartialEq)]
pub(crate) enum Frame<'a> {
    Line(&'a str),
    TooLarge { bytes: usize },
}

#[derive(Debug)]
pub(crate) struct Framer {
    limit: usize,
    partial: Vec<u8>,
    /// The length of the line so far, which runs ahead of `partial` once it is past the limit.
    length: usize,
}

impl Framer {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, partial: Vec::new(), length: 0 }
    }

    pub(crate) fn feed(&mut self, mut bytes: &[u8], mut emit: impl FnMut(Frame<'_>)) {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            if self.length == 0 && end <= self.limit {
                emit_line(&bytes[..end], &mut emit);
            } else {
                self.keep(&bytes[..end]);
                self.finish(&mut emit);
            }
            bytes = &bytes[end + 1..];
        }
        self.keep(bytes);
    }

    /// Ends the line in hand, as the end of the stream does.
    pub(crate) fn finish(&mut self, mut emit: impl FnMut(Frame<'_>)) {
        let (line, bytes) = (std::mem::take(&mut self.partial), std::mem::take(&mut self.length));
        let carriage_return = usize::from(line.ends_with(b"\r"));
        if bytes - carriage_return > self.limit {
            emit(Frame::TooLarge { bytes })
        } else {
            emit_line(&line, &mut emit)
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.length = self.length.saturating_add(bytes.len());
        // One more than the limit, for the CR of a CRLF.
        if self.length <= self.limit + 1 {
            self.partial.extend_from_slice(bytes);
        } else {
            self.partial = Vec::new();
        }
    }
}

fn emit_line(line: &[u8], emit: &mut impl FnMut(Frame<'_>)) {
    let line = line.trim_ascii();
    if !line.is_empty() {
        emit(Frame::Line(&json_text(line)));
    }
}

/// Text that a JSON parser accepts: bad UTF-8 and unpaired surrogate escapes become U+FFFD.
pub fn json_text(bytes: &[u8]) -> Cow<'_, str> {
    // Validating is several times quicker than the lossy decoder, and nearly always enough.
    let text =
        std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    replace_lone_surrogates(text)
}

/// JavaScript writes half a surrogate pair after cutting an emoji in two, and serde_json refuses the whole line.
fn replace_lone_surrogates(mut line: Cow<'_, str>) -> Cow<'_, str> {
    const ESCAPE: usize = r"\ud83d".len();
    let unit_at = |line: &str, at: usize| {
        u16::from_str_radix(line.get(at..at + ESCAPE)?.strip_prefix(r"\u")?, 16).ok()
    };
    let mut at = 0;
    while let Some(offset) = line.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest))
    {
        at += offset;
        at += match unit_at(&line, at) {
            Some(0xD800..=0xDBFF)
                if matches!(unit_at(&line, at + ESCAPE), Some(0xDC00..=0xDFFF)) =>
            {
                2 * ESCAPE
            }
            Some(0xD800..=0xDFFF) => {
                line.to_mut().replace_range(at..at + ESCAPE, r"\ufffd");
                ESCAPE
            }
            _ => 2,
        };
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frames(limit: usize, bytes: &[u8], read_size: usize) -> Vec<String> {
        let (mut framer, mut found) = (Framer::new(limit), Vec::new());
        let mut emit = |frame: Frame<'_>| {
            found.push(match frame {
                Frame::Line(line) => line.to_owned(),
                Frame::TooLarge { bytes } => format!("too large: {bytes}"),
            });
        };
        bytes.chunks(read_size).for_each(|read| framer.feed(read, &mut emit));
        framer.finish(&mut emit);
        found
    }

    #[test]
    fn only_a_line_feed_ends_a_frame_however_the_reads_fall() {
        let stream = "語😀\u{2028}a\r\n\nb\rc\nlast".as_bytes();
        for read_size in 1..=stream.len() {
            assert_eq!(frames(99, stream, read_size), ["語😀\u{2028}a", "b\rc", "last"]);
        }
    }

    #[test]
    fn a_frame_past_the_limit_is_skipped_and_the_next_is_whole() {
        for read_size in [1, 3, 99] {
            let found = frames(4, b"1234\n1234\r\n12345\n123456789\nok\n", read_size);
            assert_eq!(found, ["1234", "1234", "too large: 5", "too large: 9", "ok"]);
        }
    }

    #[test]
    fn only_unpaired_surrogates_and_bad_bytes_are_replaced() {
        let cases: [(&[u8], &str); 7] = [
            (br#""a\ud83d""#, "a\u{fffd}"),
            (br#""\udc00b""#, "\u{fffd}b"),
            (br#""\uD83D\uDE00""#, "😀"),
            (br#""\ud83d\ud83d\ude00""#, "\u{fffd}😀"),
            (br#""\\ud83d""#, r"\ud83d"),
            (r#""\né\ud83d語""#.as_bytes(), "\né\u{fffd}語"),
            (b"\"a\xffb\"", "a\u{fffd}b"),
        ];
        for (line, expected) in cases {
            assert_eq!(serde_json::from_str::<String>(&frames(99, line, 99)[0]).unwrap(), expected);
        }
    }
}
