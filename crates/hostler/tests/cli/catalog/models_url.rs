//! Models from the config and from a `models_url`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::json;

use super::*;

/// Gives these answers in turn, and then stops listening. The receiver gets each request's head.
fn serve(answers: &[(u16, &str)]) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (sender, heads)) = (format!("http://{}", listener.local_addr().unwrap()), channel());
    let answer = |(status, body): &(u16, &str)| {
        format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{body}", body.len())
    };
    let answers: Vec<_> = answers.iter().map(answer).collect();
    std::thread::spawn(move || {
        for answer in answers {
            let mut stream = listener.accept().unwrap().0;
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            sender
                .send(lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
                .ok();
            stream.write_all(answer.as_bytes()).unwrap();
        }
    });
    (url, heads)
}

fn world(config: &str) -> World {
    let mut world = isolated(World::with_config(config));
    install(&world, "bin/claude", "");
    world.set("MOONSHOT_API_KEY", KEY);
    world
}

fn ids(list: &Value) -> Vec<&str> {
    list["models"].as_array().unwrap().iter().map(|model| model["id"].as_str().unwrap()).collect()
}

#[test]
fn a_list_is_fetched_with_the_key_kept_and_outlives_a_failure() {
    let first = json!({"data": [{"id": "kimi-k3", "context_length": 262_144}, {"id": "small", "name": "Sm\u{1b}all"}]});
    let (url, heads) =
        serve(&[(200, &first.to_string()), (200, "<html>"), (200, "\u{feff}[\"new\"]")]);
    let world = world(&format!("[providers.kimi]\nbase_url = '{url}/anthropic'"));
    let list = world.json(&["models", "kimi", "--json"])[0].take();
    assert_eq!((ids(&list), &list["source"]), (vec!["kimi-k3", "small"], &json!("discovered")));
    assert_eq!(
        [&list["models"][0]["default"], &list["models"][0]["context_window"]],
        [&json!(true), &json!(262_144)]
    );
    assert_has(heads.recv().unwrap(), &["GET /v1/models ", &format!("Bearer {KEY}")]);

    assert_has(
        world.hostler(&["models", "-p", "kimi"]).exits(0).stdout,
        &["kimi:kimi-k3 (default)  262k", r"Sm\u{1b}all"],
    );
    assert!(heads.try_recv().is_err(), "the list is cached");
    let failed = world.hostler(&["models", "kimi", "--refresh"]).exits(0);
    assert_has(
        failed.stdout + &failed.stderr,
        &["kimi:small", "no list of models", "an earlier list"],
    );
    assert_eq!(ids(&world.json(&["models", "kimi", "--json", "--refresh"])[0]), ["kimi-k3", "new"]);
    assert_eq!(runs(&world, "claude"), 0);
    world.assert_nowhere(KEY);
}

#[test]
fn another_server_gets_no_key_and_its_failure_leaves_the_declared_list() {
    let ((endpoint, _), (lister, heads)) = (serve(&[]), serve(&[(401, "no")]));
    let world = world(&format!(
        "[providers.kimi]\nbase_url = '{endpoint}'\nmodels = ['mine']\nmodels_url = '{lister}/list'"
    ));
    let list = world.json(&["models", "kimi", "--json"])[0].take();
    assert_eq!((ids(&list), &list["source"]), (vec!["kimi-k3", "mine"], &json!("config")));
    assert_eq!(list["discovery_error"]["status"], 401);
    assert!(!heads.recv().unwrap().to_lowercase().contains("authorization"));
}

#[test]
fn models_are_inherited_until_the_endpoint_changes() {
    let world = world(
        "[providers.claude]
         models = ['a', { id = 'b', context_window = 1000 }]
         [providers.same]
         extends = 'claude'
         [providers.elsewhere]
         extends = 'claude'
         base_url = 'http://elsewhere.invalid'",
    );
    assert_eq!(ids(&world.json(&["models", "same", "--json"])[0]), ["a", "b"]);
    assert_eq!(ids(&world.json(&["models", "elsewhere", "--json"])[0]), [""; 0]);
    assert_eq!(runs(&world, "claude"), 0);
}
