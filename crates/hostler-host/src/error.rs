//! The host's own errors, in the contract's shape.

use std::fmt::Display;

use hostler_protocol::{ErrorCategory, Failure, RequestId, ThreadId};

pub type Result<T, E = Box<Failure>> = std::result::Result<T, E>;

/// The user asked for something that cannot be. `code` is stable.
pub(crate) fn mistake(
    code: &str,
    message: impl Into<String>,
    hint: impl Into<String>,
) -> Box<Failure> {
    Failure::new(ErrorCategory::Config, message)
        .with_code(code.to_owned())
        .with_hint(hint.into())
        .into()
}

/// Says what the host was doing when the system refused.
pub(crate) trait Doing<T> {
    /// `what` completes "could not …".
    fn doing(self, what: &str) -> Result<T>;
}

impl<T, E: Display> Doing<T> for Result<T, E> {
    fn doing(self, what: &str) -> Result<T> {
        self.map_err(|cause| {
            Failure::new(ErrorCategory::Unknown, format!("could not {what}: {cause}")).into()
        })
    }
}

pub(crate) fn request_not_open(id: &RequestId) -> Box<Failure> {
    let message =
        format!("request {id} is not open: it was answered already, or its turn has ended");
    mistake("request_not_open", message, "`hostler show` lists a thread's open requests")
}

pub(crate) fn no_such_tool(name: &str) -> Box<Failure> {
    mistake("no_such_tool", format!("there is no tool named {name:?}"), "use one that is listed")
}

pub(crate) fn thread_busy(id: &ThreadId) -> Box<Failure> {
    let hint = format!("wait for it, or cancel it with `hostler cancel {id}`");
    mistake("thread_busy", format!("thread {id} is running a turn"), hint)
}

pub(crate) const STRANDED: &str = "turn_not_rejoined";

/// A client that gets this has the turn rejoined, and sends its command again.
pub(crate) fn stranded() -> Box<Failure> {
    mistake(STRANDED, "the thread's turn goes on elsewhere, and is not yet rejoined", "try again")
}

pub(crate) fn nothing_to_steer() -> Box<Failure> {
    let hint = "send the text as a prompt, with `hostler run --thread`";
    mistake("no_running_turn", "the thread has no running turn to steer", hint)
}

/// Runs work that blocks off the async thread.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.doing("finish a background task")?
}
