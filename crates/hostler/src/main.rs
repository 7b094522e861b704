//! The `hostler` command. `cli` does things, and `view` says how they look.

mod cli;
mod telemetry;
mod view;

use std::process::ExitCode;

fn main() -> ExitCode {
    // A runner is this program started again. It builds its own runtime.
    if std::env::args_os().nth(1).is_some_and(|first| first == hostler::RUNNER_ARGUMENT) {
        let mut telemetry = None;
        let exit = hostler::runner_main(|| {
            telemetry = Some(telemetry::for_runner());
            hostler::kinds()
        });
        telemetry.inspect(telemetry::Telemetry::finish);
        return exit;
    }
    match telemetry::for_client() {
        Ok(()) => cli::main().into(),
        Err(failure) => cli::report(failure.into(), false).into(),
    }
}
