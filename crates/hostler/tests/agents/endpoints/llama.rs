//! A real llama.cpp server with a real small model. Its template has no tools, so it only talks.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::stage::KEY;
use crate::support::{Running, World, eventually};

/// The preset's port, which is free because the test has a loopback of its own.
const PORT: &str = "8080";

fn start_server() -> Running {
    let cache = std::env::var("HOSTLER_TEST_LLAMA").expect("run scripts/test-agents");
    let mut command = Command::new(format!("{cache}/conda/bin/llama-server"));
    command.args(["--model", &format!("{cache}/model.gguf"), "--alias", "smol", "--port", PORT]);
    command.args(["--ctx-size", "1024", "--threads", "1", "--parallel", "1", "--api-key", KEY]);
    Running::start(command.stdin(Stdio::null()))
}

#[test]
fn it_answers_two_turns_and_a_cancel_over_each_api() {
    let mut world = World::with_config("");
    world.set("PATH", world.path("home").to_str().unwrap());
    world.set("HOSTLER_FIND_SERVERS", "1");
    world.set("TEST_KEY", KEY);
    world.run(&["hi"]).exits(3);
    let _server = start_server();
    let row = || world.json(&["providers", "--json", "llama-cpp"])[0].take();
    eventually("the preset finds its server", || row()["status"] == "ready");
    // With no config at all it is the default, and the model is the one that it lists.
    let keyless = world.run(&["hi"]).exits(3).events();
    let end = keyless.end();
    assert_eq!(
        [&end["provider"], &end["model"], &end["error"]["category"]],
        ["llama-cpp", "smol", "auth"]
    );

    for kind in ["openai-chat", "openai-responses", "anthropic"] {
        let configure = |stream: bool, limit: u32| {
            let config = format!(
                "default_provider = 'mine'\n[providers.mine]\nkind = '{kind}'\nbase_url = 'http://127.0.0.1:{PORT}'\n\
                 key.env = 'TEST_KEY'\nstream = {stream}\ncapabilities.stream_usage = true\n\
                 body = {{ temperature = 0, max_tokens = {limit}, max_output_tokens = {limit} }}"
            );
            world.write("state/config.toml", &config);
        };
        configure(true, 10);
        let first = world.run(&["What is the capital of France?"]).exits(0).events();
        assert!(first.text().contains("Paris"), "{kind}: {first:?}");
        assert_eq!(first.streamed("message"), first.text());
        assert!(first.of("provider.unhandled").is_empty(), "{first:?}");
        assert_eq!(first.last("usage")["context_window"], 1024);
        let thread = first.thread();

        configure(false, 10);
        let second = world.run(&["--thread", thread, "And of Italy?"]).exits(0).events();
        assert!(second.text().contains("Rome"), "{kind}: {second:?}");
        let [before, after] = [&first, &second].map(|events| &events.end()["usage"]);
        assert!(after["input_tokens"].as_u64() > before["input_tokens"].as_u64(), "{after}");
        assert!(
            after["cache_read_tokens"].as_u64() > Some(0) && after["partial"] == false,
            "{after}"
        );

        configure(true, 700);
        world.detach(&["--thread", thread, "Write a long story about a horse."]);
        world
            .spawn(&["attach", "--json", thread])
            .await_event(|event| event["type"] == "item.delta");
        world.hostler(&["cancel", thread]).exits(0);
        assert_eq!(world.log(thread).end()["outcome"], "cancelled");
        configure(true, 2);
        assert_ne!(world.run(&["--thread", thread, "Say hello."]).exits(0).events().text(), "");

        let full = world.run(&[&"horse ".repeat(2000)]).exits(1).events();
        let error = &full.end()["error"];
        assert_eq!(
            [&error["category"], &error["status"]],
            [&json!("context_overflow"), &json!(400)]
        );
    }
}
