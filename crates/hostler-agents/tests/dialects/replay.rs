//! Replays what `scripts/record` took down from the real agents.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hostler_provider::{Agent, Command, Report};
use serde::Deserialize;

use crate::agents;
use crate::harness::{Happening, Session};
use crate::recording::{Entry, Input};

/// How the agent's stdout reaches the driver.
#[derive(Clone, Copy, Debug)]
enum Delivery {
    Whole,
    ByteAtATime,
    Crlf,
}

impl Delivery {
    fn deliver(self, line: &str, session: &mut Session) {
        match self {
            Self::Whole => _ = session.frame(line),
            Self::ByteAtATime => line.bytes().chain(*b"\n").for_each(|b| _ = session.bytes(&[b])),
            Self::Crlf => _ = session.frame(format_args!("{line}\r")),
        }
    }
}

/// One process of a recording, with the host's view of whether a turn runs.
struct Process {
    session: Session,
    in_turn: bool,
    checked: usize,
}

impl Process {
    fn give(&mut self, input: Input, delivery: Delivery) -> Result<(), &'static str> {
        let exits = matches!(input, Input::Exit(_));
        match input {
            Input::Setup(_) => {}
            Input::Command(command) => {
                let prompts = matches!(command, Command::Prompt(_) | Command::Compact(_));
                if prompts && std::mem::replace(&mut self.in_turn, true) {
                    return Err("the turn before this prompt did not end");
                }
                self.session.command(command);
            }
            Input::Frame(frame) => delivery.deliver(frame.get(), &mut self.session),
            Input::Noise(line) => delivery.deliver(&line, &mut self.session),
            Input::Timer => _ = self.session.fire_timer(),
            Input::Exit(exit) => _ = self.session.exit(&exit),
        }
        for happening in &self.session.log()[self.checked..] {
            let Happening::Reported(report) = happening else { continue };
            match report {
                Report::Unhandled(_) => return Err("a frame was not understood"),
                Report::AgentTurn => self.in_turn = true,
                Report::TurnEnded(_) | Report::Lost(_) if self.in_turn => self.in_turn = false,
                Report::TurnEnded(_) | Report::Lost(_) => return Err("no turn was there to end"),
                _ => {}
            }
        }
        self.checked = self.session.log().len();
        // The host fails a turn that its agent's exit leaves open.
        self.in_turn &= !exits;
        Ok(())
    }
}

fn replay(agent: &dyn Agent, path: &Path, delivery: Delivery) -> Vec<Session> {
    let mut processes = Vec::new();
    for (index, line) in fs::read_to_string(path).unwrap().lines().enumerate() {
        let place = format!("{}:{} ({delivery:?})", path.display(), index + 1);
        let Entry(milliseconds, input) = serde_json::from_str(line).expect(&place);
        if let Input::Setup(setup) = &input {
            let session = Session::start(agent, setup);
            processes.push(Process { session, in_turn: false, checked: 0 });
        }
        let process = processes.last_mut().expect("a recording starts with a setup");
        process.session.set_clock(Duration::from_millis(milliseconds));
        if let Err(problem) = process.give(input, delivery) {
            panic!("{place}: {problem}\n{}", process.session.transcript());
        }
    }
    assert!(!processes.is_empty(), "{} is empty", path.display());
    for Process { session, in_turn, .. } in &processes {
        assert!(!in_turn, "{}: a turn did not end\n{}", path.display(), session.transcript());
    }
    processes.into_iter().map(|process| process.session).collect()
}

/// The name, without extension, and the path of all that is in a folder under `tests`.
fn list(folder: &str) -> Vec<(String, PathBuf)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder);
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let named = paths.map(|path| (path.file_stem().unwrap().to_str().unwrap().to_owned(), path));
    let mut visible: Vec<_> = named.filter(|(name, _)| !name.starts_with('.')).collect();
    visible.sort();
    visible
}

fn recordings() -> Vec<(String, String, PathBuf)> {
    let of_agent = |(agent, _): (String, PathBuf)| {
        let files = list(&format!("recordings/{agent}"));
        files.into_iter().map(move |(name, path)| (agent.clone(), name, path))
    };
    list("recordings").into_iter().flat_map(of_agent).collect()
}

#[test]
fn every_scenario_has_a_recording_and_every_recording_a_scenario() {
    #[derive(Deserialize)]
    struct File {
        scenario: Vec<Scenario>,
    }
    #[derive(Deserialize)]
    struct Scenario {
        name: String,
    }

    let mut scenarios = BTreeSet::new();
    for (agent, path) in list("scenarios") {
        let file: File = toml::from_str(&fs::read_to_string(path).unwrap()).unwrap();
        for Scenario { name } in file.scenario {
            assert!(scenarios.insert(format!("{agent} {name}")), "{agent} has {name} twice");
        }
    }
    let recorded = recordings().into_iter().map(|(agent, name, _)| format!("{agent} {name}"));
    let recorded: BTreeSet<_> = recorded.collect();
    let odd: Vec<_> = scenarios.symmetric_difference(&recorded).collect();
    assert!(odd.is_empty(), "record these with scripts/record, or delete them: {odd:?}");
    assert!(!scenarios.is_empty());
}

#[test]
fn recordings_give_the_same_reports_however_their_bytes_arrive() {
    for (agent_name, name, path) in recordings() {
        let agent = agents::named(&agent_name).expect("the agent is listed in agents.rs");
        let whole = replay(agent.as_ref(), &path, Delivery::Whole);
        for delivery in [Delivery::ByteAtATime, Delivery::Crlf] {
            for (other, whole) in replay(agent.as_ref(), &path, delivery).iter().zip(&whole) {
                assert_eq!(other.log(), whole.log(), "{} ({delivery:?})", path.display());
            }
        }
        let transcripts: Vec<_> = whole.iter().map(Session::transcript).collect();
        insta::with_settings!({
            snapshot_path => format!("../snapshots/{agent_name}"),
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, { insta::assert_snapshot!(name, transcripts.join("\n* a new process\n")) });
    }
}
