//! Follows a thread. Events always come from the log, so a follower of any speed misses none and slows nobody.

use std::sync::Arc;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::sleep;

use super::Client;
use super::link::LOCK_PAUSE;
use crate::error::{Doing, Result, blocking};
use crate::home::create_private_dir;
use crate::recovery;
use crate::store::{LogReader, Logged, ThreadFiles};
use crate::wire::{self, Envelope};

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
    Runner(UnixStream),
    /// No runner, and one is started if a turn is underway.
    Rejoining(JoinHandle<Result<bool>>),
    /// No runner: the thread's live mark is watched for the next one.
    Watch {
        _watcher: RecommendedWatcher,
        touched: Arc<Notify>,
    },
}

impl Events {
    pub(super) fn open(client: Client, files: ThreadFiles, after: u64) -> Result<Self> {
        Ok(Self { client, reader: LogReader::after(&files, after)?, files, bell: Bell::None })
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
    async fn wait(&mut self) -> Result<()> {
        match &mut self.bell {
            Bell::Runner(stream) => {
                if stream.read(&mut [0; 256]).await.unwrap_or(0) == 0 {
                    self.bell = Bell::Later;
                }
                return Ok(());
            }
            Bell::Rejoining(task) => {
                let rejoined = task.await;
                self.bell = Bell::Later;
                return rejoined.doing("rejoin the turn")?.map(drop);
            }
            Bell::Later => sleep(LOCK_PAUSE).await,
            Bell::Watch { touched, .. }
                if self.files.log().exists() && !self.files.live_mark().exists() =>
            {
                touched.notified().await;
                return Ok(());
            }
            Bell::Watch { .. } | Bell::None => {}
        }
        self.bell = self.find_bell().await?;
        Ok(())
    }

    async fn find_bell(&self) -> Result<Bell> {
        let files = self.files.clone();
        if !files.log().exists() {
            return Err(files.not_found());
        }
        if !files.live_mark().exists() {
            return watch(&files);
        }
        let socket = files.home.socket(&files.id).doing("find the thread's socket")?;
        let follow = Envelope::<()> { version: wire::VERSION, id: String::new(), command: None };
        if let Ok(mut stream) = UnixStream::connect(socket).await
            && wire::write_line(&mut stream, &follow).await.is_ok()
        {
            return Ok(Bell::Runner(stream));
        }
        let has_no_runner = blocking(move || recovery::settle(&files)).await?;
        Ok(match has_no_runner && self.files.live_mark().exists() {
            true => Bell::Rejoining(self.client.begin_rejoin(&self.files.id)),
            false => Bell::Later,
        })
    }
}

fn watch(files: &ThreadFiles) -> Result<Bell> {
    const WHAT: &str = "watch for the thread's next runner";
    let (touched, name) = (Arc::new(Notify::new()), files.id.to_string());
    let ring = Arc::clone(&touched);
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let is_about_others = |event: notify::Event| {
            !event.need_rescan() && !event.paths.iter().any(|it| it.ends_with(&name))
        };
        if !event.is_ok_and(is_about_others) {
            ring.notify_one();
        }
    })
    .doing(WHAT)?;
    create_private_dir(&files.home.live()).doing(WHAT)?;
    watcher.watch(&files.home.live(), RecursiveMode::NonRecursive).doing(WHAT)?;
    Ok(Bell::Watch { _watcher: watcher, touched })
}
