//! The examples and presets that need no real agent pass. The others are in `agents/bench.rs`.

use super::{ECHO, INSTANT, NO_PROGRAM, ROOT, SCRIPTED_AGENT, write_program};
use crate::fake;
use crate::support::{HOSTLER, Running, World};

fn example(name: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/examples/{name}")).unwrap()
}

fn with_plugin(name: &str) -> World {
    let world = World::with_config("");
    world
        .hostler(&["plugin", "add", &format!("{ROOT}/examples/{name}"), "--allow-program"])
        .exits(0);
    world
}

#[test]
fn the_endpoint_passes_with_no_key_set() {
    let world = World::with_config(&example("endpoint/config.toml"));
    world.hostler(&["check", "acme", "--json"]).passes_all_but(NO_PROGRAM);
}

#[test]
fn the_pack_passes() {
    with_plugin("pack").hostler(&["check", "acme", "--json"]).passes_all_but(NO_PROGRAM);
}

#[test]
fn the_key_command_passes_and_is_not_run() {
    let world = World::with_config(&example("key-command/config.toml"));
    write_program(&world, "state/key-for", "#!/bin/sh\ntouch ran");
    world.hostler(&["check", "gateway", "--json"]).passes_all_but(NO_PROGRAM);
    assert!(!world.path("state/ran").exists());
}

#[test]
fn the_presets_pass() {
    let world = World::with_config("");
    let presets =
        ["anthropic", "openai", "ollama", "llama-cpp", "lm-studio", "vllm", "openrouter-api"];
    for check in presets.map(|name| world.spawn(&["check", name, "--json"])) {
        check.finish().passes_all_but(NO_PROGRAM);
    }
}

#[test]
fn the_agent_from_a_registry_passes() {
    let mut world = World::with_config("");
    let folder = std::path::Path::new(HOSTLER).parent().unwrap();
    world.set("PATH", &format!("{}:/usr/bin:/bin", folder.display()));
    let serve = ["-um", "http.server", "--bind", "127.0.0.1", "0"];
    let mut server = Running::start(&mut world.command_of("python3".as_ref(), &serve));
    let greeting = server.next_line().unwrap();
    let url = greeting.split(['(', ')']).nth(1).unwrap();
    world.write(
        "work/index",
        &example("registry/registry.json").replace("http://127.0.0.1:8765/", url),
    );
    world.write("work/demo-agent", &example("registry/demo-agent"));
    world.set("HOSTLER_REGISTRY_URL", &format!("{url}index"));
    world.hostler(&["registry", "install", "demo"]).exits(0);
    let not_run = format!("{SCRIPTED_AGENT} approval.asks secrets");
    world.hostler(&["check", "acp-demo", "--json"]).passes_all_but(&not_run);
}

#[test]
fn the_python_bridges_echo_passes() {
    let world = with_plugin("bridge-python");
    world
        .hostler(&["check", "sample", "--json"])
        .passes_all_but(&format!("{ECHO} {INSTANT} prompt.preface"));
}

#[test]
fn the_python_bridges_agent_passes() {
    let world = with_plugin("bridge-python");
    world.hostler(&["check", "sample-chat", "--json"]).passes_all_but("identity.fork fork remote");
}

#[test]
fn the_network_bridge_passes() {
    let (world, agent) =
        (with_plugin("bridge-network"), format!("{ROOT}/examples/bridge-network/agent.py"));
    let mut agent = Running::start(&mut world.command_of(agent.as_ref(), &["0"]));
    world
        .hostler(&["plugin", "set", "faraway", "base_url", agent.next_line().unwrap().trim()])
        .exits(0);
    world.hostler(&["check", "faraway", "--json"]).passes_all_but(ECHO);
}

#[test]
fn the_remote_agent_passes() {
    const TOKEN: &str = "far-token-0123456789abcdef0123456789";
    let there = fake();
    let mut server =
        Running::start(there.command(&["serve", "--port", "0"]).env("HOSTLER_TOKEN", TOKEN));
    let config = example("remote/config.toml").replace("\"codex\"", "\"fake\"");
    let here = World::with_config(
        &config.replace("http://127.0.0.1:4747", server.next_line().unwrap().trim()),
    );
    here.write("token", TOKEN);
    let token = std::fs::File::open(here.path("token")).unwrap();
    Running::start(here.command(&["secret", "set", "workstation"]).stdin(token)).finish().exits(0);
    here.hostler(&["check", "workstation", "--json"]).passes_all_but(
        "identity.fork fork usage cancel.command error input output.unknown output.malformed replay \
         approval.allow approval.deny secrets.arguments",
    );
}
