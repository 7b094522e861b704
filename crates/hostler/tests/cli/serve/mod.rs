//! `hostler serve`.

mod catalog;
mod files;
mod safety;
mod spec;
mod streams;
mod threads;
mod timeline;
mod turns;

use std::path::Path;

use serde_json::{Value, json};

use crate::fake;
use crate::support::Running;
use crate::support::server::{Served, TOKEN};

/// The path of the first request that the turn waits on.
#[track_caller]
fn first_request(api: &Served, turn: &str) -> String {
    let (thread, _) = turn.split_once("/turns/").unwrap();
    format!("{thread}/requests/{}", api.settled(turn)["requests"][0]["id"].as_str().unwrap())
}

/// One field of each element.
#[track_caller]
fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

#[test]
fn the_curl_example_approves_a_command_and_prints_the_answer() {
    let world = fake();
    let api = Served::start(&world, &[]);
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/curl/turn");
    let mut command = world.command_of(&example, &["[[ask make \"all\"]]"]);
    let output = Running::start(command.env("HOSTLER_URL", &api.url).env("HOSTLER_TOKEN", TOKEN));
    let output = output.finish().exits(0);
    assert_eq!(output.stdout, "permission: allow\n");
    assert_eq!(world.log("last").end()["outcome"], json!("completed"));
}
