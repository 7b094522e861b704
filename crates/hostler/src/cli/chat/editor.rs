//! The text being typed, and the history.
//!
//! rustyline does the editing but not the reading: its read blocks, and could not give way to a turn's rows or to a
//! request.

use hostler_host::MAX_PROMPT_BYTES;
use rustyline::line_buffer::{ChangeListener, DeleteListener, Direction, LineBuffer};
use rustyline::{At, Movement, Word};

use super::keys::Key;

const MAX_HISTORY: usize = 500;

pub(super) struct Editor {
    buffer: LineBuffer,
    killed: Killed,
    /// Oldest first.
    history: Vec<String>,
    /// The entry that is shown, and what had been typed before any was.
    recalled: Option<(usize, String)>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    Submit(String),
    Leave,
    /// The text would be longer than a prompt may be, and is as it was.
    Overflow,
}

/// The text that Ctrl-Y brings back.
#[derive(Default)]
struct Killed {
    text: String,
    is_killing: bool,
}

impl Editor {
    pub(super) fn new() -> Self {
        let buffer = LineBuffer::with_capacity(MAX_PROMPT_BYTES);
        Self { buffer, killed: Killed::default(), history: Vec::new(), recalled: None }
    }

    pub(super) fn text(&self) -> &str {
        self.buffer.as_str()
    }

    pub(super) fn cursor(&self) -> usize {
        self.buffer.pos()
    }

    pub(super) fn remember(&mut self, text: &str) {
        self.history.retain(|entry| entry != text);
        self.history.push(text.to_owned());
        self.history.drain(..self.history.len().saturating_sub(MAX_HISTORY));
    }

    /// Gives the text, which the history keeps.
    pub(super) fn take(&mut self) -> String {
        let text = self.text().trim_end().to_owned();
        self.replace("");
        self.recalled = None;
        if !text.is_empty() {
            self.remember(&text);
        }
        text
    }

    /// Puts text that was not sent before whatever has been typed since.
    pub(super) fn give_back(&mut self, text: &str) {
        let both = format!("{text}\n{}", self.text());
        if both.len() <= MAX_PROMPT_BYTES {
            self.replace(both.trim_end());
        }
    }

    pub(super) fn press(&mut self, key: &Key) -> Option<Action> {
        let (before, after) = self.buffer.as_str().split_at(self.buffer.pos());
        let (is_first_line, is_last_line) = (!before.contains('\n'), !after.contains('\n'));
        match key {
            Key::Text(text) => return self.insert(text),
            Key::TooMuch => return Some(Action::Overflow),
            Key::Enter if before.ends_with('\\') && after.is_empty() => {
                self.kill(&Movement::BackwardChar(1));
                return self.insert("\n");
            }
            Key::Enter => return Some(self.take()).filter(|it| !it.is_empty()).map(Action::Submit),
            Key::EndOfInput => return Some(Action::Leave),
            Key::Ctrl('d') if self.text().is_empty() => return Some(Action::Leave),
            Key::Ctrl('y') => return self.insert(&self.killed.text.clone()),
            Key::Ctrl('d') | Key::Delete => self.kill(&Movement::ForwardChar(1)),
            Key::Ctrl('h') => self.kill(&Movement::BackwardChar(1)),
            Key::Ctrl('k') => self.kill(&Movement::EndOfLine),
            Key::Ctrl('u') => self.kill(&Movement::BeginningOfLine),
            Key::Ctrl('w') => self.kill(&Movement::BackwardWord(1, Word::Big)),
            Key::Alt('h') => self.kill(&Movement::BackwardWord(1, Word::Emacs)),
            Key::Alt('d') => self.kill(&Movement::ForwardWord(1, At::AfterEnd, Word::Emacs)),
            Key::Ctrl('a') => _ = self.buffer.move_home(),
            Key::Ctrl('e') => _ = self.buffer.move_end(),
            Key::Ctrl('b') => _ = self.buffer.move_backward(1),
            Key::Ctrl('f') => _ = self.buffer.move_forward(1),
            Key::Alt('b') => _ = self.buffer.move_to_prev_word(Word::Emacs, 1),
            Key::Alt('f') => _ = self.buffer.move_to_next_word(At::AfterEnd, Word::Emacs, 1),
            Key::Ctrl('p') if is_first_line || self.is_browsing() => self.recall_older(false),
            Key::Ctrl('n') if is_last_line || self.is_browsing() => self.recall_newer(),
            Key::Ctrl('r') => self.recall_older(true),
            Key::Ctrl('p') => {
                self.buffer.move_home();
                self.buffer.move_backward(1);
            }
            Key::Ctrl('n') => {
                self.buffer.move_end();
                self.buffer.move_forward(1);
                self.buffer.move_end();
            }
            _ => {}
        }
        None
    }

    fn insert(&mut self, text: &str) -> Option<Action> {
        let is_refused = !text.is_empty() && self.buffer.yank(text, 1, &mut self.killed).is_none();
        is_refused.then_some(Action::Overflow)
    }

    fn kill(&mut self, movement: &Movement) {
        self.buffer.kill(movement, &mut self.killed);
    }

    fn replace(&mut self, text: &str) {
        self.buffer.update(text, text.len(), &mut self.killed);
    }

    /// An entry is shown as it was recalled, so Up and Down pass over all of its lines.
    fn is_browsing(&self) -> bool {
        let entry = self.recalled.as_ref().and_then(|(index, _)| self.history.get(*index));
        entry.is_some_and(|entry| entry == self.text() && self.cursor() == entry.len())
    }

    /// With `search`, only an entry that holds what had been typed will do.
    fn recall_older(&mut self, search: bool) {
        let fresh = || (self.history.len(), self.text().to_owned());
        let (end, typed) = self.recalled.clone().unwrap_or_else(fresh);
        if let Some(index) =
            self.history[..end].iter().rposition(|it| !search || it.contains(&typed))
        {
            self.replace(&self.history[index].clone());
            self.recalled = Some((index, typed));
        }
    }

    fn recall_newer(&mut self) {
        let Some((index, typed)) = self.recalled.take() else { return };
        match self.history.get(index + 1).cloned() {
            Some(entry) => {
                self.replace(&entry);
                self.recalled = Some((index + 1, typed));
            }
            None => self.replace(&typed),
        }
    }
}

impl DeleteListener for Killed {
    fn start_killing(&mut self) {
        self.is_killing = true;
    }

    fn delete(&mut self, _: usize, text: &str, _: Direction) {
        if self.is_killing {
            text.clone_into(&mut self.text);
        }
    }

    fn stop_killing(&mut self) {
        self.is_killing = false;
    }
}

impl ChangeListener for Killed {
    fn insert_char(&mut self, _: usize, _: char) {}

    fn insert_str(&mut self, _: usize, _: &str) {}

    fn replace(&mut self, _: usize, _: &str, _: &str) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `^x` is Ctrl-X, and any other part is typed.
    fn after(parts: &[&str]) -> Editor {
        let mut editor = Editor::new();
        ["make it", "two\nlines", "last"].iter().for_each(|entry| editor.remember(entry));
        for part in parts {
            let letter = part.strip_prefix('^').and_then(|rest| rest.chars().next());
            assert_eq!(
                editor.press(&letter.map_or(Key::Text((*part).to_owned()), Key::Ctrl)),
                None
            );
        }
        editor
    }

    #[test]
    fn keys_edit_and_recall() {
        for (parts, expected) in [
            (&["one two", "^w", "^a", "^y", " "][..], "two one "),
            (&["ae\u{301}", "^h", "^b", "^d"], ""),
            (&["a\nb", "^p", "!", "^n", "?"], "a!\nb?"),
            (&["^p", "^p", "^p", "^p"], "make it"),
            (&["mine", "^p", "^p", "^n", "^n", "^n"], "mine"),
            (&["ke", "^r"], "make it"),
        ] {
            assert_eq!(after(parts).text(), expected, "{parts:?}");
        }
    }

    #[test]
    fn a_backslash_continues_the_line_and_too_much_is_refused() {
        let mut editor = after(&["a\\"]);
        assert_eq!(editor.press(&Key::Enter), None);
        assert_eq!(editor.press(&Key::Text("b".repeat(MAX_PROMPT_BYTES))), Some(Action::Overflow));
        editor.press(&Key::Text("b".to_owned()));
        assert_eq!(editor.press(&Key::Enter), Some(Action::Submit("a\nb".to_owned())));
        assert_eq!(editor.press(&Key::Enter), None);
    }
}
