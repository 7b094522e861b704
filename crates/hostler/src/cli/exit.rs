//! How a command ends.

use std::io;
use std::process::ExitCode;

use hostler_protocol::{ErrorCategory, Failure, Outcome, TurnEnded};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Exit {
    Success = 0,
    Failed = 1,
    Usage = 2,
    NotReady = 3,
    TryLater = 4,
    NeededPerson = 5,
    Budget = 6,
    Timeout = 124,
    Cancelled = 130,
}

impl Exit {
    pub(super) fn of_failure(failure: &Failure) -> Self {
        use ErrorCategory::*;
        match failure.category {
            Config => Self::Usage,
            NotInstalled | NotAuthorized | Auth => Self::NotReady,
            Quota | RateLimit | Overloaded => Self::TryLater,
            Budget => Self::Budget,
            Timeout => Self::Timeout,
            _ => Self::Failed,
        }
    }

    pub(super) fn of_turn(ended: &TurnEnded) -> Self {
        match (&ended.outcome, ended.error.as_ref().map(Self::of_failure)) {
            (Outcome::Completed, _) => Self::Success,
            (Outcome::Failed, Some(exit)) | (_, Some(exit @ (Self::Timeout | Self::Budget))) => {
                exit
            }
            (Outcome::Cancelled, _) => Self::Cancelled,
            _ => Self::Failed,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Why a command ended early.
#[derive(Debug)]
pub(crate) enum Stop {
    Failed(Box<Failure>),
    /// A signal came before any turn began.
    Interrupted,
    /// Whoever read stdout has seen enough.
    OutputClosed,
}

pub(super) type Result<T, E = Stop> = std::result::Result<T, E>;

impl Stop {
    pub(super) fn usage(message: impl Into<String>, hint: &str) -> Self {
        let failure = Failure::new(ErrorCategory::Config, message);
        Self::Failed(failure.with_code("usage".to_owned()).with_hint(hint.to_owned()).into())
    }

    /// `what` completes "could not …".
    pub(super) fn could_not(what: &str, cause: &dyn std::fmt::Display) -> Self {
        Self::Failed(
            Failure::new(ErrorCategory::Unknown, format!("could not {what}: {cause}")).into(),
        )
    }

    pub(super) fn writing_stdout(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::OutputClosed,
            _ => Self::could_not("write to stdout", &error),
        }
    }
}

impl From<Box<Failure>> for Stop {
    fn from(failure: Box<Failure>) -> Self {
        Self::Failed(failure)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_end_of_a_turn_has_its_code() {
        let ends = [
            ("completed", "", 0),
            ("failed", "", 1),
            ("failed", "crashed", 1),
            ("failed", "from_a_newer_version", 1),
            ("interrupted", "crashed", 1),
            ("failed", "config", 2),
            ("failed", "not_installed", 3),
            ("failed", "not_authorized", 3),
            ("failed", "auth", 3),
            ("failed", "quota", 4),
            ("failed", "rate_limit", 4),
            ("failed", "overloaded", 4),
            ("failed", "budget", 6),
            ("failed", "timeout", 124),
            ("cancelled", "timeout", 124),
            ("cancelled", "", 130),
        ];
        for (outcome, category, code) in ends {
            let mut ended = TurnEnded::new(outcome.into(), "p");
            ended.error = (!category.is_empty()).then(|| Failure::new(category.into(), ""));
            assert_eq!(Exit::of_turn(&ended) as u8, code, "{outcome} {category}");
        }
    }
}
