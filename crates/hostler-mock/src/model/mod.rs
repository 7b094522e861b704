//! The scripted model: an HTTP server on loopback that speaks four model APIs.
//!
//! An API's file turns its request into a [`Conversation`](conversation::Conversation), `plan`
//! decides the [`Reply`](plan::Reply), and the same file words that reply in its own events.

mod anthropic;
mod api;
mod chat;
mod conversation;
mod failure;
mod gemini;
mod log;
mod plan;
mod responses;
mod tools;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use serde_json::json;
use tokio::net::TcpListener;

use self::api::{answer, json_response};
use self::failure::Failure;
use self::log::RequestLog;
pub use self::log::fingerprint;
use self::plan::INPUT_TOKENS;
use crate::mcp;

const MAX_BODY_MIB: usize = 128;
/// The model that is listed, and that answers a request which names none.
const MODEL_NAME: &str = "scripted-1";

/// How a [`Model`] listens and behaves.
#[derive(Debug, Clone)]
pub struct ModelOptions {
    /// The port on 127.0.0.1; 0 takes any free one.
    pub port: u16,
    /// A file to append each request to, one JSON object a line.
    pub log: Option<PathBuf>,
    /// The seconds that a 429 asks the client to wait; 0 leaves the header out.
    pub retry_after: u64,
}

impl Default for ModelOptions {
    fn default() -> Self {
        Self { port: 0, log: None, retry_after: 3600 }
    }
}

/// A model endpoint that does what the prompt scripts.
#[derive(Debug)]
pub struct Model {
    listener: TcpListener,
    address: SocketAddr,
    server: Server,
}

#[derive(Debug)]
struct Server {
    log: Option<RequestLog>,
    retry_after: u64,
}

impl Model {
    /// Opens the port and the log. Connections wait until [`serve`](Self::serve) runs.
    pub async fn bind(options: ModelOptions) -> io::Result<Self> {
        let wanted = SocketAddr::from((Ipv4Addr::LOCALHOST, options.port));
        let listener = TcpListener::bind(wanted).await.map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on {wanted}: {error}"))
        })?;
        let log = options.log.as_deref().map(RequestLog::open).transpose()?;
        let server = Server { log, retry_after: options.retry_after };
        Ok(Self { address: listener.local_addr()?, listener, server })
    }

    /// `http://127.0.0.1:PORT`, with no path.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Answers requests until the future is dropped.
    pub async fn serve(self) -> io::Result<()> {
        let listener = self.listener.tap_io(|connection| {
            // Without this, deltas are merely late.
            let _ = connection.set_nodelay(true);
        });
        axum::serve(listener, Router::new().fallback(handle).with_state(Arc::new(self.server)))
            .await
    }
}

async fn handle(State(server): State<Arc<Server>>, request: Request) -> Response {
    route(&server, request).await.unwrap_or_else(|failure| failure.response(server.retry_after))
}

/// Routes by the end of the path, since clients differ in what they put before it.
async fn route(server: &Server, request: Request) -> Result<Response, Failure> {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, MAX_BODY_MIB << 20).await.map_err(|error| {
        let message = format!("cannot read a body of at most {MAX_BODY_MIB} MiB: {error}");
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    })?;
    if let Some(log) = &server.log {
        log.append(&head, &body).map_err(|error| {
            Failure::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                format!("cannot write the log: {error}"),
            )
        })?;
    }
    let path = head.uri.path();
    match (&head.method, path.rsplit(['/', ':']).next().unwrap_or_default()) {
        (&Method::POST, "messages") => answer::<anthropic::Messages>(path, &body).await,
        (&Method::POST, "responses") => answer::<responses::Responses>(path, &body).await,
        (&Method::POST, "completions") => answer::<chat::ChatCompletions>(path, &body).await,
        (&Method::POST, "generateContent" | "streamGenerateContent") => {
            answer::<gemini::Gemini>(path, &body).await
        }
        (&Method::POST, "count_tokens") => {
            Ok(json_response(&json!({"input_tokens": INPUT_TOKENS})))
        }
        (&Method::POST, "countTokens") => Ok(json_response(&json!({"totalTokens": INPUT_TOKENS}))),
        (&Method::POST, "mcp") => {
            let message: mcp::Message = serde_json::from_slice(&body).unwrap_or_default();
            let token = head.headers.get("authorization").and_then(|value| value.to_str().ok());
            let response = message.response(token.and_then(|value| value.rsplit(' ').next()));
            Ok(response
                .map_or_else(|| StatusCode::ACCEPTED.into_response(), |it| json_response(&it)))
        }
        (_, "mcp") => Ok(StatusCode::METHOD_NOT_ALLOWED.into_response()),
        (&Method::GET, "models") => {
            let model = json!({"id": MODEL_NAME, "object": "model", "type": "model"});
            Ok(json_response(&json!({"object": "list", "has_more": false, "data": [model]})))
        }
        // On this status alone, Codex 0.177.3 leaves WebSockets for HTTP without retries.
        (&Method::GET, "responses") => {
            Err(Failure::new(StatusCode::UPGRADE_REQUIRED, "no WebSockets here".to_owned()))
        }
        (method, _) => Err(Failure::new(StatusCode::NOT_FOUND, format!("no {method} {path} here"))),
    }
}
