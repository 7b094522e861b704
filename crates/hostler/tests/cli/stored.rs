//! Homes as releases wrote them, made by `scripts/store-home`. Every later hostler must open each whole.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::support::{HOSTLER, World};

/// What that release printed for a command.
#[derive(Deserialize)]
struct Answer {
    command: String,
    lines: Value,
}

#[test]
fn format_1_opens_whole() {
    opens_whole("1");
}

fn opens_whole(format: &str) {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(format);
    let mut world = World::with_config("");
    world.set("PATH", &format!("{}:/usr/bin:/bin", Path::new(HOSTLER).parent().unwrap().display()));
    copy_privately(&fixture.join("home"), &world.path("state"));

    let answers = fs::read_to_string(fixture.join("answers.jsonl")).unwrap();
    gives(&world, &answers);
    fs::remove_file(world.path("state/index.sqlite")).unwrap();
    gives(&world, &answers);

    let recall =
        |key| world.run(&["-C", "/tmp", "--thread-key", key, "[[recall]]"]).exits(0).events();
    // This goes on from the endpoint's own history, without the turn that was taken back.
    let rewound = recall("model");
    assert_eq!(rewound.last("session.started")["origin"], "forked");
    assert_eq!(rewound.text(), "MARK-first");
    // The agent's own session is not in the home, so this comes from the log.
    assert_eq!(recall("agent").text(), "MARK-first MARK-second");
    // Without its stored secret, it would be refused.
    world.run(&["-p", "keyed", "hi"]).exits(0);
}

fn gives(world: &World, answers: &str) {
    for line in answers.lines() {
        let Answer { command, lines: then } = serde_json::from_str(line).unwrap();
        let args: Vec<_> = command.split(' ').chain(["--json"]).collect();
        let now = Value::from(world.hostler(&args).exits(0).events().0);
        assert!(keeps(&now, &then), "`{command}` gave {then}\nand now gives {now}");
    }
}

/// An object may have gained fields.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| keeps(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        // jq, which wrote the answers, turns 2.0 into 2.
        (Value::Number(now), Value::Number(then)) => now.as_f64() == then.as_f64(),
        _ => now == then,
    }
}

/// git keeps no modes.
fn copy_privately(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            copy_privately(&entry.path(), &to.join(entry.file_name()));
        }
    } else {
        fs::copy(from, to).unwrap();
    }
    let mode = if from.is_dir() { 0o700 } else { 0o600 };
    fs::set_permissions(to, fs::Permissions::from_mode(mode)).unwrap();
}
