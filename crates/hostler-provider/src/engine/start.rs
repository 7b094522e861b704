//! Starts a program, and says why it did not start or stay.

use std::io::{self, BufRead, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};

use hostler_protocol::{ErrorCategory, Failure};

use crate::{Child, Children, Launch, SessionSetup};

/// What a shell or `env` exits with when it cannot find a command.
const COMMAND_NOT_FOUND: i32 = 127;

pub(super) fn spawn(
    setup: &SessionSetup,
    launch: &Launch,
    children: &Children,
) -> Result<Child, Box<Failure>> {
    let Some((program, args)) = setup.command.split_first() else {
        return Err(Failure::new(ErrorCategory::Config, "the provider has no `command`").into());
    };
    tracing::debug!(program, "starting");
    let mut command = tokio::process::Command::new(program);
    command
        .args(args)
        .args(&launch.args)
        .env_clear()
        .envs(launch.env.iter())
        .current_dir(&setup.cwd);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    children.spawn(&mut command).map_err(|error| {
        let missing =
            (error.kind() == io::ErrorKind::NotFound).then(|| missing_interpreter(setup)).flatten();
        let other = || {
            Failure::new(
                ErrorCategory::NotInstalled,
                format!("could not start `{program}`: {error}"),
            )
        };
        missing.unwrap_or_else(other).into()
    })
}

pub(super) fn explain_exit(
    setup: &SessionSetup,
    status: Option<ExitStatus>,
    stderr: String,
) -> Failure {
    let program = setup.command.first().map_or("the agent", String::as_str);
    let (code, signal) =
        (status.and_then(|status| status.code()), status.and_then(|status| status.signal()));
    tracing::debug!(program, code, signal, "ended unasked");
    let how = match (code, signal) {
        (Some(code), _) => format!("exited with status {code}"),
        (_, Some(signal)) => format!("was ended by signal {signal}"),
        _ => "ended".to_owned(),
    };
    let interpreter_missing = code == Some(COMMAND_NOT_FOUND) && stderr.contains("env: ");
    let failure = interpreter_missing.then(|| missing_interpreter(setup)).flatten();
    let failure = failure
        .unwrap_or_else(|| Failure::new(ErrorCategory::Crashed, format!("`{program}` {how}")));
    failure.with_details((!stderr.is_empty()).then_some(stderr))
}

/// `None` unless the program is a script.
fn missing_interpreter(setup: &SessionSetup) -> Option<Failure> {
    let program = setup.command.first()?;
    let first_line =
        io::BufReader::new(fs_err::File::open(program).ok()?.take(256)).lines().next()?.ok()?;
    let interpreter = first_line.strip_prefix("#!")?.trim();
    let path = setup.env.get("PATH").unwrap_or_default();
    let message =
        format!("`{program}` is there, but its interpreter (`{interpreter}`) was not found");
    let hint = format!("install it, or set PATH in the provider's `env`; PATH was {path}");
    Some(Failure::new(ErrorCategory::NotInstalled, message).with_hint(hint))
}
