//! The lines between a program and its dialect, in both directions.

use hostler_provider::Report;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Rule;
use crate::evidence::{Evidence, Judgement, Miss, excerpt, need, require};
use crate::recording::{Entry, Input};
use crate::replay::{Delivery, NoReplay, essence, replay};
use crate::step::{STRAY_ID, Step};

const UNKNOWN: &[&str] = &[
    r#"{"type":"from_the_future","id":"x"}"#,
    r#"{"jsonrpc":"2.0","method":"from/the_future","params":{}}"#,
];
const MALFORMED: &[&str] = &["Update available!", r#"{"type":"#, "[1,2]", "null", r#"{"type":7}"#];
const NO_DIALECT: &str = "it has no program whose lines could be replayed";

pub(super) const RULES: &[Rule] = &[
    Rule {
        name: "input.unknown-method",
        asks: "A JSON-RPC program answers an unknown request with an error, and goes on.",
        fix: "Answer every request that has an `id`; with the error -32601 if its method is unknown.",
        steps: &[Step::UnknownMethod],
        judge: unknown_method,
    },
    Rule {
        name: "input.malformed",
        asks: "A JSON-RPC program outlives a line that is not JSON.",
        fix: "Skip such a line, or answer it with the error -32700.",
        steps: &[Step::MalformedLine],
        judge: |evidence| evidence.answers(Step::MalformedLine),
    },
    Rule {
        name: "output.understood",
        asks: "All that the program prints is understood.",
        fix: "Write logs to stderr and only the protocol to stdout, or add a rule for the line.",
        steps: &[Step::Allow],
        judge: understood,
    },
    Rule {
        name: "output.unknown",
        asks: "Lines of unknown types change nothing.",
        fix: "Match lines by their type, and leave the state alone for any other.",
        steps: &[Step::Allow],
        judge: |evidence| same_as_whole(evidence, Delivery::Among(UNKNOWN)),
    },
    Rule {
        name: "output.malformed",
        asks: "Lines that are not JSON objects change nothing.",
        fix: "Treat a line that does not parse as not understood, and go on.",
        steps: &[Step::Allow],
        judge: |evidence| same_as_whole(evidence, Delivery::Among(MALFORMED)),
    },
    Rule {
        name: "replay.same",
        asks: "The recorded lines give the recorded reports again.",
        fix: "Let a dialect depend on its setup and its input alone. After a deliberate change, record anew.",
        steps: &[Step::Allow],
        judge: same_as_recorded,
    },
    Rule {
        name: "replay.bytes",
        asks: "They give the same reports a byte at a time.",
        fix: "Keep no state outside the dialect, and leave framing to the engine.",
        steps: &[Step::Allow],
        judge: |evidence| same_as_whole(evidence, Delivery::ByteAtATime),
    },
    Rule {
        name: "replay.crlf",
        asks: "They give the same reports with CRLF.",
        fix: "Keep no state outside the dialect, and leave framing to the engine.",
        steps: &[Step::Allow],
        judge: |evidence| same_as_whole(evidence, Delivery::Crlf),
    },
];

fn unknown_method(evidence: &Evidence<'_>) -> Judgement {
    #[derive(Deserialize)]
    struct Refusal {
        id: String,
        #[serde(rename = "error")]
        _error: IgnoredAny,
    }
    evidence.answers(Step::UnknownMethod)?;
    let is_refusal = |entry: &Entry| {
        matches!(entry, Entry::Given(_, Input::Frame(frame))
            if serde_json::from_str::<Refusal>(frame).is_ok_and(|it| it.id == STRAY_ID))
    };
    require(evidence.entries().any(is_refusal), || "the request got no error".to_owned())
}

fn understood(evidence: &Evidence<'_>) -> Judgement {
    // Their answers to the bench's own lines mean nothing to a dialect.
    let is_ordinary = |step| !matches!(step, Step::UnknownMethod | Step::MalformedLine);
    let acts = evidence.acts().filter(|(step, _)| is_ordinary(*step));
    let unhandled = acts.flat_map(|(_, act)| act.reports()).find_map(|report| match report {
        Report::Unhandled(line) if !line.contains(STRAY_ID) => Some(line),
        _ => None,
    });
    require(unhandled.is_none(), || format!("{} was not", excerpt(&unhandled)))?;
    evidence.completed(Step::Greet).map(drop)
}

fn same_as_recorded(evidence: &Evidence<'_>) -> Judgement {
    compare(evidence, evidence.recorded, Delivery::Whole)
}

fn same_as_whole(evidence: &Evidence<'_>, delivery: Delivery) -> Judgement {
    compare(evidence, &evidence.sessions, delivery)
}

fn compare(evidence: &Evidence<'_>, expected: &[Vec<Entry>], delivery: Delivery) -> Judgement {
    let has_lines = |session: &&Vec<Entry>| {
        session.iter().any(|entry| matches!(entry, Entry::Given(_, Input::Frame(_))))
    };
    let mut sessions = expected.iter().filter(has_lines).peekable();
    need(sessions.peek().is_some(), NO_DIALECT)?;
    sessions.try_for_each(|session| {
        let replayed = replay(evidence.provider, session, delivery).map_err(|why| match why {
            NoReplay::NoDialect => Miss::NotRun(NO_DIALECT.to_owned()),
            NoReplay::Panicked => Miss::Failed("the dialect panicked".to_owned()),
        })?;
        let (found, expected) = (essence(&replayed), essence(session));
        let same = found.iter().zip(&expected).take_while(|(found, expected)| found == expected);
        let at = same.count();
        let show = |it: Option<&Report>| it.map_or_else(|| "nothing".to_owned(), excerpt);
        require(found == expected, || {
            format!("it gave {} in place of {}", show(found.get(at)), show(expected.get(at)))
        })
    })
}
