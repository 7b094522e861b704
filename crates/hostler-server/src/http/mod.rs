//! The HTTP API. docs/api.md is its manual, and openapi.json is made from the handlers' signatures.

mod connections;
mod extract;
mod guard;
mod lookups;
mod problem;
mod reply;
mod routes;
mod spec;
mod sse;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use hostler_host::Client;
use hostler_host::gateway::Gateway;
use hostler_provider::Secret;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use self::lookups::Lookups;
use self::problem::Refusal;

/// Connections that are no stream, beside `max_streams` that are.
const MAX_OTHER_CONNECTIONS: usize = 512;

pub struct Options {
    pub address: SocketAddr,
    pub token: Secret,
    /// The names that it answers to, beside those of loopback.
    pub allowed_hosts: Vec<String>,
    pub max_streams: usize,
    pub max_live_threads: usize,
}

/// What handlers share. All that is known of threads is on disk.
struct App {
    gateway: Gateway,
    options: Options,
    streams: Arc<Semaphore>,
    lookups: Lookups,
}

type State = axum::extract::State<Arc<App>>;

impl App {
    fn client(&self) -> &Client {
        self.gateway.client()
    }
}

pub struct Server {
    listener: TcpListener,
    app: Arc<App>,
}

impl Server {
    pub async fn bind(client: Client, options: Options) -> io::Result<Self> {
        let listener = TcpListener::bind(options.address).await?;
        let gateway = Gateway::new(client, options.max_live_threads);
        let streams = Arc::new(Semaphore::new(options.max_streams));
        Ok(Self {
            listener,
            app: Arc::new(App { gateway, options, streams, lookups: Lookups::new() }),
        })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Never returns. Ending it at any moment loses nothing, since turns are their runners'.
    pub async fn run(self) {
        let max_connections = self.app.options.max_streams + MAX_OTHER_CONNECTIONS;
        connections::serve(self.listener, router(self.app), max_connections).await;
    }
}

fn router(app: Arc<App>) -> Router {
    let refuse = |status, code, detail| {
        move || async move {
            Refusal::new(status, code, detail).hint("GET /v1/openapi.json lists the routes")
        }
    };
    routes::all()
        .into_router()
        .merge(crate::console::routes())
        .fallback(refuse(StatusCode::NOT_FOUND, "route_not_found", "there is no such route"))
        .method_not_allowed_fallback(refuse(
            StatusCode::METHOD_NOT_ALLOWED,
            "method_not_allowed",
            "the route does not take this method",
        ))
        .layer(from_fn_with_state(Arc::clone(&app), guard::guard))
        .with_state(app)
}
