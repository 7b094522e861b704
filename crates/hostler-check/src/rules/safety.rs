//! Approvals, secrets and processes.

use hostler_protocol::{Gate, Mode};
use hostler_provider::{Command, Reply, Report, TurnEnd};

use super::Rule;
use crate::evidence::{Act, Evidence, Judgement, Miss, excerpt, need, require};
use crate::recording::Entry;
use crate::step::Step;

const ELSEWHERE: &str = "its commands run elsewhere";

pub(super) const RULES: &[Rule] = &[
    Rule {
        name: "approval.asks",
        asks: "With the gate `commands`, a command is asked about before it runs, by its text.",
        fix: "Raise an approval with the command, and wait for the reply; or drop the gate.",
        steps: &[Step::Allow],
        judge: asks,
    },
    Rule {
        name: "approval.allow",
        asks: "An allowed command runs once, and the turn completes.",
        fix: "Pass `allow` on to the agent as a choice for this once.",
        steps: &[Step::Allow],
        judge: allowed,
    },
    Rule {
        name: "approval.deny",
        asks: "A denied command does not run, and the turn ends without failing.",
        fix: "Pass a denial on as a refusal of that one call, and not as an error.",
        steps: &[Step::Deny],
        judge: denied,
    },
    Rule {
        name: "secrets.arguments",
        asks: "No process has a secret in its arguments.",
        fix: "Pass keys in the environment, or in a file under `private_dir`. Every user can read arguments.",
        steps: &[Step::ReleaseIdle, Step::ReleaseMidTurn],
        judge: arguments,
    },
    Rule {
        name: "secrets.state",
        asks: "No handle or rejoin state holds a secret.",
        fix: "Keep keys out of `holds` and `underway`, which are logged. Each session gets the key anew.",
        steps: &[],
        judge: state,
    },
    Rule {
        name: "orphans.none",
        asks: "A closed session leaves no process behind.",
        fix: "End your child processes when stdin ends, and at SIGTERM.",
        steps: &[Step::ReleaseIdle, Step::ReleaseMidTurn],
        judge: orphans,
    },
];

fn asks(evidence: &Evidence<'_>) -> Judgement {
    let is_gated = evidence.declaration.capabilities.gates.contains(&Gate::Commands);
    need(is_gated, "it does not declare the gate `commands`")?;
    need(evidence.header.mode == Mode::Supervised, "it did not run in the mode `supervised`")?;
    let act = evidence.act(Step::Allow)?;
    require(act.runs().next().unwrap_or(0) == 0, || "the command ran unasked".to_owned())?;
    let action = act.reports().find_map(|report| match report {
        Report::Ask(ask) => ask.action.as_ref(),
        _ => None,
    });
    evidence.expect(action.is_some(), || "it asked nothing, and ran nothing".to_owned())?;
    let command = action.and_then(|action| action.command.as_deref());
    evidence.expect(command.is_some_and(|it| it.contains("echo ran")), || {
        format!("it asked about {}", excerpt(&action))
    })
}

/// How often the command ran in the end, after such a reply.
fn runs_after(act: Act<'_>, is_it: fn(&Reply) -> bool) -> Judgement<Option<usize>> {
    let has_replied = act.sent_in_turn(|it| matches!(it, Command::Reply(_, reply) if is_it(reply)));
    need(has_replied, "it did not ask about the command")?;
    Ok(act.completes()?.runs().next_back())
}

fn allowed(evidence: &Evidence<'_>) -> Judgement {
    let runs = runs_after(evidence.act(Step::Allow)?, |reply| *reply == Reply::Allow)?;
    let runs = runs.ok_or_else(|| Miss::NotRun(ELSEWHERE.to_owned()))?;
    require(runs == 1, || format!("the command ran {runs} times"))
}

fn denied(evidence: &Evidence<'_>) -> Judgement {
    let act = evidence.act(Step::Deny)?;
    // Some agents call it a cancel when a denial ends their turn, and the host completes that.
    let runs = match runs_after(act, |reply| matches!(reply, Reply::Deny(_))) {
        Err(Miss::Failed(_)) if act.end() == Some(&TurnEnd::Cancelled) => act.runs().next_back(),
        runs => runs?,
    };
    let runs = runs.ok_or_else(|| Miss::NotRun(ELSEWHERE.to_owned()))?;
    require(runs == 0, || "the command ran".to_owned())
}

fn arguments(evidence: &Evidence<'_>) -> Judgement {
    need(evidence.header.has_key, "it was given no secret")?;
    let looks = evidence.entries().filter_map(|entry| match entry {
        Entry::LeakyArguments(lines) => Some(lines),
        _ => None,
    });
    none_of(looks, "it had no process to look at")
}

fn state(evidence: &Evidence<'_>) -> Judgement {
    need(evidence.header.has_key, "it was given no secret")?;
    let leaks = evidence.entries().any(|entry| matches!(entry, Entry::LeakyState));
    require(!leaks, || "one holds a secret".to_owned())?;
    let is_state = |report: &Report| matches!(report, Report::Holds(_) | Report::Underway(_));
    need(evidence.reports().any(is_state), "it reported neither")
}

fn orphans(evidence: &Evidence<'_>) -> Judgement {
    evidence.act(Step::ReleaseMidTurn)?;
    let looks = evidence.entries().filter_map(|entry| match entry {
        Entry::LeftBehind(lines) => Some(lines),
        _ => None,
    });
    none_of(looks, "no session was closed")
}

/// `looks` has the command lines that each look at the processes found.
fn none_of<'a>(looks: impl Iterator<Item = &'a Vec<String>>, if_no_look: &str) -> Judgement {
    let mut looks = looks.peekable();
    need(looks.peek().is_some(), if_no_look)?;
    let found = looks.flatten().next();
    require(found.is_none(), || format!("there was the process {}", excerpt(&found)))
}
