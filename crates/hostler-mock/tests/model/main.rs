//! The scripted model, as an HTTP client sees it.
#![allow(clippy::unwrap_used)]

mod apis;
mod script;
mod server;

use hostler_mock::{Model, ModelOptions};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

struct Client {
    address: String,
}

struct Response {
    status: u16,
    head: String,
    body: String,
}

impl Client {
    async fn start() -> Self {
        Self::with(ModelOptions::default()).await
    }

    async fn with(options: ModelOptions) -> Self {
        let model = Model::bind(options).await.unwrap();
        let address = model.url().strip_prefix("http://").unwrap().into();
        tokio::spawn(model.serve());
        Self { address }
    }

    /// By HTTP/1.0, so that the body is simply all that comes before the connection closes.
    async fn send(&self, target: &str, headers: &str, body: &str) -> Response {
        let mut stream = TcpStream::connect(&self.address).await.unwrap();
        let length = body.len();
        let request =
            format!("{target} HTTP/1.0\r\n{headers}content-length: {length}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).await.unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Response { status, head: head.into(), body: body.into() }
    }

    async fn post(&self, path: &str, body: Value) -> Response {
        self.send(&format!("POST {path}"), "", &body.to_string()).await
    }

    async fn prompt(&self, path: &str, text: &str) -> Response {
        self.post(path, json!({"messages": [user(text)]})).await
    }
}

impl Response {
    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    fn events(&self) -> Vec<Value> {
        let data = self.body.lines().filter_map(|line| line.strip_prefix("data: "));
        data.filter(|data| *data != "[DONE]").map(|d| serde_json::from_str(d).unwrap()).collect()
    }

    /// The string at `pointer` in each event that has one.
    fn strings(&self, pointer: &str) -> Vec<String> {
        self.events().iter().filter_map(|e| Some(e.pointer(pointer)?.as_str()?.into())).collect()
    }

    fn error(&self) -> (u16, String) {
        (self.status, self.json()["error"]["message"].as_str().unwrap().into())
    }
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}
