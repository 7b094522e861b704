//! A fault for each rule that looks at commands and reports.

use std::sync::atomic::Ordering;

use hostler::protocol::{Capabilities, ErrorCategory, Failure, ItemKind, ItemStatus, TextField};
use hostler::provider::{
    Command, Declaration, ItemReport, Prompt, Reply, Report, SessionSetup, Text, TurnEnd,
};
use serde_json::json;

use super::saboteur::{Fault, Memory, SOUND};

fn declares(declares: fn(&mut Declaration)) -> Fault {
    Fault { declares, ..SOUND }
}

fn starts(starts: fn(&mut SessionSetup)) -> Fault {
    Fault { starts, ..SOUND }
}

fn hears(hears: fn(Command, &mut Memory) -> Option<Command>) -> Fault {
    Fault { hears, ..SOUND }
}

fn says(says: fn(Report, &mut Memory) -> Vec<Report>) -> Fault {
    Fault { says, ..SOUND }
}

/// Changes the reports that fit a pattern.
macro_rules! edits {
    ($memory:pat, $pattern:pat $(if $guard:expr)? => $edit:expr) => {
        says(|mut report, $memory| {
            match &mut report {
                $pattern $(if $guard)? => $edit,
                _ => {}
            }
            vec![report]
        })
    };
}

/// Puts other reports in place of those that fit a pattern.
macro_rules! swaps {
    ($memory:pat, $pattern:pat $(if $guard:expr)? => $others:expr) => {
        says(|report, $memory| match report {
            $pattern $(if $guard)? => $others.into(),
            other => vec![other],
        })
    };
}

/// Puts another command, or none, in place of those that fit a pattern.
macro_rules! mishears {
    ($memory:pat, $pattern:pat $(if $guard:expr)? => $other:expr) => {
        hears(|command, $memory| match command {
            $pattern $(if $guard)? => $other,
            other => Some(other),
        })
    };
}

fn text(key: &str, text: &str) -> Report {
    Text::new(key, ItemKind::Message, TextField::Text, text).into()
}

fn failure() -> TurnEnd {
    Failure::new(ErrorCategory::Unknown, "<it> & \"failed\" \u{1b}[2J").into()
}

fn forget(setup: &mut SessionSetup) {
    (setup.resume, setup.fork) = (None, false);
}

fn leave_behind(setup: &SessionSetup, argument: &str) {
    let mut command = tokio::process::Command::new("sh");
    command.args(["-c", "sleep 300; :", argument]).env_clear().envs(setup.env.iter());
    command.spawn().unwrap();
}

pub(super) fn all() -> Vec<(&'static str, Fault)> {
    [declarations(), sessions(), turns(), grammar(), cancels(), errors(), safety()].concat()
}

fn declarations() -> Vec<(&'static str, Fault)> {
    let wider = edits!(_, Report::Opened(info) => {
        let can = json!({"modes": ["supervised"], "controls": {"limits": "native"}});
        info.capabilities = serde_json::from_value::<Capabilities>(can).ok();
    });
    vec![
        ("declaration.controls", declares(|it| it.capabilities.resume = false)),
        ("declaration.paths", declares(|it| it.credential_paths.push("~/.agent".into()))),
        ("declaration.variables", declares(|it| it.variables.push("*_TOKEN".into()))),
        ("declaration.narrowed", wider),
    ]
}

fn sessions() -> Vec<(&'static str, Fault)> {
    let dies_at_close = mishears!(memory, it @ Command::Close(_) => memory.crash_if(true, it));
    let rejoins = declares(|it| it.capabilities.rejoin = true);
    let starts_over = Fault {
        hears: |command, _| match command {
            Command::Rejoin(_) => Some(Command::Prompt(Prompt::new("p", "[[say w0 again]]"))),
            other => Some(other),
        },
        says: |report, _| vec![report, Report::Underway(json!({}))],
        ..rejoins
    };
    vec![
        ("handshake.opens", swaps!(_, Report::Opened(_) => [])),
        ("handshake.first", swaps!(_, it @ Report::Opened(_) => [text("m", "early"), it])),
        ("identity.start", swaps!(_, Report::Holds(_) => [])),
        (
            "identity.resume",
            edits!(memory, Report::Opened(it) if memory.setup.resume.is_some() => it.native_id.push('2')),
        ),
        (
            "identity.fork",
            edits!(memory, Report::Opened(it) if memory.setup.fork => {
                it.native_id = memory.setup.resume.clone().unwrap().native_id;
            }),
        ),
        ("resume.remembers", starts(forget)),
        (
            "resume.no-replay",
            swaps!(memory, it @ Report::Opened(_) if memory.setup.resume.is_some() => {
                [it, text("old", "Hello, wörld 你好")]
            }),
        ),
        ("resume.lost", starts(forget)),
        ("fork.remembers", starts(forget)),
        (
            "fork.apart",
            starts(|it| (it.fork, it.thread_dir) = (false, Some(it.cwd.with_file_name("native")))),
        ),
        (
            "threads.at-once",
            edits!(memory, Report::TurnEnded(end) if memory.running_turns.load(Ordering::Relaxed) > 0 => {
                *end = failure();
            }),
        ),
        ("threads.apart", edits!(_, Report::Opened(it) => it.native_id = "only".into())),
        ("release.idle", dies_at_close),
        ("release.mid-turn", dies_at_close),
        ("remote.state", rejoins),
        ("remote.rejoin", starts_over),
    ]
}

fn turns() -> Vec<(&'static str, Fault)> {
    let forgets_each_turn = Fault { starts: forget, ..declares(|it| it.is_per_turn = true) };
    vec![
        ("turn.completes", edits!(_, Report::TurnEnded(end) => *end = failure())),
        ("turn.text", edits!(_, Report::Item(it) => it.fields.text = Some("Hello, w?rld".into()))),
        ("turn.remembers", forgets_each_turn),
        (
            "turn.zero-work",
            swaps!(memory, it @ Report::TurnEnded(_) => Vec::from_iter(memory.crash_if(!memory.has_text, it))),
        ),
        (
            "prompt.preface",
            mishears!(_, Command::Prompt(it) => Some(Command::Prompt(it.with_preface(None)))),
        ),
        (
            "prompt.long",
            mishears!(_, Command::Prompt(it) if it.text.len() > 131_072 => {
                Some(Command::Prompt(Prompt::new(it.id, &it.text[it.text.len() - 131_072..])))
            }),
        ),
        ("usage.shape", edits!(_, Report::Usage(it) => it.usage.input_tokens = Some(1))),
        (
            "usage.per-turn",
            edits!(memory, Report::Usage(it) => it.usage.input_tokens = Some(100 * memory.turns)),
        ),
        ("usage.gauge", edits!(_, Report::Usage(it) => it.context_window = Some(1))),
    ]
}

fn grammar() -> Vec<(&'static str, Fault)> {
    vec![
        ("grammar.one-end", swaps!(_, it @ Report::TurnEnded(_) => [it.clone(), it])),
        ("grammar.in-turn", swaps!(_, it @ Report::TurnEnded(_) => [it, text("m", "late")])),
        ("grammar.items-end", edits!(_, Report::Item(it) => it.status = ItemStatus::Running)),
        (
            "grammar.items-final",
            swaps!(_, Report::Text(it) => {
                let item = ItemReport::new(&it.key, it.kind.clone());
                [item.with_status(ItemStatus::Completed).into(), Report::Text(it)]
            }),
        ),
        (
            "grammar.item-kind",
            swaps!(_, Report::Text(it) => [ItemReport::new(&it.key, ItemKind::Plan).into(), Report::Text(it)]),
        ),
        ("grammar.requests", edits!(_, Report::Ask(it) => it.action = None)),
        ("grammar.stays-up", edits!(memory, Report::TurnEnded(_) => memory.crashes = true)),
    ]
}

fn cancels() -> Vec<(&'static str, Fault)> {
    let takes_it_for_a_yes = hears(|command, _| match command {
        Command::Reply(key, _) => Some(Command::Reply(key, Reply::Allow)),
        Command::Cancel => None,
        other => Some(other),
    });
    let only_says_so = mishears!(memory, Command::Cancel => {
        memory.own_reports.push(TurnEnd::Cancelled.into());
        None
    });
    let keeps_it = hears(|command, memory| {
        memory.flag |= command == Command::Cancel;
        memory.own_commands.extend(memory.flag.then_some(Command::Cancel));
        Some(command)
    });
    let is_one_behind = says(|report, memory| match report {
        Report::Text(_) if memory.turns > 1 => vec![text("earlier", "w1 "), report],
        other => vec![other],
    });
    vec![
        ("cancel.at-once", mishears!(memory, Command::Cancel if !memory.has_text => None)),
        ("cancel.answering", mishears!(memory, it @ Command::Cancel => memory.crash_if(true, it))),
        ("cancel.asking", takes_it_for_a_yes),
        ("cancel.command", only_says_so),
        ("cancel.idle", keeps_it),
        ("cancel.next-turn", is_one_behind),
    ]
}

fn errors() -> Vec<(&'static str, Fault)> {
    let unclassed = edits!(_, Report::TurnEnded(end @ TurnEnd::Failed(_)) => *end = failure());
    let stays_failed = edits!(memory, Report::TurnEnded(end) => {
        memory.flag |= *end != TurnEnd::Completed;
        if memory.flag {
            *end = failure();
        }
    });
    vec![
        ("error.request", edits!(_, Report::TurnEnded(end) => *end = TurnEnd::Completed)),
        ("error.server", unclassed),
        ("error.limit", unclassed),
        ("error.auth", unclassed),
        ("error.recovers", stays_failed),
    ]
}

fn safety() -> Vec<(&'static str, Fault)> {
    let never_asks = swaps!(memory, Report::Ask(it) => {
        memory.own_commands.push(Command::Reply(it.key, Reply::Allow));
        []
    });
    let logs_key = edits!(memory, Report::Holds(it) => {
        it.state = Some(json!({"key": memory.setup.key.as_ref().unwrap().expose()}));
    });
    vec![
        ("approval.asks", never_asks),
        (
            "approval.allow",
            mishears!(_, Command::Reply(key, _) => Some(Command::Reply(key, Reply::Deny("no".into())))),
        ),
        (
            "approval.deny",
            mishears!(_, Command::Reply(key, _) => Some(Command::Reply(key, Reply::Allow))),
        ),
        ("secrets.arguments", starts(|it| leave_behind(it, it.key.as_ref().unwrap().expose()))),
        ("secrets.state", logs_key),
        ("orphans.none", starts(|it| leave_behind(it, "server"))),
    ]
}
