use hostler_mock::fingerprint;
use serde_json::{Value, json};

use super::each;
use crate::lab::Lab;
use crate::support::server::Served;

const KEY: &str = "made-up-key-for-an-endpoint";

#[test]
fn an_endpoint_is_added_with_a_key_that_never_comes_back() {
    let lab = Lab::new("", &[("a", "", "")]);
    let api = Served::start(&lab, &[]);
    let url = api.get("/v1/providers/a")["base_url"].take();
    let new =
        json!({"name": "b", "kind": "openai-chat", "base_url": url, "model": "b-1", "key": KEY});
    for (field, value, status, code) in [
        ("command", json!(["sh"]), 400, "bad_body"),
        ("key", json!({"env": "HOME"}), 400, "bad_body"),
        ("kind", json!(null), 400, "bad_body"),
        ("name", json!("openai"), 409, "provider_exists"),
    ] {
        let mut wrong = new.clone();
        wrong[field] = value;
        api.post("/v1/providers", &wrong).refused(status, code);
    }
    let mut replies = vec![api.post("/v1/providers", &new).json(201)];
    for provider in ["b", "a", "a"] {
        let thread = api.thread(&json!({"provider": provider}));
        assert_eq!(api.settled(&api.begin(&thread, &json!({"input": "hi"})))["text"], "ok");
    }
    assert!(lab.read("requests").contains(&fingerprint(KEY)));
    let paths = [
        "providers",
        "providers/b?probe=true",
        "models?provider=b",
        "limits?provider=b",
        "threads",
    ];
    replies.extend(paths.map(|path| api.get(&format!("/v1/{path}"))));
    replies.push(api.call("POST /v1/providers/b/diagnose").json(200));
    assert!(
        !Value::from(replies).to_string().contains(KEY)
            && !lab.read("state/config.toml").contains(KEY)
    );

    let day = api.get("/v1/usage?by=day&split=provider")["data"][0].take();
    assert_eq!(
        (each(&day["parts"], "key"), each(&day["parts"], "turns")),
        (json!(["a", "b"]), json!([2, 1]))
    );
    assert_eq!(
        api.get("/v1/usage?by=model")["data"],
        lab.json(&["usage", "--json", "--by", "model"])
    );
    assert_eq!(api.get("/v1/usage?since=2999-01-01T00:00:00Z")["data"], json!([]));
    api.call("GET /v1/usage?by=week").refused(400, "bad_query");

    let switch = |name: &str, on: bool| {
        api.send(&format!("PATCH /v1/providers/{name}"), &json!({"enabled": on}))
    };
    assert_eq!(switch("b", false).json(200)["status"], "inactive");
    api.post("/v1/threads", &json!({"provider": "b"})).refused(400, "provider_disabled");
    assert_ne!(switch("b", true).json(200)["status"], "inactive");
    switch("c", true).refused(404, "provider_not_found");
}
