//! The `hostler` command. `cli` does things, and `view` says how they look.

mod cli;
mod view;

use std::process::ExitCode;

fn main() -> ExitCode {
    // A runner is this program started again. It builds its own runtime.
    if std::env::args_os().nth(1).is_some_and(|first| first == hostler::RUNNER_ARGUMENT) {
        return match hostler::registry() {
            Ok(registry) => hostler::runner_main(registry),
            Err(failure) => cli::report(failure.into(), false).into(),
        };
    }
    cli::main().into()
}
