//! One connection to a runner for all of a client's followers, so that they leave it room for commands.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::sync::watch;

use crate::wire::{self, Envelope};

/// Changes when the log has grown, and closes when the runner is gone. It holds whether a runner ever answered.
pub(super) type Rings = watch::Receiver<bool>;

/// By socket.
#[derive(Clone, Default)]
pub(super) struct Bells(Arc<Mutex<HashMap<PathBuf, Weak<watch::Sender<bool>>>>>);

impl Bells {
    pub(super) fn listen(&self, socket: PathBuf) -> Rings {
        let mut bells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bell) = bells.get(&socket).and_then(Weak::upgrade) {
            return bell.subscribe();
        }
        let (bell, rings) = watch::channel(false);
        let bell = Arc::new(bell);
        bells.retain(|_, bell| bell.strong_count() > 0);
        bells.insert(socket.clone(), Arc::downgrade(&bell));
        tokio::spawn(async move {
            tokio::select! {
                _ = ring(socket, &bell) => {}
                () = bell.closed() => {}
            }
        });
        rings
    }
}

async fn ring(socket: PathBuf, bell: &watch::Sender<bool>) -> Option<()> {
    let mut stream = UnixStream::connect(socket).await.ok()?;
    let follow = Envelope::<()> { version: wire::VERSION, id: String::new(), command: None };
    wire::write_line(&mut stream, &follow).await.ok()?;
    while stream.read(&mut [0; 256]).await.ok()? > 0 {
        bell.send_replace(true);
    }
    None
}
