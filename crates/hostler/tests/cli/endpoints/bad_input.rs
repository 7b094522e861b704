//! Each works, or names the cause and the endpoint.

use super::*;

const ROUTES: [&str; 3] = ["/v1/messages", "/v1/responses", "/v1/chat/completions"];

#[test]
fn a_base_url_works_however_it_is_written() {
    for (kind, route) in KINDS.into_iter().zip(ROUTES) {
        let world = World::with_config("");
        let mut model = world.spawn(&["mock", "--log", "../requests"]);
        let url = model.next_line().unwrap();
        for end in ["", "/", "/v1", "/v1/", route] {
            let base_url = format!("{}{end}", url.trim());
            let events = world.run(&["-p", kind, "--base-url", &base_url, "hi"]).exits(0).events();
            assert_eq!(
                [events.text(), events.end()["model"].as_str().unwrap()],
                ["ok", "scripted-1"]
            );
        }
        let path = |line| serde_json::from_str::<Value>(line).unwrap()["path"].take();
        let paths: Vec<_> = world.read("requests").lines().map(path).collect();
        assert_eq!(paths, ["/v1/models", route].repeat(5));
    }
}

#[test]
fn a_refusal_names_its_cause_and_the_endpoint() {
    let page = "<!doctype html><html><head><title>Sign in</title></head><body>…</body></html>";
    let overflow = r#"{"error":{"code":400,"type":"exceed_context_size_error","message":"request (731 tokens) exceeds the available context size (512 tokens)"}}"#;
    let elsewhere = Server::new(&[says("hello")]);
    let redirect = http(307, &format!("location: {}/v1\r\n", elsewhere.url), "");
    let cases = [
        (http(200, "", page), 1, "protocol", ["an HTML page titled \\\"Sign in\\\"", "base_url"]),
        (http(404, "", page), 1, "invalid_request", ["HTTP 404: an HTML page", "base_url"]),
        (http(502, "", page), 4, "overloaded", ["HTTP 502: an HTML page", "hint"]),
        (ok(&json!({"status": "up"})), 1, "protocol", ["is not that of the", "`kind`"]),
        (error(401, &format!("Bad key {KEY}")), 3, "auth", ["HTTP 401: Bad key", "check the key"]),
        (error(404, "model m1 not found"), 1, "invalid_request", ["m1 not found", "lists m2, m3"]),
        (http(400, "", overflow), 1, "context_overflow", ["(512 tokens)", "larger context"]),
        (redirect, 1, "invalid_request", ["redirects to", "base_url"]),
    ];
    for (kind, route) in KINDS.into_iter().zip(ROUTES) {
        let server =
            Server::new(&[]).listing(&[ok(&json!({"data": [{"id": "m2"}, {"id": "m3"}]}))]);
        let (world, endpoint) =
            (world_of(kind, &server.url, "retries = 0"), format!("{}{route}", server.url));
        for (reply, code, category, words) in &cases {
            server.reply_with(std::slice::from_ref(reply));
            let error = failure(world.run(&["hi"]), *code);
            assert_eq!([&error["category"], &error["endpoint"]], [*category, endpoint.as_str()]);
            assert_has(&error["message"], &[&endpoint]);
            assert_has(&error, words);
        }
        assert_eq!(server.requests("post").len(), cases.len());
        world.assert_nowhere(KEY);
    }
    assert_eq!(elsewhere.requests("").len(), 0);
}

#[test]
fn a_local_server_that_is_not_running_fails_at_once() {
    // Its port is ours and takes no connection.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let world = world_of("openai-chat", &url, "");
    let events = world.run(&["hi"]).exits(1).events();
    assert_has(&events.end()["error"], &[&url, "network", "cannot connect", "start the server"]);
    assert!(!events.has_notice("retry"));
}

#[test]
fn an_image_for_a_model_not_known_to_see_is_refused_and_forgotten() {
    let (world, server) = canned(&[says("fine")], "");
    std::fs::write(world.path("work/a.png"), crate::support::PNG).unwrap();
    let output = world.run(&["--file", "a.png", "look"]);
    assert_has(&output.events().end()["error"], &["`m1`", "capabilities.images"]);
    assert_eq!(server.requests("post").len(), 0);
    world.run(&["-c", "hi"]).exits(0);
    assert!(!server.last_body().to_string().contains("iVBOR"));
}
