//! What a person sees and types, through a pseudo-terminal and an emulator of its screen.

mod catalog;
mod chat;
mod demo;
mod puppet;
mod requests;
mod run;

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use crate::support::{World, eventually};

/// Enough that nothing scrolls away.
const ROWS: u16 = 200;
const QUESTION: &str = "Allow? [y/t/a/n]";

/// A hostler with a controlling terminal of its own. It is killed when dropped.
struct Terminal {
    child: Child,
    master: File,
    /// Held so that the terminal outlives hostler.
    _device: File,
    modes: String,
    emulator: vt100::Parser,
    bytes: Vec<u8>,
}

impl Terminal {
    fn run(world: &World, args: &[&str]) -> Self {
        Self::start(world, 80, &[&["run"], args].concat(), |_| {})
    }

    /// `adjust` may point streams elsewhere, or set variables.
    fn start(world: &World, columns: u16, args: &[&str], adjust: fn(&mut Command)) -> Self {
        let master = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&master).and(unlockpt(&master)).unwrap();
        let (name, flags) = (ptsname(&master, []).unwrap(), OFlags::NOCTTY | OFlags::CLOEXEC);
        let device =
            File::from(rustix::fs::open(name, OFlags::RDWR | flags, Mode::empty()).unwrap());
        rustix::fs::fcntl_setfl(&master, OFlags::NONBLOCK).unwrap();
        let size = Winsize { ws_row: ROWS, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&master, size).unwrap();

        let end = || device.try_clone().unwrap();
        let mut command = world.command(args);
        command.env("TERM", "xterm-256color").stdin(end()).stdout(end()).stderr(end());
        adjust(&mut command);
        let controlling = end();
        // SAFETY: the ioctl is async-signal-safe.
        #[expect(unsafe_code)]
        unsafe {
            command.pre_exec(move || Ok(rustix::process::ioctl_tiocsctty(&controlling)?));
        }
        let emulator = vt100::Parser::new(ROWS.try_into().unwrap(), columns.try_into().unwrap(), 0);
        let modes = modes(&master);
        let child = command.spawn().unwrap();
        Self { child, master, _device: device, modes, emulator, bytes: Vec::new() }
    }

    fn screen(&mut self) -> String {
        let known = self.bytes.len();
        // It ends with `WouldBlock`, and keeps what it has read.
        self.master.read_to_end(&mut self.bytes).ok();
        self.emulator.process(&self.bytes[known..]);
        let rows: Vec<_> = self.emulator.screen().rows(0, u16::MAX).collect();
        rows.iter().map(|row| row.trim_end()).collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }

    #[track_caller]
    fn until(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let mut screen = String::new();
        eventually(what, || {
            let has_exited = self.child.try_wait().unwrap().is_some();
            screen = self.screen();
            assert!(holds(&screen) || !has_exited, "no {what:?} in:\n{screen}");
            holds(&screen)
        });
        screen
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> String {
        self.until(text, |screen| screen.contains(text))
    }

    /// Types `keys` once `question` is the last thing on the screen, and `about` is above it.
    #[track_caller]
    fn answer(&mut self, about: &str, question: &str, keys: &str) {
        self.until(about, |screen| screen.contains(about) && screen.ends_with(question));
        self.press(keys);
    }

    fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Gives the last screen, having checked that the terminal is left as it was found.
    #[track_caller]
    fn exits(&mut self, code: i32) -> String {
        eventually("hostler exits", || {
            self.screen();
            self.child.try_wait().unwrap().is_some()
        });
        let screen = self.screen();
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{screen}");
        assert_eq!(modes(&self.master), self.modes);
        screen
    }

    /// The cell at which `text` first begins.
    fn cell(&mut self, text: &str) -> vt100::Cell {
        let screen = self.screen();
        let before = screen.split_once(text).unwrap_or_else(|| panic!("{text}:\n{screen}")).0;
        let (row, column) =
            (before.matches('\n').count(), before.chars().rev().take_while(|c| *c != '\n').count());
        self.emulator.screen().cell(row as u16, column as u16).unwrap().clone()
    }

    fn echoes(&self) -> bool {
        tcgetattr(&self.master).unwrap().local_modes.contains(LocalModes::ECHO)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn modes(terminal: &File) -> String {
    format!("{:?}", tcgetattr(terminal).unwrap())
}

/// From `first` on, with what differs between runs taken out.
#[track_caller]
fn steady(world: &World, screen: &str, first: &str) -> String {
    let mut text = screen[screen.find(first).unwrap_or_else(|| panic!("{screen}"))..].to_owned();
    for thread in world.thread_ids() {
        text = text.replace(&thread, "THREAD");
    }
    let Some((before, rest)) = text.split_once("completed in ") else { return text };
    format!("{before}completed in TIME{}", rest.trim_start_matches(|c| !matches!(c, ' ' | '\n')))
}
