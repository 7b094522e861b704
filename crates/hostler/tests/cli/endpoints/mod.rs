//! Bare endpoints, beyond the scenarios that they share with the agents.

mod bad_input;
mod config;
mod history;
mod retries;
mod server;
mod tools;

use serde_json::{Value, json};

use self::server::*;
use crate::support::{Events, Output, World, eventually};

const KEY: &str = "made-up-key-0123456789";
const KINDS: [&str; 3] = ["anthropic", "openai-responses", "openai-chat"];

/// The provider `mine` is the default, and `keys` are more of its table.
fn world_of(kind: &str, url: &str, keys: &str) -> World {
    let mut world = World::with_config(&format!(
        "default_provider = 'mine'\n[providers.mine]\nkind = '{kind}'\nbase_url = '{url}'\n\
         key = {{ env = 'TEST_KEY' }}\nmodel = 'm1'\n{keys}"
    ));
    world.set("TEST_KEY", KEY);
    world
}

fn canned(replies: &[String], keys: &str) -> (World, Server) {
    let server = Server::new(replies);
    (world_of("openai-chat", &server.url, keys), server)
}

#[track_caller]
fn failure(output: Output, code: i32) -> Value {
    output.exits(code).events().end()["error"].clone()
}

#[track_caller]
fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "wanted {parts:?} in: {text}");
}

fn ended<'a>(events: &'a Events, kind: &str) -> Vec<&'a Value> {
    let items = events.of("item.ended").into_iter().map(|event| &event["item"]);
    items.filter(|item| item["kind"] == kind).collect()
}

/// The tool results in the last request of Chat Completions.
fn results(server: &Server) -> Vec<String> {
    let messages = server.last_body()["messages"].take();
    let results = messages.as_array().unwrap().iter().filter(|it| it["role"] == "tool");
    results.map(|it| it["content"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_demo_needs_nothing_and_leaves_nothing() {
    let mut world = World::with_config("this is no config");
    world.set("TMPDIR", world.path("work").to_str().unwrap());
    let output = world.hostler(&["demo"]).exits(0);
    assert_has(
        output.stdout + &output.stderr,
        &["is scripted", "+  echo $(($1 + $2))", "$ sh test.sh", "allows it", "ok: sum 2 3 gave 5"],
    );
    let events = world.hostler(&["demo", "--json"]).exits(0).events();
    assert_eq!(events.last("request.closed")["by"]["kind"], "user");
    assert_eq!(
        [&events.item("command")["exit_code"], &events.end()["provider"]],
        [&json!(0), &json!("spare")]
    );
    assert_eq!(events.end()["attempts"][0]["error"]["category"], "quota");
    assert_eq!(std::fs::read_dir(world.path("work")).unwrap().count(), 0);
    assert_eq!(world.thread_ids(), [""; 0]);
}

#[test]
fn each_call_tells_its_usage_and_the_turn_their_sum() {
    let (world, _server) =
        canned(&[calls(&[("search", "{}")]), says("done")], "context_window = 9000");
    let events = world.run(&["hi"]).exits(0).events();
    let updates = events.of("usage");
    let (call, turn) = (&updates[1]["call"], &events.end()["usage"]);
    assert_eq!(
        [&call["input_tokens"], &call["raw"]["own"], &turn["input_tokens"]],
        [5000, 7, 10_000]
    );
    assert_eq!([&updates[1]["context_tokens"], &updates[1]["context_window"]], [5010, 9000]);
    assert_eq!(turn["cost"], json!({"usd": 0.5, "source": "reported"}));
    let millis = |usage: &Value| usage["duration_ms"].as_f64().unwrap();
    assert_eq!(millis(turn), millis(call) + millis(&updates[0]["call"]));
    assert!((call["tokens_per_second"].as_f64().unwrap() - 10_000.0 / millis(call)).abs() < 0.1);
    assert_eq!([&turn["cache_read_tokens"], &turn["partial"]], [&Value::Null, &json!(false)]);
    assert_eq!(turn["estimated_cache_read_tokens"], 5000);
}

#[test]
fn a_prompt_that_the_server_cut_gets_a_warning() {
    let (world, server) = canned(&[chat(&json!({"content": "hm"}), "stop", 2000)], "");
    let long = "word ".repeat(12_000);
    assert_has(
        world.run(&[&long]).exits(0).events().last("notice"),
        &["counted 2000 input tokens"],
    );
    server.reply_with(&[chat(&json!({"content": "hm"}), "stop", 12_000)]);
    assert_eq!(world.run(&[&long]).exits(0).events().of("notice").len(), 0);
}
