//! Accepts connections. `axum::serve` would limit neither their number nor how long one may be silent.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

/// Also how long an idle connection is kept.
const HEAD_LIMIT: Duration = Duration::from_secs(120);
const LINGER_LIMIT: Duration = Duration::from_secs(5);
/// For a request's head, and for what a slow reader has not taken yet.
const BUFFER_BYTES: usize = 64 << 10;

pub(super) async fn serve(listener: TcpListener, router: Router, max_connections: usize) {
    let places = Arc::new(Semaphore::new(max_connections));
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let router = router.clone();
                tokio::spawn(async move {
                    converse(stream, router).await;
                    drop(place);
                });
            }
            // Out of descriptors, which only time can mend.
            Err(error) => {
                tracing::warn!(%error, "could not accept a connection");
                sleep(Duration::from_millis(50)).await;
            }
        }
    }
}

async fn converse(mut stream: TcpStream, router: Router) {
    stream.set_nodelay(true).ok();
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_LIMIT)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(&mut stream), TowerToHyperService::new(router))
        .await;
    // Closing on a body that is still coming would reset the connection, and the caller would miss its refusal.
    if served.is_ok() {
        timeout(LINGER_LIMIT, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await.ok();
    }
}
