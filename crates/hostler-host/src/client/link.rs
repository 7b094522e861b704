//! Gets a command to the thread's runner, through its start, its leaving or its death.

use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure};
use tokio::net::UnixStream;
use tokio::time::{sleep, timeout};

use crate::error::{Doing, Result, blocking};
use crate::kinds::Kinds;
use crate::recovery;
use crate::runner::Launcher;
use crate::store::{Lock, Receipt, ThreadFiles};
use crate::wire::{self, Envelope, Order, Response};

/// Long enough for a key command, and for a leaving runner to end its agent.
const CALL_LIMIT: Duration = Duration::from_secs(90);
const MAX_LAUNCHES: u32 = 20;
/// While the lock is held by someone who does not listen: a runner that starts or leaves, or a recovery.
pub(crate) const LOCK_PAUSE: Duration = Duration::from_millis(5);

pub(crate) struct Call {
    files: ThreadFiles,
    envelope: Envelope<Order>,
}

impl Call {
    pub(crate) fn new(files: ThreadFiles, order: Order) -> Self {
        Self {
            files,
            envelope: Envelope {
                version: wire::VERSION,
                id: uuid::Uuid::new_v4().to_string(),
                command: Some(order),
            },
        }
    }

    /// For a command that another process may send again.
    pub(crate) fn with_id(mut self, id: Option<String>) -> Self {
        self.envelope.id = id.unwrap_or(self.envelope.id);
        self
    }

    pub(crate) fn id(&self) -> &str {
        &self.envelope.id
    }

    /// With no runner and no `launcher` to start one, it recovers the thread and gives `None`.
    pub(crate) async fn send(
        &self,
        launcher: Option<(&Launcher, &Kinds)>,
    ) -> Result<Option<(Option<Receipt>, UnixStream)>> {
        timeout(CALL_LIMIT, self.send_until_answered(launcher)).await.map_err(|_| {
            let message =
                format!("the runner of thread {} did not answer in {CALL_LIMIT:?}", self.files.id);
            Failure::new(ErrorCategory::Stalled, message)
        })?
    }

    async fn send_until_answered(
        &self,
        launcher: Option<(&Launcher, &Kinds)>,
    ) -> Result<Option<(Option<Receipt>, UnixStream)>> {
        let socket = self.files.home.socket(&self.files.id).doing("find the thread's socket")?;
        let mut launches = 0;
        while launches <= MAX_LAUNCHES {
            if let Ok(mut stream) = UnixStream::connect(&socket).await
                && wire::write_line(&mut stream, &self.envelope).await.is_ok()
                && let Ok(line) = wire::read_line(&mut stream).await
            {
                let response: Response =
                    serde_json::from_slice(&line).doing("read the runner's response")?;
                return Ok(Some((response?, stream)));
            }
            match (Lock::try_take(&self.files)?, launcher) {
                (None, _) => sleep(LOCK_PAUSE).await,
                (Some(lock), None) => {
                    return blocking(|| recovery::open(lock)?.close()).await.map(|()| None);
                }
                (Some(lock), Some((launcher, kinds))) => {
                    drop(lock);
                    launches += 1;
                    launcher.launch(&self.files, kinds).await?;
                }
            }
        }
        Err("it keeps ending before it answers").doing("reach the thread's runner")
    }
}
