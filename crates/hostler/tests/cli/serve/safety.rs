use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::first_request;
use crate::support::server::{Served, TOKEN};
use crate::{fake, fake_with};

#[test]
fn every_route_but_health_needs_the_token() {
    let world = fake();
    let api = Served::start(&world, &[]);
    assert!(api.url.starts_with("http://127.0.0.1:"));
    let spec = api.get("/v1/openapi.json");
    let (short, long) = (format!("Bearer {}", &TOKEN[1..]), format!("Bearer {TOKEN}x"));
    for (path, methods) in spec["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let call = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            for wrong in ["", "Bearer ", TOKEN, &short, &long] {
                let status = api.open(&call, &[("Authorization", wrong)], b"").status;
                assert_eq!(status, if path == "/v1/health" { 200 } else { 401 }, "{call}");
            }
        }
    }
    api.call("GET /v1/nothing").refused(404, "route_not_found");
    api.call("PUT /v1/threads").refused(405, "method_not_allowed");
}

#[test]
fn a_web_page_cannot_reach_it_even_with_the_token() {
    let world = fake();
    let api = Served::start(&world, &["--allow-host", "agents.example"]);
    for call in ["GET /v1/health", "GET /v1/events", "POST /v1/threads", "GET /"] {
        for host in ["", "other.example", "localhost.other.example", "127.0.0.1.other.example:80"] {
            api.open(call, &[("Host", host)], b"").refused(403, "foreign_host");
        }
        for origin in ["null", "http://other.example", "http://127.0.0.1:1"] {
            api.open(call, &[("Origin", origin)], b"").refused(403, "foreign_origin");
        }
    }
    for host in ["LOCALHOST:1", "[::1]:2", "agents.example"] {
        api.open("GET /v1/threads", &[("Host", host), ("Origin", &format!("https://{host}"))], b"")
            .json(200);
    }
    for media_type in ["", "text/plain", "application/x-www-form-urlencoded"] {
        api.open("POST /v1/threads", &[("Content-Type", media_type)], b"{}")
            .refused(415, "bad_content_type");
    }
    assert_eq!(world.thread_ids().len(), 0);
}

#[test]
fn a_body_is_checked_before_anything_is_made() {
    let world = fake();
    let api = Served::start(&world, &[]);
    let deep = format!(r#"{{"metadata": {{"a": {}{}}}}}"#, "[".repeat(100), "]".repeat(100));
    for (body, cause) in [
        (r#"{"base_url": "x"}"#, "base_url"),
        (r#"{"trust": true}"#, "trust"),
        (r#"{"budget": {"euros": 1}}"#, "budget.euros"),
        (r#"{"tools": [{"name": 1}]}"#, "tools[0].name"),
        (r#"{"title": "\ud83d"}"#, "column"),
        ("[]", "not an object"),
        (&deep, "64 deep"),
    ] {
        let problem = api.open("POST /v1/threads", &[], body.as_bytes()).refused(400, "bad_body");
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    let announced = [("Content-Type", "application/json"), ("Content-Length", "999999999")];
    api.open("POST /v1/threads", &announced, b"").refused(413, "body_too_large");
    // A caller that sends it all before it reads still gets to read why.
    api.open("POST /v1/threads", &[], &vec![b' '; 21 << 20]).refused(413, "body_too_large");
    assert_eq!(world.thread_ids().len(), 0);
    let saved = [("Content-Type", "Application/JSON; charset=utf-8")];
    api.open("POST /v1/threads", &saved, "\u{feff}{\r\n}".as_bytes()).json(201);
}

#[test]
fn the_token_is_made_once_and_all_state_is_the_users_alone() {
    let world = fake();
    let start = || Served::of(world.spawn(&["serve", "--port", "0"]));
    drop(start());
    let token = world.read("state/token").trim().to_owned();
    assert_eq!(token.len(), 64);
    world.write("state/token", &format!("\u{feff}{token}\r\n"));
    start()
        .open("GET /v1/threads", &[("Authorization", &format!("bearer {token}"))], b"")
        .json(200);

    let api = Served::start(&world, &[]);
    let thread = api.thread(&json!({"thread_key": "k"}));
    let prompt = json!({"input": "[[env HOSTLER_TOKEN]]"}).to_string();
    let turn =
        api.open(&format!("POST {thread}/turns"), &[("Idempotency-Key", "k")], prompt.as_bytes());
    let turn = format!("{thread}/turns/{}", turn.json(202)["turn"].as_str().unwrap());
    assert_eq!(api.settled(&turn)["text"], "unset");
    api.open(&format!("POST {thread}/uploads?name=a"), &[], b"").json(201);
    world.assert_nowhere(TOKEN);
    for entry in fs::read_dir(world.path("state")).unwrap().flatten() {
        let mode = entry.metadata().unwrap().permissions().mode();
        assert!(mode & 0o077 == 0 || entry.file_name() == "config.toml", "{entry:?}");
    }

    let port = api.url.rsplit(':').next().unwrap();
    assert!(world.hostler(&["serve", "--port", port]).exits(2).stderr.contains("cannot listen"));
    world.write("state/token", "short");
    let named = ["serve", "--port", port, "--allow-host", "agents.example"];
    assert!(world.hostler(&named).exits(2).stderr.contains("too short"));
    fs::set_permissions(world.path("state/token"), fs::Permissions::from_mode(0o644)).unwrap();
    assert!(world.hostler(&["serve", "--port", port]).exits(2).stderr.contains("others can"));
}

#[test]
fn callers_stay_within_the_roots_and_below_max_mode() {
    let world = fake_with("workspace_roots = ['../work']\nmax_mode = 'read-only'", "");
    world.write("work-too/file", "");
    symlink(world.path("home"), world.path("work/link")).unwrap();
    let api = Served::start(&world, &[]);
    api.thread(&json!({}));
    for folder in ["home", "state/workspaces", "work/link", "work/../home", "work-too", "missing"] {
        api.post("/v1/threads", &json!({"cwd": world.path(folder)}))
            .refused(403, "outside_workspace_roots");
    }
    api.post("/v1/threads", &json!({"cwd": "."})).refused(400, "bad_folder");
    for new in [json!({"cwd": world.path("work"), "allow": ["command(*)"]}), json!({})] {
        let turn = api.begin(&api.thread(&new), &json!({"input": "[[ask make]]", "mode": "full"}));
        assert_eq!(api.settled(&turn)["text"], "permission: reject");
    }
}

#[test]
fn of_a_thread_outside_the_roots_only_the_history_is_in_reach() {
    let world = fake_with("workspace_roots = []", "");
    let id = world.detach(&["[[ask make]] [[ask touch a]]"]);
    world.await_event(&id, |event| event["type"] == "request.opened");
    world.hostler(&["answer", &id, "allow", "--scope", "always"]).exits(0);
    let asked = world.await_event(&id, |it| it["request"]["action"]["command"] == "touch a");
    let api = Served::start(&world, &[]);
    let readable =
        ["getThread", "getTimeline", "getTurn", "streamEvents", "getBlob"].map(|id| json!(id));
    for (path, methods) in api.get("/v1/openapi.json")["paths"].as_object().unwrap() {
        let Some(route) = path.strip_prefix("/v1/threads/{id}") else { continue };
        let route = route.replace("{turn}", asked["turn"].as_str().unwrap());
        let route = route.replace("{request}", asked["request"]["id"].as_str().unwrap());
        for (method, operation) in methods.as_object().unwrap() {
            let (query, body) = match operation["operationId"].as_str().unwrap() {
                _ if readable.contains(&operation["operationId"]) => continue,
                "createTurn" => ("", r#"{"input": "hi"}"#),
                "answerRequest" => ("", r#"{"decision": "allow"}"#),
                "rewindThread" => ("", r#"{"to_turn": null}"#),
                "deleteThread" => ("?force=true", ""),
                "uploadFile" => ("?name=a", ""),
                "getFile" => ("?path=a", ""),
                _ => ("", ""),
            };
            let call = format!("{} /v1/threads/{id}{route}{query}", method.to_uppercase());
            api.open(&call, &[], body.as_bytes()).refused(403, "outside_workspace_roots");
        }
    }
    assert_eq!(api.get(&format!("/v1/threads/{id}"))["status"], "needs_input");
    assert_eq!(api.get("/v1/grants")["data"], json!([]));
    let folder = world.path("work").display().to_string();
    for call in [
        format!("DELETE /v1/grants?folder={folder}&rule=command(make)"),
        format!("GET /v1/providers/fake/sessions?cwd={folder}"),
        format!("GET /v1/models?cwd={folder}"),
    ] {
        api.call(&call).refused(403, "outside_workspace_roots");
    }
}

#[test]
fn a_model_or_address_cannot_pass_for_an_agents_flag_or_reference() {
    let world = fake();
    let api = Served::start(&world, &[]);
    let thread = api.thread(&json!({}));
    let endpoint = |base_url: &str, model: &str| {
        let new = json!({"name": "b", "kind": "openai-chat", "base_url": base_url, "model": model});
        api.post("/v1/providers", &new)
    };
    for model in ["--yolo", "{file:notes.txt}", "$HOME", "a\nb"] {
        let named = json!({"provider": format!("fake:{model}")});
        api.post("/v1/threads", &named).refused(400, "bad_model");
        api.send(&format!("PATCH {thread}"), &named).refused(400, "bad_model");
        api.post(&format!("{thread}/turns"), &json!({"input": "hi", "model": model}))
            .refused(400, "bad_model");
        endpoint(&api.url, model).refused(400, "bad_model");
    }
    endpoint(&format!("{}/{{env:HOME}}", api.url), "a").refused(400, "bad_base_url");
    api.thread(&json!({"model": "@maker/large-1.5:30b[effort=high]"}));
}

#[test]
fn at_the_limit_of_live_threads_an_idle_one_makes_room() {
    let world = fake();
    let api = Served::start(&world, &["--max-live-threads", "2"]);
    let threads = [(); 4].map(|()| api.thread(&json!({})));
    let prompt = json!({"input": "[[ask make]]"});
    let send = |thread: &String| api.post(&format!("{thread}/turns"), &prompt);
    let mut sent: Vec<_> = std::thread::scope(|scope| {
        let racers = threads.each_ref().map(|thread| scope.spawn(move || (thread, send(thread))));
        racers.map(|racer| racer.join().unwrap()).into()
    });
    sent.sort_by_key(|(_, reply)| reply.status);
    assert_eq!(Vec::from_iter(sent.iter().map(|it| it.1.status)), [202, 202, 429, 429]);
    let (refused, refusal) = sent.pop().unwrap();
    refusal.refused(429, "too_many_live_threads");

    let (busy, accepted) = sent.remove(0);
    let turn = format!("{busy}/turns/{}", accepted.json(202)["turn"].as_str().unwrap());
    api.post(&first_request(&api, &turn), &json!({"decision": "allow"})).json(200);
    api.settled(&turn);
    send(refused).json(202);
    assert_eq!(fs::read_dir(world.path("state/live")).unwrap().count(), 2);
    assert_eq!(api.get(sent[0].0)["last_outcome"], json!(null));
}
