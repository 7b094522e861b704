//! An agent's name on the first line, and a recording on the others. Its entries need not make sense together.
#![no_main]

#[path = "../crates/hostler-agents/tests/dialects/agents.rs"]
mod agents;
#[path = "../crates/hostler-agents/tests/dialects/recording.rs"]
mod recording;

use std::time::Duration;

use hostler_provider::Driver;

use self::recording::{Entry, Input};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines();
    let Some(agent) = lines.next().and_then(agents::named) else { return };
    let (mut running, mut now) = (None, Duration::ZERO);
    for Entry(_, input) in lines.filter_map(|line| serde_json::from_str(line).ok()) {
        match (input, &mut running) {
            (Input::Setup(setup), _) => running = Some(Driver::start(agent.dialect(&setup))),
            (_, None) => {}
            (Input::Command(command), Some(driver)) => driver.handle_command(now, command),
            (Input::Frame(frame), Some(driver)) => {
                driver.handle_bytes(now, format!("{frame}\n").as_bytes());
            }
            (Input::Noise(line), Some(driver)) => {
                driver.handle_bytes(now, format!("{line}\n").as_bytes());
            }
            (Input::Timer, Some(driver)) => {
                now = driver.timer().unwrap_or(now);
                driver.handle_time(now);
            }
            (Input::Exit(exit), Some(driver)) => {
                driver.handle_exit(now, &exit);
                running = None;
            }
        }
    }
});
