//! A small MCP server: on stdio, and at the scripted model's `/mcp`.

use std::io::{self, BufRead, Read, Write};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::fingerprint;

/// What its `ping` proves to have been given, on stdio.
const TOKEN_VARIABLE: &str = "MCP_TOKEN";
const PROTOCOL_VERSION: &str = "2025-06-18";
const MAX_LINE_BYTES: u64 = 16 << 20;
/// A red square.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAAJ0lEQVR42u3NsQkAAAjAsP7/tF7hIASyp6lTCQQCgUAgEAgEgi/BAjLD/C5w/SM9AAAAAElFTkSuQmCC";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Message {
    id: Option<Value>,
    method: Option<String>,
    params: Option<Params>,
    result: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params {
    name: String,
    arguments: Value,
}

/// Serves on stdin and stdout until stdin ends.
pub fn run_mcp_server() -> io::Result<()> {
    let token = std::env::var(TOKEN_VARIABLE).ok();
    let (mut stdin, mut stdout) = (io::stdin().lock(), io::stdout().lock());
    // The call of `form` that waits for the user.
    let mut waiting = None;
    loop {
        let mut line = Vec::new();
        if stdin.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let message: Message = serde_json::from_slice(&line).unwrap_or_default();
        let reply = if message.tool() == Some("form") {
            waiting = message.id;
            Some(form())
        } else if message.method.is_none() {
            let outcome = message.result.map_or("failed".to_owned(), |result| result.to_string());
            waiting.take().map(|id| success(&id, &text(&format!("form {outcome}"))))
        } else {
            message.response(token.as_deref())
        };
        if let Some(reply) = reply {
            writeln!(stdout, "{reply}")?;
            stdout.flush()?;
        }
    }
}

impl Message {
    fn tool(&self) -> Option<&str> {
        let params = self.params.as_ref().filter(|_| self.method.as_deref() == Some("tools/call"));
        params.map(|params| params.name.as_str())
    }

    /// `None` for what is no request.
    pub(crate) fn response(&self, token: Option<&str>) -> Option<Value> {
        let id = self.id.as_ref()?;
        let tool = |name: &str| {
            let input = json!({"type": "object", "properties": {}});
            json!({"name": name, "description": format!("Gives a {name}"), "inputSchema": input})
        };
        let result = match (self.method.as_deref()?, self.tool()) {
            ("initialize", _) => json!({
                "protocolVersion": PROTOCOL_VERSION,
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "hostler-mock", "version": "1"},
            }),
            ("ping", _) => json!({}),
            ("tools/list", _) => json!({"tools": (["ping", "picture", "form", "echo"].map(tool))}),
            (_, Some("ping")) => {
                text(&format!("pong {}", token.map_or("no-token".to_owned(), fingerprint)))
            }
            (_, Some("echo")) => self.params.as_ref()?.arguments.clone(),
            (_, Some("picture")) => {
                json!({"content": [{"type": "image", "data": PNG, "mimeType": "image/png"}]})
            }
            _ => {
                let error = json!({"code": -32601, "message": "not served here"});
                return Some(json!({"jsonrpc": "2.0", "id": id, "error": error}));
            }
        };
        Some(success(id, &result))
    }
}

fn form() -> Value {
    let fields = json!({"name": {"type": "string"}, "count": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": fields, "required": ["name"]});
    let params = json!({"message": "Who is it for?", "requestedSchema": schema});
    json!({"jsonrpc": "2.0", "id": "form", "method": "elicitation/create", "params": params})
}

fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn success(id: &Value, result: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}
