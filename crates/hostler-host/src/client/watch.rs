//! One watch of the `live` folder for all of a client's followers, since a user has only a few to spend.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use hostler_protocol::ThreadId;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::broadcast;

use crate::error::{Doing, Result};
use crate::home::{Home, create_private_dir};

const BACKLOG: usize = 256;

/// It watches only while somebody listens.
#[derive(Clone, Default)]
pub(crate) struct LiveWatch(Arc<Mutex<Weak<Running>>>);

struct Running {
    _watcher: RecommendedWatcher,
    touched: broadcast::Sender<Option<ThreadId>>,
}

pub(crate) struct Touches {
    _running: Arc<Running>,
    touched: broadcast::Receiver<Option<ThreadId>>,
}

impl LiveWatch {
    pub(crate) fn subscribe(&self, home: &Home) -> Result<Touches> {
        let mut shared = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let running = shared.upgrade().map_or_else(|| Running::start(home).map(Arc::new), Ok)?;
        *shared = Arc::downgrade(&running);
        Ok(Touches { touched: running.touched.subscribe(), _running: running })
    }
}

impl Running {
    fn start(home: &Home) -> Result<Self> {
        const WHAT: &str = "watch for runners";
        let touched = broadcast::Sender::new(BACKLOG);
        let sender = touched.clone();
        let tell = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if event.kind.is_access() => {}
            Ok(event) if !event.need_rescan() => {
                for name in event.paths.iter().filter_map(|path| path.file_name()?.to_str()) {
                    sender.send(Some(ThreadId::new(name))).ok();
                }
            }
            _ => drop(sender.send(None)),
        };
        let mut watcher = notify::recommended_watcher(tell).doing(WHAT)?;
        create_private_dir(&home.live()).doing(WHAT)?;
        watcher.watch(&home.live(), RecursiveMode::NonRecursive).doing(WHAT)?;
        Ok(Self { _watcher: watcher, touched })
    }
}

impl Touches {
    /// A thread whose live mark came or went, or `None` if some were missed. Cancel safe.
    pub(crate) async fn next(&mut self) -> Option<ThreadId> {
        self.touched.recv().await.ok().flatten()
    }
}
