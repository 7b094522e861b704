//! hostler's own tool loop, behind a go-between that breaks one promise.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hostler::protocol::{ErrorCategory, Failure};
use hostler::provider::{
    Command, Declaration, Link, Provider, Report, SessionFuture, SessionSetup,
};
use hostler_models::{Api, Endpoint};
use serde_json::json;
use tokio::sync::mpsc;

#[derive(Clone, Copy)]
pub(super) struct Fault {
    pub declares: fn(&mut Declaration),
    pub starts: fn(&mut SessionSetup),
    /// Gives what is passed on to the loop.
    pub hears: fn(Command, &mut Memory) -> Option<Command>,
    /// Gives what is passed on to the bench.
    pub says: fn(Report, &mut Memory) -> Vec<Report>,
}

pub(super) const SOUND: Fault = Fault {
    declares: |_| {},
    starts: |_| {},
    hears: |command, _| Some(command),
    says: |report, _| vec![report],
};

/// What a fault knows of its session, and can do to it.
pub(super) struct Memory {
    pub setup: SessionSetup,
    pub turns: u64,
    pub has_text: bool,
    /// For the fault's own use.
    pub flag: bool,
    pub crashes: bool,
    pub own_commands: Vec<Command>,
    pub own_reports: Vec<Report>,
    /// Of all sessions.
    pub running_turns: Arc<AtomicUsize>,
}

pub(super) struct Saboteur(pub Fault, pub Arc<AtomicUsize>);

fn endpoint() -> Endpoint {
    Endpoint::new(Api::Chat).with_keys(&json!({"retries": 0})).unwrap()
}

impl Provider for Saboteur {
    fn declaration(&self) -> Declaration {
        let mut declaration = endpoint().declaration();
        (self.0.declares)(&mut declaration);
        declaration
    }

    fn run(&self, mut setup: SessionSetup, mut link: Link) -> SessionFuture {
        let fault = self.0;
        let mut memory = Memory {
            setup: setup.clone(),
            turns: 0,
            has_text: false,
            flag: false,
            crashes: false,
            own_commands: Vec::new(),
            own_reports: Vec::new(),
            running_turns: Arc::clone(&self.1),
        };
        (fault.starts)(&mut setup);
        let ((commands, inbox), (outbox, mut reports)) = (mpsc::channel(64), mpsc::channel(64));
        let session = endpoint().run(setup, Link::new(inbox, outbox, link.children.clone()));
        Box::pin(async move {
            let mut task = tokio::task::JoinSet::new();
            task.spawn(session);
            while !memory.crashes {
                tokio::select! {
                    Some(command) = link.commands.recv() => memory.hear(command, fault),
                    batch = reports.recv() => match batch {
                        Some(batch) => batch.into_iter().for_each(|it| memory.say(it, fault)),
                        None => return task.join_next().await.unwrap().unwrap(),
                    },
                }
                for command in std::mem::take(&mut memory.own_commands) {
                    commands.send(command).await.ok();
                }
                link.reports.send(std::mem::take(&mut memory.own_reports)).await.ok();
            }
            Err(Failure::new(ErrorCategory::Crashed, "it crashed").into())
        })
    }
}

impl Memory {
    fn hear(&mut self, command: Command, fault: Fault) {
        let command = (fault.hears)(command, self);
        if matches!(command, Some(Command::Prompt(_))) {
            (self.turns, self.has_text) = (self.turns + 1, false);
            self.running_turns.fetch_add(1, Ordering::Relaxed);
        }
        self.own_commands.splice(..0, command);
    }

    fn say(&mut self, report: Report, fault: Fault) {
        self.has_text |= matches!(&report, Report::Text(it) if !it.text.is_empty());
        if matches!(report, Report::TurnEnded(_)) {
            self.running_turns.fetch_sub(1, Ordering::Relaxed);
        }
        let reports = (fault.says)(report, self);
        self.own_reports.extend(reports);
    }

    /// Ends the session at once if this holds.
    pub(super) fn crash_if<T>(&mut self, holds: bool, otherwise: T) -> Option<T> {
        self.crashes |= holds;
        (!holds).then_some(otherwise)
    }
}
