//! Paths, failures and the request log.

use hostler_mock::{Model, ModelOptions, fingerprint};
use serde_json::{Value, json};

use crate::{Client, user};

#[tokio::test]
async fn a_path_can_force_a_failure() {
    let client = Client::start().await;
    let forced = client.prompt("/fail/401/v1/messages", "hi").await;
    assert_eq!(forced.error(), (401, "scripted 401".into()));
    assert_eq!(forced.json()["error"]["type"], "authentication_error");
    assert_eq!(client.prompt("/fail/x/v1/messages", "hi").await.status, 400);

    let late = "/fail-late/529/v1/chat/completions";
    assert_eq!(client.prompt(late, "hi").await.status, 200);
    let after_tool = json!({"messages": [user("hi"), {"role": "tool", "content": "out"}]});
    assert_eq!(client.post(late, after_tool).await.status, 529);
}

#[tokio::test]
async fn a_429_asks_for_the_configured_wait() {
    for (retry_after, expected) in [(7, Some("7")), (0, None)] {
        let client = Client::with(ModelOptions { retry_after, ..ModelOptions::default() }).await;
        let response = client.prompt("/v1/messages", "[[status 429]]").await;
        assert_eq!(response.status, 429);
        assert_eq!(response.head.lines().find_map(|l| l.strip_prefix("retry-after: ")), expected);
    }
}

#[tokio::test]
async fn side_routes_and_bad_requests() {
    let client = Client::start().await;
    assert_eq!(client.send("GET /v1/models", "", "").await.json()["data"][0]["id"], "scripted-1");
    assert_eq!(client.prompt("/v1/messages/count_tokens", "hi").await.json()["input_tokens"], 100);
    assert_eq!(client.prompt("/v1/x", "hi").await.error(), (404, "no POST /v1/x here".into()));
    assert_eq!(client.send("GET /v1/responses", "", "").await.status, 426);
    let (status, message) = client.post("/v1/messages", json!({})).await.error();
    assert_eq!(status, 400);
    assert!(message.contains("missing field `messages`"), "{message}");
}

#[tokio::test]
async fn the_log_holds_requests_but_no_credentials() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let client = Client::with(ModelOptions { log: Some(log.clone()), ..Default::default() }).await;
    let headers = "Authorization: Bearer made-up-1\r\nX-Api-Key: made-up-2\r\nUser-Agent: me\r\n";
    client.send("POST /v1/messages?key=made-up-3&alt=sse", headers, r#"{"messages":[]}"#).await;

    let text = std::fs::read_to_string(log).unwrap();
    assert!(!text.contains("made-up"), "{text}");
    let entry: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(entry["path"], format!("/v1/messages?key={}&alt=sse", fingerprint("made-up-3")));
    assert_eq!(entry["headers"]["authorization"], fingerprint("made-up-1"));
    assert_eq!(entry["headers"]["x-api-key"], fingerprint("made-up-2"));
    assert_eq!(entry["headers"]["user-agent"], "me");
    assert_eq!(entry["body"], json!({"messages": []}));
}

#[test]
fn the_fingerprint_is_fnv_1a() {
    assert_eq!(fingerprint("foobar"), "key-bf9cf968");
}

#[tokio::test]
async fn a_port_in_use_is_named() {
    let address = Client::start().await.address;
    let port = address.rsplit(':').next().unwrap().parse().unwrap();
    let error = Model::bind(ModelOptions { port, ..Default::default() }).await.unwrap_err();
    assert!(error.to_string().starts_with(&format!("cannot listen on {address}: ")), "{error}");
}
