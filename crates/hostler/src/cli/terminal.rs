//! The controlling terminal, whatever stdin and stdout are.

use std::fs::File;
use std::io::{self, Read, Write};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

use super::modes::{self, Input};
use super::signals;
use crate::view::{Line, Paint};

pub(super) const DEVICE: &str = "/dev/tty";
/// macOS cannot wait on the device, and a blocked read could not be taken back.
const READ_INTERVAL: Duration = Duration::from_millis(25);
const MAX_LINE_BYTES: usize = 4096;

pub(super) struct Terminal {
    reader: File,
    writer: File,
}

impl Terminal {
    /// `None` if there is none, or if it belongs to another job.
    pub(super) fn open() -> Option<Self> {
        let writer = File::options().write(true).open(DEVICE).ok().filter(is_foreground)?;
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let reader = rustix::fs::open(DEVICE, flags, Mode::empty()).ok()?.into();
        Some(Self { reader, writer })
    }

    pub(super) fn width(&self) -> usize {
        Paint::size(&self.writer).0 - 1
    }

    pub(super) fn print(&self, lines: &[Line]) -> io::Result<()> {
        let mut text = String::new();
        let paint = Paint::for_file(&self.writer);
        lines.iter().for_each(|line| paint.write_line(line, &mut text));
        (&self.writer).write_all(text.as_bytes())
    }

    /// A line typed after the question appeared; `None` for Ctrl-D.
    pub(super) async fn ask(&self, question: &Line) -> io::Result<Option<String>> {
        let _mode = modes::set(Input::Lines);
        self.read_line(question).await
    }

    /// As [`Self::ask`], but what is typed is not shown.
    pub(super) async fn ask_secret(&self, question: &Line) -> io::Result<Option<String>> {
        let _mode = modes::set(Input::Hidden);
        let typed = self.read_line(question).await?;
        if typed.is_some() {
            self.print(&[Line::default()])?;
        }
        Ok(typed)
    }

    /// What has been typed so far, without waiting. `Ok(0)` is the end of input.
    pub(super) fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        (&self.reader).read(buffer)
    }

    async fn read_line(&self, question: &Line) -> io::Result<Option<String>> {
        tcflush(&self.reader, QueueSelector::IFlush)?;
        signals::take_resumption();
        let mut text = String::new();
        Paint::for_file(&self.writer).write(question, &mut text);
        (&self.writer).write_all(text.as_bytes())?;
        let mut unanswered = Unanswered(Some(self));
        let mut typed = Vec::new();
        while typed.len() < MAX_LINE_BYTES {
            let mut byte = [0];
            match self.read(&mut byte) {
                Ok(0) => return Ok(None),
                Ok(_) if matches!(&byte, b"\n" | b"\r") => break,
                Ok(_) => typed.extend(byte),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    // After Ctrl-Z and `fg`, the shell has written below the question.
                    if signals::take_resumption() && is_foreground(&self.writer) {
                        (&self.writer).write_all(text.as_bytes())?;
                    }
                    tokio::time::sleep(READ_INTERVAL).await;
                }
                Err(error) => return Err(error),
            }
        }
        unanswered.0 = None;
        Ok(Some(String::from_utf8_lossy(&typed).into_owned()))
    }
}

/// Ends the line of a question that is given up, and keeps half an answer from reaching the shell.
struct Unanswered<'a>(Option<&'a Terminal>);

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(terminal) = self.0.filter(|terminal| is_foreground(&terminal.writer)) {
            let _ = tcflush(&terminal.reader, QueueSelector::IFlush);
            let _ = terminal.print(&[Line::default()]);
        }
    }
}

/// A job in the background is stopped if it reads or changes the terminal.
pub(super) fn is_foreground(terminal: &File) -> bool {
    tcgetpgrp(terminal).is_ok_and(|group| group == rustix::process::getpgrp())
}
