use std::pin::Pin;

use derive_new::new;
use hostler_protocol::Failure;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::{BadRow, Children, Command, Declaration, Environment, Report, SessionSetup, SignIn};

/// A session from start to end. It gives `Ok` after a [`Command::Close`], and otherwise why it ended.
pub type SessionFuture = Pin<Box<dyn Future<Output = Result<(), Box<Failure>>> + Send>>;

/// A way to get answers.
pub trait Provider: Send + Sync + 'static {
    /// It is asked for often, so it must be quick.
    fn declaration(&self) -> Declaration;

    /// Judged from this environment and its files, without starting the agent.
    fn sign_in(&self, _env: &Environment) -> SignIn {
        SignIn::SignedIn
    }

    /// This provider, with the keys of a config's `row` table in place of its own.
    fn with_row(&self, _row: &Value) -> Result<Box<dyn Provider>, BadRow> {
        Err(BadRow::not_taken())
    }

    /// The dialect that a session would speak, if it has one, so that `hostler check` can replay a recording.
    fn dialect(&self, _setup: &SessionSetup) -> Option<Box<dyn crate::Dialect>> {
        None
    }

    /// Runs one session, or answers the setup's query. Several may run at once. The future shares its thread with the
    /// host, so it must not block, and it may be dropped at any await.
    fn run(&self, setup: SessionSetup, link: Link) -> SessionFuture;
}

/// A session's connection to the host.
#[derive(Debug, new)]
#[non_exhaustive]
pub struct Link {
    pub commands: mpsc::Receiver<Command>,
    /// One batch for each read. Even an empty one shows that the session is alive.
    pub reports: mpsc::Sender<Vec<Report>>,
    /// Start every process through this.
    pub children: Children,
    #[doc(hidden)]
    #[new(default)]
    pub tap: Option<std::sync::Arc<dyn crate::tap::Tap>>,
}
