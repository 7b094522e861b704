//! The bridges under examples/, installed as a user would. The one in Rust has its test beside it.

use rustix::process::Signal;
use serde_json::json;

use super::{ROOT, fitting};
use crate::support::{Running, World, signal};

/// `server` prints the URL that the plugin is to use.
fn install(world: &World, example: &str, id: &str, server: &mut Running) {
    world
        .hostler(&["plugin", "add", &format!("{ROOT}/examples/{example}"), "--allow-program"])
        .exits(0);
    world.hostler(&["plugin", "set", id, "base_url", server.next_line().unwrap().trim()]).exits(0);
    assert_eq!(world.json(&["plugin", "list", "--json"])[0]["problems"], json!([]));
}

fn sample() -> (World, Running) {
    let world = World::with_config("");
    let mut model = world.spawn(&["mock"]);
    install(&world, "bridge-python", "sample", &mut model);
    (world, model)
}

fn faraway() -> (World, Running) {
    let (world, agent) =
        (World::with_config(""), format!("{ROOT}/examples/bridge-network/agent.py"));
    let mut agent = Running::start(&mut world.command_of(agent.as_ref(), &["0"]));
    install(&world, "bridge-network", "faraway", &mut agent);
    (world, agent)
}

#[test]
fn echo_raises_a_form_keeps_its_tasks_and_forgets_on_demand() {
    let (world, _model) = sample();
    let thread = world.detach(&["-p", "sample", "task"]);
    world.await_event(&thread, |event| event["type"] == "request.opened");
    world
        .hostler(&["answer", &thread, "submit", "--values", r#"{"title": "Feed the horses"}"#])
        .exits(0);
    world.hostler(&["wait", &thread]).exits(0);
    let events = world.log(&thread);
    assert_eq!(events.item("extension")["detail"], "Feed the horses");
    assert_eq!(events.last("thread.state")["state"][0]["title"], "1 to do");

    assert_eq!(
        world.hostler(&["action", "sample", "forget", "days=0"]).exits(0).stdout,
        "Sessions forgotten: 1\n"
    );
    let later = world.run(&["--thread", &thread, "hello"]).exits(0).events();
    assert_eq!(
        (later.text(), &later.last("session.started")["origin"]),
        ("hello", &json!("handoff"))
    );
}

#[test]
fn chat_asks_before_a_command_in_messages_that_fit_the_schemas() {
    let world = World::with_config("");
    let mut model = world.spawn(&["mock"]);
    let url = model.next_line().unwrap();
    let tapped = format!("tee -a ~/to | '{ROOT}/examples/bridge-python/bridge.py' | tee -a ~/from");
    let row = r#"{ provider = "chat", endpoint = true, health = true, controls = ["models"], gates = ["commands"] }"#;
    let table = format!(
        "kind = 'bridge'\ncommand = ['sh', '-c', {tapped:?}]\nbase_url = {:?}\nrow = {row}",
        url.trim()
    );
    world.write("state/config.toml", &format!("[providers.chat]\n{table}"));
    let run = |flags: &[&str]| {
        world.run(&[&["-p", "chat:any", "[[shell echo ran >> file]]"], flags].concat())
    };
    assert_eq!(run(&[]).exits(5).events().item("command")["status"], "denied");
    assert_eq!(run(&["--mode", "full"]).exits(0).events().end()["usage"]["input_tokens"], 200);
    assert_eq!(world.read("work/file"), "ran\n");
    world.hostler(&["doctor", "chat"]).exits(0);
    assert_eq!(world.json(&["models", "chat", "--json"])[0]["source"], "discovered");
    assert!(fitting("to-bridge", &world.read("home/to")).len() > 10);
    assert!(fitting("from-bridge", &world.read("home/from")).len() > 10);
}

#[test]
fn a_network_turn_outlives_its_bridge_and_its_runner() {
    let (world, _agent) = faraway();
    let thread = world.detach(&["-p", "faraway", "[[stream 100000 20]]"]);
    let mut follower = world.spawn(&["log", "--json", "--follow", &thread]);
    let mut await_text_after = |code: Option<&str>| {
        code.inspect(|code| drop(follower.await_event(|event| event["code"] == *code)));
        follower.await_event(|event| event["type"] == "item.delta");
    };
    await_text_after(None);
    let log = world.read(&format!("state/threads/{thread}/log.jsonl"));
    let pid =
        log.split("\"pid\":").nth(1).unwrap().split(|c: char| !c.is_ascii_digit()).next().unwrap();
    signal(pid.parse().unwrap(), Signal::KILL);
    await_text_after(Some("reconnecting"));
    signal(world.runner(&thread).unwrap(), Signal::KILL);
    await_text_after(Some("reconnecting"));

    world.hostler(&["cancel", &thread]).exits(0);
    let events = world.log(&thread);
    assert_eq!(events.end()["outcome"], "cancelled");
    let text = events.streamed("message");
    let whole: String = (0..text.split_whitespace().count()).map(|at| format!("w{at} ")).collect();
    assert_eq!(text, whole);
    assert_eq!(world.run(&["--thread", &thread, "hello"]).exits(0).events().text(), "hello");
}

#[test]
fn a_network_bridge_shows_its_hosts_and_is_refused_what_it_lacks() {
    let (world, _agent) = faraway();
    assert!(
        world.hostler(&["providers", "faraway"]).exits(0).stdout.contains("127.0.0.1, localhost")
    );
    world.make_repository();
    let refused = world.run(&["-p", "faraway", "--worktree", "hi"]).exits(2).events();
    assert_eq!(refused.last("error")["error"]["code"], "lacks_folder");
}
