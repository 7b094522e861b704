//! Gives a dialect what it was given live, in several ways.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use hostler_provider::{Driver, Provider, Report};

use crate::recording::{Entry, Input};

/// How the program's lines reach the dialect.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Delivery {
    Whole,
    ByteAtATime,
    Crlf,
    /// These go before each of them.
    Among(&'static [&'static str]),
}

pub(crate) enum NoReplay {
    NoDialect,
    Panicked,
}

/// The session's entries, with the reports that the provider's dialect now makes in place of the recorded ones.
pub(crate) fn replay(
    provider: &dyn Provider,
    session: &[Entry],
    delivery: Delivery,
) -> Result<Vec<Entry>, NoReplay> {
    let run = AssertUnwindSafe(|| run(provider, session, delivery));
    catch_unwind(run).map_err(|_| NoReplay::Panicked)?.ok_or(NoReplay::NoDialect)
}

fn run(provider: &dyn Provider, session: &[Entry], delivery: Delivery) -> Option<Vec<Entry>> {
    let (mut driver, mut entries) = (None, Vec::new());
    for entry in session.iter().filter(|entry| entry.report().is_none()) {
        entries.push(entry.clone());
        let Entry::Given(microseconds, input) = entry else { continue };
        if let Input::Setup(setup) = input {
            driver = Some(Driver::start(provider.dialect(&setup.clone().restore())?));
        }
        let (driver, now) = (driver.as_mut()?, Duration::from_micros(*microseconds));
        match input {
            Input::Setup(_) => {}
            Input::Command(command) => driver.handle_command(now, command.clone()),
            Input::Frame(frame) => deliver(frame, delivery, |it| driver.handle_bytes(now, it)),
            Input::Timer => driver.handle_time(now),
            Input::Exit(exit) => driver.handle_exit(now, exit),
        }
        entries.extend(driver.take_reports().into_iter().map(|it| Entry::Report(it.into())));
    }
    driver.map(|_| entries)
}

fn deliver(frame: &str, delivery: Delivery, mut read: impl FnMut(&[u8])) {
    match delivery {
        Delivery::Whole => read(format!("{frame}\n").as_bytes()),
        Delivery::ByteAtATime => frame.bytes().chain(*b"\n").for_each(|byte| read(&[byte])),
        Delivery::Crlf => read(format!("{frame}\r\n").as_bytes()),
        Delivery::Among(others) => read(format!("{}\n{frame}\n", others.join("\n")).as_bytes()),
    }
}

/// What two runs must agree on. Text is joined, since reads cut it anywhere; the engine adds notices of its own.
pub(crate) fn essence(entries: &[Entry]) -> Vec<Report> {
    let mut reports = Vec::new();
    for report in entries.iter().filter_map(Entry::report) {
        match (report, reports.last_mut()) {
            (Report::Spawned(_) | Report::Notice(_) | Report::Unhandled(_), _) => {}
            (Report::Text(text), Some(Report::Text(last)))
                if (&text.key, &text.field) == (&last.key, &last.field) =>
            {
                last.text.push_str(&text.text);
            }
            _ => reports.push(report.clone()),
        }
    }
    reports
}
