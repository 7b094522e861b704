//! How the terminal takes input. The state is global, because the signal thread restores it too.

use std::fs::File;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::termios::{
    LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr,
};

use super::terminal::{DEVICE, is_foreground};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Input {
    /// As the terminal was found.
    Lines,
    /// Without echo, which would show a secret, or move the cursor among rows that are redrawn.
    Hidden,
    /// Each key at once and without echo, and pastes between brackets. Ctrl-C stays a signal.
    Keys,
}

struct State {
    wanted: Input,
    applied: Input,
    /// The modes to go back to, while others are applied.
    found: Option<Termios>,
}

static STATE: Mutex<State> =
    Mutex::new(State { wanted: Input::Lines, applied: Input::Lines, found: None });

/// Dropping this brings back the mode before it.
pub(super) struct Guard(Input);

pub(super) fn set(input: Input) -> Guard {
    Guard(state().want(input))
}

/// For a process that stops or ends.
pub(super) fn restore() {
    state().apply(Input::Lines);
}

pub(super) fn reapply() {
    let mut state = state();
    let wanted = state.wanted;
    state.apply(wanted);
}

impl Drop for Guard {
    fn drop(&mut self) {
        state().want(self.0);
    }
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl State {
    /// Gives what was wanted before.
    fn want(&mut self, input: Input) -> Input {
        self.apply(input);
        std::mem::replace(&mut self.wanted, input)
    }

    fn apply(&mut self, input: Input) {
        let terminal = File::options().write(true).open(DEVICE).ok().filter(is_foreground);
        let Some(mut terminal) = terminal else { return };
        let Some(mut modes) = self.found.take().or_else(|| tcgetattr(&terminal).ok()) else {
            return;
        };
        if input != Input::Lines {
            self.found = Some(modes.clone());
            modes.local_modes.remove(LocalModes::ECHO);
        }
        if input == Input::Keys {
            modes.local_modes.remove(LocalModes::ICANON | LocalModes::IEXTEN);
            // Ctrl-C must not drop half of an escape sequence that is being written.
            modes.local_modes.insert(LocalModes::NOFLSH);
            modes.special_codes[SpecialCodeIndex::VMIN] = 1;
            modes.special_codes[SpecialCodeIndex::VTIME] = 0;
        }
        let _ = tcsetattr(&terminal, OptionalActions::Now, &modes);
        let _ = match (std::mem::replace(&mut self.applied, input), input) {
            (_, Input::Keys) => terminal.write_all(b"\x1b[?2004h"),
            // The shell must not write over what stands below the cursor.
            (Input::Keys, _) => terminal.write_all(b"\x1b[?2004l\x1b[J"),
            _ => Ok(()),
        };
    }
}
