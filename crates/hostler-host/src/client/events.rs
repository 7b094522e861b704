//! Follows a thread. Events always come from the log, so a follower of any speed misses none and slows nobody.

use std::ops::ControlFlow;

use tokio::task::JoinHandle;
use tokio::time::sleep;

use super::Client;
use super::bells::Rings;
use super::link::LOCK_PAUSE;
use super::watch::Touches;
use crate::error::{Doing, Result, blocking};
use crate::recovery;
use crate::store::{LogReader, Logged, RawEvent, ThreadFiles};

const BATCH_BYTES: usize = 64 << 10;

/// A thread's events, in order and each once.
pub struct Events {
    client: Client,
    files: ThreadFiles,
    reader: LogReader,
    bell: Bell,
}

/// What tells that the log may have grown.
enum Bell {
    None,
    /// Nothing yet, and it is too soon to look again.
    Later,
    Runner(Rings),
    /// No runner, and one is started if a turn is underway.
    Rejoining(JoinHandle<Result<bool>>),
    /// No runner: the thread's live mark is watched for the next one.
    Watch(Touches),
}

impl Events {
    pub(crate) fn open(client: Client, files: ThreadFiles, after: u64) -> Result<Self> {
        Ok(Self { client, reader: LogReader::after(&files, after)?, files, bell: Bell::None })
    }

    /// Gives `take` a batch of the events that the log already has. True if more may be there.
    pub(crate) fn read_batch(&mut self, mut take: impl FnMut(RawEvent)) -> Result<bool> {
        let mut bytes = 0;
        self.reader.scan(|raw| {
            bytes += raw.json.len();
            take(raw);
            if bytes < BATCH_BYTES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
    }

    /// The next event that the log already has.
    pub fn next_logged(&mut self) -> Result<Option<Logged>> {
        self.reader.next_event()
    }

    /// Waits for the next event. If the runner dies, its turn ends here as `interrupted`, unless a remote agent
    /// goes on with it. Cancel safe.
    pub async fn next(&mut self) -> Result<Logged> {
        loop {
            if let Some(logged) = self.next_logged()? {
                return Ok(logged);
            }
            self.wait().await?;
        }
    }

    /// Returns after setting up any new bell too, so that the log is read once more with the bell in place.
    pub(crate) async fn wait(&mut self) -> Result<()> {
        match &mut self.bell {
            Bell::Runner(rings) => {
                if rings.changed().await.is_err() {
                    let has_answered = *rings.borrow();
                    self.bell = if has_answered { Bell::Later } else { self.recover().await? };
                }
                return Ok(());
            }
            Bell::Rejoining(task) => {
                let rejoined = task.await;
                self.bell = Bell::Later;
                return rejoined.doing("rejoin the turn")?.map(drop);
            }
            Bell::Later => sleep(LOCK_PAUSE).await,
            Bell::Watch(touches)
                if self.files.log().exists() && !self.files.live_mark().exists() =>
            {
                while touches.next().await.is_some_and(|id| id != self.files.id) {}
                return Ok(());
            }
            Bell::Watch(_) | Bell::None => {}
        }
        self.bell = self.find_bell()?;
        Ok(())
    }

    fn find_bell(&self) -> Result<Bell> {
        let files = &self.files;
        if !files.log().exists() {
            return Err(files.not_found());
        }
        if !files.live_mark().exists() {
            return self.client.watch.subscribe(&files.home).map(Bell::Watch);
        }
        let socket = files.home.socket(&files.id).doing("find the thread's socket")?;
        Ok(Bell::Runner(self.client.bells.listen(socket)))
    }

    /// For a thread that is marked as live, where no runner answers.
    async fn recover(&self) -> Result<Bell> {
        let files = self.files.clone();
        let has_no_runner = blocking(move || recovery::settle(&files)).await?;
        Ok(match has_no_runner && self.files.live_mark().exists() {
            true => Bell::Rejoining(self.client.begin_rejoin(&self.files.id)),
            false => Bell::Later,
        })
    }
}
