//! The tools of delegation and those of a thread's caller, as an MCP server on a pair of streams.

mod tools;

use std::collections::HashMap;
use std::io;

use hostler_host::delegation::{Desk, SERVER_NAME, ToolCall};
use hostler_provider::rpc::{Id, Message, Payload, Peer};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::task::{AbortHandle, JoinSet};

use crate::stdio::{
    INTERNAL_ERROR, INVALID_PARAMS, Line, Lines, MAX_LINE_BYTES, METHOD_NOT_FOUND, PARSE_ERROR,
    encode,
};

/// Newest first. Listing and calling tools is the same in all of them.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const MAX_OPEN_CALLS: usize = 64;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Initialize {
    protocol_version: String,
}

#[derive(Deserialize)]
struct Call {
    name: String,
    arguments: Option<Map<String, Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cancelled {
    request_id: Id,
}

struct Server {
    desk: Desk,
    calls: JoinSet<Value>,
    open: HashMap<Id, AbortHandle>,
}

/// Serves until `input` ends.
pub async fn serve(
    desk: Desk,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut server = Server { desk, calls: JoinSet::new(), open: HashMap::new() };
    let mut lines = Lines::new(input, MAX_LINE_BYTES);
    loop {
        let response = tokio::select! {
            line = lines.next() => match line? {
                Some(Line::Text(line)) => server.handle(&line).await,
                Some(Line::TooLong) => return Err(io::Error::other("a message is too long")),
                None => return Ok(()),
            },
            Some(ended) = server.calls.join_next() => ended.ok(),
        };
        if let Some(response) = response {
            output.write_all(encode(&response)?.as_bytes()).await?;
            output.flush().await?;
        }
    }
}

impl Server {
    /// Gives the response, if one is due now.
    async fn handle(&mut self, line: &str) -> Option<Value> {
        let (id, method, params) = match Peer::<()>::default().receive(line) {
            Ok(Message::Request(id, method, params)) => (id, method, params),
            Ok(Message::Notification(method, params)) if method == "notifications/cancelled" => {
                self.open.remove(&params.parse::<Cancelled>().ok()?.request_id)?.abort();
                return None;
            }
            Ok(_) => return None,
            Err(_) => return Some(error(None, PARSE_ERROR, "this is no JSON-RPC request")),
        };
        Some(match &*method {
            "initialize" => success(&id, &introduction(params)),
            "ping" => success(&id, &json!({})),
            "tools/list" => match self.desk.offer().await {
                Ok(offer) => success(&id, &json!({"tools": tools::describe(&offer)})),
                Err(failure) => error(Some(&id), INTERNAL_ERROR, &failure.message),
            },
            "tools/call" => return self.call(id, params),
            _ => error(Some(&id), METHOD_NOT_FOUND, &format!("hostler does not offer {method}")),
        })
    }

    fn call(&mut self, id: Id, params: Payload) -> Option<Value> {
        let Ok(Call { name, arguments }) = params.parse() else {
            return Some(error(Some(&id), INVALID_PARAMS, "this is no call of a tool"));
        };
        self.open.retain(|_, call| !call.is_finished());
        let input = Value::Object(arguments.unwrap_or_default());
        let call = match ToolCall::NAMES.contains(&name.as_str()) {
            true => serde_json::from_value(json!({"name": name, "arguments": input})),
            false if self.desk.is_relay() => Ok(ToolCall::OfCaller { tool: name, input }),
            false => return Some(error(Some(&id), INVALID_PARAMS, "hostler has no such tool")),
        };
        let result = match call {
            Err(problem) => {
                return Some(tool_result(&id, Err(format!("bad arguments: {problem}"))));
            }
            Ok(_) if self.calls.len() >= MAX_OPEN_CALLS => {
                return Some(tool_result(
                    &id,
                    Err(format!("{MAX_OPEN_CALLS} calls are open already")),
                ));
            }
            Ok(call) => self.desk.call(call),
        };
        let key = id.clone();
        let call = self.calls.spawn(async move {
            let result = result.await.map_err(|failure| match &failure.hint {
                Some(hint) => format!("{}; {hint}", failure.message),
                None => failure.message.clone(),
            });
            tool_result(&id, result)
        });
        self.open.insert(key, call);
        None
    }
}

fn introduction(params: Payload) -> Value {
    let wanted = params.parse::<Initialize>().map(|it| it.protocol_version).unwrap_or_default();
    json!({
        "protocolVersion": VERSIONS.into_iter().find(|it| *it == wanted).unwrap_or(VERSIONS[0]),
        "capabilities": {"tools": {}},
        "serverInfo": {"name": SERVER_NAME, "version": env!("CARGO_PKG_VERSION")},
    })
}

/// A refusal is a result too, so that the model reads it.
fn tool_result(id: &Id, result: Result<String, String>) -> Value {
    let (is_error, text) = (result.is_err(), result.unwrap_or_else(|refusal| refusal));
    success(id, &json!({"content": [{"type": "text", "text": text}], "isError": is_error}))
}

fn success(id: &Id, result: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

fn error(id: Option<&Id>, code: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}
