use std::sync::Arc;
use std::time::Duration;

use hostler_protocol::{Notice, NoticeCode};

use crate::framing::{Frame, Framer};
use crate::tap::{Tap, Traffic};
use crate::{Command, Dialect, Exit, MAX_FRAME_BYTES, Output, Report, SessionSetup};

/// More than the host keeps, so that it can redact a secret that lies across its own cut.
const UNHANDLED_HEAD_BYTES: usize = 16 << 10;

/// A dialect behind its framing, still without IO. The engine runs it live, and tests run it on recordings.
///
/// Feed it with `handle_*`, each taking the time since the session began, and drain it with `take_*`.
pub struct Driver {
    dialect: Box<dyn Dialect>,
    framer: Framer,
    out: Output,
}

impl Driver {
    /// Calls the dialect's `start`, at the time zero.
    pub fn start(mut dialect: Box<dyn Dialect>) -> Self {
        let mut out = Output::default();
        dialect.start(&mut out);
        Self { dialect, framer: Framer::new(MAX_FRAME_BYTES), out }
    }

    pub(crate) fn tapped(mut self, tap: Option<Arc<dyn Tap>>, setup: &SessionSetup) -> Self {
        self.out.tap = tap;
        note(&self.out, Traffic::Started(setup));
        self
    }

    /// Takes a command of the host.
    pub fn handle_command(&mut self, now: Duration, command: Command) {
        self.out.now = now;
        note(&self.out, Traffic::Command(&command));
        self.dialect.handle_command(command, &mut self.out);
    }

    /// Takes any stretch of the agent's stdout.
    pub fn handle_bytes(&mut self, now: Duration, bytes: &[u8]) {
        self.out.now = now;
        self.framer.feed(bytes, |frame| deliver(frame, self.dialect.as_mut(), &mut self.out));
    }

    /// Fires the dialect's timer if it is due.
    pub fn handle_time(&mut self, now: Duration) {
        self.out.now = now;
        if self.out.timer.take_if(|at| *at <= now).is_some() {
            note(&self.out, Traffic::Timer);
            self.dialect.handle_timer(&mut self.out);
        }
    }

    /// Takes the end of the program, which also ends a last line that has no newline.
    pub fn handle_exit(&mut self, now: Duration, exit: &Exit) {
        self.out.now = now;
        self.framer.finish(|frame| deliver(frame, self.dialect.as_mut(), &mut self.out));
        note(&self.out, Traffic::Exit(exit));
        self.dialect.handle_exit(exit, &mut self.out);
    }

    /// When `handle_time` is next needed.
    pub fn timer(&self) -> Option<Duration> {
        self.out.timer
    }

    /// What is to be written to the agent's stdin.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        if let Some(tap) = self.out.tap.as_ref().filter(|_| !self.out.bytes.is_empty()) {
            tap.before_write(&mut self.out.bytes);
        }
        std::mem::take(&mut self.out.bytes)
    }

    /// What the dialect has reported since the last call.
    pub fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.out.reports)
    }
}

fn note(out: &Output, traffic: Traffic<'_>) {
    if let Some(tap) = &out.tap {
        tap.note(out.now, traffic);
    }
}

fn deliver(frame: Frame<'_>, dialect: &mut dyn Dialect, out: &mut Output) {
    match frame {
        Frame::Line(line) => {
            note(out, Traffic::Frame(line));
            if dialect.handle_frame(line, out).is_err() {
                out.report(Report::Unhandled(
                    line[..line.floor_char_boundary(UNHANDLED_HEAD_BYTES)].to_owned(),
                ));
            }
        }
        Frame::TooLarge { bytes } => {
            let limit = MAX_FRAME_BYTES >> 20;
            let message = format!(
                "skipped a message of {bytes} bytes from the agent: the limit is {limit} MiB"
            );
            out.report(Notice::new(NoticeCode::FrameTooLarge, message));
        }
    }
}
