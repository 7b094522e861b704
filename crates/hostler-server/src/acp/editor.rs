//! The way to the editor. Whoever sends waits while the editor lags, and the log keeps what comes meanwhile.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hostler_protocol::ThreadId;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use super::outgoing::{Error, Update};
use crate::stdio::encode;

const MAX_WAITING_LINES: usize = 64;

#[derive(Clone)]
pub(super) struct Editor {
    lines: mpsc::Sender<io::Result<String>>,
    calls: Arc<AtomicU64>,
}

impl Editor {
    /// The future writes to `output`, until that fails or no `Editor` is left.
    pub(super) fn new(
        mut output: impl AsyncWrite + Unpin,
    ) -> (Self, impl Future<Output = io::Result<()>>) {
        let (lines, mut waiting) = mpsc::channel::<io::Result<String>>(MAX_WAITING_LINES);
        let writing = async move {
            let mut batch = Vec::new();
            while waiting.recv_many(&mut batch, MAX_WAITING_LINES).await > 0 {
                let text = batch.drain(..).collect::<io::Result<String>>()?;
                output.write_all(text.as_bytes()).await?;
                output.flush().await?;
            }
            Ok(())
        };
        (Self { lines, calls: Arc::default() }, writing)
    }

    pub(super) async fn respond(&self, id: &Value, result: Result<impl Serialize, Error>) {
        let response = match result {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        };
        self.send(response).await;
    }

    pub(super) async fn refuse(&self, id: &Value, error: Error) {
        self.respond(id, Err::<(), _>(error)).await;
    }

    pub(super) async fn update(&self, session: &ThreadId, update: Update) {
        self.notify("session/update", json!({"sessionId": session, "update": update})).await;
    }

    /// Gives the call's id, from which [`session_of_call`] tells who gets the response.
    pub(super) async fn call(&self, session: &ThreadId, method: &str, params: Value) -> String {
        let id = format!("{session}/{}", self.calls.fetch_add(1, Ordering::Relaxed));
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).await;
        id
    }

    pub(super) async fn withdraw(&self, call: &str) {
        self.notify("$/cancel_request", json!({"requestId": call})).await;
    }

    async fn notify(&self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params})).await;
    }

    async fn send(&self, message: Value) {
        // If the editor is gone, the writer has said so.
        self.lines.send(encode(&message)).await.ok();
    }
}

pub(super) fn session_of_call(call: &str) -> Option<ThreadId> {
    call.split_once('/').map(|(session, _)| ThreadId::new(session))
}
