//! Stdout and stderr. On a terminal, the rows that may still change are drawn below all others,
//! and erased before anything else is written.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

use anstream::{AutoStream, ColorChoice};

use super::line::is_unsafe;
use super::{Line, UNLIMITED_WIDTH};

const BUFFER_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stream {
    Out,
    Err,
}

/// How lines become bytes on one stream.
#[derive(Clone, Copy)]
pub(crate) struct Paint {
    colour: bool,
    /// Where sentences wrap; `None` for a pipe or file.
    width: Option<usize>,
}

impl Paint {
    pub(crate) fn for_file(file: &std::fs::File) -> Self {
        Self::by(AutoStream::choice(file)).fitted_to(file)
    }

    fn by(choice: ColorChoice) -> Self {
        Self { colour: choice != ColorChoice::Never, width: None }
    }

    fn fitted_to(self, terminal: impl AsFd) -> Self {
        Self { width: Some(Self::size(terminal).0 - 1), ..self }
    }

    /// Ends with a newline.
    pub(crate) fn write_line(self, line: &Line, out: &mut String) {
        let flowed = self.width.map(|width| line.flow(width));
        for row in flowed.as_deref().unwrap_or(std::slice::from_ref(line)) {
            self.write(row, out);
            out.push('\n');
        }
    }

    pub(crate) fn write(self, line: &Line, out: &mut String) {
        line.write(self.colour, out);
    }

    /// The columns and rows of a terminal.
    pub(crate) fn size(terminal: impl AsFd) -> (usize, usize) {
        match rustix::termios::tcgetwinsize(terminal) {
            Ok(size) if size.ws_col > 0 && size.ws_row > 0 => {
                (size.ws_col.into(), size.ws_row.into())
            }
            _ => (80, 24),
        }
    }
}

pub(crate) struct Screen {
    out_paint: Paint,
    err_paint: Paint,
    out_is_terminal: bool,
    err_is_terminal: bool,
    moves_cursor: bool,
    /// Not yet written, and all for `buffered`, so that the two streams keep their order.
    buffer: String,
    buffered: Stream,
    live_rows: usize,
    /// How many of them are below the cursor.
    rows_below: usize,
    out_error: Option<io::Error>,
}

impl Screen {
    pub(crate) fn new() -> Self {
        let out_is_terminal = io::stdout().is_terminal();
        let capable = std::env::var_os("TERM").is_some_and(|name| name != "dumb");
        Self {
            out_paint: Paint::by(AutoStream::choice(&io::stdout())),
            err_paint: Paint::by(AutoStream::choice(&io::stderr())),
            out_is_terminal,
            err_is_terminal: io::stderr().is_terminal(),
            moves_cursor: out_is_terminal && capable,
            buffer: String::new(),
            buffered: Stream::Out,
            live_rows: 0,
            rows_below: 0,
            out_error: None,
        }
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.out_is_terminal
    }

    pub(crate) fn can_redraw(&self) -> bool {
        self.moves_cursor
    }

    /// Leaves the last column free, where terminals differ on when to wrap.
    pub(crate) fn width(&self) -> usize {
        if self.out_is_terminal { Paint::size(io::stdout()).0 - 1 } else { UNLIMITED_WIDTH }
    }

    pub(crate) fn line(&mut self, stream: Stream, line: &Line) {
        let paint = match stream {
            Stream::Out if self.out_is_terminal => self.out_paint.fitted_to(io::stdout()),
            Stream::Err if self.err_is_terminal => self.err_paint.fitted_to(io::stderr()),
            Stream::Out => self.out_paint,
            Stream::Err => self.err_paint,
        };
        paint.write_line(line, self.buffer_for(stream));
    }

    pub(crate) fn lines(&mut self, stream: Stream, lines: &[Line]) {
        lines.iter().for_each(|line| self.line(stream, line));
    }

    /// Writes to stderr at once.
    pub(crate) fn say(&mut self, line: &Line) {
        self.line(Stream::Err, line);
        self.write_buffer();
    }

    /// Leaves the cursor after `text`.
    pub(crate) fn prompt(&mut self, text: &'static str) {
        self.buffer_for(Stream::Out).push_str(text);
    }

    /// One line of JSON. A terminal gets the same value, with escapes for what it would obey.
    pub(crate) fn json(&mut self, json: &str) {
        let escape = self.out_is_terminal;
        let buffer = self.buffer_for(Stream::Out);
        let json = json.trim_end();
        if escape {
            escape_json(json, buffer);
        } else {
            buffer.push_str(json);
        }
        buffer.push('\n');
    }

    /// Text for a pipe or file, as it is but for a final newline. A terminal gets nothing.
    pub(crate) fn piped_text(&mut self, text: &str) {
        if !self.out_is_terminal && !text.is_empty() {
            let buffer = self.buffer_for(Stream::Out);
            buffer.push_str(text);
            buffer.push_str(if text.ends_with('\n') { "" } else { "\n" });
        }
    }

    /// Replaces the rows that may still change.
    pub(crate) fn draw(&mut self, live: &[Line]) {
        if !self.moves_cursor {
            return;
        }
        let (columns, height) = Paint::size(io::stdout());
        let rows: Vec<_> = live.iter().flat_map(|line| line.fold(columns - 1)).collect();
        // A row that scrolls off the top could not be erased.
        let rows = &rows[rows.len().saturating_sub(height - 1)..];
        let paint = self.out_paint;
        let buffer = self.buffer_for(Stream::Out);
        for (index, row) in rows.iter().enumerate() {
            // Wrapping is off meanwhile, in case the terminal finds a character wider than we do.
            buffer.push_str(if index == 0 { "\x1b[?7l" } else { "\n\x1b[?7l" });
            paint.write(row, buffer);
            buffer.push_str("\x1b[?7h");
        }
        self.live_rows = rows.len();
    }

    /// After [`Self::draw`]: puts the cursor this many rows above the last, in that column.
    pub(crate) fn place_cursor(&mut self, rows_below: usize, column: usize) {
        if rows_below < self.live_rows {
            self.rows_below = rows_below;
            let _ = write!(self.buffer, "{}\x1b[{}G", "\x1b[A".repeat(rows_below), column + 1);
        }
    }

    /// For when another program has written below the live rows.
    pub(crate) fn abandon_live_rows(&mut self) {
        (self.live_rows, self.rows_below) = (0, 0);
    }

    /// Fails if stdout has, since the last call. Nobody could be told that stderr has.
    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.write_buffer();
        self.out_error.take().map_or(Ok(()), Err)
    }

    fn buffer_for(&mut self, stream: Stream) -> &mut String {
        if let Some(above) = std::mem::take(&mut self.live_rows).checked_sub(1) {
            let down = "\x1b[B".repeat(std::mem::take(&mut self.rows_below));
            let erase = format!("{down}\r\x1b[2K{}", "\x1b[A\x1b[2K".repeat(above));
            self.buffer_for(Stream::Out).push_str(&erase);
        }
        if self.buffered != stream || self.buffer.len() >= BUFFER_BYTES {
            self.write_buffer();
            self.buffered = stream;
        }
        &mut self.buffer
    }

    fn write_buffer(&mut self) {
        let bytes = self.buffer.as_bytes();
        if self.buffered == Stream::Err {
            let _ = io::stderr().write_all(bytes);
        } else if let Err(error) = io::stdout().write_all(bytes).and(io::stdout().flush()) {
            self.out_error = Some(error);
        }
        self.buffer.clear();
    }
}

fn escape_json(json: &str, out: &mut String) {
    for character in json.chars() {
        if is_unsafe(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(out, "\\u{unit:04x}");
            }
        } else {
            out.push(character);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_for_a_terminal_keeps_its_value() {
        let text = "é\u{9b}\u{202e}\u{e0041}\x7f";
        let mut escaped = String::new();
        escape_json(&serde_json::to_string(text).unwrap(), &mut escaped);
        assert!(!escaped.contains(is_unsafe));
        assert_eq!(serde_json::from_str::<String>(&escaped).unwrap(), text);
    }
}
