//! Keys, from the bytes that a terminal sends.

use std::io;
use std::time::Duration;

use hostler_host::MAX_PROMPT_BYTES;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::cli::terminal::Terminal;

/// The rest of a paste or of an escape sequence comes sooner than this, and the next key later.
const PAUSE: Duration = Duration::from_millis(8);
const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Debug, PartialEq)]
pub(super) enum Key {
    /// Typed or pasted.
    Text(String),
    Enter,
    /// Named by its letter. Arrows and the like come as the Emacs keys that do the same.
    Ctrl(char),
    Alt(char),
    Delete,
    /// A paste was longer than a prompt may be.
    TooMuch,
    EndOfInput,
}

pub(super) struct Keyboard {
    /// Says when there is input, which macOS cannot for the terminal's own device.
    stdin: AsyncFd<io::Stdin>,
    decoder: Decoder,
    has_ended: bool,
}

impl Keyboard {
    pub(super) fn new() -> io::Result<Self> {
        // SAFETY: nothing in this program closes or replaces stdin.
        #[expect(unsafe_code)]
        let stdin = unsafe { AsyncFd::register_with_interest(io::stdin(), Interest::READABLE) }?;
        Ok(Self { stdin, decoder: Decoder::default(), has_ended: false })
    }

    /// Returns when there is something to [`Self::read`]. Cancel safe.
    pub(super) async fn wait(&self) -> io::Result<()> {
        self.stdin.readable().await?.clear_ready();
        Ok(())
    }

    pub(super) async fn read(&mut self, terminal: &Terminal) -> io::Result<Vec<Key>> {
        let mut keys = Vec::new();
        while self.fill(terminal, &mut keys)? && !self.decoder.pending.is_empty() {
            tokio::time::sleep(PAUSE).await;
        }
        self.decoder.decode(true, &mut keys);
        keys.extend(self.has_ended.then_some(Key::EndOfInput));
        Ok(keys)
    }

    /// Drops half of a key, or a paste that never ended.
    pub(super) fn reset(&mut self) {
        self.decoder = Decoder::default();
    }

    /// Whether anything came.
    fn fill(&mut self, terminal: &Terminal, keys: &mut Vec<Key>) -> io::Result<bool> {
        let (mut buffer, mut has_read) = ([0; 4096], false);
        while !self.has_ended {
            match terminal.read(&mut buffer) {
                Ok(0) => self.has_ended = true,
                Ok(count) => {
                    self.decoder.pending.extend(&buffer[..count]);
                    self.decoder.decode(false, keys);
                    has_read = true;
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        Ok(has_read)
    }
}

#[derive(Default)]
struct Decoder {
    /// What cannot be decoded until more has come, or is known not to.
    pending: Vec<u8>,
    /// What has come since a paste's opening bracket, cut just past the limit.
    paste: Option<Vec<u8>>,
}

impl Decoder {
    /// With `is_all`, nothing follows right away.
    fn decode(&mut self, is_all: bool, keys: &mut Vec<Key>) {
        let pending = std::mem::take(&mut self.pending);
        let mut rest = pending.as_slice();
        while let Some((key, length)) = self.next(rest, is_all) {
            match (keys.last_mut(), key) {
                (Some(Key::Text(text)), Some(Key::Text(more))) => text.push_str(&more),
                (_, key) => keys.extend(key),
            }
            rest = &rest[length..];
        }
        self.pending = rest.to_vec();
    }

    /// The key, if the first bytes make one, and how many they are.
    fn next(&mut self, bytes: &[u8], is_all: bool) -> Option<(Option<Key>, usize)> {
        if self.paste.is_some() {
            return self.next_in_paste(bytes);
        }
        let text = |text: &str| Some(Key::Text(text.to_owned()));
        Some(match bytes {
            [] => return None,
            [b'\r' | b'\n' | 0x1b] if !is_all => return None,
            [b'\r' | b'\n'] => (Some(Key::Enter), 1),
            [b'\r', b'\n', ..] => (None, 1),
            // Nobody types this fast, so it is a paste on a terminal that has no brackets for one.
            [b'\r' | b'\n', ..] => (text("\n"), 1),
            [0x1b, b'\r' | b'\n', ..] => (text("\n"), 2),
            [0x1b, b'[' | b'O', rest @ ..] => match rest.iter().position(|it| *it >= b'@') {
                Some(last) => (self.sequence(&rest[..=last]), last + 3),
                None if is_all => (None, bytes.len()),
                None => return None,
            },
            [0x1b, 0x7f, ..] => (Some(Key::Alt('h')), 2),
            [0x1b, letter @ b'a'..=b'z', ..] => (Some(Key::Alt(char::from(*letter))), 2),
            [b'\t', ..] => (text("\t"), 1),
            [0x7f, ..] => (Some(Key::Ctrl('h')), 1),
            [byte @ 1..=26, ..] => (Some(Key::Ctrl(char::from(b'a' + byte - 1))), 1),
            [..=31, ..] => (None, 1),
            _ => {
                let head = &bytes[..bytes.len().min(4)];
                match head.utf8_chunks().next()?.valid().chars().next() {
                    Some(character) => (text(&character.to_string()), character.len_utf8()),
                    None if str::from_utf8(head).is_err_and(|it| it.error_len().is_none()) => {
                        return None;
                    }
                    None => (None, 1),
                }
            }
        })
    }

    /// `code` follows `ESC [` or `ESC O`.
    fn sequence(&mut self, code: &[u8]) -> Option<Key> {
        Some(match code {
            b"A" => Key::Ctrl('p'),
            b"B" => Key::Ctrl('n'),
            b"C" => Key::Ctrl('f'),
            b"D" => Key::Ctrl('b'),
            b"H" | b"1~" | b"7~" => Key::Ctrl('a'),
            b"F" | b"4~" | b"8~" => Key::Ctrl('e'),
            b"1;3C" | b"1;5C" => Key::Alt('f'),
            b"1;3D" | b"1;5D" => Key::Alt('b'),
            b"3~" => Key::Delete,
            b"200~" => {
                self.paste = Some(Vec::new());
                return None;
            }
            _ => return None,
        })
    }

    fn next_in_paste(&mut self, bytes: &[u8]) -> Option<(Option<Key>, usize)> {
        if bytes.starts_with(PASTE_END) {
            let pasted = self.paste.take()?;
            let key = match pasted.len() > MAX_PROMPT_BYTES {
                true => Key::TooMuch,
                false => Key::Text(
                    String::from_utf8_lossy(&pasted).replace("\r\n", "\n").replace('\r', "\n"),
                ),
            };
            return Some((Some(key), PASTE_END.len()));
        }
        if PASTE_END.starts_with(bytes) {
            return None;
        }
        let length = 1 + bytes[1..].iter().take_while(|byte| **byte != 0x1b).count();
        let pasted = self.paste.as_mut()?;
        pasted.extend(&bytes[..length]);
        pasted.truncate(MAX_PROMPT_BYTES + 1);
        Some((None, length))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(bytes: &[u8], piece: usize) -> Vec<Key> {
        let (mut decoder, mut keys) = (Decoder::default(), Vec::new());
        for chunk in bytes.chunks(piece) {
            decoder.pending.extend(chunk);
            decoder.decode(false, &mut keys);
        }
        decoder.decode(true, &mut keys);
        keys
    }

    #[test]
    fn keys_are_the_same_however_their_bytes_are_split() {
        let text = |text: &str| Key::Text(text.to_owned());
        for (bytes, expected) in [
            ("é語\r".as_bytes(), vec![text("é語"), Key::Enter]),
            (b"a\r\nb\nc\r\n", vec![text("a\nb\nc"), Key::Enter]),
            (b"\x1b[200~a\r\x1b[Ab\r\x1b[201~", vec![text("a\n\x1b[Ab\n")]),
            (
                b"\x1bOA\x1b[1;5D\x1b[3~\x7f",
                vec![Key::Ctrl('p'), Key::Alt('b'), Key::Delete, Key::Ctrl('h')],
            ),
            (b"\x1b[15~\xffa\x1b\r\x1b", vec![text("a\n")]),
        ] {
            assert_eq!(keys(bytes, 1), expected);
            assert_eq!(keys(bytes, 100), expected);
        }
    }

    #[test]
    fn a_paste_past_the_limit_is_refused_whole() {
        let bytes = [b"\x1b[200~", &vec![b'a'; MAX_PROMPT_BYTES + 1][..], PASTE_END].concat();
        assert_eq!(keys(&bytes, 4096), [Key::TooMuch]);
    }
}
