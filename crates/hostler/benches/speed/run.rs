//! What `hostler run` adds to the scripted agent, beside reading that agent directly.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::home::Home;
use crate::{median, timed, words};

const DELTAS: usize = 200_000;

fn direct_turn(home: &Home, prompt: &str) -> Duration {
    let began = Instant::now();
    let mut agent = home.command(&["mock", "agent"]);
    let mut agent = agent.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = agent.stdin.take().unwrap();
    let mut lines = BufReader::new(agent.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut call = |method: &str, params: Value| {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        stdin.write_all(format!("{request}\n").as_bytes()).unwrap();
        let response = lines.find(|line| line.contains("\"result\"")).unwrap();
        serde_json::from_str::<Value>(&response).unwrap()["result"].take()
    };
    call("initialize", json!({"protocolVersion": 1}));
    let session = call("session/new", json!({"cwd": home.path(), "mcpServers": []}));
    let blocks = json!([{"type": "text", "text": prompt}]);
    call("session/prompt", json!({"sessionId": session["sessionId"], "prompt": blocks}));
    let elapsed = began.elapsed();
    drop(stdin);
    agent.wait().unwrap();
    elapsed
}

fn hosted_turn(home: &Home, count: usize) -> Duration {
    let began = Instant::now();
    let output = home.hostler(&["run", "--json", &format!("[[stream {count} 0]]")]);
    let elapsed = began.elapsed();
    let events = serde_json::Deserializer::from_str(&output).into_iter::<Value>();
    let deltas = events.map(Result::unwrap).filter(|event| event["type"] == "item.delta");
    let text: String = deltas.map(|delta| delta["text"].as_str().unwrap().to_owned()).collect();
    assert!(text == words(count));
    elapsed
}

pub(crate) fn measure() {
    let home = &Home::new();
    let direct = median(31, || direct_turn(home, "[[stream 1 0]]"));
    let hosted = median(31, || hosted_turn(home, 1));
    let mut file = std::fs::File::create(home.path().join("synced")).unwrap();
    let sync =
        median(31, || timed(|| file.write_all(b"line").and_then(|()| file.sync_data()).unwrap()));
    println!("cold turn: {direct:.1} ms direct, {hosted:.1} ms hosted; a sync takes {sync:.1} ms");

    let rate = |milliseconds: f64| DELTAS as f64 / milliseconds * 1e3;
    let direct = rate(median(7, || direct_turn(home, &format!("[[stream {DELTAS} 0]]"))));
    let hosted = rate(median(7, || hosted_turn(home, DELTAS)));
    println!("burst through run: {direct:.0} deltas/s direct, {hosted:.0} hosted, none lost");
}
