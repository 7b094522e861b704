//! An endpoint's keys, its presets, and its list of models.

use super::*;

fn fields(body: &Value) -> Vec<&str> {
    body.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn each_optional_piece_is_off_until_a_capability_switches_it_on() {
    let all = "capabilities = { thinking = 'levels', prompt_caching = true, structured_output = true, stream_usage = true }";
    let cases: [(&[&str], &[&str]); 3] = [
        (
            &["model", "max_tokens", "system", "messages", "tools", "stream"],
            &["thinking", "output_config"],
        ),
        (
            &["model", "instructions", "input", "tools", "store", "stream", "include"],
            &["reasoning", "text", "prompt_cache_key"],
        ),
        (
            &["model", "messages", "tools", "stream"],
            &["reasoning_effort", "response_format", "stream_options", "prompt_cache_key"],
        ),
    ];
    for (kind, (plain, optional)) in KINDS.into_iter().zip(cases) {
        let server = Server::new(&[error(400, "enough")]);
        for (keys, expected) in [("", plain.to_vec()), (all, [plain, optional].concat())] {
            let world = world_of(kind, &server.url, keys);
            world.write("work/s.json", r#"{"type": "object", "additionalProperties": false}"#);
            let events = world
                .run(&["--thinking", "low", "--output-schema", "s.json", "hi"])
                .exits(1)
                .events();
            let body = server.last_body();
            assert_eq!(
                (fields(&body), events.has_notice("option_changed")),
                (expected, keys.is_empty())
            );
            assert_has(&body, &["fits this JSON Schema"]);
            let marks = if kind == "anthropic" && keys == all { 2 } else { 0 };
            assert_eq!(body.to_string().matches("cache_control").count(), marks);
        }
    }
}

#[test]
fn the_endpoints_word_on_a_model_comes_before_the_configs() {
    let model = json!({
        "id": "m1", "context_length": 7000, "supported_parameters": ["temperature"],
        "architecture": {"input_modalities": ["text", "image"]},
    });
    let server = Server::new(&[says("fine")]).listing(&[ok(&json!({"data": [model]}))]);
    let world = world_of(
        "openai-chat",
        &server.url,
        "capabilities = { images = false, thinking = 'levels' }",
    );
    std::fs::write(world.path("work/a.png"), crate::support::PNG).unwrap();
    let events = world.run(&["--file", "a.png", "--thinking", "low", "look"]).exits(0).events();
    assert!(events.has_notice("option_changed") && events.last("usage")["context_window"] == 7000);
    assert_eq!(fields(&server.last_body()), ["model", "messages", "stream"]);
    assert_has(server.last_body(), &["data:image/png;base64,iVBOR"]);
}

#[test]
fn models_are_listed_page_by_page() {
    let can = json!({
        "thinking": {"supported": true, "types": {"adaptive": {"supported": true}}},
        "effort": {"low": {"supported": true}, "max": {"supported": false}},
    });
    let first =
        json!({"id": "m1", "display_name": "One", "max_input_tokens": 9000, "capabilities": can});
    let pages = [
        ok(&json!({"data": [first], "has_more": true, "last_id": "m1"})),
        ok(&json!({"data": [{"id": "m2", "capabilities": null}], "has_more": false})),
    ];
    let server = Server::new(&[]).listing(&pages);
    let world = world_of("anthropic", &server.url, "");
    let models = world.json(&["models", "mine", "--json"])[0]["models"].take();
    assert_eq!([&models[0]["label"], &models[1]["id"]], ["One", "m2"]);
    assert_eq!(models[0]["context_window"], 9000);
    assert_eq!(models[0]["options"][0]["choices"].as_array().unwrap().len(), 1);
    assert_has(&server.requests("get")[1].head, &["get /v1/models?after_id=m1 ", KEY]);
}

#[test]
fn body_and_headers_apply_last_and_header_values_are_secrets() {
    let keys = "capabilities.stream_usage = true\nbody = { model = 'm9', stream_options.more = 1 }\n\
                headers = { Authorization = 'Basic literal-secret-0123', X-Team = { env = 'TEAM' } }";
    let (mut world, server) =
        canned(&[error(403, "no literal-secret-0123 in team-secret-0123")], keys);
    world.set("TEAM", "team-secret-0123");
    let output = world.run(&["hi"]).exits(3);
    let Request { head, body } = server.requests("post").remove(0);
    assert_has(&head, &["authorization: basic literal-secret-0123", "x-team: team-secret-0123"]);
    assert_eq!(body["stream_options"], json!({"include_usage": true, "more": 1}));
    assert!(body["model"] == "m9" && !head.contains(KEY));
    let shown = world.hostler(&["providers", "show", "mine"]).exits(0).stdout;
    assert_has(&shown, &["body = { model = \"m9\"", "env = \"TEAM\""]);
    assert!(!(shown + &output.stdout).contains("secret-0123"));

    let other = Server::new(&[says("fine")]);
    world.run(&["--base-url", &other.url, "--model", "m1", "hi"]).exits(0);
    assert!(
        other.requests("").iter().all(|it| !it.head.contains("secret") && !it.head.contains(KEY))
    );
}

#[test]
fn a_wrong_key_of_the_table_names_file_line_and_key() {
    for (key, words) in [
        ("body = { messages = [] }", "mine.body.messages`: `body` cannot replace"),
        ("body.stream = false", "mine.body.stream`: `body` cannot replace"),
        ("stream = 'SECRET'", "mine.stream`: expected true or false"),
        ("max_steps = 0", "mine.max_steps`: expected a number above 0"),
        ("tool_output_cap = -1", "mine.tool_output_cap`: expected a number from 0 up"),
        ("tool_output_cp = 1", "`tool_output_cap`?"),
        ("capabilities.image = true", "mine.capabilities.image`: unknown key; expected one of"),
        ("capabilities.thinking = 'yes'", "mine.capabilities.thinking`: expected one of levels"),
        ("headers.'a b' = 'SECRET'", "not a header's name"),
        ("row.stream = false", "mine.row`: the kind `openai-chat` does not take"),
    ] {
        let (world, _server) = canned(&[], key);
        let stderr = world.hostler(&["run", "hi"]).exits(2).stderr;
        assert_has(&stderr, &["config.toml:7", words]);
        assert!(!stderr.contains("SECRET"));
    }
    for key in ["stream = false", "headers.a = 'b'"] {
        let world = World::with_config(&format!("[providers.claude]\n{key}"));
        assert_has(
            world.hostler(&["run", "hi"]).exits(2).stderr,
            &["config.toml:2", "providers.claude."],
        );
    }
}

#[test]
fn a_presets_key_yields_to_the_configs_and_stays_with_its_maker() {
    let server = Server::new(&[says("fine")]);
    let url = &server.url;
    let mut world =
        World::with_config("[providers.openrouter-api]\nkey = { env = 'MINE' }\nretries = 1");
    world.set("OPENROUTER_API_KEY", KEY);
    insta::assert_snapshot!(world.hostler(&["providers", "show", "openrouter-api"]).exits(0).stdout, @r#"
    [providers.openrouter-api]
    kind = "openai-chat"
    base_url = "https://openrouter.ai/api/v1"
    key = { env = "MINE" }
    capabilities = { stream_usage = true }
    retries = 1
    "#);
    for table in ["[providers.openrouter-api]", "[providers.copy]\nextends = 'openrouter-api'"] {
        world.write("state/config.toml", &format!("{table}\nbase_url = '{url}'\nmodel = 'm1'"));
        world.set("PATH", world.path("home").to_str().unwrap());
        let name = table.split(['.', ']']).nth(1).unwrap();
        world.run(&["-p", name, "hi"]).exits(0);
    }
    assert!(server.requests("").iter().all(|request| !request.head.contains(KEY)));
}

#[test]
fn with_no_agent_the_default_is_an_endpoint_and_never_scripted() {
    let mut world = World::with_config("");
    world.set("PATH", world.path("home").to_str().unwrap());
    let default = |world: &World| {
        let rows = world.json(&["providers", "--json", "--no-probe"]);
        rows.as_array()
            .unwrap()
            .iter()
            .find(|row| row["default"] == true)
            .map(|row| row["name"].clone())
    };
    assert_eq!(default(&world), None);
    assert_has(
        world.hostler(&["run", "hi"]).exits(3).stderr,
        &["no provider is ready", "hostler demo"],
    );
    assert_eq!(world.json(&["models", "--json"]), json!([]));

    let server = Server::new(&[says("fine")]);
    let events = world.run(&["--base-url", &server.url, "-m", "m1", "hi"]).exits(0).events();
    assert_eq!(events.end()["provider"], "openai-chat");

    world.set("OPENAI_API_KEY", KEY);
    assert_eq!(default(&world), Some(json!("openai")));
    let mine = format!("[providers.mine]\nkind = 'openai-chat'\nbase_url = '{}'\n", server.url);
    world.write("state/config.toml", &mine);
    assert_eq!(default(&world), Some(json!("mine")));
    world.write(
        "state/config.toml",
        &(mine + "[providers.agent]\nkind = 'acp'\ncommand = ['/bin/cat']"),
    );
    assert_eq!(default(&world), Some(json!("agent")));
}
