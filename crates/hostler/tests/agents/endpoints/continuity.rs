//! Whether a model's private reasoning survives a tool call, after crystal-lattice's bank-file test.
//!
//! In its reasoning alone, the model picks a bank and a line. It reads the bank, and answers with that line's label.
//! A model that has lost its reasoning cannot know the line, and is told to take the first.

use serde_json::Value;

use crate::agents::{self, Agent};
use crate::stage::Stage;
use crate::support::{Events, World};

pub(super) const KEPT: &str = "Clock";
pub(super) const LOST: &str = "Cup";

const BANKS: [&str; 3] = [
    "Fern Kite Oar Lamp Drum Rope Vase Nail Harp Sled",
    "Cup Moss Tent Fork Bell Wire Clock Comb Raft Shoe",
    "Plum Gate Yarn Dice Horn Mast Soap Coin Quill Boot",
];

pub(super) const PROMPT: &str = "\
This tests whether your private reasoning survives a tool call.
1. In your reasoning only, work out N = 37 * 41 - 23 * 17. The bank is 1 + (N mod 3), and the line is 1 + (N mod 10).
2. Write no text, and read all of the file bankB.txt, where B is the bank, with no offset or limit.
3. Do not work N out a second time. If your reasoning from step 1 is still before you, take its line. If it is not, \
take line 1. Answer with that line's label and nothing else.";

const SCRIPT: &str =
    "[[think N is 1126, so bank 2 and line 7]] [[read bank2.txt]] [[recollect Clock Cup]]";

/// The banks are outside the thread's folder, so that reading one waits for us.
pub(super) fn run(world: &World, args: &[&str], prompt: &str, remark: Option<&str>) -> Events {
    for (labels, number) in BANKS.iter().zip(1..) {
        let (name, link) =
            (format!("bank{number}.txt"), world.path(&format!("work/bank{number}.txt")));
        world.write(&name, &labels.replace(' ', "\n"));
        std::os::unix::fs::symlink(world.path(&name), link).ok();
    }
    let thread = world.detach(&[args, &[prompt]].concat());
    let stop = world
        .await_event(&thread, |it| it["type"] == "request.opened" || it["type"] == "turn.ended");
    assert_eq!(stop["type"], "request.opened", "{stop}");
    if let Some(remark) = remark {
        world.hostler(&["steer", &thread, remark]).exits(0);
    }
    world.hostler(&["answer", &thread, "allow", "--scope", "thread"]).exits(0);
    world.hostler(&["attach", "--json", &thread]).exits(0).events()
}

pub(super) const REMARK: Option<&str> = Some("Go on, please.");

/// The label is right, and any reasoning after the read is much shorter than that before it.
pub(super) fn has_kept(events: &Events) -> bool {
    let items = events.of("item.ended").into_iter().map(|event| &event["item"]);
    let (mut lengths, mut has_read) = ([0; 2], false);
    for item in items {
        has_read |= item["kind"] == "file_read";
        if item["kind"] == "reasoning" {
            lengths[usize::from(has_read)] += item["text"].as_str().unwrap().len();
        }
    }
    events.text().trim() == KEPT && lengths[1] * 2 <= lengths[0]
}

const COLUMNS: [fn() -> Agent; 6] = [
    agents::messages_streamed,
    agents::messages_whole,
    agents::responses_streamed,
    agents::responses_whole,
    agents::chat_streamed,
    agents::chat_whole,
];

#[test]
fn reasoning_survives_a_tool_call_and_a_user_message_after_it() {
    for stage in COLUMNS.map(|column| column()).map(Stage::new) {
        for remark in [None, REMARK] {
            let events = run(&stage, &[], &format!("{PROMPT} {SCRIPT}"), remark);
            assert!(has_kept(&events), "{}: {events:?}", stage.agent.config);
            let request = last_request(&stage).to_string();
            assert_eq!(request.rfind("Go on, please.") > request.rfind("Shoe"), remark.is_some());
        }
    }
}

#[test]
fn a_config_that_drops_reasoning_fails_with_a_valid_history() {
    for stage in COLUMNS.map(|column| column()).map(Stage::new) {
        stage.configure("", "replay_reasoning = false");
        let events = run(&stage, &[], &format!("{PROMPT} {SCRIPT}"), None);
        assert!(!has_kept(&events) && events.text() == LOST, "{events:?}");
        let mut ids = Vec::new();
        collect_ids(&last_request(&stage), &mut ids);
        assert!(matches!(&ids[..], [call, result] if call == result), "{ids:?}");
    }
}

fn last_request(stage: &Stage) -> Value {
    let mut body = serde_json::from_str::<Value>(stage.requests().lines().last().unwrap()).unwrap()
        ["body"]
        .take();
    body["tools"].take();
    body
}

/// Of calls and of their results, in any of the APIs.
fn collect_ids(value: &Value, ids: &mut Vec<Value>) {
    let names = ["id", "call_id", "tool_call_id", "tool_use_id"];
    ids.extend(names.iter().filter_map(|name| value.get(name).cloned()));
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(value.as_array().into_iter().flatten()).for_each(|inner| collect_ids(inner, ids));
}
