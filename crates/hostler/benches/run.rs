//! What `hostler run` adds to the scripted agent, beside reading that agent directly.
#![expect(clippy::unwrap_used, clippy::print_stdout)]

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const HOSTLER: &str = env!("CARGO_BIN_EXE_hostler");
const DELTAS: usize = 200_000;
/// Lets a runner leave, so that it does not compete with the next turn.
const PAUSE: Duration = Duration::from_millis(100);

fn hostler(home: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(HOSTLER);
    command.args(args).env_clear().env("HOME", home).env("HOSTLER_HOME", home).current_dir(home);
    command
}

fn direct_turn(home: &Path, prompt: &str) -> Duration {
    let began = Instant::now();
    let mut agent = hostler(home, &["mock", "agent"]);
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
    let session = call("session/new", json!({"cwd": home, "mcpServers": []}));
    let blocks = json!([{"type": "text", "text": prompt}]);
    call("session/prompt", json!({"sessionId": session["sessionId"], "prompt": blocks}));
    let elapsed = began.elapsed();
    drop(stdin);
    agent.wait().unwrap();
    elapsed
}

fn hosted_turn(home: &Path, prompt: &str, words: usize) -> Duration {
    let began = Instant::now();
    let output = hostler(home, &["run", "--json", "-p", "fake", prompt]).output().unwrap();
    let elapsed = began.elapsed();
    let events = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let deltas = events.map(Result::unwrap).filter(|event| event["type"] == "item.delta");
    let text: String = deltas.map(|delta| delta["text"].as_str().unwrap().to_owned()).collect();
    assert!(text == (0..words).map(|number| format!("w{number} ")).collect::<String>());
    elapsed
}

fn median(runs: usize, turn: impl Fn() -> Duration) -> f64 {
    let paused = (0..runs).inspect(|_| std::thread::sleep(PAUSE));
    let mut times: Vec<_> = paused.map(|_| turn()).collect();
    times.sort();
    times[runs / 2].as_secs_f64()
}

fn main() {
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let home = home.path();
    let fake = format!("kind = \"acp\"\ncommand = [{HOSTLER:?}, \"mock\", \"agent\"]");
    std::fs::write(home.join("config.toml"), format!("[providers.fake]\n{fake}")).unwrap();

    let direct = median(31, || direct_turn(home, "[[stream 1 0]]")) * 1e3;
    let hosted = median(31, || hosted_turn(home, "[[stream 1 0]]", 1)) * 1e3;
    println!("cold turn: {direct:.1} ms direct, {hosted:.1} ms hosted");

    let burst = format!("[[stream {DELTAS} 0]]");
    let direct = DELTAS as f64 / median(7, || direct_turn(home, &burst));
    let hosted = DELTAS as f64 / median(7, || hosted_turn(home, &burst, DELTAS));
    println!("burst: {direct:.0} deltas/s direct, {hosted:.0} hosted, none lost");
}
