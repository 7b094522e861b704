use std::time::Duration;

use derive_new::new;
use hostler_protocol::{Failure, ItemKind, TextField};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{BadRow, Command, Declaration, Environment, Report, SessionSetup, SignIn, Text};

/// An agent program. [`Engine`](crate::Engine) makes a provider of it.
pub trait Agent: Send + Sync + 'static {
    /// It is asked for often, so it must be quick.
    fn declaration(&self) -> Declaration;

    /// Judged from this environment and its files, without starting the agent.
    fn sign_in(&self, _env: &Environment) -> SignIn {
        SignIn::SignedIn
    }

    /// This agent, with the keys of a config's `row` table in place of its own.
    fn with_row(&self, _row: &Value) -> Result<Self, BadRow>
    where
        Self: Sized,
    {
        Err(BadRow::not_taken())
    }

    /// Answers the setup's query from the agent's files. With `None`, the program is started for it. It may block.
    fn answer_from_files(&self, _setup: &SessionSetup) -> Option<Vec<Report>> {
        None
    }

    /// Says how to start the program. A dialect touches no file, so what it needs of them goes into `setup`.
    fn launch(&self, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>>;

    /// In place of `launch`, for an agent that [is started for each turn](Declaration::is_per_turn). `turn` is a
    /// `Prompt` or a `Compact`, which the dialect then gets too. Its program is cancelled with SIGTERM.
    fn launch_turn(
        &self,
        setup: &mut SessionSetup,
        _turn: &Command,
    ) -> Result<Launch, Box<Failure>> {
        self.launch(setup)
    }

    /// Depends on `setup` alone, so that a recording replays anywhere.
    fn dialect(&self, setup: &SessionSetup) -> Box<dyn Dialect>;
}

/// How to start an agent's program.
#[derive(Clone, Debug, PartialEq, new)]
#[non_exhaustive]
pub struct Launch {
    /// They follow the setup's `command`. Never a secret, and a prompt only if the program takes it in no other way.
    pub args: Vec<String>,
    /// All of the environment: the setup's, with the agent's changes.
    pub env: Environment,
    /// What the user should know about this start.
    #[new(default)]
    pub notices: Vec<hostler_protocol::Notice>,
    /// All of its stdin, which is then closed. Without this, stdin stays open for the dialect.
    #[new(default)]
    pub input: Option<String>,
}

/// An agent's protocol of JSON lines, as a state machine without IO.
///
/// `start` is called first and `handle_exit` last; the others come in any order between them.
pub trait Dialect: Send {
    /// The program has started. Send any greeting.
    fn start(&mut self, out: &mut Output);

    /// The first may come before the program has said anything.
    fn handle_command(&mut self, command: Command, out: &mut Output);

    /// `frame` is one line, with bad UTF-8 and lone surrogates replaced.
    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood>;

    /// The time given to [`Output::set_timer`] has come.
    fn handle_timer(&mut self, _out: &mut Output) {}

    /// The program ended by itself, and all its output has been handled. A turn that is still open after this
    /// fails as `crashed`.
    fn handle_exit(&mut self, _exit: &Exit, _out: &mut Output) {}
}

/// A frame that a dialect cannot use. It becomes `provider.unhandled`, and the turn goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotUnderstood;

impl From<serde_json::Error> for NotUnderstood {
    fn from(_: serde_json::Error) -> Self {
        Self
    }
}

/// How a program ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, new)]
#[non_exhaustive]
pub struct Exit {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    /// The end of its stderr.
    #[new(into)]
    pub stderr: String,
}

/// Collects what a dialect says: lines for the agent, and reports for the host.
#[derive(Debug, Default)]
pub struct Output {
    pub(crate) now: Duration,
    pub(crate) timer: Option<Duration>,
    pub(crate) bytes: Vec<u8>,
    pub(crate) reports: Vec<Report>,
    pub(crate) tap: Option<std::sync::Arc<dyn crate::tap::Tap>>,
}

impl Output {
    /// The time since the session began.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// Asks for one `handle_timer` when [`now`](Self::now) reaches `at`, in place of any earlier wish.
    pub fn set_timer(&mut self, at: Option<Duration>) {
        self.timer = at;
    }

    /// Writes one JSON line to the agent.
    pub fn send(&mut self, message: &impl Serialize) {
        match serde_json::to_string(message) {
            Ok(line) => {
                // Node's readline also splits on these two.
                self.bytes.extend(
                    line.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029").bytes(),
                );
                self.bytes.push(b'\n');
            }
            Err(error) => {
                let message = format!("a message for the agent could not be written: {error}");
                self.report(crate::TurnEnd::from(Failure::new(
                    hostler_protocol::ErrorCategory::Protocol,
                    message,
                )));
            }
        }
    }

    /// Tells the host. Reports reach it in this order.
    pub fn report(&mut self, report: impl Into<Report>) {
        self.reports.push(report.into());
    }

    /// Reports text to append, merged with the last report if that is text for the same field.
    pub fn text(&mut self, key: &str, kind: ItemKind, field: TextField, text: &str) {
        match self.reports.last_mut() {
            Some(Report::Text(last)) if last.key == key && last.field == field => {
                last.text.push_str(text)
            }
            _ => self.report(Text::new(key, kind, field, text)),
        }
    }
}
