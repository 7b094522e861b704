use std::pin::Pin;

use derive_new::new;
use hostler_protocol::Failure;
use tokio::sync::mpsc;

use crate::{Children, Command, Declaration, Environment, Report, SessionSetup};

/// A session from start to end. It gives `Ok` after a [`Command::Close`], and otherwise why it ended.
pub type SessionFuture = Pin<Box<dyn Future<Output = Result<(), Box<Failure>>> + Send>>;

/// A way to get answers.
pub trait Provider: Send + Sync + 'static {
    fn declaration(&self) -> Declaration;

    /// Whether it has credentials of its own in this environment, judged without starting it.
    fn is_signed_in(&self, _env: &Environment) -> bool {
        true
    }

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
}
