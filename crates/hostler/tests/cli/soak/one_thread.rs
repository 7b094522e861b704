//! Ten clients race for one thread, while runners and clients are killed.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::Duration;

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::Value;

use crate::fake_with;
use crate::support::{World, eventually, signal};

const CLIENTS: u64 = 10;
const PROMPTS: u64 = 6;
const WORDS: usize = 20;

/// One prompt, and what its client saw.
struct Sent {
    tag: String,
    shown: Vec<Value>,
    /// The client lived, so it was told that its prompt was taken.
    is_acknowledged: bool,
}

fn send(world: &World, thread: &str, tag: String, rng: &mut Rng) -> Sent {
    let prompt = format!("{tag} [[stream {WORDS} 2]]");
    let is_detached = rng.u8(..4) == 0;
    let client = world.spawn(&[
        "run",
        if is_detached { "--detach" } else { "--json" },
        "--thread",
        thread,
        &prompt,
    ]);
    if rng.u8(..4) == 0 {
        sleep(Duration::from_millis(rng.u64(..120)));
        signal(client.child.id(), Signal::KILL);
    }
    let output = client.finish();
    let shown = if is_detached { Vec::new() } else { output.events().0 };
    if let Some(code) = output.code {
        let outcome =
            shown.last().map_or("completed", |last| last["outcome"].as_str().unwrap_or("none"));
        assert!(
            matches!((code, outcome), (0, "completed") | (1, "interrupted")),
            "{}{}",
            output.stdout,
            output.stderr
        );
    }
    // A pause lets the runner leave, so that clients also race to start one.
    sleep(Duration::from_millis(rng.u64(..200)));
    Sent { tag, shown, is_acknowledged: output.code.is_some() }
}

#[test]
fn nothing_is_lost_or_doubled() {
    let seed = super::setting("HOSTLER_TEST_SEED", 1);
    let world = &fake_with("idle_timeout = \"20ms\"", "");
    let thread = &world.run(&["first"]).exits(0).events().thread().to_owned();
    eventually("the runner leaves", || world.runner(thread).is_none());
    let mut follower = world.spawn(&["log", "--json", "--follow", thread]);

    let is_over = &AtomicBool::new(false);
    let sent: Vec<Sent> = scope(|scope| {
        scope.spawn(move || {
            let mut rng = Rng::with_seed(seed);
            while !is_over.load(Ordering::Relaxed) {
                sleep(Duration::from_millis(rng.u64(50..500)));
                world.runner(thread).inspect(|runner| signal(*runner, Signal::KILL));
            }
        });
        let client = |client| {
            let mut rng = Rng::with_seed(seed * 100 + client);
            scope.spawn(move || {
                (0..PROMPTS)
                    .map(|n| send(world, thread, format!("<{client}.{n}>"), &mut rng))
                    .collect::<Vec<_>>()
            })
        };
        let results: Vec<_> =
            (0..CLIENTS).map(client).collect::<Vec<_>>().into_iter().map(|it| it.join()).collect();
        is_over.store(true, Ordering::Relaxed);
        results.into_iter().flat_map(Result::unwrap).collect()
    });

    world.run(&["--thread", thread, "[[say the last]]"]).exits(0);
    follower.await_event(|event| event["type"] == "turn.ended" && event["text"] == "the last");
    signal(follower.child.id(), Signal::KILL);
    let (followed, log) = (follower.finish().events(), world.log(thread));
    assert!(followed.0 == log.0, "the follower saw {} events of {}", followed.0.len(), log.0.len());

    for Sent { tag, shown, is_acknowledged } in &sent {
        assert!(
            shown.iter().all(|event| log.0.contains(event)),
            "{tag} was shown what the log lacks"
        );
        let has_tag = |text: &Value| text.as_str().is_some_and(|text| text.starts_with(tag));
        let carriers = log
            .0
            .iter()
            .filter(|event| has_tag(&event["input"]) || has_tag(&event["item"]["text"]));
        let turns = carriers.map(|event| event["turn"].to_string()).collect::<HashSet<_>>().len();
        assert!(turns == 1 || (turns == 0 && !is_acknowledged), "{tag} is in {turns} turns");
    }
    let whole: String = (0..WORDS).map(|number| format!("w{number} ")).collect();
    let ends = log.of("turn.ended");
    let raced = &ends[1..ends.len() - 1];
    for end in raced {
        let text = end["text"].as_str().unwrap();
        assert!(
            text == whole || (end["outcome"] != "completed" && whole.starts_with(text)),
            "{end}"
        );
    }
    for outcome in ["completed", "interrupted"] {
        assert!(
            raced.iter().any(|end| end["outcome"] == outcome),
            "the soak had no {outcome} turn"
        );
    }
}
