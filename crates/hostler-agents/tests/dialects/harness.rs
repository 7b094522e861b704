//! Runs a dialect behind its framing, with a clock that moves only when told to.

use std::time::Duration;

use hostler_protocol::{Failure, Mode};
use hostler_provider::{
    Agent, Command, Driver, Exit, Prompt, Reply, Report, SessionSetup, TurnEnd,
};
use serde_json::Value;

use crate::transcript::brief;

/// A supervised session in `/workspace`.
pub(crate) fn setup() -> SessionSetup {
    SessionSetup::new("/workspace", Mode::Supervised, "/private", "/state")
        .with_command(vec!["agent".to_owned()])
}

#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "most are reports")]
pub(crate) enum Happening {
    /// What the host or the world did, in words.
    Given(String),
    Sent(Value),
    Reported(Report),
}

pub(crate) struct Session {
    driver: Driver,
    now: Duration,
    prompts: u32,
    log: Vec<Happening>,
}

impl Session {
    pub(crate) fn start(agent: &dyn Agent, setup: &SessionSetup) -> Self {
        let driver = Driver::start(agent.dialect(setup));
        let mut session = Self { driver, now: Duration::ZERO, prompts: 0, log: Vec::new() };
        session.collect();
        session
    }

    /// The prompts' ids are `prompt-1`, `prompt-2` and so on.
    pub(crate) fn prompt(&mut self, text: &str) -> &mut Self {
        self.prompts += 1;
        self.command(Command::Prompt(Prompt::new(format!("prompt-{}", self.prompts), text)))
    }

    pub(crate) fn reply(&mut self, key: &str, reply: Reply) -> &mut Self {
        self.command(Command::Reply(key.to_owned(), reply))
    }

    pub(crate) fn cancel(&mut self) -> &mut Self {
        self.command(Command::Cancel)
    }

    pub(crate) fn command(&mut self, command: Command) -> &mut Self {
        self.log.push(Happening::Given(brief(&command)));
        self.driver.handle_command(self.now, command);
        self.collect()
    }

    /// One line from the agent: a `json!` value, or text.
    pub(crate) fn frame(&mut self, frame: impl std::fmt::Display) -> &mut Self {
        self.bytes(format!("{frame}\n").as_bytes())
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.driver.handle_bytes(self.now, bytes);
        self.collect()
    }

    /// Lets time pass, firing each timer that falls due.
    pub(crate) fn wait(&mut self, milliseconds: u64) -> &mut Self {
        let until = self.now + Duration::from_millis(milliseconds);
        while let Some(at) = self.driver.timer().filter(|at| *at <= until) {
            self.set_clock(at.max(self.now)).fire_timer();
        }
        self.set_clock(until)
    }

    pub(crate) fn set_clock(&mut self, now: Duration) -> &mut Self {
        self.now = now;
        self
    }

    pub(crate) fn fire_timer(&mut self) -> &mut Self {
        self.log.push(Happening::Given("timer".to_owned()));
        self.driver.handle_time(self.now);
        self.collect()
    }

    pub(crate) fn exit(&mut self, exit: &Exit) -> &mut Self {
        self.log.push(Happening::Given(format!("exit {}", brief(exit))));
        self.driver.handle_exit(self.now, exit);
        self.collect()
    }

    /// Forgets what has happened, so that a test sees only what follows.
    pub(crate) fn clear(&mut self) -> &mut Self {
        self.log.clear();
        self
    }

    pub(crate) fn log(&self) -> &[Happening] {
        &self.log
    }

    pub(crate) fn sent(&self) -> Vec<&Value> {
        let sent = self.log.iter().filter_map(|happening| match happening {
            Happening::Sent(line) => Some(line),
            _ => None,
        });
        sent.collect()
    }

    /// Adjacent text for one field is merged.
    pub(crate) fn reports(&self) -> Vec<&Report> {
        let reports = self.log.iter().filter_map(|happening| match happening {
            Happening::Reported(report) => Some(report),
            _ => None,
        });
        reports.collect()
    }

    pub(crate) fn ends(&self) -> Vec<TurnEnd> {
        let ends = self.reports().into_iter().filter_map(|report| match report {
            Report::TurnEnded(end) => Some(end.clone()),
            _ => None,
        });
        ends.collect()
    }

    /// The failure of the one turn that has ended.
    #[track_caller]
    pub(crate) fn failure(&self) -> Failure {
        match self.ends().as_slice() {
            [TurnEnd::Failed(failure)] => (**failure).clone(),
            _ => panic!("expected one failed turn:\n{}", self.transcript()),
        }
    }

    /// `*` was given to the dialect, `>` it sent to the agent, and `<` it reported to the host.
    pub(crate) fn transcript(&self) -> String {
        let lines = self.log.iter().map(|happening| match happening {
            Happening::Given(what) => format!("* {what}\n"),
            Happening::Sent(line) => format!("> {}\n", brief(line)),
            Happening::Reported(report) => format!("< {}\n", brief(report)),
        });
        lines.collect()
    }

    fn collect(&mut self) -> &mut Self {
        for line in String::from_utf8(self.driver.take_bytes()).unwrap().lines() {
            self.log.push(Happening::Sent(serde_json::from_str(line).unwrap()));
        }
        for report in self.driver.take_reports() {
            match (self.log.last_mut(), report) {
                (Some(Happening::Reported(Report::Text(last))), Report::Text(next))
                    if last.key == next.key && last.field == next.field =>
                {
                    last.text.push_str(&next.text);
                }
                (_, report) => self.log.push(Happening::Reported(report)),
            }
        }
        self
    }
}
